package admission

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// The limits on subdomains, ports and queries need an entry's host. If that may be dormant, the
// entry is admitted without them: it joins the seen set, counts as queued, and waits among
// the partition's arrivals. Place applies those limits, and takes the entry out again if need be.

// newLink is the Verdict of an arrival that the limits of its host have yet to judge.
const newLink uint8 = 1

// judgeByHost applies the limits that depend on what a host already has.
func (a *Admission) judgeByHost(p *Partition, e *queue.Entry, u urls.Parts) scope.Refusal {
	switch h := p.state.Host(u.Host); {
	case h == nil:
		if n := p.state.HostsInDomainOf(u.Host); n > 0 && n >= a.cfg.Limits.Subdomains {
			return scope.Subdomains
		}
	case len(h.Origins) >= maxOrigins && h.FindOrigin(u.Origin) == nil:
		return scope.Subdomains
	case u.Query != "" && e.Flags&queue.Asked == 0:
		return a.rules.JudgeVariant(&p.seen, h.Variants, u, foundOn(e))
	}
	return scope.None
}

func isHostLimit(why scope.Refusal) bool {
	return why == scope.Subdomains || why == scope.QueryVariants || why == scope.FilterVariants
}

// queueNew queues an entry that has just joined the seen set.
func (a *Admission) queueNew(p *Partition, e *queue.Entry, u urls.Parts) {
	if !p.state.Knows(u.Host) {
		a.awaitHost(p.state, *e, newLink)
		return
	}
	h := a.scheduler.Host(p.state, u.Host)
	if u.Query != "" {
		h.Variants.Count(&p.seen, u, foundOn(e))
	}
	a.scheduler.Enqueue(h, h.Origin(u.Origin), e)
}

// queueAgain queues an entry that had been taken out of its queue.
func (a *Admission) queueAgain(s *partition.State, e *queue.Entry, u urls.Parts) {
	if !s.Knows(u.Host) {
		a.awaitHost(s, *e, 0)
		return
	}
	h := a.scheduler.Host(s, u.Host)
	if e.Extra().Visits > 0 {
		a.scheduler.RestoreRevisit(h, h.Origin(u.Origin), e)
		return
	}
	if e.More != nil {
		e.At = 0 // it may have waited for a retry, and now joins a lane without a wait
	}
	a.scheduler.Enqueue(h, h.Origin(u.Origin), e)
}

func (a *Admission) awaitHost(s *partition.State, e queue.Entry, verdict uint8) {
	e.Verdict = verdict
	countArrival(s, &e, 1)
	a.scheduler.AwaitHost(s, &e)
}

func countArrival(s *partition.State, e *queue.Entry, n int64) {
	if e.Extra().Visits == 0 {
		s.Counts.Queued += n
	}
	if e.Kind == model.KindTask {
		s.Counts.Tasks.Queued += n
	}
}

// Place queues one of a partition's arrivals, whose host the partition must know by now.
func (a *Admission) Place(s *partition.State, e *queue.Entry) {
	isNew := e.Verdict == newLink
	e.Verdict = 0
	countArrival(s, e, -1)
	if queued := a.queueOrKeep(a.Of(s), e, isNew); !queued && refusalOf(e) == scope.Excluded {
		a.effect.Excluded++
	}
}

// queueOrKeep queues an entry that is in the seen set and in no count, unless a rule keeps it out.
// isNew says that the limits of its host apply. It reports whether the entry was queued.
func (a *Admission) queueOrKeep(p *Partition, e *queue.Entry, isNew bool) bool {
	u, why := urls.Split(e.URL), a.JudgeQueued(p.state, e)
	if why == scope.None && isNew && !a.Exempt(p.state, e) {
		why = a.judgeByHost(p, e, u)
	}
	switch {
	case why != scope.None:
		a.queueHops(p, e)
		e.Verdict = uint8(why) | dequeued
		a.keep(p, e, u)
	case isNew:
		a.queueNew(p, e, u)
	default:
		a.queueAgain(p.state, e, u)
	}
	return why == scope.None
}
