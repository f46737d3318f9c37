package scheduler

import (
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
)

// Outlook is what a dormant host would do, in one state of the node's budget.
//
// Invariant: Work depends only on the host's stored record and on its partition's PassRules.
// So what the host added to its partition's sum when it left is what it takes out on its return.
type Outlook struct {
	WakeAt    clock.Instant
	HasBudget bool // its own budget and the node's allow a page
	Work      partition.Workload
}

// Outlook works out a dormant host's Outlook.
func (s *Scheduler) Outlook(h *partition.Host, budget partition.BudgetState) Outlook {
	hasBudget := budget == partition.BudgetLeft && s.ownPagesLeft(h) > 0
	t := s.planner.turn(h, hasBudget)
	work := s.workload(h, hasBudget, t.active)
	if h.Faults != nil && t.At != clock.Never {
		work.FaultyHosts = 1
	}
	return Outlook{WakeAt: t.At, HasBudget: hasBudget, Work: work}
}

// HasSteadyOutlook reports whether h's Outlook stays the same while time passes.
func (s *Scheduler) HasSteadyOutlook(h *partition.Host) bool {
	for _, o := range h.Origins {
		if o.Health.Failed(s.clock.Now()) && (o.Health.Parked() || o.Robots.Awaited()) {
			return false
		}
	}
	return true
}

// Prepare completes a host that has been read from the store with what the store does not have.
func (s *Scheduler) Prepare(h *partition.Host) {
	s.configure(h)
	switch {
	case h.Transient == nil:
		// The last owner may have sent the host a request just before the partition was adopted.
		h.ReadyAt = max(h.BackOffUntil, h.Partition.AdoptedAt.Add(s.Delay(h)))
	case h.Transient.PassStart != h.Partition.PassStart:
		h.TryNow()
	}
	h.Transient = nil
}

// Return schedules a host that was dormant.
func (s *Scheduler) Return(h *partition.Host) {
	h.Residence.Dormant = false
	h.Schedule.ReturnedAt = s.clock.Now()
	if h.Faults != nil {
		s.outage.add(h)
	}
	s.Update(h)
}

// Leave forgets a host that becomes dormant.
func (s *Scheduler) Leave(h *partition.Host) {
	h.Residence.Dormant = true
	delete(s.outage.hosts, h)
	s.due.place(h, Turn{At: clock.Never}, false)
}

// AwaitHost keeps an entry among a partition's arrivals, since memory does not know its host.
func (s *Scheduler) AwaitHost(p *partition.State, e *queue.Entry) {
	s.commit.Grow(p, p.Dormancy.Arrivals.Push(e))
}

// dormantWork sums the dormant hosts of all partitions.
func (s *Scheduler) dormantWork() (sum partition.Workload) {
	for p := range s.partitions.All {
		if p.Dormancy.On {
			sum.Add(p.Dormancy.Work[s.BudgetState()], 1)
		}
	}
	return sum
}

// DormantActive reports whether any dormant host keeps the run going.
func (s *Scheduler) DormantActive() bool {
	return !s.outage.node.overLimit() && s.dormantWork().ActiveHosts > 0
}
