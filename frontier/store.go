package frontier

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Pending is roughly the bytes that the next Flush would give; 0 if nothing has changed.
func (f *Frontier) Pending() int { return f.commit.Pending() }

// Full reports that fetching must wait for the store: for the next Flush, or for Reads that check candidates.
func (f *Frontier) Full() bool { return f.commit.Full() || f.admission.Candidates().Behind() }

// Drain is for a stop. It has Reads check all candidates, so that the count of queued URLs is exact, and reports whether that is done.
func (f *Frontier) Drain() (done bool) { return f.admission.Candidates().Drain() }

// CommitNumber is the number of the flush that holds every change made so far.
func (f *Frontier) CommitNumber() uint64 { return f.commit.Number() }

// Flush takes all changes since the last one, as a commit with one Write for each
// partition, and perhaps one for storage.Local. Outcomes, the links that they brought and the cursors that they moved
// are always in the same commit.
func (f *Frontier) Flush() (c storage.Commit, number uint64) {
	c = f.commit.Flush(f.encoder.encode)
	c.Writes = f.outcomes.Tally.Flush(c.Writes)
	f.outcomes.Serials.Flush(&c)
	f.cache.Shrink()
	f.history.StartPacking()
	return c, f.commit.Flushed()
}

// Replicated tells the Frontier that every commit up to number is on disk and on its followers.
func (f *Frontier) Replicated(number uint64) {
	f.dispatcher.Replicated(number)
	f.admission.Candidates().Replicated(number)
}

// Read is something that the Frontier needs from the store. Do may run on any
// goroutine; then the Read goes back through Loaded.
type Read interface {
	Do(store storage.Reader) error
	inner() reads.Read
}

// sealedRead keeps callers from applying a read themselves.
type sealedRead struct{ read reads.Read }

func (r sealedRead) Do(store storage.Reader) error { return r.read.Do(store) }
func (r sealedRead) inner() reads.Read             { return r.read }

// Reads takes the reads that are wanted.
func (f *Frontier) Reads() (wanted []Read) {
	f.admission.Candidates().Advance()
	f.history.AdvanceScans()
	f.reviewer.Advance()
	f.residency.Advance()
	for _, r := range f.reads.Take() {
		wanted = append(wanted, sealedRead{r})
	}
	return wanted
}

// Loaded takes a Read that has been done.
func (f *Frontier) Loaded(now time.Time, r Read) {
	f.clock.Set(now)
	f.reads.Finish(r.inner())
	f.scheduler.CheckBudget()
}
