package outcomes

import (
	"net/http"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// revisit compares a visit with the last, and queues the next: sooner after a change, else later.
// It notes in the visit's record what the next one is compared with.
func (c *Recorder) revisit(h *partition.Host, e *queue.Entry, r *wire.Result, record *history.Record) model.Change {
	before := e.Extra()
	next := queue.More{Visits: before.Visits + 1, Status: int(r.Status), Priority: before.Priority}
	if before.Visits > 0 {
		next.Level = before.Level
	}
	change := compare(before, r)
	switch {
	case r.Status == 0 || r.Status >= 400 && change != model.Gone || model.Retryable(model.ErrorKind(r.ErrorKind)):
		next.Status, next.Last = before.Status, before.Last // nothing was learnt of the page
	case r.Status < 300 || r.Status == http.StatusNotModified:
		next.Status, next.Last = http.StatusOK, c.nextVisit(h.Partition, e, r, record)
	}
	switch {
	case before.Visits == 0:
	case change == model.Changed || change == model.New:
		next.Level = max(0, next.Level-1)
	case c.Scheduler.RevisitInterval(next.Level) < c.Config.Recrawl.MaxInterval:
		next.Level++
	}
	record.Scheduled, record.Entry.Extend().Last = true, next.Last
	c.queueRevisit(h, e, record.Failed(), next, c.countInPass(h.Partition, before, r, change))
	return change
}

func compare(before queue.More, r *wire.Result) model.Change {
	existed := before.Status >= 200 && before.Status < 400
	switch missing := r.Status == http.StatusNotFound || r.Status == http.StatusGone; {
	case missing && before.Status != 0:
		return model.Gone
	case r.Status == 0 || r.Status >= 400 || model.Retryable(model.ErrorKind(r.ErrorKind)):
		return ""
	case !existed:
		return model.New
	case r.Unchanged || r.Status >= 300 && int(r.Status) == before.Status:
		return model.Unchanged
	}
	return model.Changed
}

// queueRevisit queues the next visit to e, whose interval counts from the instant from.
// failed says that the last visit failed.
func (c *Recorder) queueRevisit(h *partition.Host, e *queue.Entry, failed bool, more queue.More, from clock.Instant) {
	before := e.Extra()
	more.At, more.Referrer, more.ImportFolders = int64(from), before.Referrer, before.ImportFolders
	next := queue.Entry{
		URL: e.URL, Seed: e.Seed, Parent: e.Parent, Depth: e.Depth, Kind: e.Kind, Requisite: e.Requisite,
		Flags: e.Flags & (queue.Seed | queue.SeedHop | queue.SeedListed | queue.Asked), More: &more,
	}
	if e.Paging == queue.BrokenOff { // the revisit may mend it; other old cursors are free to expire
		next.Paging = queue.BrokenOff
	}
	if failed {
		next.Flags |= queue.CountedFailed
	}
	h.Partition.Counts.Revisits++
	c.Scheduler.Push(h, h.Origin(urls.Split(e.URL).Origin), partition.RankRevisit-partition.Rank(more.Level), &next)
}

// ScheduleRevisits starts to queue a revisit for each URL that finished while recrawl was off.
func (c *Recorder) ScheduleRevisits(s *partition.State) {
	c.History.Scan(s, history.Visitor{
		Wants: func(r *history.Record) bool { return !r.Scheduled && r.Revisitable() },
		Visit: c.scheduleRevisit,
		Done: func(s *partition.State) {
			s.Unscheduled = false
			c.Commit.TouchPartition(s)
			for _, h := range s.Hosts { // a pass has held them back
				c.Scheduler.Update(h)
			}
		},
	})
}

func (c *Recorder) scheduleRevisit(s *partition.State, r *history.Record) {
	h := c.Scheduler.Host(s, urls.Split(r.Entry.URL).Host)
	more := queue.More{Visits: 1}
	if r.Status >= 200 && r.Status < 400 {
		more.Status, more.Last = r.Status, firstVisit(r)
	}
	at := clock.Instant(r.At)
	if start := c.Scheduler.PassStart(); start != 0 {
		at = min(at, start-1) // whichever clock the record's time is from
		s.Counts.LastRevisit.Left++
	}
	c.queueRevisit(h, &r.Entry, r.Failed(), more, at)
	r.Scheduled = true
	c.History.Replace(s, c.fingerprint(h, &r.Entry), r)
}
