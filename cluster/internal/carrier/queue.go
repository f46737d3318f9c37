package carrier

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// frameSize bounds a frame's pieces, each counted with its overhead.
	frameSize = 256 << 10
	overhead  = 64
	// maxQueued bounds what waits for one node, beside its longest message.
	maxQueued = 64 << 20
)

type parcel struct {
	number uint64
	queued time.Time
	data   []byte
}

// queue holds what waits for one node, and cuts it into pieces.
type queue struct {
	parcels []parcel
	offset  int // how much of the first parcel has been taken
	bytes   int
	// longest is the longest message, while it waits. Leaving it out of the
	// bound lets a message of any size pass without crowding out the next.
	longest parcel
}

func (q *queue) empty() bool { return len(q.parcels) == 0 }

func (q *queue) push(now time.Time, number uint64, data []byte) {
	if q.bytes+len(data)-max(len(q.longest.data), len(data)) > maxQueued {
		return
	}
	p := parcel{number: number, queued: now, data: data}
	if len(data) >= len(q.longest.data) {
		q.longest = p
	}
	q.parcels = append(q.parcels, p)
	q.bytes += len(data) + overhead
}

// take gives the pieces of the next frame.
func (q *queue) take() []*wire.FramePiece {
	var pieces []*wire.FramePiece
	for room := frameSize; room > overhead && !q.empty(); {
		first := q.parcels[0]
		n := min(len(first.data)-q.offset, room-overhead)
		pieces = append(pieces, &wire.FramePiece{
			Number: first.number, Size: uint32(len(first.data)), Offset: uint32(q.offset), Data: first.data[q.offset : q.offset+n],
		})
		room -= n + overhead
		if q.offset += n; q.offset == len(first.data) {
			q.pop()
		}
	}
	return pieces
}

// expire drops what no new connection should carry: a message that is partly
// sent, and those queued before a moment.
func (q *queue) expire(before time.Time) {
	for !q.empty() && (q.offset > 0 || q.parcels[0].queued.Before(before)) {
		q.pop()
	}
}

func (q *queue) pop() {
	first := q.parcels[0]
	if first.number == q.longest.number {
		q.longest = parcel{}
	}
	q.bytes -= len(first.data) + overhead
	q.parcels[0] = parcel{}
	q.parcels, q.offset = q.parcels[1:], 0
}
