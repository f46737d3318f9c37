package logingate

import (
	"fmt"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// stepAt returns the site whose step is due or leased at an origin, or nil.
func (g *Gate) stepAt(o *partition.Origin) *site {
	for _, s := range g.sites {
		if s.stepAt == o {
			return s
		}
	}
	return nil
}

// Entry returns the request of an origin whose LoginDue is set. Refuse or Lease must follow.
func (g *Gate) Entry(o *partition.Origin) queue.Entry {
	return queue.Entry{URL: g.stepAt(o).machine.Step().URL, Kind: model.KindLogin}
}

// Refuse ends a login whose request may not be made.
func (g *Gate) Refuse(o *partition.Origin, kind model.ErrorKind, why string) {
	s := g.stepAt(o)
	if kind == model.ErrRobots {
		why += "; if you may crawl the site all the same, set ignore_robots in a [[host]] table"
	}
	s.machine.Fail(s.machine.Step().URL + ": " + why)
	s.stepAt, o.LoginDue = nil, false
	s.settleHeld()
}

// Lease opens the lease for an origin's Entry. With awaitCommit, the lease sends the
// password, and may be given out only once the open commit is replicated.
func (g *Gate) Lease(h *partition.Host, o *partition.Origin) (l *partition.Lease, awaitCommit bool) {
	s := g.stepAt(o)
	if s.dropCookies {
		s.dropCookies, h.Domain.Jar, h.Domain.JarUnflushed = false, new(cookies.Jar), true
	}
	for i := range s.held {
		s.held[i].checked = true
	}
	o.LoginDue = false
	l, awaitCommit = g.Scheduler.OpenLease(h, o, g.Entry(o)), s.machine.Send()
	s.save()
	return l, awaitCommit
}

// Finish ends a lease of model.KindLogin with its result.
func (g *Gate) Finish(l *partition.Lease, r *wire.Result) {
	h, o, s := l.Host, l.Origin, g.stepAt(l.Origin)
	g.Scheduler.CloseLease(l, r)
	h.Partition.Counts.Bytes += r.Received
	g.SetCookies(l, r)
	s.stepAt = nil

	interrupted := r.Cancelled || r.Stale
	failed := !interrupted && scheduler.Retryable(o, r)
	if failed {
		s.failures++
		o.Health.LastError = "login: " + scheduler.Describe(r)
		g.Scheduler.BackOff(h, s.failures, r)
	} else if r.Status != 0 {
		s.failures, s.unreachable = 0, ""
		o.Health.Answers++
		o.Health.Reset()
	}
	switch {
	case !interrupted && !failed || !s.machine.MayRepeat(r):
		s.machine.Answered(r)
		s.settleHeld()
	case failed && s.failures > g.Config.Fetch.Retries: // the step becomes the probe of a parked origin
		s.unreachable = fmt.Sprintf("the login at %s cannot be made now: %s: %s", s.table.URL, l.Entry.URL, scheduler.Describe(r))
		g.Scheduler.Park(o)
	}
	s.save()
	g.Scheduler.Update(h)
	g.Scheduler.CheckBudget()
}
