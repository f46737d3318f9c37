package frontier

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/secondstage"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Next returns a lease that may be fetched at once, or nil if there is none yet.
func (f *Frontier) Next(now time.Time) *wire.Lease {
	f.clock.Set(now)
	f.logins.Advance()
	return f.dispatcher.Next()
}

// WakeAt is when Next may next have a lease, or the zero time if only an event can bring one.
func (f *Frontier) WakeAt() time.Time {
	at := f.dispatcher.WakeAt()
	if sweep := f.residency.WakeAt(); sweep != clock.Never && (at.IsZero() || f.clock.Time(sweep).Before(at)) {
		return f.clock.Time(sweep)
	}
	return at
}

// Finish takes a lease's result, and reports whether the lease was known. If not,
// the result's spool file stays the caller's.
func (f *Frontier) Finish(now time.Time, r *wire.Result) bool {
	l := f.scheduler.Lease(r.Lease)
	if l == nil {
		return false
	}
	f.clock.Set(now)
	switch {
	case l.Subrequest != nil:
		f.logins.SubrequestEnded(l, r)
		f.rendering.Subrequests.Finish(l, r)
	case l.Entry.Kind == model.KindLogin:
		f.logins.Finish(l, r)
	default:
		f.results.Finish(l, r)
	}
	f.logins.Advance()
	return true
}

// Rendering returns the second stage, in which the pages that need a browser get their outcomes.
func (f *Frontier) Rendering() *secondstage.Stage { return f.rendering }

// Leased is the number of open leases in an owned partition.
func (f *Frontier) Leased(p model.Partition) int { return f.table[p].Leased }

// RequeueUnsent takes back the tasks of the chosen partitions whose leases wait for a
// commit. A caller that stops calling Next for a partition needs it to end their leases.
func (f *Frontier) RequeueUnsent(now time.Time, chosen func(model.Partition) bool) {
	for _, id := range f.dispatcher.TakeUnsent(chosen) {
		f.Finish(now, &wire.Result{Lease: id, Cancelled: true, Unsent: true})
	}
}

// Allow lets pages be leased until Totals.Spent reaches limit.
func (f *Frontier) Allow(limit int64) { f.scheduler.Allow(limit) }

// BudgetExhausted reports that the pages given by Allow are used up.
func (f *Frontier) BudgetExhausted() bool { return f.scheduler.BudgetExhausted() }

// ParkedURLs counts the URLs that wait for hosts that have stopped answering, for a login, or for the end of
// an outage that has outlasted the run's wait. It also says whether GiveUp would end any. It walks every host in memory.
func (f *Frontier) ParkedURLs() (n int64, canGiveUp bool) { return f.scheduler.ParkedURLs() }

// BlockedURLs counts the URLs that wait only for their hosts to be unblocked. It walks every host in memory.
func (f *Frontier) BlockedURLs() int64 { return f.scheduler.BlockedURLs() }

// GiveUp ends the URLs of parked hosts that have never served a page. It is for
// when the whole crawl has nothing else to do.
func (f *Frontier) GiveUp(now time.Time) {
	f.clock.Set(now)
	f.scheduler.GiveUp()
	f.residency.GiveUp()
}
