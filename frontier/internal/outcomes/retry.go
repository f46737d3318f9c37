package outcomes

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Retry starts to queue finished URLs of the partitions again: the failed ones, or all
// whose outcome or original the named node wrote. A task that may not be repeated is not queued.
// It reports false, and does nothing, while a scan of the history is running.
func (c *Recorder) Retry(partitions *partition.Table, node string) bool {
	if node == "" {
		return c.RetryFailures(partitions, api.FailureFilter{})
	}
	if c.History.Scanning() {
		return false
	}
	wants := func(r *history.Record) bool { return r.Node == node || originalOf(r).GetNode() == node }
	c.retried = 0
	c.Tally.startRetry(node)
	for s := range partitions.All {
		var unrepeated int64
		visit := func(s *partition.State, r *history.Record) {
			if r.Entry.Flags&queue.Sent == 0 {
				c.requeueLost(s, r, 0)
				c.retried++
			} else {
				unrepeated++
			}
		}
		writers := slices.Clone(s.Writers) // outcomes that are written during the scan stay counted
		done := func(s *partition.State) { c.Tally.finishRetry(s, writers, node, unrepeated) }
		c.History.Scan(s, history.Visitor{Wants: wants, Visit: visit, Done: done})
	}
	return true
}

// RetryFailures is like Retry, for the failed URLs that filter matches.
func (c *Recorder) RetryFailures(partitions *partition.Table, filter api.FailureFilter) bool {
	if c.History.Scanning() {
		return false
	}
	// A retry of everything also takes the URLs that robots.txt forbade, where it is now ignored.
	forbiddenToo := filter == api.FailureFilter{} && slices.ContainsFunc(c.Config.Hosts, func(h settings.Host) bool { return h.IgnoreRobots })
	wants := func(r *history.Record) bool {
		return r.FailedAs(&filter) && r.Entry.Flags&queue.Sent == 0 || forbiddenToo && c.ignoresRobotsNow(r)
	}
	c.retried = 0
	for s := range partitions.All {
		if s.HasFailures(filter.Host) || forbiddenToo && s.Counts.Skipped.Robots > 0 {
			c.History.Scan(s, history.Visitor{Wants: wants, Visit: c.requeue})
		}
	}
	return true
}

// AddRetried counts URLs that the present retry has let go on by other means.
func (c *Recorder) AddRetried(n int64) { c.retried += n }

// Retried returns how many URLs the last Retry has queued, and whether it is done.
func (c *Recorder) Retried() (n int64, done bool) { return c.retried, !c.History.Scanning() }

// requeue takes a URL's outcome out of the totals, and queues the URL again.
func (c *Recorder) requeue(s *partition.State, r *history.Record) {
	c.requeueWith(s, r, 0)
	c.retried++
}

// requeueWith is requeue with more flags for the entry, and outside the count of a retry.
func (c *Recorder) requeueWith(s *partition.State, r *history.Record, flags queue.Flags) {
	e, old, u := r.Entry, r.Entry.Extra(), urls.Split(r.Entry.URL)
	h := c.Scheduler.Host(s, u.Host)
	e.Flags = flags | queue.Requeued | e.Flags&(queue.Seed|queue.SeedHop|queue.SeedListed|queue.Asked)
	e.More = &queue.More{Priority: old.Priority, TaskID: old.TaskID, Payload: old.Payload, Referrer: old.Referrer, ImportFolders: old.ImportFolders}
	e.RowsCounted = e.RowsCounted || old.Visits > 0
	r.Count(&s.Counts, -1)
	c.countRefusal(h, r, -1)
	if r.Failed() {
		h.Errors = max(0, h.Errors-1)
	}
	if r.Scheduled {
		c.Admission.Of(s).SetCountsAsFailed(&e, false) // overrules the flag of the revisit that is queued
		e.Flags |= queue.ExtraVisit
	} else if !r.Withheld() {
		c.Scheduler.Spend(h, -1)
	}
	c.History.Withdraw(s, c.fingerprint(h, &e))
	o := h.Origin(u.Origin)
	o.Health.Failure, o.Health.ProbeAt = nil, 0
	c.Scheduler.Enqueue(h, o, &e)
	c.Scheduler.Update(h)
}
