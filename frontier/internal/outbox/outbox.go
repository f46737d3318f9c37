// Package outbox keeps the links that a partition has found for other partitions, until
// their owners have committed them. Start with [Outbox.NextBatches].
package outbox

import (
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	cachedBytes = 64 << 10 // of one partition's queue that a flush keeps in memory
	roundBytes  = 2 << 20
	batchBytes  = 256 << 10
)

// Queue is one partition's outgoing links.
type Queue struct {
	state   *partition.State
	lane    queue.Lane
	reading bool
}

// NewQueue returns the queue of a partition, given its stored cursor.
func NewQueue(s *partition.State, cursor queue.Lane) *Queue { return &Queue{state: s, lane: cursor} }

// Flush adds the queue's changes to ops.
func (q *Queue) Flush(ops storage.Ops) storage.Ops {
	var space [16]byte
	return q.lane.Flush(ops, append(space[:0], partition.KeyOutbox), cachedBytes)
}

// AppendCursor adds what the queue needs to be found again.
func (q *Queue) AppendCursor(b []byte) []byte { return q.lane.AppendCursor(b) }

// Outbox sends the queues of the owned partitions in rounds.
type Outbox struct {
	commit *commit.Builder
	reads  *reads.Queue

	queues [model.Partitions]*Queue
	// round holds the links that have been sent and not yet acknowledged. Invariant: they
	// stay in their queues until AckBatches, so a crash sends them again.
	round []sent
	last  int // the partition that the last round took from last
}

// sent is one partition's part of a round.
type sent struct {
	from    *Queue
	chunks  int
	entries []queue.Entry
	targets []model.Partition // of each entry
}

// New returns an Outbox without partitions.
func New(next *commit.Builder, q *reads.Queue) *Outbox { return &Outbox{commit: next, reads: q} }

// Adopt starts to send a partition's queue.
func (o *Outbox) Adopt(q *Queue) { o.queues[q.state.ID] = q }

// Release forgets a partition.
func (o *Outbox) Release(p model.Partition) { o.queues[p] = nil }

// Len counts the links that wait in all queues.
func (o *Outbox) Len() (n int64) {
	for _, q := range &o.queues {
		if q != nil {
			n += q.lane.Len()
		}
	}
	return n
}

// Push adds a link that was found in the partition from.
func (o *Outbox) Push(from *partition.State, e *queue.Entry) {
	o.commit.Grow(from, o.queues[from.ID].lane.Push(e))
}

// NextBatches starts a round; AckBatches ends it. One round is out at a time, so a slow
// or absent node makes the queues grow only on disk.
func (o *Outbox) NextBatches() []*wire.LinkBatch {
	var out *Batches
	size := 0
	for range model.Partitions {
		o.last = (o.last + 1) % model.Partitions
		q := o.queues[o.last]
		if q == nil || q.state.Gate.Frozen || q.lane.Len() == 0 {
			continue
		}
		part := sent{from: q, chunks: len(q.lane.Cached())}
		if part.chunks == 0 {
			size += o.read(q)
		}
		for _, chunk := range q.lane.Cached() {
			entries, _ := queue.Decode(chunk) // the store checks its sums
			part.entries = append(part.entries, entries...)
			size += len(chunk)
		}
		if part.chunks > 0 {
			if out == nil {
				out = new(Batches)
			}
			for i := range part.entries {
				part.targets = append(part.targets, out.Add(&part.entries[i]))
			}
			o.round = append(o.round, part)
		}
		if size >= roundBytes {
			break
		}
	}
	if out == nil {
		return nil
	}
	return out.All()
}

// AckBatches ends a round. Links that were not delivered go to the back of their
// queue, so that one absent partition does not delay the others.
func (o *Outbox) AckBatches(delivered func(model.Partition) bool) {
	for _, part := range o.round {
		s := part.from.state
		if s.Released || s.Gate.Frozen {
			continue
		}
		part.from.lane.Discard(part.chunks, int64(len(part.entries)))
		for i, p := range part.targets {
			if !delivered(p) {
				o.Push(s, &part.entries[i])
			}
		}
		o.commit.TouchPartition(s)
	}
	o.round = nil
}

// read asks for q's next stored chunks, and returns how many bytes may come.
func (o *Outbox) read(q *Queue) int {
	span, missing := q.lane.Missing()
	if !missing || q.reading {
		return 0
	}
	q.reading = true
	o.reads.Add(&chunkRead{queue: q, span: span})
	return batchBytes
}

type chunkRead struct {
	queue  *Queue
	span   queue.Span
	chunks [][]byte
}

func (r *chunkRead) Do(store storage.Reader) (err error) {
	r.chunks, err = r.span.Read(store, r.queue.state.ID, []byte{partition.KeyOutbox}, batchBytes)
	return err
}

func (r *chunkRead) Apply() {
	r.queue.reading = false
	r.queue.lane.Fill(r.span, r.chunks)
}
