package scheduler

import (
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
)

// SetPass makes every page due whose last visit was before an open pass began. Until the
// pass has ended, no other page is due, so that recrawl does not visit a page twice in it.
func (s *Scheduler) SetPass(pass model.Pass) {
	var start clock.Instant
	if pass.Open {
		start = clock.Instant(pass.Start)
	}
	passOnly := pass.Open && !pass.Ended
	if start == s.passStart && passOnly == s.passOnly {
		return
	}
	s.passStart, s.passOnly = start, passOnly
	for h := range s.partitions.Hosts {
		s.Update(h)
	}
}

// PassStart is when the open pass over all pages began, or 0 if none is open.
func (s *Scheduler) PassStart() clock.Instant { return s.passStart }

// InPass reports whether a pass is open, and every page of p is queued for it.
//
// Invariant: during a pass, a partition gets no turn until then. A lane is served in order,
// so a page that was queued behind one that the pass has had would never be reached.
func (s *Scheduler) InPass(p *partition.State) bool {
	return s.passStart != 0 && p.PassStart == s.passStart && !p.Unscheduled
}

// PassRules is all that the turns of a partition's hosts depend on of a pass. It can be compared.
type PassRules struct {
	start, joined clock.Instant
	only, inPass  bool
}

// PassRules returns those of p.
func (s *Scheduler) PassRules(p *partition.State) PassRules {
	return PassRules{start: s.passStart, joined: p.PassStart, only: s.passOnly, inPass: s.InPass(p)}
}

// DropRevisit takes out of the counts a revisit that was due, and that the rules now keep out.
func (s *Scheduler) DropRevisit(p *partition.State) {
	p.Counts.Revisits--
	if s.passStart != 0 {
		p.Counts.LastRevisit.Left = max(0, p.Counts.LastRevisit.Left-1)
	}
}

// RestoreRevisit undoes DropRevisit. During a pass the page joins the lane of retries,
// because in its own lane it could stand behind pages that the pass has already had.
func (s *Scheduler) RestoreRevisit(h *partition.Host, o *partition.Origin, e *queue.Entry) {
	rank := partition.RankRevisit - partition.Rank(e.Level)
	h.Partition.Counts.Revisits++
	if s.passStart != 0 {
		rank = partition.RankRetryRevisit
		h.Partition.Counts.LastRevisit.Left++
	}
	s.Push(h, o, rank, e)
}

// dueInPass reports whether the open pass has not yet had the next page of a lane of revisits.
func (s *Scheduler) dueInPass(l *partition.Lane) bool {
	return s.passStart != 0 && l.Rank <= partition.RankRevisit && l.Since < s.passStart
}

// leftInPass returns an upper bound for the pages of o that the open pass has not yet had.
func (s *Scheduler) leftInPass(h *partition.Host, o *partition.Origin) (n int64) {
	for _, l := range o.Lanes {
		if s.dueInPass(l) {
			n += l.Len()
		}
	}
	if h.Residence.Dormant {
		return n // what a dormant host counts for must not change
	}
	// The partition's count includes the pages that are being retried, which o.Queued has too.
	counts := &h.Partition.Counts
	return min(n, max(0, counts.LastRevisit.Left+counts.Queued-o.Queued()))
}

// URLsLeft counts the queued URLs of h, and at least those of its pages that the open pass has not yet had.
func (s *Scheduler) URLsLeft(h *partition.Host) (n int64) {
	for _, o := range h.Origins {
		n += o.Queued() + s.leftInPass(h, o)
	}
	return n
}
