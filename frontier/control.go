package frontier

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// SetHost applies an operator's change to a host of an owned partition, known yet or not.
func (f *Frontier) SetHost(now time.Time, name string, change api.HostChange) status.HostInfo {
	f.clock.Set(now)
	h := f.scheduler.Host(f.table.Of(name), name)
	f.scheduler.Change(h, change)
	f.hostReport.Invalidate()
	return f.hostReport.Describe(h)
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
func (f *Frontier) Retry(node string) bool { return f.outcomes.Retry(f.table, node) }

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
	return nil
}

// Reviewed returns how many queued URLs a pattern has taken out since the last SetExcludes,
// how many URLs have been queued after all, and whether the review is done.
func (f *Frontier) Reviewed() (excluded, queued int64, done bool) {
	effect := f.admission.Effect()
	for s := range f.table.All {
		if s.Review.Need == partition.ReviewAll {
			return effect.Excluded, effect.Queued, false
		}
	}
	f.hostReport.Invalidate()
	return effect.Excluded, effect.Queued, true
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
