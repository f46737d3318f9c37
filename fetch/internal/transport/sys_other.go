//go:build !unix

package transport

import (
	"math"
	"syscall"
)

// quiet cannot look without waiting here, so a closed connection shows as a stale request.
func quiet(syscall.RawConn) bool { return true }

func fileLimit() int { return math.MaxInt32 }
