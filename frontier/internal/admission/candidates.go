package admission

import (
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/candidates"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// This file joins admission to package candidates. A candidate is admitted by the same
// code as any other entry, once a batch has looked up all that this code may ask of the seen set.

// verdictReconsidered marks a candidate that comes from the turned-away links.
const verdictReconsidered = 1

// Candidates is the checker of the entries that wait for the part of a seen set that is on disk.
func (a *Admission) Candidates() *candidates.Checker { return a.checker }

// Hurry is called when a host of the partition has nothing left to fetch, since a candidate may be for that host.
func (a *Admission) Hurry(s *partition.State) { a.checker.Hurry(&a.Of(s).candidates) }

// Reconsidering reports that links from a review of the partition are still candidates.
func (p *Partition) Reconsidering() bool { return p.candidates.Has(candidates.Reconsidered) }

// mayHaveOnDisk reports that a fingerprint which memory lacks may be in the seen set all the same.
func (p *Partition) mayHaveOnDisk() bool { return p.seen.keyed.Spilled() && !p.candidates.Admitting() }

// postpone makes e a candidate unless memory settles its admission, and reports whether it did.
func (a *Admission) postpone(p *Partition, e *queue.Entry, n name, u urls.Parts) bool {
	switch {
	case !e.ReturnsWithCookie() && (p.seen.has(markOf(e), n) || a.staysTurnedAway(p, e, n, u)):
		return false
	case e.Kind == model.KindTask:
		a.checker.Add(&p.candidates, e, candidates.Task)
	case e.Flags&(queue.Seed|queue.SeedHop|queue.Redirected|queue.Asked) != 0:
		a.checker.Add(&p.candidates, e, candidates.Urgent)
	case e.More != nil:
		a.checker.Add(&p.candidates, e, candidates.Link)
	default:
		a.checker.AddLink(&p.candidates, e, a.linkKey(e, n, u))
	}
	if h := p.state.Host(u.Host); h != nil && !h.Schedule.Active && h.Queued() == 0 {
		a.checker.Hurry(&p.candidates)
	}
	return true
}

// postponeReconsidering makes a candidate of a link that a review has taken from the turned-away ones.
func (a *Admission) postponeReconsidering(p *Partition, e *queue.Entry) {
	e.Verdict = verdictReconsidered
	a.checker.Add(&p.candidates, e, candidates.Reconsidered)
}

// staysTurnedAway reports that e has been turned away, and would be again. It then makes no difference whether its URL was seen.
func (a *Admission) staysTurnedAway(p *Partition, e *queue.Entry, n name, u urls.Parts) bool {
	if p.turnedAway.links == 0 || !p.seen.keyed.Has(turnedAwayMark(n, e.Kind, false)) {
		return false
	}
	judged := *e
	return a.Judge(p.state, &judged, u) != scope.None || judged.Kind == model.KindCheck && p.seen.has(markChecked, n)
}

// linkKey is the same for two links only if the rules judge them alike.
func (a *Admission) linkKey(e *queue.Entry, n name, u urls.Parts) uint64 {
	variant := uint64(e.Flags)<<24 | uint64(e.Requisite)<<16 | uint64(e.Kind)<<8
	if a.rules.TooDeep(e.Kind, e.Depth) {
		variant |= 1
	}
	if u.Query != "" && scope.Combines(u, foundOn(e)) {
		variant |= 2
	}
	return scope.Mix(variant, n.keyed)
}

// asker returns a function that lists what admitCandidate may ask of the seen set about an
// entry. Invariant: the list is complete, since a member that is left out would count as new.
func (a *Admission) asker(s *partition.State) func(*queue.Entry, *sieve.Check) {
	p := a.Of(s)
	key, checksLinks, guessesIcons := p.seen.key, a.cfg.Crawl.CheckLinks, a.cfg.Crawl.Requisites
	turnsAway := p.turnedAway.links > 0 || p.Reconsidering()
	return func(e *queue.Entry, check *sieve.Check) {
		n, own := name{keyed: key.hashString(textOf(e))}, markOf(e)
		check.Ask(own.of(n.keyed))
		if own != markURL {
			check.Ask(markURL.of(n.keyed))
		}
		if checksLinks && own != markChecked {
			check.Ask(markChecked.of(n.keyed))
		}
		if guessesIcons && own != markGuessed {
			check.Ask(markGuessed.of(n.keyed))
		}
		if e.ReturnsWithCookie() {
			check.Ask(markReturned.of(n.keyed))
		}
		if turnsAway {
			check.Ask(turnedAwayMark(n, e.Kind, false))
			check.Ask(turnedAwayMark(n, e.Kind, true))
		}
		if turnsAway && e.Kind != model.KindPage {
			check.Ask(turnedAwayMark(n, model.KindPage, false))
			check.Ask(turnedAwayMark(n, model.KindPage, true))
		}
		if strings.IndexByte(e.URL, '?') >= 0 {
			askValues(&key, e, check)
		}
	}
}

func askValues(k *key, e *queue.Entry, check *sieve.Check) {
	if u := urls.Split(e.URL); scope.Combines(u, foundOn(e)) {
		values, n := scope.QueryValues(k.hashString, u)
		for _, value := range values[:n] {
			check.Ask(value)
		}
	}
}

// admitCandidate does for a candidate what was put off when it became one.
func (a *Admission) admitCandidate(s *partition.State, e *queue.Entry) {
	p := a.Of(s)
	if e.Verdict == verdictReconsidered {
		e.Verdict = 0
		a.reconsiderLink(p, e)
		return
	}
	if a.Admit(s, e) || e.More == nil || len(e.Hops) == 0 {
		return
	}
	a.queueHops(p, e)
	if e.ReturnsWithCookie() && p.Seen(e) {
		a.Admit(s, e) // back to a hop that has its outcome, as in results.Handler.redirect
	}
}

// queueHops takes from e the redirects that led to it, if any, when e is a candidate or an arrival that is not
// queued. Their outcomes count against the page budgets, which may be used up by now, so they wait for a turn of their host.
func (a *Admission) queueHops(p *Partition, e *queue.Entry) {
	if len(e.Extra().Hops) == 0 {
		return
	}
	first, _ := queue.DecodeHop(e.Hops[0])
	hops := queue.Entry{URL: first.URL, Flags: queue.Redirected | queue.HopsOnly, More: &queue.More{Hops: e.Hops}}
	a.queueAgain(p.state, &hops, urls.Split(hops.URL))
	p.state.Counts.Queued-- // the hops are counted already
	e.Extend().Hops = nil
}
