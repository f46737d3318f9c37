package outputs

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Save puts what write makes into the file at path, or into stdout if path is "".
// A path that ends in .gz or .zst is compressed. An earlier file stays as it is until
// write has succeeded, and a file that the crawl wrote is refused.
func (c *Crawl) Save(path string, stdout io.Writer, write func(io.Writer) error) error {
	if path == "" {
		return buffered(stdout, write)
	}
	if c.reads(path) {
		return fmt.Errorf("%s is in the crawl's output, which is being read; write to another folder", path)
	}
	write = compressing(path, write)
	if target, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(path, "/dev/") {
		path = target
	}
	earlier, err := os.Lstat(path)
	if err == nil && !earlier.Mode().IsRegular() {
		// A pipe or /dev/stdout is to be written through, not replaced.
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		return cmp.Or(buffered(f, write), f.Close())
	}
	f, err := os.Create(filepath.Join(filepath.Dir(path), ".troupe-"+rand.Text()))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	if earlier != nil {
		_ = f.Chmod(earlier.Mode()) // not every file system has modes
	}
	if err := cmp.Or(buffered(f, write), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// buffered gives write a buffer whose writes need no error checks: Flush reports the first error.
func buffered(out io.Writer, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(out, bufferSize)
	return cmp.Or(write(w), w.Flush())
}

func (c *Crawl) reads(path string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	for _, f := range c.files {
		if info, err := os.Stat(f.Path); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}
