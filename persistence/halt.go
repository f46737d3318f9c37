package persistence

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"syscall"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// The starts of the two messages with which Badger reports a failed write, and goes on.
const (
	// After this one it would commit the transaction whose values are not on the disk.
	valueLogSyncFailed = "Error while curlf sync"
	// After this one it would try again for ever, while writes and Close wait.
	flushFailed = "error flushing memtable"
)

// halt is the state of a Badger that must not go on. The goroutine of Badger that met
// the fault is stopped for good, so the folder stays as a crash would leave it, and
// the next process recovers from there.
type halt struct {
	halted context.Context // its cause is the fault
	set    context.CancelCauseFunc
}

func newHalt() *halt {
	halted, set := context.WithCancelCause(context.Background())
	return &halt{halted, set}
}

// err returns the fault, or nil if Badger has not halted.
func (h *halt) err() error { return context.Cause(h.halted) }

// await returns the error of call, or the fault if Badger halts first. In that case
// call may never return.
func (h *halt) await(call func() error) error {
	if err := h.err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-h.halted.Done():
		return h.err()
	}
}

// badgerLog passes on Badger's errors and warnings, and halts Badger on a failed write.
type badgerLog struct {
	log  *slog.Logger
	halt *halt
}

func (l badgerLog) Errorf(format string, args ...any) {
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	// A flush that lacked only a file descriptor is worth Badger's next try.
	flush := strings.HasPrefix(text, flushFailed) && !strings.Contains(text, syscall.EMFILE.Error())
	if !flush && !strings.HasPrefix(text, valueLogSyncFailed) {
		l.log.Error("store: " + text)
		return
	}
	l.halt.set(writeFault(errors.New(strings.TrimSuffix(text, ", retrying"))))
	select {} // Badger calls its logger on the goroutine that met the fault
}

func (l badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("store: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (badgerLog) Infof(string, ...any)  {}
func (badgerLog) Debugf(string, ...any) {}

// writeFault is the fatal error for a write or sync that the disk refused. A second
// sync would prove nothing: the system may have dropped the bytes that it could not write.
func writeFault(cause error) error {
	if full := storage.ExplainFullDisk(cause); errors.Is(full, storage.ErrDiskLow) {
		return full
	}
	return storage.Fatal(fmt.Errorf("the disk under crawl.dir refused a write: %w; check that disk, then run the same command again", cause))
}
