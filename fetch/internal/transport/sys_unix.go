//go:build unix

package transport

import (
	"errors"
	"math"
	"syscall"
)

// isOpenAndIdle reports whether an idle connection is still open, with nothing to read.
func isOpenAndIdle(raw syscall.RawConn) bool {
	var peeked error
	err := raw.Control(func(fd uintptr) {
		var one [1]byte
		_, _, peeked = syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK) // Go's sockets never block
	})
	return err == nil && errors.Is(peeked, syscall.EAGAIN)
}

// fileLimit is how many files the process may have open.
func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 256
	}
	return int(min(limit.Cur, math.MaxInt32))
}
