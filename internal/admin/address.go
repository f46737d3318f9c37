package admin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
)

// addressFile is state/admin.json, by which commands find a running crawl.
type addressFile struct {
	Address netip.AddrPort `json:"address"`
	// Key is random and lives for one run. It tells this run from a later one on
	// the same port, and commands send it in place of the token. So the token never
	// reaches another program that has taken the port after a crash.
	Key string `json:"key"`
	// Path is where the file was written, to tell the folder from a copy of it.
	Path string `json:"path"`
}

func addressPath(dir string) string { return filepath.Join(dir, "state", "admin.json") }

func writeAddress(dir string, c addressFile) (err error) {
	c.Path, err = filepath.Abs(addressPath(dir))
	if err != nil {
		return err
	}
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o700); err != nil {
		return err
	}
	// A file that is written over would keep its old mode.
	if err := removeAddress(dir); err != nil {
		return err
	}
	return os.WriteFile(c.Path, append(text, '\n'), 0o600)
}

func removeAddress(dir string) error {
	if err := os.Remove(addressPath(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readAddress(dir string) (addressFile, error) {
	path := addressPath(dir)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return addressFile{}, ErrNotRunning
	} else if err != nil {
		return addressFile{}, err
	}
	var c addressFile
	if json.Unmarshal(text, &c) != nil || !c.Address.IsValid() || c.Key == "" || isCopy(path, c.Path) {
		return addressFile{}, ErrNotRunning
	}
	return c, nil
}

// Announced reports whether a run has written its address into dir.
func Announced(dir string) bool {
	_, err := readAddress(dir)
	return err == nil
}

// isCopy reports whether path is a copy of original. It is false where
// the original cannot be seen, as from outside a container.
func isCopy(path, original string) bool {
	here, errHere := os.Stat(path)
	there, errThere := os.Stat(original)
	return errHere == nil && errThere == nil && !os.SameFile(here, there)
}
