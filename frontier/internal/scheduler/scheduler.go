// Package scheduler decides which host is served next, from which of its queues, and
// when. It keeps the delays, back-offs and page budgets, and the table of open leases.
// Start with [Scheduler.Update] and [Scheduler.Turn].
package scheduler

import (
	"math"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Scheduler orders the hosts of the owned partitions by the time of their next turn.
type Scheduler struct {
	cfg        *settings.Config
	once       bool          // revisit only what was due at the start
	passStart  clock.Instant // 0 unless a pass over all pages is open
	passOnly   bool          // the intervals of recrawl make no page due
	clock      *clock.Clock
	partitions *partition.Table
	commit     *commit.Builder

	// Invariant: due holds exactly the hosts that could be served if their time had
	// come. So every change to a host is followed by Update, or the host may stall.
	due timetable

	budget budget
	leases leases
	outage outage
}

// Options configure a Scheduler.
type Options struct {
	Config     *settings.Config
	Once       bool   // revisit only what is due at the start
	FirstLease uint64 // lease ids are above this
}

// New returns a Scheduler without a limit on pages.
func New(o Options, c *clock.Clock, partitions *partition.Table, next *commit.Builder) *Scheduler {
	return &Scheduler{
		cfg: o.Config, once: o.Once, clock: c, partitions: partitions, commit: next,
		budget: budget{allowance: math.MaxInt64 / 2},
		leases: leases{open: map[uint64]*partition.Lease{}, lastID: o.FirstLease},
	}
}

// Adopt schedules the hosts of a partition that was just loaded.
func (s *Scheduler) Adopt(p *partition.State) {
	p.Dormancy.Tenure = int64(s.clock.Now()) + int64(s.leases.lastID+p.Epoch)
	for _, h := range p.Hosts {
		s.Prepare(h)
		s.Update(h)
	}
}

// Release forgets the hosts and leases of a partition that is marked as released.
func (s *Scheduler) Release(p *partition.State) {
	for _, h := range p.Hosts {
		for _, o := range h.Origins {
			for _, l := range o.Leases {
				delete(s.leases.open, l.ID)
				s.budget.reserved -= l.Cost
			}
		}
		delete(s.outage.hosts, h)
		s.Update(h)
	}
	s.CheckBudget()
}

// Host returns the named host of a partition, which it adds if need be. p.Knows(name) must hold.
func (s *Scheduler) Host(p *partition.State, name string) *partition.Host {
	h := p.Host(name)
	if h == nil {
		h = p.AddHost(strings.Clone(name))
		s.configure(h)
		if p.AdoptedAt != 0 {
			// The last owner may have sent it a request, and died before it committed the host.
			h.ReadyAt = p.AdoptedAt.Add(s.Delay(h))
		}
	}
	return h
}

func (s *Scheduler) configure(h *partition.Host) {
	if i := settings.ForHost(s.cfg.Hosts, h.Name); i >= 0 {
		h.Settings = &s.cfg.Hosts[i]
	}
}

// Update puts h where it belongs in the heap. It must follow every change to h.
func (s *Scheduler) Update(h *partition.Host) {
	t := s.Turn(h)
	waits := t.At == clock.Never || h.Cache.Read == partition.Stalled || h.InReview || h.Leased >= h.Concurrency() || !h.Partition.Gate.Fetch
	s.due.place(h, t, !waits)
}

// Due returns the host whose turn has come, or nil.
func (s *Scheduler) Due() *partition.Host {
	if len(s.due.hosts) == 0 || s.due.hosts[0].Schedule.WakeAt > s.clock.Now() || s.outage.resumeAt > s.clock.Now() {
		return nil
	}
	return s.due.hosts[0]
}

// WakeAt is when the next host is due, or clock.Never.
func (s *Scheduler) WakeAt() clock.Instant {
	if len(s.due.hosts) == 0 {
		return clock.Never
	}
	return max(s.due.hosts[0].Schedule.WakeAt, s.clock.Now(), s.outage.resumeAt)
}

// Active counts the hosts in memory with work that keeps the run going.
func (s *Scheduler) Active() int {
	if s.outage.node.overLimit() {
		return 0
	}
	return s.due.active
}

// Enqueue adds a URL that needs an outcome, and counts it as queued.
func (s *Scheduler) Enqueue(h *partition.Host, o *partition.Origin, e *queue.Entry) {
	h.Partition.Counts.Queued++
	if e.Kind == model.KindTask {
		h.Partition.Counts.Tasks.Queued++
	}
	if e.Flags&queue.Redirected != 0 {
		s.Push(h, o, partition.RankRedirect, e)
	} else {
		s.Push(h, o, partition.Rank(e.Extra().Priority), e)
	}
}

// Push adds e to a lane, and changes no count.
func (s *Scheduler) Push(h *partition.Host, o *partition.Origin, r partition.Rank, e *queue.Entry) {
	l := o.Lane(r)
	s.commit.Grow(h.Partition, l.Push(e))
	s.commit.Touch(h)
	if l.Len() == 1 {
		l.Since = clock.Instant(e.Extra().At)
		s.Update(h)
	}
}

// Pop takes the next entry of a lane that is in memory, unless that entry turns out not to be due.
func (s *Scheduler) Pop(l *partition.Lane) (e queue.Entry, due bool) {
	if l.Since != 0 || l.Rank <= partition.RankRevisit { // a revisit may be dated 0 if it had no request
		next := l.Peek()
		l.Since = clock.Instant(next.Extra().At)
		if max(s.dueAt(l), l.Since) > s.clock.Now() {
			return e, false
		}
	}
	return l.Pop(), true
}
