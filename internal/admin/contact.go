package admin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
)

// contact is what a running crawl leaves in its folder for the commands.
type contact struct {
	Address netip.AddrPort `json:"address"`
	// Key is random and lives for one run. It tells this run from a later one on
	// the same port, and stands in for the token, which is thus never sent to
	// whatever has the port after a crash.
	Key string `json:"key"`
	// Path is where the file was written, to tell the folder from a copy of it.
	Path string `json:"path"`
}

func contactPath(dir string) string { return filepath.Join(dir, "state", "admin.json") }

func writeContact(dir string, c contact) (err error) {
	if c.Path, err = filepath.Abs(contactPath(dir)); err != nil {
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
	if err := removeContact(dir); err != nil {
		return err
	}
	return os.WriteFile(c.Path, append(text, '\n'), 0o600)
}

func removeContact(dir string) error {
	if err := os.Remove(contactPath(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readContact(dir string) (contact, error) {
	path := contactPath(dir)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return contact{}, ErrNotRunning
	} else if err != nil {
		return contact{}, err
	}
	var c contact
	if json.Unmarshal(text, &c) != nil || !c.Address.IsValid() || c.Key == "" || isCopy(path, c.Path) {
		return contact{}, ErrNotRunning
	}
	return c, nil
}

// isCopy is false where the original cannot be seen, as from outside a container.
func isCopy(path, original string) bool {
	here, errHere := os.Stat(path)
	there, errThere := os.Stat(original)
	return errHere == nil && errThere == nil && !os.SameFile(here, there)
}
