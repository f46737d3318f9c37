package scheduler

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// calendar says when retries and revisits are due, and keeps the pass over all pages.
type calendar struct {
	cfg       *settings.Config
	runStart  clock.Instant
	once      bool          // revisit only what was due at runStart
	passStart clock.Instant // 0 unless a pass over all pages is open
	passOnly  bool          // the intervals of recrawl make no page due
}

// dueAt is when a lane's next entry may go, at the earliest. The wait is added
// here rather than stored, so that changed settings apply to what is queued.
func (c *calendar) dueAt(l *partition.Lane) clock.Instant {
	switch {
	case l.Rank == partition.RankRetry || l.Rank == partition.RankRetryRevisit:
		return l.Since.Add(c.cfg.Fetch.RetryWait)
	case l.Rank > partition.RankRevisit:
		return 0
	case c.dueInPass(l):
		return l.Since
	}
	due := l.Since.Add(c.RevisitInterval(int(partition.RankRevisit - l.Rank)))
	if !c.cfg.Recrawl.Enabled || c.passOnly || c.once && due > c.runStart {
		return clock.Never
	}
	return due
}

// RevisitInterval is the time between visits at a level: the shortest, doubled that many times.
func (c *calendar) RevisitInterval(level int) time.Duration {
	interval, longest := c.cfg.Recrawl.MinInterval, c.cfg.Recrawl.MaxInterval
	for ; level > 0 && interval < longest; level-- {
		interval *= 2
	}
	return min(interval, longest)
}

func (c *calendar) setPass(pass model.Pass) (changed bool) {
	before := *c
	c.passStart, c.passOnly = 0, pass.Open && !pass.Ended
	if pass.Open {
		c.passStart = clock.Instant(pass.Start)
	}
	return *c != before
}

// PassStart is when the open pass over all pages began, or 0 if none is open.
func (c *calendar) PassStart() clock.Instant { return c.passStart }

// InPass reports whether a pass is open, and every page of p is queued for it.
//
// Invariant: during a pass, a partition gets no turn until then. A lane is served in order,
// so a page that was queued behind one that the pass has had would never be reached.
func (c *calendar) InPass(p *partition.State) bool {
	return c.passStart != 0 && p.PassStart == c.passStart && !p.Unscheduled
}

// PassRules is all that the turns of a partition's hosts depend on of a pass. It can be compared.
type PassRules struct {
	start, joined clock.Instant
	only, inPass  bool
}

// PassRules returns those of p.
func (c *calendar) PassRules(p *partition.State) PassRules {
	return PassRules{start: c.passStart, joined: p.PassStart, only: c.passOnly, inPass: c.InPass(p)}
}

// DropRevisit takes out of the counts a revisit that was due, and that the rules now keep out.
func (c *calendar) DropRevisit(p *partition.State) {
	p.Counts.Revisits--
	if c.passStart != 0 {
		p.Counts.LastRevisit.Left = max(0, p.Counts.LastRevisit.Left-1)
	}
}

// dueInPass reports whether the open pass has not yet had the next page of a lane of revisits.
func (c *calendar) dueInPass(l *partition.Lane) bool {
	return c.passStart != 0 && l.Rank <= partition.RankRevisit && l.Since < c.passStart
}

// leftInPass returns an upper bound for the pages of o that the open pass has not yet had.
func (c *calendar) leftInPass(h *partition.Host, o *partition.Origin) (n int64) {
	for _, l := range o.Lanes {
		if c.dueInPass(l) {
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
func (c *calendar) URLsLeft(h *partition.Host) (n int64) {
	for _, o := range h.Origins {
		n += o.Queued() + c.leftInPass(h, o)
	}
	return n
}
