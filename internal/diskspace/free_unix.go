//go:build unix

package diskspace

import (
	"os"

	"golang.org/x/sys/unix"
)

// Free returns the bytes that may still be written under dir.
func Free(dir string) (int64, error) {
	var s unix.Statfs_t
	if err := unix.Statfs(dir, &s); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(s.Bavail * uint64(s.Bsize)), nil
}
