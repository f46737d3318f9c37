//go:build unix

package pdf

import "golang.org/x/sys/unix"

// mapMemory returns zeroed bytes that take no room until they are written, or nil.
func mapMemory(size int) []byte {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	return mapping
}

func unmapMemory(mapping []byte) { _ = unix.Munmap(mapping) } // it fails only for what is no mapping
