// Package lastrun keeps the settings of a crawl's last run in its folder.
package lastrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func settingsFile(cfg settings.Config) string {
	return filepath.Join(cfg.Crawl.Dir, "state", "settings.json")
}

// Save notes a run's settings in its folder, which the caller has locked. Secrets
// are left out. undo restores the settings of the run before.
func Save(cfg settings.Config) (undo func() error, err error) {
	path := settingsFile(cfg)
	write := func(text []byte) error {
		if err := os.WriteFile(path+".new", text, 0o600); err != nil {
			return err
		}
		return os.Rename(path+".new", path)
	}
	earlier, _ := os.ReadFile(path) // the first run has none
	return func() error { return write(earlier) }, write(settings.Share(cfg).Encode())
}

// Settings returns cfg with the settings of the last run in its folder, so that a
// crawl that was run with flags is explained by those, and not by the defaults.
func Settings(cfg settings.Config) (settings.Config, error) {
	text, err := os.ReadFile(settingsFile(cfg))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return cfg, nil
	}
	var last settings.Shared
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	if err != nil {
		return cfg, fmt.Errorf("the last run's settings cannot be read; name the crawl's file with -c: %w", err)
	}
	return last.Apply(cfg)
}
