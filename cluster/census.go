package cluster

import (
	"maps"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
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

func (l *Leader) counts() (sum status.Counts) {
	for _, s := range l.group.Seats {
		if !s.Gone {
			c := l.report(s.ID).Totals()
			status.AddCounts(&sum, &c)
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
	if reports == nil || g.State() != status.Running || !g.whole() {
		return false
	}
	var stranded int64
	hopeless, once, changes := false, false, map[string][2]uint64{}
	for id, r := range reports {
		if !r.Idle || r.Round != l.census.round {
			return false
		}
		stranded += r.ParkedUrls
		hopeless, once = hopeless || r.NeverAnswered, once || l.nodes[id].beat.Once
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
