// Package crash decides how the process ends when it cannot return an error.
package crash

import "runtime/debug"

// Prepare sets up the whole process, and is called once, at its start.
//
// A panic or fatal error on any goroutine then ends the process with SIGABRT. Go
// would exit with 2, which is the code for bad settings, and a service manager would
// not restart the crawl.
//
// On Linux, a SIGBUS writes diskFull to standard error and exits with 1. Badger
// writes through mapped files, where the system has no other way to report a full
// disk, and on goroutines of its own, where the fault cannot be recovered.
func Prepare(diskFull string) {
	debug.SetTraceback("crash")
	exitOnBusError(diskFull)
}
