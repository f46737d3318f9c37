package scheduler

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
)

// These calls change what the parts decide, so each reschedules the hosts that it affects.

// Change applies an operator's change to a host.
func (s *Scheduler) Change(h *partition.Host, change api.HostChange) {
	if change.Blocked != nil {
		h.Blocked = *change.Blocked
	}
	if change.DelayMS != nil {
		before := s.Delay(h)
		h.DelayOverride = time.Duration(max(-1, min(*change.DelayMS, GiveUpAfter.Milliseconds()))) * time.Millisecond
		// The new delay counts from the same answer, but never shortens a back-off.
		h.ReadyAt = max(h.BackOffUntil, h.ReadyAt.Add(s.Delay(h)-before))
	}
	s.commit.Touch(h)
	s.Update(h)
}

// GiveUp fails the parked origins that have never served a page, among the hosts in memory.
func (s *Scheduler) GiveUp() {
	for h := range s.partitions.Hosts {
		s.GiveUpHost(h)
	}
}

// GiveUpHost is GiveUp for one host.
func (s *Scheduler) GiveUpHost(h *partition.Host) {
	for _, o := range h.Origins {
		if o.Health.NeverAnswered() && !h.Partition.Gate.Frozen {
			s.giveUp(o)
			s.commit.Touch(h)
			s.Update(h)
		}
	}
}

// Allow lets pages be leased until Spent reaches limit.
func (s *Scheduler) Allow(limit int64) {
	s.allowance = limit
	s.CheckBudget()
}

// CheckBudget reschedules every host if the node's budget has run out or come back.
func (s *Scheduler) CheckBudget() {
	exhausted := s.left() <= 0
	if exhausted != s.exhausted {
		s.exhausted = exhausted
		s.updateAll()
	}
}

// SetPass makes every page due whose last visit was before an open pass began. Until the
// pass has ended, no other page is due, so that recrawl does not visit a page twice in it.
func (s *Scheduler) SetPass(pass model.Pass) {
	if s.setPass(pass) {
		s.updateAll()
	}
}

func (s *Scheduler) updateAll() {
	for h := range s.partitions.Hosts {
		s.Update(h)
	}
}
