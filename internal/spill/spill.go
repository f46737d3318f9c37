// Package spill keeps pieces of input in a temporary file, so that a long list can be
// checked to its end before any of it is used, without being held in memory.
package spill

import (
	"errors"
	"os"
)

// File is a temporary file that only its owner can read. It is made at the first Add.
type File struct {
	Dir string // "" is the system's temporary folder

	file *os.File
	size int64
}

// Piece reads what one Add wrote, any number of times and on any goroutine, until the File is closed.
type Piece func() ([]byte, error)

// Add writes data.
func (f *File) Add(data []byte) (Piece, error) {
	if f.file == nil {
		file, err := os.CreateTemp(f.Dir, "troupe-list-")
		if err != nil {
			return nil, err
		}
		f.file = file
		_ = os.Remove(file.Name()) // where an open file can be unlinked, even a kill leaves nothing behind
	}
	file, offset, size := f.file, f.size, len(data)
	written, err := file.Write(data)
	f.size += int64(written)
	return func() ([]byte, error) {
		data := make([]byte, size)
		_, err := file.ReadAt(data, offset)
		return data, err
	}, err
}

// Close removes the file. It may be called again.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	_ = os.Remove(f.file.Name())
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}
