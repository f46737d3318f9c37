package persistence

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// tailBytes is how much of a file's end is checksummed. Any edit that adds or removes
// bytes further up moves these.
const tailBytes = 512

// tailAt returns the checksum of the bytes just before length.
func (f *file) tailAt(length int64) (uint32, error) {
	tail := make([]byte, min(length, tailBytes))
	_, err := f.handle.ReadAt(tail, length-int64(len(tail)))
	return crc32.Checksum(tail, castagnoli), err
}

// checkFiles checks each open file. None of them has buffered bytes.
func (o *output) checkFiles() error {
	for _, f := range o.files {
		if f.handle != nil {
			if err := o.checkFile(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFile fails if another program has changed an open file. Writes would still
// succeed: to a deleted file they are lost, and in an emptied one they follow a hole.
func (o *output) checkFile(f *file) error {
	fault, err := o.faultOf(f)
	if fault == "" {
		return err
	}
	return storage.Fatal(fmt.Errorf("%[1]s was %[2]s while the crawl wrote to it; "+
		"put it back and run again, or, to go on without the pages that it held, create an empty file named %[1]s.lost", o.path(f), fault))
}

// faultOf says what was done to an open file, or "" if it is as the crawl left it.
func (o *output) faultOf(f *file) (string, error) {
	named, err := os.Stat(o.path(f))
	if errors.Is(err, fs.ErrNotExist) {
		return "moved or deleted", nil
	}
	opened, openedErr := f.handle.Stat()
	switch {
	case err != nil || openedErr != nil:
		return "", errors.Join(err, openedErr)
	case !os.SameFile(named, opened):
		return "replaced", nil
	case opened.Size() == 0 && f.Length > 0:
		return "emptied", nil
	case opened.Size() != f.Length:
		return "changed", nil
	}
	tail, err := f.tailAt(f.synced)
	if err == nil && tail != f.Tail {
		return "changed", nil
	}
	return "", err
}
