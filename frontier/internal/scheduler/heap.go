package scheduler

import "github.com/troupe-crawler/troupe/frontier/internal/partition"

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
