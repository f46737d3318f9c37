package scheduler

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// leases is the node's one table of leases.
type leases struct {
	// Invariant: a lease is here exactly while it is in the Leases of an origin that the node owns.
	open   map[uint64]*partition.Lease
	lastID uint64
}

// OpenLease takes one of h's slots for e, and reserves its cost.
func (s *Scheduler) OpenLease(h *partition.Host, o *partition.Origin, e queue.Entry) *partition.Lease {
	s.lastID++
	l := &partition.Lease{ID: s.lastID, Entry: e, Host: h, Origin: o, Cost: e.Cost(), FailuresBefore: o.Health.Failures}
	s.open[l.ID], o.Leases = l, append(o.Leases, l)
	h.Leased++
	h.Domain.JarUsers++
	h.Partition.Leased++
	s.Reserve(h, l.Cost)
	h.ReadyAt = s.clock.Now().Add(s.Delay(h)) // spaces the starts where several may be open
	return l
}

// CloseLease frees a lease's slot and starts its host's delay. The caller must then
// queue the lease's entry again or give it an outcome, and call Update.
func (s *Scheduler) CloseLease(l *partition.Lease, r *wire.Result) {
	h, o := l.Host, l.Origin
	if r.Status != 0 {
		h.Latency = time.Duration(r.Elapsed)
	}
	s.StartDelay(h)
	if r.ErrorKind == string(model.ErrSkipped) && r.Status == 0 && h.Concurrency() == 1 {
		h.ReadyAt = max(s.clock.Now(), h.BackOffUntil) // the host was due, and has been sent nothing since
	}
	if r.Slow || !r.Cancelled {
		h.Slow = r.Slow
	}
	s.waitForRoom(h, r)
	if r.RetryAfter > 0 && r.Status >= 300 && !r.Cancelled {
		s.BackOff(h, 0, r)
	}
	s.outage.note(s.clock.Now(), h, r)

	delete(s.open, l.ID)
	o.Leases = slices.DeleteFunc(o.Leases, func(other *partition.Lease) bool { return other == l })
	h.Leased--
	h.Domain.JarUsers--
	h.Partition.Leased--
	s.Reserve(h, -l.Cost)
	s.commit.Touch(h)
}

// Lease returns the open lease with an id, or nil.
func (t *leases) Lease(id uint64) *partition.Lease { return t.open[id] }

// Leases yields the open leases, in no order.
func (t *leases) Leases() iter.Seq[*partition.Lease] { return maps.Values(t.open) }

// Leased counts the open leases.
func (t *leases) Leased() int { return len(t.open) }
