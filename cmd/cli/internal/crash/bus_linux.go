//go:build amd64 || arm64

package crash

import (
	"syscall"
	"unsafe"
)

// These are set once, before busHandler is installed.
var (
	message   string  //nolint:unused // read in assembly
	goHandler uintptr //nolint:unused // read in assembly
)

// busHandler writes message to standard error and exits with 1 if a page of a mapped file
// could not be provided (the code BUS_ADRERR). It passes any other SIGBUS on to goHandler.
//
// It is in assembly because Go code cannot run in a signal handler, and package os/signal
// does not deliver a signal that a memory access raises. debug.SetPanicOnFault is no help:
// it holds only for the goroutine that calls it, and Badger starts its own.
func busHandler() //nolint:unused // called by the kernel

func busHandlerAddress() uintptr

// sigaction is the kernel's struct of that name.
type sigaction struct {
	handler uintptr
	_       [3]uint64 // the flags, restorer and mask, which stay as the Go runtime set them
}

// exitOnBusError leaves Go's handler in place if the kernel refuses the change.
func exitOnBusError(text string) {
	const maskBytes = 8
	message = text
	var action sigaction
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGBUS), 0, uintptr(unsafe.Pointer(&action)), maskBytes, 0, 0)
	if errno == 0 {
		goHandler, action.handler = action.handler, busHandlerAddress()
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGBUS), uintptr(unsafe.Pointer(&action)), 0, maskBytes, 0, 0)
	}
}
