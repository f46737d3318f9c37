package residency

import (
	"cmp"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// evictor makes hosts dormant, in three steps. It chooses them, it waits for the flush that
// has their whole state, and it drops them when a read that follows that flush comes back.
//
// Invariant: reads come back in order, so every read that comes back while a host is dormant
// has seen the host's last record. No read needs to check whether it is stale.
type evictor struct {
	limit     int
	ledger    *ledger
	clock     *clock.Clock
	table     *partition.Table
	commit    *commit.Builder
	reads     *reads.Queue
	scheduler *scheduler.Scheduler
	cache     *cache.Cache

	step        evictionStep
	chosen      []*partition.Host
	afterCommit uint64
	// Hosts are chosen again only after a flush, or when more have returned from the store.
	checkedCommit uint64
	checkedHosts  int
}

type evictionStep uint8

const (
	notEvicting evictionStep = iota
	awaitingFlush
	awaitingReads
)

func (e *evictor) advance() {
	if e.step == notEvicting && e.isOverLimit() {
		e.choose()
	}
	if e.step == awaitingFlush && e.commit.Flushed() >= e.afterCommit {
		for _, h := range e.chosen {
			h.Residence.Leaving = !h.Unflushed
		}
		e.step = awaitingReads
		e.reads.Add((*barrier)(e))
	}
}

func (e *evictor) isOverLimit() bool {
	flushed := e.commit.Flushed() != e.checkedCommit
	if !flushed && len(e.ledger.accounts) == 0 {
		return false
	}
	hosts := e.table.CountHosts()
	over := hosts > e.limit && (flushed || hosts > e.checkedHosts)
	e.checkedCommit, e.checkedHosts = e.commit.Flushed(), hosts
	return over
}

// choose takes the hosts with the latest turns: all that have none soon, and as many
// more as it takes to free a quarter of the limit.
func (e *evictor) choose() {
	var free []*partition.Host
	for h := range e.table.Hosts {
		if e.mayLeave(h) && !h.Partition.Gate.Frozen {
			free = append(free, h)
		}
	}
	slices.SortFunc(free, func(a, b *partition.Host) int { return cmp.Compare(b.Schedule.WakeAt, a.Schedule.WakeAt) })
	n, soon := min(len(free), e.checkedHosts-e.limit*3/4), e.clock.Now().Add(lookAhead(e.ledger.hosts))
	for n < len(free) && free[n].Schedule.WakeAt > soon {
		n++
	}
	if n == 0 {
		return
	}
	for _, h := range free[:n] {
		e.startDormancy(h.Partition)
		if h.Residence.Partial {
			e.commit.Touch(h)
		}
	}
	e.step, e.chosen, e.afterCommit = awaitingFlush, free[:n], e.commit.Number()
}

func (e *evictor) startDormancy(s *partition.State) {
	if !s.Dormancy.On {
		e.commit.Append(s, s.StartDormancy)
		e.ledger.open(s)
	}
}

// mayLeave reports that no other part of the frontier holds on to h.
func (e *evictor) mayLeave(h *partition.Host) bool {
	if h.Leased > 0 || h.Cache.Read != partition.NotReading || h.Render.Held || h.Residence.Pins > 0 || h.Residence.Replayed {
		return false
	}
	for _, o := range h.Origins {
		isRendering := o.Rendering != nil && len(o.Rendering.Pages)+len(o.Rendering.Subrequests) > 0
		servesOtherOrigin := o.RobotsLane() != nil && !o.Robots.Awaited() // that origin waits only for a while
		if isRendering || servesOtherOrigin {
			return false
		}
	}
	return e.scheduler.HasSteadyOutlook(h)
}

// barrier is a read of nothing. When it comes back, so have all reads before it.
type barrier evictor

func (*barrier) Do(storage.Reader) error { return nil }

func (b *barrier) Apply() { (*evictor)(b).drop() }

func (e *evictor) drop() {
	var changed [model.Partitions]*partition.State
	for _, h := range e.chosen {
		if s := h.Partition; h.Residence.Leaving && !h.Unflushed && !s.Released && e.mayLeave(h) {
			e.cache.Forget(h)
			e.ledger.leave(h)
			changed[s.ID] = s
		}
	}
	for _, s := range changed {
		if s != nil {
			s.DropDormant()
		}
	}
	e.step, e.chosen, e.checkedHosts = notEvicting, nil, e.table.CountHosts()
}
