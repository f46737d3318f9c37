package scheduler

import (
	"container/heap"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
)

// timetable orders the hosts by their next turns. It alone writes their Schedule.
type timetable struct {
	hosts  hostHeap
	active int // hosts whose Schedule.Active is set
}

// place notes h's next turn. Only a host that is servable is in the heap.
func (tt *timetable) place(h *partition.Host, t Turn, servable bool) {
	place := &h.Schedule
	switch {
	case t.active && !place.Active:
		tt.active++
	case !t.active && place.Active:
		tt.active--
	}
	place.Active, place.WakeAt = t.active, max(t.At, place.ReturnedAt)
	switch inHeap := place.Index >= 0; {
	case servable && inHeap:
		heap.Fix(&tt.hosts, int(place.Index))
	case servable:
		heap.Push(&tt.hosts, h)
	case inHeap:
		heap.Remove(&tt.hosts, int(place.Index))
	}
}

// hostHeap implements heap.Interface, with the earliest host first.
type hostHeap []*partition.Host

func (q hostHeap) Len() int           { return len(q) }
func (q hostHeap) Less(i, j int) bool { return q[i].Schedule.WakeAt < q[j].Schedule.WakeAt }

func (q hostHeap) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].Schedule.Index, q[j].Schedule.Index = int32(i), int32(j)
}

func (q *hostHeap) Push(x any) {
	h := x.(*partition.Host)
	h.Schedule.Index, *q = int32(len(*q)), append(*q, h)
}

func (q *hostHeap) Pop() any {
	last := len(*q) - 1
	h := (*q)[last]
	h.Schedule.Index, (*q)[last], *q = -1, nil, (*q)[:last]
	return h
}
