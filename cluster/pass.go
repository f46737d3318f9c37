package cluster

import (
	"slices"
	"time"
)

// revisitRequested reports whether a live member was started with --revisit.
func (l *Leader) revisitRequested(g *Group) bool {
	return slices.ContainsFunc(g.Seats, func(s Seat) bool { return !s.Gone && l.tracker.node(s.ID).beat.GetRevisit() })
}

// updatePass opens a pass over all pages if a member asks for one. That happens only once
// in a run, because the pass then ends only together with the run.
func (l *Leader) updatePass(now time.Time, g *Group) {
	if l.revisitRequested(g) {
		g.Pass = g.Pass.Requested(now)
	}
}
