package admission

import (
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
)

// bufferedLinks gives each partition a run of links, and still fits in the processor's cache.
const bufferedLinks = 2048

// linkBuffer collects turned-away links, to give them to their partitions in runs. The links
// of one page lead to many partitions, so storing each at once would miss the processor's
// cache a dozen times, in its partition's lane and destinations.
//
// Invariant: a link in the buffer is already counted, and its partition is in the next commit.
type linkBuffer struct {
	links  []bufferedLink
	owners []model.Partition // of each link
	order  []uint16          // scratch space for drain
	sorted []bufferedLink    // likewise
}

type bufferedLink struct {
	entry queue.Entry
	to    folder
}

// add reports whether the buffer is now full.
func (b *linkBuffer) add(p model.Partition, e *queue.Entry) (full bool) {
	b.links, b.owners, b.order = append(b.links, bufferedLink{*e, folderOf(e)}), append(b.owners, p), append(b.order, 0)
	return len(b.links) >= bufferedLinks
}

// drain removes the links, and gives visit those of each partition, in their order.
func (b *linkBuffer) drain(visit func(model.Partition, []bufferedLink)) {
	if len(b.links) == 0 {
		return
	}
	var next [model.Partitions + 1]uint16 // where in order a partition's next link goes
	for _, p := range b.owners {
		next[p+1]++
	}
	for p := range model.Partitions {
		next[p+1] += next[p]
	}
	for i, p := range b.owners {
		b.order[next[p]] = uint16(i)
		next[p]++
	}
	start := uint16(0)
	for p, end := range next[:model.Partitions] {
		// In a loop that only copies, the processor overlaps its misses of the cache.
		b.sorted = b.sorted[:0]
		for _, i := range b.order[start:end] {
			b.sorted = append(b.sorted, b.links[i])
		}
		if end > start {
			visit(model.Partition(p), b.sorted)
		}
		start = end
	}
	b.links, b.owners, b.order = b.links[:0], b.owners[:0], b.order[:0]
}

// DrainBuffer moves the buffered links into their partitions' lanes. It must run before each flush.
func (a *Admission) DrainBuffer() {
	a.buffer.drain(func(id model.Partition, links []bufferedLink) {
		t := &a.partitions[id].turnedAway
		t.buffered = 0
		for i := range links {
			t.push(&links[i].entry, links[i].to)
		}
	})
}
