package lastrun

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Command is what the user typed for a run. `troupe run --continue` applies it again.
// It names the config file and the sources of secrets, and copies neither.
type Command struct {
	ConfigFile string            `json:"config_file,omitempty"` // absolute
	URLs       []string          `json:"urls,omitempty"`
	Variables  map[string]string `json:"variables,omitempty"` // those of the environment that stand for flags
	// Flags has the flags of the run that was started without --continue, and then those
	// of each run that continued it. Later ones override earlier ones.
	Flags []Flags `json:"flags,omitempty"`
	// Revisit says that the run was given --revisit, and has not finished.
	Revisit bool `json:"revisit,omitempty"`
	// WorkerOnly says that the run had cluster.worker_only, so the folder has nothing of the crawl.
	WorkerOnly bool `json:"worker_only,omitempty"`
	// Finished is set if the run finished. A node of a cluster cannot count the requests of
	// the others, so the next run compares these totals to learn whether it did anything.
	Finished *Totals `json:"finished,omitempty"`
}

// Totals are those of the whole crawl.
type Totals struct {
	Done  int64 `json:"done"`
	Bytes int64 `json:"bytes"`
}

// Flags are the flags of one command line.
type Flags struct {
	WorkDir string   `json:"work_dir"` // which their paths are relative to
	Args    []string `json:"args"`     // each as "--name=value"
}

func commandFile(dir string) string { return filepath.Join(dir, "state", "command.json") }

// SaveCommand records a run's command in its folder, which the caller has locked.
// undo restores the command of the run before.
func SaveCommand(dir string, c Command) (undo func() error, err error) {
	text, _ := json.MarshalIndent(c, "", "  ") // it has only text
	return replace(commandFile(dir), append(text, '\n'))
}

// ReadCommand returns the command of the last run in dir. If there is none, the error is fs.ErrNotExist.
func ReadCommand(dir string) (c Command, _ error) {
	text, err := os.ReadFile(commandFile(dir))
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s is damaged: %w", commandFile(dir), err)
	}
	return c, nil
}

// FoldersWithCommand lists the folders directly under parent in which a command is recorded.
func FoldersWithCommand(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // a folder that cannot be listed has none to offer
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if _, err := os.Stat(commandFile(dir)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
