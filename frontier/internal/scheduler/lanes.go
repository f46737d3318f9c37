package scheduler

import (
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
)

// Enqueue adds a URL that needs an outcome, and counts it as queued.
func (s *Scheduler) Enqueue(h *partition.Host, o *partition.Origin, e *queue.Entry) {
	h.Partition.Counts.Queued++
	if e.Kind == model.KindTask {
		h.Partition.Counts.Tasks.Queued++
	}
	if e.Flags&queue.Redirected != 0 {
		s.Push(h, o, partition.RankRedirect, e)
	} else {
		s.Push(h, o, partition.Rank(e.Extra().Priority), e)
	}
}

// Push adds e to a lane, and changes no count.
func (s *Scheduler) Push(h *partition.Host, o *partition.Origin, r partition.Rank, e *queue.Entry) {
	l := o.Lane(r)
	s.commit.Grow(h.Partition, l.Push(e))
	s.commit.Touch(h)
	if l.Len() == 1 {
		l.Since = clock.Instant(e.Extra().At)
		s.Update(h)
	}
}

// Pop takes the next entry of a lane that is in memory, unless that entry turns out not to be due.
func (s *Scheduler) Pop(l *partition.Lane) (e queue.Entry, due bool) {
	if l.Since != 0 || l.Rank <= partition.RankRevisit { // a revisit may be dated 0 if it had no request
		next := l.Peek()
		l.Since = clock.Instant(next.Extra().At)
		if max(s.dueAt(l), l.Since) > s.clock.Now() {
			return e, false
		}
	}
	return l.Pop(), true
}

// RestoreRevisit undoes DropRevisit. During a pass the page joins the lane of retries,
// because in its own lane it could stand behind pages that the pass has already had.
func (s *Scheduler) RestoreRevisit(h *partition.Host, o *partition.Origin, e *queue.Entry) {
	rank := partition.RankRevisit - partition.Rank(e.Level)
	h.Partition.Counts.Revisits++
	if s.passStart != 0 {
		rank = partition.RankRetryRevisit
		h.Partition.Counts.LastRevisit.Left++
	}
	s.Push(h, o, rank, e)
}
