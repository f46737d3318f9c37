package actors

import (
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence"
)

// WithFullDisk makes commits fail once full says so.
func WithFullDisk(o Options, full func() bool) Options {
	o.faults.Commit = func(storage.Step) error {
		if full() {
			return persistence.ErrDiskLow
		}
		return nil
	}
	return o
}
