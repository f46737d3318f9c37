package frontier

import (
	"container/heap"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
)

// robotsPatience is how long an origin waits for a robots.txt that went to another
// host before it asks again.
const robotsPatience = 10 * time.Minute

// turn is what an origin would do next.
type turn struct {
	at     instant
	origin *origin
	lane   *lane // nil for the front
	active bool  // it keeps the run going
}

// schedule puts h where it belongs in the heap. It follows every change to h.
func (f *Frontier) schedule(h *host) {
	t := f.turn(h)
	if t.active != h.active {
		if h.active = t.active; t.active {
			f.active++
		} else {
			f.active--
		}
	}
	h.wake = t.at
	switch waits := t.at == never || h.stalled || h.leased >= h.concurrency() || !h.shard.gate.Fetch; {
	case waits && h.index >= 0:
		heap.Remove(&f.due, h.index)
	case waits:
	case h.index >= 0:
		heap.Fix(&f.due, h.index)
	default:
		heap.Push(&f.due, h)
	}
}

func (f *Frontier) turn(h *host) turn {
	best := turn{at: never}
	if h.shard.released {
		return best
	}
	if h.blocked {
		for _, o := range h.origins {
			if l := o.robotsLane(); l != nil { // another host may be waiting for it
				return turn{origin: o, lane: l, active: true}
			}
		}
		return best
	}
	paying, active := f.budget(h) > 0, false
	for _, o := range h.origins {
		t := f.originTurn(o, paying)
		if t.at != never && (!f.condemned(o) || t.lane != nil && t.lane.rank == rankRobots) {
			t.at = max(t.at, h.readyAt)
		}
		if active = active || t.active; t.at < best.at {
			best = t
		}
	}
	best.active = active
	return best
}

func (f *Frontier) condemned(o *origin) bool { return o.verdict != nil && f.now < o.verdict.until }

func (o *origin) robotsLane() *lane {
	if len(o.lanes) > 0 && o.lanes[0].rank == rankRobots && o.lanes[0].Len() > 0 {
		return o.lanes[0]
	}
	return nil
}

func (f *Frontier) originTurn(o *origin, paying bool) turn {
	if l := o.robotsLane(); l != nil {
		return turn{origin: o, lane: l, active: true}
	}
	t := f.pageTurn(o, paying)
	switch {
	case t.at == never || f.condemned(o):
	case o.failures > 0 && len(o.taken) > 0:
		t.at = never // while it fails it gets one request at a time, whatever its concurrency
	case o.askedAt != 0:
		t.at, t.active = max(t.at, o.askedAt.add(robotsPatience)), false
	case o.parkedAt != 0:
		t.at, t.active = max(t.at, o.probeAt), t.active && o.probeAt == 0
	}
	return t
}

// pageTurn chooses among the front, the lanes by rank, the retries and the revisits.
func (f *Frontier) pageTurn(o *origin, paying bool) turn {
	if len(o.front) > 0 && (paying || cost(&o.front[0]) == 0) {
		return turn{origin: o, active: true}
	}
	fresh, retry, revisit := turn{at: never}, turn{at: never}, turn{at: never}
	for _, l := range o.lanes {
		t := turn{at: f.dueAt(l), origin: o, lane: l, active: true}
		switch {
		case l.Len() == 0 || l.rank == rankRobots || !paying && l.rank > rankRetryOld:
		case l.rank <= rankRevisit:
			if t.active = f.opts.Once; t.at < revisit.at {
				revisit = t
			}
		case l.rank == rankRetry || l.rank == rankRetryOld:
			if t.at < retry.at {
				retry = t
			}
		case fresh.lane == nil:
			fresh = t
		}
	}
	// After a failure a different URL goes next. That tells a bad page from a bad
	// host, and spreads an outage over many URLs' tries.
	best := fresh
	if retry.at < best.at || retry.at <= f.now && o.failures == 0 && best.lane != nil && best.lane.rank != rankRedirect {
		best = retry
	}
	// Revisits and new pages take turns, so that neither starves the other.
	if revisit.at < best.at || revisit.at <= f.now && !o.revisited {
		revisit.active = revisit.active || best.active
		best = revisit
	}
	return best
}

// dueAt is when a lane's next entry may go, at the earliest. The wait is added
// here rather than stored, so that changed settings apply to what is queued.
func (f *Frontier) dueAt(l *lane) instant {
	switch {
	case l.rank == rankRetry || l.rank == rankRetryOld:
		return l.at.add(f.cfg.Fetch.RetryWait)
	case l.rank > rankRevisit:
		return 0
	}
	due := l.at.add(f.interval(int(rankRevisit - l.rank)))
	if !f.cfg.Recrawl.Enabled || f.opts.Once && due > instant(f.start.UnixNano()) {
		return never
	}
	return due
}

// cost is the number of outcomes that e will add to the page budgets.
func cost(e *queue.Entry) int64 {
	switch {
	case e.Kind == model.KindRobots:
		return 0
	case e.More == nil:
		return 1
	case e.Visits > 0 || e.Flags&queue.Single != 0:
		return 0
	}
	return 1 + int64(len(e.Held))
}

// WakeAt is when Next may next have a lease, or the zero time if only an event can bring one.
func (f *Frontier) WakeAt() time.Time {
	if len(f.due) == 0 || f.reading >= maxReads {
		return time.Time{}
	}
	return f.time(max(f.due[0].wake, f.now))
}

type hostHeap []*host

func (q hostHeap) Len() int           { return len(q) }
func (q hostHeap) Less(i, j int) bool { return q[i].wake < q[j].wake }

func (q hostHeap) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *hostHeap) Push(x any) {
	h := x.(*host)
	h.index, *q = len(*q), append(*q, h)
}

func (q *hostHeap) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	h.index, (*q)[last], *q = -1, nil, (*q)[:last]
	return h
}
