package inspect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	asidePrefix = "old-"
	// movingSuffix marks a folder that does not yet hold both state/ and output/.
	movingSuffix = ".moving"
)

// MoveAside moves the crawl in dir into a new folder inside dir, and returns that folder,
// or "" if dir has no crawl. Other files in dir stay, since they may be the user's own.
//
// The move takes two renames. If the process dies between them, [FinishMove] does the rest.
func MoveAside(dir string, now time.Time) (string, error) {
	found := false
	for _, name := range []string{"output", "state"} {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err == nil && !info.IsDir() {
			return "", fmt.Errorf("--fresh cannot move %s, because it is a link or a file; choose a new folder with --dir", filepath.Join(dir, name))
		}
		found = found || err == nil
	}
	if !found {
		return "", nil
	}
	name := filepath.Join(dir, asidePrefix+now.UTC().Format("20060102T150405Z"))
	target := name
	for n := 2; exists(target); n++ {
		target = fmt.Sprintf("%s-%d", name, n)
	}
	if err := os.MkdirAll(filepath.Join(dir, "state"), 0o700); err != nil { // the lock is in it
		return "", err
	}
	return target, move(dir, target)
}

// FinishMove completes a [MoveAside] that a crash interrupted, and returns its folder, or "" if there is none.
func FinishMove(dir string) (string, error) {
	entries, _ := os.ReadDir(dir) // the run reports a folder that it cannot use
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), movingSuffix); ok && strings.HasPrefix(name, asidePrefix) {
			target := filepath.Join(dir, name)
			return target, move(dir, target)
		}
	}
	return "", nil
}

func move(dir, target string) error {
	moving := target + movingSuffix
	if !exists(filepath.Join(moving, "state")) { // state/ moves last
		if err := moveLocked(dir, moving); err != nil {
			return err
		}
	}
	return os.Rename(moving, target)
}

func moveLocked(dir, moving string) error {
	_, folderLock, err := lock(dir)
	if err != nil {
		return err
	}
	defer folderLock.Close()
	if err := os.MkdirAll(moving, 0o777); err != nil {
		return err
	}
	rename := func(from, to, name string) error {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	err = rename(dir, moving, "output")
	if runtime.GOOS == "windows" { // which cannot rename a folder that has an open file
		_ = folderLock.Close()
	}
	if err == nil {
		err = rename(dir, moving, "state")
	}
	if err == nil {
		return nil
	}
	// Put the crawl back together, so that it can still be resumed.
	return errors.Join(fmt.Errorf("--fresh cannot move the old crawl: %w; choose a new folder with --dir", err),
		rename(moving, dir, "output"), os.Remove(moving))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
