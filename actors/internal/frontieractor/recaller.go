package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
)

// A closed partition's open requests may finish for a while. A task's may take longer,
// since it may not be possible to send it again.
const (
	recallEvery     = 100 * time.Millisecond
	abortAfter      = 2 * time.Second
	abortTasksAfter = 20 * time.Second
)

// urgency says which of a partition's leases a recall takes back.
type urgency uint8

const (
	unstartedOnly urgency = iota
	abortPages
	abortTasksToo
	urgencies
)

func urgencyAfter(waited time.Duration) urgency {
	switch {
	case waited >= abortTasksAfter:
		return abortTasksToo
	case waited >= abortAfter:
		return abortPages
	}
	return unstartedOnly
}

// recaller takes back the leases of partitions whose gates have closed. For a stop or a
// handover it aborts open requests in the end. A pause lets them finish.
type recaller struct {
	frontier   *frontier.Frontier
	partitions *partitions
	out        *message.Effects

	active bool                   // a closed partition still has leases
	since  byPartition[time.Time] // when the wait for each partition's open requests began
	nextAt time.Time
}

func (r *recaller) recall(now time.Time, stopping bool) {
	var recalls [urgencies]*message.Recall
	r.active = false
	for i := range r.partitions.owned {
		p, own := model.Partition(i), &r.partitions.owned[i]
		if !own.loaded || own.gate.Fetch || r.frontier.Leased(p) == 0 {
			r.since[p] = time.Time{}
			continue
		}
		if r.since[p].IsZero() || !own.handingOver && !stopping {
			r.since[p] = now
		}
		u := urgencyAfter(now.Sub(r.since[p]))
		if recalls[u] == nil {
			recalls[u] = &message.Recall{Abort: u >= abortPages, AbortTasks: u == abortTasksToo}
		}
		recalls[u].Partitions[p], r.active = true, true
	}
	if !r.active {
		return
	}
	r.frontier.RequeueUnsent(now, func(p model.Partition) bool { return !r.partitions.owned[p].gate.Fetch })
	if now.Before(r.nextAt) {
		return
	}
	r.nextAt = now.Add(recallEvery)
	for _, recall := range recalls {
		if recall != nil {
			r.out.Send(recall)
		}
	}
}
