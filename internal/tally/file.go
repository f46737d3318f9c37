package tally

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const filePrefix, fileSuffix = "tally-", ".json"

// FileName returns the name of the file in which the node with an id saves its Tally.
func FileName(node string) string { return filePrefix + node + fileSuffix }

// Save writes the file of the node with an id into its output folder. A standalone crawl
// has only that one folder, so it has a file only while something is missing, or with uploads.
func (t Tally) Save(dir, node string) error {
	path := filepath.Join(dir, FileName(node))
	uploads := slices.ContainsFunc(t.Writers, func(w Writer) bool { return w.Covered > 0 })
	if !t.Cluster && !uploads && t.Missing() == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	f, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = f.Write(t.encode())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func (t Tally) encode() []byte {
	text, _ := json.Marshal(t) // plain values
	return append(text, '\n')
}

// Load returns the latest Tally of each crawl that has one in the output folders.
func Load(dirs []string) (latest []Tally, err error) {
	for _, dir := range dirs {
		if latest, err = Merge(latest, os.DirFS(dir)); err != nil {
			return nil, fmt.Errorf("in %s: %w", dir, err)
		}
	}
	return latest, nil
}

// Merge adds the tallies in an output folder to latest, which keeps the latest Tally of each crawl.
func Merge(latest []Tally, folder fs.FS) ([]Tally, error) {
	names, err := fs.Glob(folder, filePrefix+"*"+fileSuffix)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, err
		}
		var t Tally
		if err := json.Unmarshal(text, &t); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w; delete it, and the crawl's next run writes it again", name, err)
		}
		t.noteOwnUploads(name)
		if i := slices.IndexFunc(latest, func(other Tally) bool { return other.Crawl == t.Crawl }); i < 0 {
			latest = append(latest, t)
		} else {
			latest[i] = combine(latest[i], t)
		}
	}
	return latest, nil
}
