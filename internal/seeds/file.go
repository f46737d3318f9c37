package seeds

import (
	"errors"
	"io"
	"os"
)

// Open gives read the list that a user named: none for "", and stdin for "-".
func Open(path string, stdin io.Reader, read func(r io.Reader, name string) error) error {
	switch path {
	case "":
		return nil
	case "-":
		return read(stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(read(file, path), file.Close())
}
