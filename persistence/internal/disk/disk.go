// Package disk holds the file operations that differ between systems, or that
// must survive a power cut. It knows nothing of crawls.
package disk

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Disk makes changes durable. Every sync goes through Sync, so that a test can tell
// what a power cut would keep.
type Disk struct {
	// Sync makes a file's content durable, or the names in a folder.
	Sync func(*os.File) error
}

// Real returns the Disk that syncs through the operating system.
func Real() Disk { return Disk{Sync: syncFile} }

// SyncDir makes the names in dir durable.
func (d Disk) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(f), f.Close())
}

// MakeDir creates a folder and its parents durably.
func (d Disk) MakeDir(path string, mode fs.FileMode) error {
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := d.MakeDir(parent, 0o755); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return d.SyncDir(parent)
}

// Replace gives path the content that write produces, durably and all at once.
func (d Disk) Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	dir, name := filepath.Split(path)
	draft := filepath.Join(dir, "."+name+".tmp")
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	if err := errors.Join(write(w), w.Flush(), d.Sync(f), f.Close()); err != nil {
		_ = os.Remove(draft)
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

// WriteFile is Replace for content that is at hand.
func (d Disk) WriteFile(path string, mode fs.FileMode, content []byte) error {
	return d.Replace(path, mode, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
