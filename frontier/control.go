package frontier

import (
	"errors"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// SetHost applies an operator's change to a host of an owned partition, known yet or not.
// If the host is dormant, the change follows a read and only the name is returned: see [Frontier.WithHost].
func (f *Frontier) SetHost(now time.Time, name string, change api.HostChange) status.HostInfo {
	f.clock.Set(now)
	info := status.HostInfo{Name: name}
	f.toChangeHost(name, func(h *partition.Host) {
		f.changeHost(h, change, now)
		info = f.hostReport.Describe(h)
	})
	return info
}

// toChangeHost passes a host to change once it is in memory, unless its partition is being given up by then.
func (f *Frontier) toChangeHost(name string, change func(*partition.Host)) {
	s := f.table.Of(name)
	f.residency.WithHost(s, name, func() {
		if !s.Released && !s.Gate.Frozen {
			change(f.scheduler.Host(s, name))
		}
	})
}

// ReplayHostChange is SetHost for a change that was made earlier, on a stopped node. It does
// nothing if the host has had that change or a later one, so it may be repeated.
func (f *Frontier) ReplayHostChange(c hostchanges.Change) {
	f.toChangeHost(c.Host, func(h *partition.Host) {
		h.Residence.Replayed = true
		if last, at := h.ChangedAt, c.At.UnixNano(); last == nil || c.Blocked != nil && at > last.Blocked || c.DelayMS != nil && at > last.Delay {
			f.changeHost(h, c.HostChange, c.At)
		}
	})
}

func (f *Frontier) changeHost(h *partition.Host, change api.HostChange, at time.Time) {
	if h.ChangedAt == nil {
		h.ChangedAt = new(partition.ChangeTimes)
	}
	// The last change may bear the time of a node whose clock is ahead.
	if change.Blocked != nil {
		h.ChangedAt.Blocked = max(h.ChangedAt.Blocked, at.UnixNano())
	}
	if change.DelayMS != nil {
		h.ChangedAt.Delay = max(h.ChangedAt.Delay, at.UnixNano())
	}
	f.scheduler.Change(h, change)
	f.hostReport.Invalidate()
}

// SetPass says which pass over all pages is open, if any. Call it after every change of
// the partitions or their gates, and before [Frontier.Busy].
func (f *Frontier) SetPass(now time.Time, pass model.Pass) {
	f.clock.Set(now)
	f.scheduler.SetPass(pass)
	if !pass.Open {
		return
	}
	for s := range f.table.All {
		f.outcomes.JoinPass(s)
	}
}

// Retry starts to queue finished URLs again: the failed ones, or all whose outcome
// the named node wrote. A task that may not be repeated is left alone. It is done
// when Retried says so, and does not start while another is running.
// Without a node, it also lets the logins that have failed try again.
func (f *Frontier) Retry(node string) bool {
	started := f.outcomes.Retry(f.table, node)
	if started && node == "" {
		f.outcomes.AddRetried(f.logins.Retry())
	}
	return started
}

// RetryFailures is like Retry, for the failed URLs that filter matches.
func (f *Frontier) RetryFailures(filter api.FailureFilter) bool {
	return f.outcomes.RetryFailures(f.table, filter)
}

// Retried returns how many URLs the last Retry has queued, and whether it is done.
func (f *Frontier) Retried() (n int64, done bool) { return f.outcomes.Retried() }

// SetExcludes replaces the operator's patterns. No URL that they match is leased from now
// on. The queues are reviewed even while gates are closed; Reviewed says when that is done.
func (f *Frontier) SetExcludes(patterns []string) error {
	if err := f.admission.SetExcludes(patterns); err != nil {
		return err
	}
	f.reviewer.Restart()
	for s := range f.table.All {
		s.Dormancy.Arrivals.Await() // they count as queued too, and are judged when they are placed
	}
	return nil
}

// Reviewed returns how many queued URLs a pattern has taken out since the last SetExcludes,
// how many URLs have been queued after all, and whether the review is done.
func (f *Frontier) Reviewed() (excluded, queued int64, done bool) {
	effect := f.admission.Effect()
	for s := range f.table.All {
		if s.Review.Need == partition.ReviewAll || f.admission.Of(s).Reconsidering() || s.Dormancy.Arrivals.Awaited() {
			return effect.Excluded, effect.Queued, false
		}
	}
	f.hostReport.Invalidate()
	return effect.Excluded, effect.Queued, true
}

// CountQueued counts the queued URLs that match, and that no rule keeps out or exempts. It changes
// nothing. It is for a stopped crawl: it reads every queue, which the store must have in full.
func (f *Frontier) CountQueued(store storage.Reader, matches func(url string) bool) (n int64, err error) {
	for s := range f.table.All {
		err = errors.Join(err, s.EachWaiting(store, func(e *queue.Entry) {
			if matches(e.URL) && !f.admission.Exempt(s, e) && f.admission.JudgeQueued(s, e) == scope.None {
				n++
			}
		}))
	}
	return n, err
}

// Widen adds to the crawl what a seed would, without queueing it.
func (f *Frontier) Widen(seed string) {
	f.admission.RecordSeed(f.table.Of(urls.Split(seed).Host), &queue.Entry{URL: seed, Flags: queue.Seed})
}

// Probe queues a page that the user typed, whatever the rules say of it. Unless it is
// a seed, it adds nothing to the scope, and has the depth of a link on a seed's page.
func (f *Frontier) Probe(now time.Time, url string) (depth int) {
	f.clock.Set(now)
	s := f.table.Of(urls.Split(url).Host)
	e := queue.Entry{URL: url, Depth: 1}
	if f.admission.Of(s).IsSeed(url) {
		e = queue.Entry{URL: url, Seed: url, Flags: queue.Seed}
	}
	f.admission.Force(s, &e)
	return e.Depth
}
