package storage

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// Errors of a Store, which callers tell apart with errors.Is.
var (
	// ErrFatal matches each error that opening the store again cannot mend, such as
	// the two below. The run must end with that error, whose text gives the remedy.
	ErrFatal = errors.New("the store cannot go on")
	// ErrDamaged means that stored state is corrupt or gone.
	ErrDamaged = Fatal(errors.New("the stored state is damaged or lost"))
	// ErrDiskLow means that the disk has too little room to go on. Nothing is lost.
	ErrDiskLow = Fatal(errors.New("the disk is low on space"))
)

// MakeRoom is the remedy for a full disk.
const MakeRoom = "make room, then run the same command again; nothing is lost"

// Fatal returns an error with the text of err that matches both err and [ErrFatal].
func Fatal(err error) error { return &fatalError{err} }

type fatalError struct{ error }

func (e *fatalError) Unwrap() []error { return []error{e.error, ErrFatal} }

// ExplainFullDisk turns the error of a write to a full disk into [ErrDiskLow] with
// its remedy. It returns any other error, or nil, as it is.
func ExplainFullDisk(err error) error {
	if err == nil || errors.Is(err, ErrDiskLow) {
		return err
	}
	// The text is compared because Badger and bbolt keep only the text of a cause.
	for _, full := range []string{syscall.ENOSPC.Error(), syscall.EDQUOT.Error(), "not enough space on the disk" /* Windows */} {
		if strings.Contains(err.Error(), full) {
			return fmt.Errorf("%w: %w; %s", ErrDiskLow, err, MakeRoom)
		}
	}
	return err
}
