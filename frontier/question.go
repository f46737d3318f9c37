package frontier

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Host describes a host of an owned partition.
func (f *Frontier) Host(now time.Time, name string) (status.HostInfo, error) {
	f.tick(now)
	h := f.parts[urls.PartitionOf(name)].byName[name]
	if h == nil {
		return status.HostInfo{}, fmt.Errorf("%w: the crawl has no URL of the host %q", api.ErrNotFound, name)
	}
	return f.describeHost(h), nil
}

// SetHost applies an operator's change to a host of an owned partition, known yet or not.
func (f *Frontier) SetHost(now time.Time, name string, change api.HostChange) status.HostInfo {
	f.tick(now)
	h := f.host(f.parts[urls.PartitionOf(name)], name)
	if change.Blocked != nil {
		h.blocked = *change.Blocked
	}
	if change.DelayMS != nil {
		before := f.delay(h)
		h.override = time.Duration(max(-1, min(*change.DelayMS, giveUpAfter.Milliseconds()))) * time.Millisecond
		// The new delay counts from the same answer, but never shortens a hold.
		h.readyAt = max(h.heldUntil, h.readyAt.add(f.delay(h)-before))
	}
	f.touch(h)
	f.schedule(h)
	f.survey = survey{}
	return f.describeHost(h)
}

// Why takes what memory knows of a URL in an owned partition. The function that it
// returns completes the answer from the store, once Ticket is on disk; its Chain has
// the parent only.
func (f *Frontier) Why(now time.Time, url string) func(storage.Reader) (api.Why, error) {
	return f.explain(now, queue.Entry{URL: url, Parent: url})
}

// Foresee is Why for a link at a depth. checked says that it would be requested only as a link check.
func (f *Frontier) Foresee(now time.Time, link model.Link, depth int) (why func(storage.Reader) (api.Why, error), checked bool) {
	e := queue.Entry{URL: string(link.URL), Kind: link.Kind, Depth: depth}
	u := urls.Split(e.URL)
	s := f.parts[urls.PartitionOf(u.Host)]
	if s.seen.Has(scope.Seed.Of(e.URL)) {
		e.Flags = queue.Seed
	}
	why = f.explain(now, e)
	if refusal := f.judge(s, &e, u); refusal != scope.None {
		why = func(storage.Reader) (api.Why, error) {
			return api.Why{URL: e.URL, Fate: api.FateExcluded, Reason: f.rules.Explain(refusal, e.URL)}, nil
		}
	}
	return why, e.Kind == model.KindCheck
}

// Widen adds to the crawl what a seed would, without queueing it.
func (f *Frontier) Widen(seed string) {
	u := urls.Split(seed)
	f.plant(f.parts[urls.PartitionOf(u.Host)], &queue.Entry{URL: seed, Flags: queue.Seed}, u)
}

// Probe queues a page that the user typed, whatever the rules say of it. Unless it is
// a seed, it adds nothing to the scope, and has the depth of a link on a seed's page.
func (f *Frontier) Probe(now time.Time, url string) (depth int) {
	f.tick(now)
	u := urls.Split(url)
	s := f.parts[urls.PartitionOf(u.Host)]
	e := queue.Entry{URL: url, Depth: 1}
	if s.seen.Has(scope.Seed.Of(url)) {
		e = queue.Entry{URL: url, Seed: url, Flags: queue.Seed}
	}
	s.seen.Add(scope.Private.Of(u.Host))
	s.seen.Add(fingerprint(&e))
	h := f.host(s, u.Host)
	f.enqueue(h, h.origin(u.Origin), &e)
	return e.Depth
}

func (f *Frontier) explain(now time.Time, e queue.Entry) func(storage.Reader) (api.Why, error) {
	f.tick(now)
	url, u := e.URL, urls.Split(e.URL)
	s := f.parts[urls.PartitionOf(u.Host)]
	why := f.prospect(s, &e, u)
	h, token := s.byName[u.Host], f.token
	hasRules := h != nil && h.obeysRobots() && h.find(u.Origin) != nil && h.find(u.Origin).hasRules
	cursor := s.ledger.Cursor
	known := slices.DeleteFunc([]uint64{urls.FingerprintString(url), scope.Checked.Of(url)}, func(n uint64) bool { return !s.seen.Has(n) })

	return func(store storage.Reader) (_ api.Why, err error) {
		var done *finished
		for _, fingerprint := range known {
			if done, err = recall(store, s.id, &cursor, fingerprint); err != nil {
				return why, err
			} else if done != nil {
				done.explain(&why)
				break
			}
		}
		if hasRules && why.Fate != api.FateExcluded && (done == nil || done.errorKind == model.ErrRobots) {
			rules, err := readRules(store, s.id, u.Origin, token)
			if err != nil {
				return why, err
			}
			if line, text := rules.Explain(u.Target); !rules.Allows(u.Target) {
				why.Fate, why.Reason = api.FateExcluded, fmt.Sprintf("robots.txt forbids it, in line %d: %s", line, text)
			}
		}
		return why, nil
	}
}

// prospect says what will happen to a URL that has not finished.
func (f *Frontier) prospect(s *Shard, e *queue.Entry, u urls.Parts) api.Why {
	url := e.URL
	why := api.Why{URL: url, Fate: api.FateQueued}
	h := s.byName[u.Host]
	if h != nil {
		info := f.describeHost(h)
		why.Host = &info
	}
	if h != nil && (s.seen.Has(urls.FingerprintString(url)) || s.seen.Has(scope.Checked.Of(url))) {
		why.Reason = "it is queued; " + awaits(why.Host)
		return why
	}
	refusal := f.judge(s, e, u)
	if why.Fate, why.Reason = api.FateExcluded, f.rules.Explain(refusal, url); refusal == scope.None {
		why.Fate = api.FateUnknown
	}
	return why
}

func awaits(h *status.HostInfo) string {
	switch h.State {
	case status.HostBlocked:
		return "its host is blocked"
	case status.HostParked:
		return "its host has stopped answering: " + h.LastError
	case status.HostSpent:
		return "the page budget is used up: raise max_pages or max_pages_per_host"
	case status.HostFetching:
		return fmt.Sprintf("its host is answering a request, with %d URLs waiting", h.Queued)
	case status.HostReady:
		return fmt.Sprintf("its host is due and waits for a slot, with %d URLs waiting", h.Queued)
	}
	return fmt.Sprintf("its host waits out its delay of %v, a hold or its robots.txt, with %d URLs waiting",
		time.Duration(h.DelayMS)*time.Millisecond, h.Queued)
}

func (d *finished) explain(why *api.Why) {
	why.Fate, why.Status, why.Node = api.FateFinished, d.status, d.node
	why.FetchedAt, why.Reason = time.Unix(0, d.at).UTC(), d.error
	if d.status != 0 {
		why.Reason = fmt.Sprintf("it was fetched: %d %s", d.status, http.StatusText(d.status))
		if d.error != "" {
			why.Reason += "; " + d.error
		}
	}
	if d.entry.Parent != "" {
		why.Chain = []string{d.entry.Parent}
	}
}

// Task is like Why, for the id of a task in any owned partition.
func (f *Frontier) Task(id string) (func(storage.Reader) (model.TaskInfo, error), error) {
	fingerprint := scope.Task.Of(id)
	info := model.TaskInfo{ID: id, State: model.TaskQueued}
	for _, l := range f.leases {
		if l.entry.Kind == model.KindTask && l.entry.TaskID == id {
			info.State = model.TaskProcessing
		}
	}
	for s := range f.shards {
		if !s.seen.Has(fingerprint) {
			continue
		}
		return func(store storage.Reader) (model.TaskInfo, error) {
			done, err := recall(store, s.id, nil, fingerprint)
			if done == nil || err != nil {
				return info, err
			}
			if info.State = model.TaskDone; done.failed() || done.status == 0 {
				info.State = model.TaskError
			}
			return info, json.Unmarshal(done.outcome, &info.Outcome)
		}, nil
	}
	return nil, fmt.Errorf("%w: no task has the id %q", api.ErrNotFound, id)
}
