package seeds

import (
	"errors"
	"fmt"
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

// ReadSome is [Read] that also fails if the list has lines but no URL, since the
// user has then named the wrong file.
func ReadSome(r io.Reader, name string, seed func(url string), problem func(Problem)) error {
	anySeed, anyProblem := false, false
	err := Read(r, name, func(url string) {
		anySeed = true
		seed(url)
	}, func(p Problem) {
		anyProblem = true
		problem(p)
	})
	if err == nil && anyProblem && !anySeed {
		err = fmt.Errorf("%s has no line that is a URL", name)
	}
	return err
}
