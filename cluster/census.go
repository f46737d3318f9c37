package cluster

import (
	"maps"
	"math"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// census finds the end of a crawl. A link is always in its sender's outbox or in a
// commit of its receiver, so if two rounds in a row find every node idle and no
// commit between them, there was a moment at which no work was anywhere.
type census struct {
	round   uint64
	changes map[string][2]uint64 // of the round before, if that found every node idle
	giveUp  bool
}

func (c *census) restart() {
	c.round++
	c.changes, c.giveUp = nil, false
}

// reports returns the report of every live node, or nil unless each acts on the current state.
func (l *Leader) reports() map[string]*wire.Report {
	reports := map[string]*wire.Report{}
	for _, s := range l.group.Seats {
		if s.Gone {
			continue
		}
		r := l.report(s.ID)
		if r.GetVersion() != l.group.Version || !r.GetLoaded() {
			return nil
		}
		reports[s.ID] = r
	}
	return reports
}

// Counts reads the totals of a report.
func Counts(r *wire.Report) (c model.Counts) {
	for i, n := range model.Numbers(&c) {
		if i < len(r.GetCounts()) {
			*n = r.Counts[i]
		}
	}
	return c
}

func (l *Leader) counts() (sum model.Counts) {
	for _, s := range l.group.Seats {
		if !s.Gone {
			c := Counts(l.report(s.ID))
			model.AddCounts(&sum, &c)
		}
	}
	sum.InFlight = 0
	return sum
}

// conclude ends the run in g, if it is over.
func (l *Leader) conclude(now time.Time, g *Group) bool {
	if limit := int64(l.limits.Crawl.MaxBytes); limit > 0 && l.counts().Bytes >= limit {
		g.End = &Ending{Counts: l.counts()}
		return true
	}
	reports := l.reports()
	if reports == nil || g.State() != model.Running || !g.whole() {
		return false
	}
	var stranded int64
	hopeless, once, changes := false, false, map[string][2]uint64{}
	for id, r := range reports {
		if !r.Idle || r.Round != l.census.round {
			return false
		}
		stranded += r.Stranded
		hopeless, once = hopeless || r.Hopeless, once || l.nodes[id].beat.Once
		changes[id] = [2]uint64{r.Frontier, r.Changes}
	}
	if l.starved(reports) {
		return false
	}
	if staysUp := l.limits.Crawl.Daemon || l.limits.Recrawl.Enabled && !once; staysUp && !hopeless {
		return false
	}
	quiet := maps.Equal(changes, l.census.changes)
	if quiet && !hopeless {
		g.End = &Ending{Finished: true, Stranded: stranded, Counts: l.counts()}
		return true
	}
	l.census.restart()
	l.census.changes, l.census.giveUp = changes, quiet
	l.tellAll(now)
	return false
}

// whole reports whether every partition has a live owner.
func (g *Group) whole() bool {
	if !g.orphans() {
		return true
	}
	for p := range g.Parts {
		if !g.alive(g.Parts[p].Owner) {
			return false
		}
	}
	return true
}

// starved reports whether an idle node only waits for its share of max_pages, which may be on its way.
func (l *Leader) starved(reports map[string]*wire.Report) bool {
	left, waits := l.limits.Crawl.MaxPages, false
	for _, r := range reports {
		left -= r.Pages
		if queued := Counts(r).Queued > 0; queued && r.Broke {
			waits = true
		} else if queued {
			left-- // it keeps one for its parked hosts
		}
	}
	return waits && left > 0
}

// unallowed is the part of max_pages that is neither used nor promised to a node other than except.
func (l *Leader) unallowed(reports map[string]*wire.Report, except string) int64 {
	left := l.limits.Crawl.MaxPages
	for id, r := range reports {
		if left -= r.Pages; id != except {
			left -= max(l.nodes[id].allowance-r.Spent, Counts(r).InFlight)
		}
	}
	return left
}

// Unlimited is the allowance without max_pages. It leaves room above, since a retry gives pages back.
const Unlimited = math.MaxInt64 / 2

// allow gives a node its share of the pages that max_pages still permits. Every
// permit carries one, so a share that has been taken back lasts no longer than a permit.
func (l *Leader) allow(m *member, grant *wire.Grant) {
	own := m.beat.GetReport()
	if l.limits.Crawl.MaxPages == 0 {
		grant.Frontier, grant.Allowance = own.GetFrontier(), Unlimited
		return
	}
	reports := l.reports()
	if reports == nil || own == nil {
		grant.Frontier, grant.Allowance = own.GetFrontier(), m.allowance
		return
	}
	runners := int64(max(1, len(l.group.runners())))
	share := (max(0, l.unallowed(reports, m.beat.Node)) + runners - 1) / runners
	switch {
	case Counts(own).Queued == 0:
		share = 0
	case own.Idle && !own.Broke:
		share = min(share, 1) // what it has queued is parked
	}
	m.allowance = own.Spent + share
	grant.Frontier, grant.Allowance = own.Frontier, m.allowance
}
