package cluster

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// tracker is what the leader knows of each node from its heartbeats. None of it is
// stored, so a new leader starts with an empty tracker.
type tracker struct {
	nodes map[string]*trackedNode
	// recentFor is how long a heartbeat counts as recent.
	recentFor time.Duration
	// inheritedExpiry is when the permits of earlier leaders have all expired. The last
	// leader may have renewed any permit just before it was replaced.
	inheritedExpiry time.Time
	// predecessorExpiry takes its place for the last leader, whose silence has caused the election.
	// The other nodes get the longer wait, in which to find the new leader.
	predecessor       string
	predecessorExpiry time.Time
}

// inherit works out when the permits of earlier leaders, which last up to permit, have expired.
func (t *tracker) inherit(electedAt time.Time, permit time.Duration, o *LeaderOptions) {
	t.inheritedExpiry = electedAt.Add(ExpiryWait(permit))
	if !o.LastConfirmed.IsZero() {
		// It too gets a while to be heard, since it may have lost only the leadership.
		wait := max(ExpiryWait(permit)-max(0, electedAt.Sub(o.LastConfirmed)), t.recentFor)
		t.predecessor, t.predecessorExpiry = o.Predecessor, electedAt.Add(wait)
	}
}

type trackedNode struct {
	beat    *wire.Beat // the latest heartbeat, or nil if this leader has had none
	heardAt time.Time
	// Invariant: no permit that any leader granted to this node is in force after
	// permitExpiry. Only then may the node be marked dead, and its partitions move.
	permitExpiry time.Time
	// allowance is how many pages of crawl.max_pages the node's Frontier may spend in all.
	allowance int64
}

// node returns the entry for an id, which it adds if need be.
func (t *tracker) node(id string) *trackedNode {
	n := t.nodes[id]
	if n == nil {
		n = &trackedNode{permitExpiry: t.inheritedExpiry}
		if id == t.predecessor {
			n.permitExpiry = t.predecessorExpiry
		}
		t.nodes[id] = n
	}
	return n
}

// ids returns the tracked nodes in a fixed order, so that decisions are repeatable.
func (t *tracker) ids() []string { return slices.Sorted(maps.Keys(t.nodes)) }

func (t *tracker) remove(id string) { delete(t.nodes, id) }

// overtaken reports whether a later heartbeat of the same process has already arrived.
func (n *trackedNode) overtaken(b *wire.Beat) bool {
	return n.beat != nil && b.Incarnation == n.beat.Incarnation && b.SentAt < n.beat.SentAt
}

func (n *trackedNode) recordBeat(now time.Time, b *wire.Beat) {
	if b.GetReport().GetFrontier() != n.beat.GetReport().GetFrontier() {
		n.allowance = 0 // a restarted Frontier counts its pages from zero
	}
	n.beat, n.heardAt = b, now
}

func (n *trackedNode) recordPermit(now time.Time, length time.Duration) {
	if expiry := now.Add(ExpiryWait(length)); expiry.After(n.permitExpiry) {
		n.permitExpiry = expiry
	}
}

func (t *tracker) heardRecently(now time.Time, id string) bool {
	n := t.nodes[id]
	return n != nil && n.beat != nil && now.Sub(n.heardAt) < t.recentFor
}

// silences returns the nanoseconds since each node's last heartbeat.
func (t *tracker) silences(now time.Time) map[string]int64 {
	silences := map[string]int64{}
	for id, n := range t.nodes {
		if n.beat != nil {
			silences[id] = int64(now.Sub(n.heardAt))
		}
	}
	return silences
}

// report returns the latest report of a node's Frontier, or nil.
func (t *tracker) report(id string) *wire.Report {
	if n := t.nodes[id]; n != nil {
		return n.beat.GetReport()
	}
	return nil
}

// currentReports returns the report of every live member. It returns nil unless all of
// them act on g and have loaded their partitions, since only then do the reports add up.
func (t *tracker) currentReports(g *Group) map[string]*wire.Report {
	reports := map[string]*wire.Report{}
	for _, s := range g.Seats {
		if s.Gone {
			continue
		}
		r := t.report(s.ID)
		if r.GetVersion() != g.Version || !r.GetLoaded() {
			return nil
		}
		reports[s.ID] = r
	}
	return reports
}

// ending returns the Ending of a stopped run, with the sums of the live members' latest counts.
func (t *tracker) ending(g *Group) *Ending {
	end := new(Ending)
	var selectors []status.SelectorCounts
	for _, s := range g.Seats {
		if !s.Gone {
			c := t.report(s.ID).Totals()
			status.AddCounts(&end.Counts, &c)
			selectors = status.AddSelectors(selectors, t.report(s.ID).GetSelectors().Counts()...)
		}
	}
	end.Counts.InFlight = 0
	if len(selectors) > 0 {
		text, _ := json.Marshal(selectors) // plain values
		end.Selectors = string(text)
	}
	return end
}

// writers adds up the outcomes that each node has written, and what each live member has kept of
// its own. It returns nil unless the reports are current.
func (t *tracker) writers(g *Group) *wire.Writers {
	reports := t.currentReports(g)
	if reports == nil {
		return nil
	}
	sum := new(wire.Writers)
	for _, s := range g.Seats {
		for _, w := range reports[s.ID].GetWriters() {
			total := sum.Of(w.Node, w.Name)
			total.Written += w.Written
			total.Covered += w.Covered
			total.Pending = total.Pending || w.Pending
			if w.Node == s.ID {
				total.Kept = w.Kept
			}
		}
	}
	for _, w := range sum.All {
		w.Uploaded = t.report(w.Node).GetUploaded()
		if w.Kept == nil && g.alive(w.Node) {
			w.Kept = new(int64) // its folder is from before its first outcome
		}
	}
	return sum
}
