package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

// linkMonitor finds members that cannot exchange messages, though the leader hears both.
// Such a pair would stall the crawl, since neither gets the other's links or commits. So one
// of the two is excluded: it counts as dead until the link works again.
//
// Members probe each other, and name in their heartbeats those that do not answer.
type linkMonitor struct {
	// wait is how long a pair must be reported before its link counts as broken. The link counts
	// as working again after twice that without a report, so that a weak link does not flap.
	wait   time.Duration
	leader string
	// needsWorkers means that workers.count is 0 here, so the crawl probably depends on worker-only nodes.
	needsWorkers bool
	electedAt    time.Time

	reported map[pair]time.Time // the pairs that are reported now, and since when
	lastSeen map[pair]time.Time // when each broken link was last reported to this leader
	// leaderAtFault means that the node to exclude is the leader, which must resign first.
	leaderAtFault bool
}

// pair is the ids of two members, the lesser first.
type pair struct{ a, b string }

func pairOf(x, y string) pair { return pair{min(x, y), max(x, y)} }

// update brings g.BrokenLinks in line with the heartbeats.
func (m *linkMonitor) update(now time.Time, g *Group, t *tracker) {
	m.collectReports(now, g, t)
	m.leaderAtFault = false
	if len(m.reported)+len(g.BrokenLinks) == 0 {
		m.lastSeen = nil
		return
	}
	m.dropMended(now, g, t) // which also gives g a list of its own to change
	for _, p := range slices.SortedFunc(maps.Keys(m.reported), func(x, y pair) int { return cmp.Or(cmp.Compare(x.a, y.a), cmp.Compare(x.b, y.b)) }) {
		if now.Sub(m.reported[p]) >= m.wait && !g.linkBroken(p.a, p.b) {
			g.BrokenLinks = append(g.BrokenLinks, status.BrokenLink{A: p.a, B: p.b})
		}
	}
	for i := range g.BrokenLinks {
		link := &g.BrokenLinks[i]
		if link.Excluded == "" || !g.canSpare(link.Excluded) {
			link.Excluded = m.choose(g, pair{link.A, link.B})
		}
		m.leaderAtFault = m.leaderAtFault || link.Excluded == m.leader
	}
}

// collectReports finds the pairs of which one names the other as unreachable. A node that the
// leader does not hear either is simply dead.
func (m *linkMonitor) collectReports(now time.Time, g *Group, t *tracker) {
	before := m.reported
	m.reported = nil
	for _, s := range g.Seats {
		if !t.heardRecently(now, s.ID) {
			continue
		}
		for _, other := range t.node(s.ID).beat.Unreachable {
			if g.Member(other) == nil || !t.heardRecently(now, other) {
				continue
			}
			if m.reported == nil {
				m.reported = map[pair]time.Time{}
			}
			p := pairOf(s.ID, other)
			m.reported[p] = cmp.Or(before[p], now)
		}
	}
}

// dropMended removes the links that work again, and those of which one end has really died.
func (m *linkMonitor) dropMended(now time.Time, g *Group, t *tracker) {
	died := func(id string) bool {
		return g.Member(id).Gone && !t.heardRecently(now, id) && now.Sub(m.electedAt) > m.wait
	}
	before := m.lastSeen
	m.lastSeen = map[pair]time.Time{}
	g.dropLinks(func(link status.BrokenLink) bool {
		p := pair{link.A, link.B}
		m.lastSeen[p] = cmp.Or(before[p], now) // a new leader starts the wait afresh
		if _, reported := m.reported[p]; reported {
			m.lastSeen[p] = now
		}
		return died(p.a) || died(p.b) || now.Sub(m.lastSeen[p]) > 2*m.wait
	})
}

// choose returns the end of a broken link to exclude, or "" if none can be excluded now.
func (m *linkMonitor) choose(g *Group, p pair) string {
	ends := []string{p.a, p.b}
	if i := slices.IndexFunc(ends, func(id string) bool { return g.excluded(id) && g.canSpare(id) }); i >= 0 {
		return ends[i]
	}
	// An end with more broken links than the other is the cause, so only that end will do.
	most := max(m.countReported(p.a), m.countReported(p.b))
	ends = slices.DeleteFunc(ends, func(id string) bool { return m.countReported(id) < most || !g.canSpare(id) })
	if len(ends) == 0 {
		return ""
	}
	cheapest := slices.MinFunc(ends, func(x, y string) int { return cmp.Compare(m.cost(g, x), m.cost(g, y)) })
	if cheapest == m.leader {
		m.leaderAtFault = true
		return ""
	}
	return cheapest
}

func (m *linkMonitor) countReported(id string) (n int) {
	for p := range m.reported {
		if p.a == id || p.b == id {
			n++
		}
	}
	return n
}

// cost orders members by what excluding them disturbs: a worker-only node least, then
// runners by their partitions, then the leader, and most of all the last node that can fetch.
func (m *linkMonitor) cost(g *Group, id string) int {
	switch owns, _ := g.PartitionCounts(id); {
	case g.Member(id).Role == status.Worker && m.needsWorkers && g.Headcount().Workers.Alive == 1:
		return len(g.Parts) + 2
	case id == m.leader:
		return len(g.Parts) + 1
	case g.Member(id).Role == status.Worker:
		return -1
	default:
		return owns
	}
}

// canSpare reports whether every partition that a node has a copy of has another on a node that stays.
func (g *Group) canSpare(id string) bool {
	stays := func(other string) bool { return g.alive(other) && !g.excluded(other) }
	for p := range g.Parts {
		if a := &g.Parts[p]; a.Owner == id && !stays(a.Follower) || a.Follower == id && !stays(a.Owner) {
			return false
		}
	}
	return true
}

// dropLinks replaces BrokenLinks, which an earlier state may share, with a copy that lacks some links.
func (g *Group) dropLinks(drop func(status.BrokenLink) bool) {
	var kept []status.BrokenLink
	for _, link := range g.BrokenLinks {
		if !drop(link) {
			kept = append(kept, link)
		}
	}
	g.BrokenLinks = kept
}

func (g *Group) excluded(id string) bool { return status.IsExcluded(g.BrokenLinks, id) }

func (g *Group) linkBroken(x, y string) bool {
	return slices.ContainsFunc(g.BrokenLinks, func(l status.BrokenLink) bool { return pair{l.A, l.B} == pairOf(x, y) })
}

func (g *Group) hasBrokenLink(id string) bool {
	return slices.ContainsFunc(g.BrokenLinks, func(l status.BrokenLink) bool { return l.A == id || l.B == id })
}
