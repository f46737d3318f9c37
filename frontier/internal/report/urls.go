package report

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// URLs says what became of a URL or a task. Each answer is made in two steps: a method
// takes what memory knows, and returns a function that completes it from the store. That
// function may run on any goroutine, once every change so far is on disk.
type URLs struct {
	RobotsToken string // the crawler's name in robots.txt
	Table       *partition.Table
	Scheduler   *scheduler.Scheduler
	Admission   *admission.Admission
	History     *history.History
	Hosts       *Hosts
	Logins      *logingate.Gate
}

// Why explains the link e, whose partition must be owned. The answer's Chain has the parent only.
func (r *URLs) Why(e queue.Entry) func(storage.Reader) (api.Why, error) {
	u := urls.Split(e.URL)
	s := r.Table.Of(u.Host)
	fingerprints, finder := r.Admission.Of(s).Fingerprints(e.URL), r.History.Finder(s)
	explainUnfinished := r.traceUnfinished(s, e)
	findTurnedAway, rules, reviewed := r.Admission.Of(s).FindTurnedAway(e.URL), r.Admission.Rules(), s.Review.Need != partition.ReviewAll
	h := s.Host(u.Host)
	hasRules := h != nil && h.ObeysRobots() && h.FindOrigin(u.Origin) != nil && h.FindOrigin(u.Origin).Robots.Stored

	return func(store storage.Reader) (api.Why, error) {
		why, err := explainUnfinished(store)
		if err != nil {
			return why, err
		}
		var record *history.Record
		for _, fingerprint := range fingerprints {
			if record, err = finder.Find(store, fingerprint); err != nil {
				return why, err
			} else if record != nil {
				explainRecord(record, &why)
				break
			}
		}
		if record == nil {
			link, err := findTurnedAway(store)
			if err != nil {
				return why, err
			}
			if link != nil && (link.Dequeued || why.Fate != api.FateQueued) {
				explainTurnedAway(link, rules, reviewed, &why)
			}
		}
		if hasRules && why.Fate != api.FateExcluded && (record == nil || record.ErrorKind == model.ErrRobots) {
			file, err := partition.ReadRobots(store, s.ID, u.Origin, r.RobotsToken)
			if err != nil {
				return why, err
			}
			if line, text := file.Explain(u.Target); !file.Allows(u.Target) {
				why.Fate, why.Reason = api.FateExcluded, fmt.Sprintf("robots.txt forbids it, in line %d: %s", line, text)
			}
		}
		return why, nil
	}
}

// Predict is Why for a link that has not been admitted. checked says that it would be requested only as a link check.
func (r *URLs) Predict(e queue.Entry) (why func(storage.Reader) (api.Why, error), checked bool) {
	u := urls.Split(e.URL)
	s := r.Table.Of(u.Host)
	if r.Admission.Of(s).IsSeed(e.URL) {
		e.Flags = queue.Seed
	}
	why = r.Why(e)
	if refusal := r.Admission.Judge(s, &e, u); refusal != scope.None {
		refused := api.Why{URL: e.URL, Fate: api.FateExcluded, Reason: r.Admission.Rules().Explain(refusal, e.URL)}
		why = func(storage.Reader) (api.Why, error) { return refused, nil }
	}
	return why, e.Kind == model.KindCheck
}

// traceUnfinished returns a function that chooses the answer of unfinished by the whole seen set.
func (r *URLs) traceUnfinished(s *partition.State, e queue.Entry) func(storage.Reader) (api.Why, error) {
	trace := r.Admission.Of(s).Trace(queue.Entry{URL: e.URL})
	ifSeen, ifUnseen := r.unfinished(s, e, true), r.unfinished(s, e, false)
	return func(store storage.Reader) (api.Why, error) {
		traces, err := trace(store)
		why := ifUnseen
		switch t := traces[0]; {
		case (t.Seen || t.Checked) && ifSeen.Fate == api.FateQueued:
			why = ifSeen
		case t.Seen || t.Checked: // its host was new when memory was asked
			why.Fate, why.Reason = api.FateQueued, "it is queued"
		case t.Candidate != nil && (why.Fate == api.FateUnknown || t.Candidate.Flags&queue.Seed != 0):
			why.Fate = api.FateQueued
			why.Reason = "it has been found, and waits to be checked against the part of the seen set that is on disk (limits.seen_memory)"
			if t.Candidate.Parent != "" {
				why.Chain = []string{t.Candidate.Parent}
			}
		}
		return why, err
	}
}

// unfinished is the answer for a URL that turns out to have no record.
func (r *URLs) unfinished(s *partition.State, e queue.Entry, seen bool) api.Why {
	u := urls.Split(e.URL)
	why := api.Why{URL: e.URL, Fate: api.FateQueued}
	h := s.Host(u.Host)
	if h != nil {
		why.Host = new(r.Hosts.Describe(h))
	}
	if h != nil && h.FindOrigin(u.Origin).IsRendering(e.URL) {
		why.Reason = "it has been fetched, and is being rendered or waits for a tab"
		return why
	}
	if h != nil && seen {
		why.Reason = "it is queued; " + cmp.Or(r.Logins.Problem(u), r.waitsFor(h, why.Host))
		return why
	}
	if seen && s.Dormancy.On { // it is among the arrivals
		why.Reason = "it is queued"
		return why
	}
	refusal := r.Admission.Judge(s, &e, u)
	why.Fate, why.Reason = api.FateExcluded, r.Admission.Rules().Explain(refusal, e.URL)
	if refusal == scope.None {
		why.Fate = api.FateUnknown
	}
	return why
}

// explainTurnedAway gives the rule that was applied to the link as it was found, with its
// depth and kind. reviewed is false while those rules are no longer the ones in force.
func explainTurnedAway(link *admission.TurnedAwayLink, rules *scope.Rules, reviewed bool, why *api.Why) {
	if link.Parent != "" {
		why.Chain = []string{link.Parent}
	}
	switch {
	case reviewed && link.Refusal != scope.None:
		why.Fate, why.Reason = api.FateExcluded, rules.Explain(link.Refusal, why.URL)
		if link.Dequeued {
			why.Reason += ", so it was taken out of the queue"
		}
	case why.Fate != api.FateExcluded:
		why.Fate, why.Reason = api.FateExcluded, "earlier rules kept it out; the crawl judges it again when it runs"
	}
}

func explainRecord(r *history.Record, why *api.Why) {
	why.Fate, why.Status, why.Node = api.FateFinished, r.Status, r.Node
	why.Reason = r.Error
	if !r.Withheld() {
		why.FetchedAt = time.Unix(0, r.At).UTC()
	}
	if r.Status != 0 {
		why.Reason = fmt.Sprintf("it was fetched: %d %s", r.Status, http.StatusText(r.Status))
		if r.Error != "" {
			why.Reason += "; " + r.Error
		}
	}
	if r.Entry.Parent != "" {
		why.Chain = []string{r.Entry.Parent}
	}
}
