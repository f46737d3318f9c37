package disk

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// SetReadAhead turns reading ahead on or off for this process's mappings of some files, which
// it names by their paths. It is advice to the kernel, and changes no data. A file that is
// gone or not mapped is left out.
func SetReadAhead(on map[string]bool) error {
	type file struct {
		name  string
		inode uint64
	}
	advice := map[file]uintptr{}
	for path, readAhead := range on {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		f := file{filepath.Base(path), info.Sys().(*syscall.Stat_t).Ino}
		advice[f] = unix.MADV_RANDOM
		if readAhead {
			advice[f] = unix.MADV_NORMAL
		}
	}
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	mappings, err := self.ProcMaps()
	for _, m := range mappings {
		if a, ok := advice[file{filepath.Base(m.Pathname), m.Inode}]; ok {
			// This fails, or is harmless, if the file has been unmapped meanwhile.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, a)
		}
	}
	return err
}
