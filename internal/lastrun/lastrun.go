// Package lastrun keeps the settings and the command line of a crawl's last run in its folder,
// and a retry that was asked for since that run.
package lastrun

import (
	"cmp"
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
	return replace(settingsFile(cfg), settings.Share(cfg).Encode())
}

// replace writes a file. undo restores the earlier file, or removes it if there was none.
func replace(path string, text []byte) (undo func() error, err error) {
	earlier, readErr := os.ReadFile(path)
	undo = func() error {
		if readErr != nil {
			return os.Remove(path)
		}
		return write(path, earlier)
	}
	return undo, write(path, text)
}

// write leaves either the old text or the new, even after a power cut.
func write(path string, text []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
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
