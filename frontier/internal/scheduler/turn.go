package scheduler

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
)

// robotsTimeout is how long an origin waits for a robots.txt that redirected to another
// host, before it asks again.
const robotsTimeout = 10 * time.Minute

// Turn is what a host would do next.
type Turn struct {
	At     clock.Instant // clock.Never if it has nothing to do
	Origin *partition.Origin
	Lane   *partition.Lane // nil for the origin's Front
	// Subrequest says that the turn goes to the origin's oldest subrequest, and not to its Front.
	Subrequest bool
	Login      bool // the turn goes to a request of a login
	active     bool // the host keeps the run going
}

// planner chooses a host's next turn. It changes nothing.
type planner struct {
	clock    *clock.Clock
	calendar *calendar
}

// turn returns the earliest turn of h's origins.
func (p *planner) turn(h *partition.Host, hasBudget bool) Turn {
	best := Turn{At: clock.Never}
	if h.Partition.Released || p.calendar.passStart != 0 && !p.calendar.InPass(h.Partition) {
		return best
	}
	if h.Blocked {
		for _, o := range h.Origins {
			if l := o.RobotsLane(); l != nil { // it must be refused, since another host may be waiting for it
				return Turn{Origin: o, Lane: l, active: true}
			}
		}
		return best
	}
	active := false
	for _, o := range h.Origins {
		t := p.originTurn(h, o, hasBudget)
		sendsRequest := !o.Health.Failed(p.clock.Now()) || t.Lane != nil && t.Lane.Rank == partition.RankRobots
		if t.At != clock.Never && sendsRequest {
			t.At = max(t.At, h.ReadyAt)
		}
		active = active || t.active
		if t.At < best.At || (t.Subrequest || t.Login) && t.At == best.At {
			best = t
		}
	}
	best.active = active && !setAside(h)
	return best
}

func (p *planner) originTurn(h *partition.Host, o *partition.Origin, hasBudget bool) Turn {
	if l := o.RobotsLane(); l != nil {
		return Turn{Origin: o, Lane: l, active: true}
	}
	t := Turn{At: clock.Never}
	switch {
	case o.LoginDue:
		t = Turn{Origin: o, Login: true, active: true}
	case o.HasSubrequests():
		t = Turn{Origin: o, Subrequest: true, active: true}
	case !h.Render.Held && !o.AwaitsLogin:
		t = p.pageTurn(o, hasBudget)
	}
	switch health := &o.Health; {
	case t.At == clock.Never || health.Failed(p.clock.Now()):
	case health.Failures > 0 && len(o.Leases) > 0:
		t.At = clock.Never // a failing origin gets one request at a time, whatever its concurrency
	case o.Robots.Awaited():
		t.At, t.active = max(t.At, o.Robots.AskedAt.Add(robotsTimeout)), false
	case health.Parked():
		t.At, t.active = max(t.At, health.ProbeAt), t.active && health.ProbeAt == 0
	}
	return t
}

// pageTurn chooses among the front, the lanes by rank, the retries and the revisits.
func (p *planner) pageTurn(o *partition.Origin, hasBudget bool) Turn {
	if len(o.Front) > 0 && (hasBudget || o.Front[0].Cost() == 0) {
		return Turn{Origin: o, active: true}
	}
	fresh, retry, revisit := Turn{At: clock.Never}, Turn{At: clock.Never}, Turn{At: clock.Never}
	for _, l := range o.Lanes {
		t := Turn{At: p.calendar.dueAt(l), Origin: o, Lane: l, active: true}
		switch {
		case l.Len() == 0 || l.Rank == partition.RankRobots || !hasBudget && l.Rank > partition.RankRetryRevisit:
		case l.Rank <= partition.RankRevisit:
			t.active = p.calendar.once || p.calendar.dueInPass(l)
			if t.At < revisit.At {
				revisit = t
			}
		case l.Rank == partition.RankRetry || l.Rank == partition.RankRetryRevisit:
			if t.At < retry.At {
				retry = t
			}
		case fresh.Lane == nil:
			fresh = t
		}
	}
	// After a failure a different URL goes next. That tells a bad page from a bad
	// host, and spreads an outage over many URLs' tries.
	best, now := fresh, p.clock.Now()
	if retry.At < best.At || retry.At <= now && o.Health.Failures == 0 && best.Lane != nil && best.Lane.Rank != partition.RankRedirect {
		best = retry
	}
	// Revisits and new pages take turns, so that neither starves the other.
	if revisit.At < best.At || revisit.At <= now && !o.RevisitedLast {
		revisit.active = revisit.active || best.active
		best = revisit
	}
	return best
}
