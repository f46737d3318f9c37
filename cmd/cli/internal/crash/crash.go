// Package crash decides how the process ends when it cannot return an error.
package crash

import "runtime/debug"

// Prepare sets up the whole process, and is called once, at its start.
//
// A panic or fatal error on any goroutine then ends the process with SIGABRT. Go
// would exit with 2, which is the code for bad settings, and a service manager would
// not restart the crawl.
//
// On Linux, a SIGBUS in a mapped file writes diskFull to standard error and exits with 1.
// Badger writes through mapped files, where the system has no other way to report a full
// disk. A failing disk, or a file that was cut short, raises the same signal, so
// diskFull must not claim to know the cause.
func Prepare(diskFull string) {
	debug.SetTraceback("crash")
	exitOnBusError(diskFull)
}
