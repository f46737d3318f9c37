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
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Scheduler orders the hosts of the owned partitions by the time of their next turn. Its parts
// each decide one thing, and know neither the order nor each other. Its own methods are
// those that must keep the order right.
type Scheduler struct {
	politeness // delays, back-offs and parking
	calendar   // retries, revisits and passes
	budget     // page limits
	leases     // the open ones
	planner    planner
	outage     outage

	cfg        *settings.Config
	clock      *clock.Clock
	partitions *partition.Table
	commit     *commit.Builder

	// Invariant: due holds exactly the hosts that could be served if their time had
	// come. So every change to a host is followed by Update, or the host may stall.
	due timetable
}

// Options configure a Scheduler.
type Options struct {
	Config     *settings.Config
	Once       bool   // revisit only what is due at the start
	FirstLease uint64 // lease ids are above this
}

// New returns a Scheduler without a limit on pages.
func New(o Options, c *clock.Clock, partitions *partition.Table, next *commit.Builder) *Scheduler {
	s := &Scheduler{
		politeness: politeness{cfg: o.Config, clock: c},
		calendar:   calendar{cfg: o.Config, runStart: c.Start(), once: o.Once},
		budget:     budget{cfg: o.Config, allowance: math.MaxInt64 / 2},
		leases:     leases{open: map[uint64]*partition.Lease{}, lastID: o.FirstLease},
		cfg:        o.Config, clock: c, partitions: partitions, commit: next,
	}
	s.planner = planner{clock: c, calendar: &s.calendar}
	return s
}

// Adopt schedules the hosts of a partition that was just loaded.
func (s *Scheduler) Adopt(p *partition.State) {
	p.Dormancy.Tenure = int64(s.clock.Now()) + int64(s.lastID+p.Epoch)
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
				delete(s.open, l.ID)
				s.reserved -= l.Cost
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
		if p.Dormancy.On {
			h.Schedule.ReturnedAt = s.clock.Now()
		}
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

// Turn returns the earliest turn of h's origins.
func (s *Scheduler) Turn(h *partition.Host) Turn { return s.planner.turn(h, s.PagesLeft(h) > 0) }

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
