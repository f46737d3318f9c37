package outcomes

import (
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// JoinPass makes a partition take part in the open pass. It does nothing if the partition
// already does, or cannot change now, so it is to be called again and again.
func (c *Recorder) JoinPass(s *partition.State) {
	start := c.Scheduler.PassStart()
	if start == 0 || s.Gate.Frozen {
		return
	}
	if s.PassStart != start {
		s.PassStart, s.Counts.LastRevisit = start, status.RevisitCounts{Left: s.Counts.Revisits}
		c.Commit.Put(s, []byte{partition.KeyPass}, pack.Int(nil, int64(start)))
		for _, h := range s.Hosts {
			if h.TryNow() { // scheduler.Prepare does that for a dormant host
				c.Commit.Touch(h)
			}
			c.Scheduler.Update(h)
		}
	}
	if s.Unscheduled && !c.History.IsScanning(s) {
		c.ScheduleRevisits(s)
	}
}

// compares reports whether visits are compared with the last, and followed by another.
func (c *Recorder) compares() bool { return c.Config.Recrawl.Enabled || c.Scheduler.PassStart() != 0 }

// countInPass counts a visit in the open pass, if there is one. It returns the time to
// queue the page's next visit with, which says whether the pass has had the page.
func (c *Recorder) countInPass(s *partition.State, before queue.More, r *wire.Result, change model.Change) clock.Instant {
	start, counts := c.Scheduler.PassStart(), &s.Counts.LastRevisit
	if start == 0 {
		return c.Clock.Now()
	}
	if !c.Scheduler.InPass(s) { // the request was sent before the pass, so the page is still due
		if before.Visits == 0 {
			counts.Left++
		}
		return min(c.Clock.Now(), start-1)
	}
	if before.Visits > 0 {
		counts.Left = max(0, counts.Left-1)
	}
	switch kind := model.ErrorKind(r.ErrorKind); {
	case change == model.New:
		counts.New++
	case change == model.Changed && r.Status < 300 && before.Status < 300 && len(before.Last) == 0:
		counts.NotCompared++
	case change == model.Changed:
		counts.Changed++
	case change == model.Unchanged:
		counts.Unchanged++
	case change == model.Gone:
		counts.Gone++
	case kind != model.ErrRobots && kind != model.ErrSkipped:
		counts.Failed++
	}
	return max(c.Clock.Now(), start) // start is from the leader's clock, which may be ahead
}
