//go:build !unix

package transport

import (
	"math"
	"syscall"
)

// isOpenAndIdle cannot look without waiting here, so a closed connection shows as a stale request.
func isOpenAndIdle(syscall.RawConn) bool { return true }

func fileLimit() int { return math.MaxInt32 }
