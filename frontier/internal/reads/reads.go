// Package reads collects what the parts of a frontier need from the store, since they do no I/O themselves.
package reads

import "github.com/troupe-crawler/troupe/internal/storage"

// Read is one such need.
type Read interface {
	// Do reads the store. It may run on any goroutine, so it changes only the Read itself.
	Do(store storage.Reader) error
	// Apply uses what Do has read, on the frontier's goroutine.
	Apply()
}

// Queue holds the reads that are wanted. The zero value is empty.
type Queue struct {
	wanted []Read
	open   int // added, and not yet applied
}

// Add asks for a read.
func (q *Queue) Add(r Read) {
	q.wanted = append(q.wanted, r)
	q.open++
}

// Take returns the reads that were added since the last call.
func (q *Queue) Take() []Read {
	wanted := q.wanted
	q.wanted = nil
	return wanted
}

// Finish applies a read that has been done.
func (q *Queue) Finish(r Read) {
	q.open--
	r.Apply()
}

// Open counts the reads that were added and have not finished.
func (q *Queue) Open() int { return q.open }
