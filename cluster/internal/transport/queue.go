package transport

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// frameSize bounds a frame's pieces, each counted with its overhead.
	frameSize = 256 << 10
	overhead  = 64
	// maxQueued bounds what waits for one node, beside its longest message.
	maxQueued = 64 << 20
	// maxUrgent bounds the messages that overtake the others. The oldest makes room, since the newest says more.
	maxUrgent = 16
	// unnumbered is the number of a message that overtakes. It is always in one piece.
	unnumbered = 0
)

type queuedMessage struct {
	number uint64
	queued time.Time
	data   []byte
}

// queue has the messages that wait for one node, and cuts them into pieces.
type queue struct {
	messages []queuedMessage
	offset   int // how much of the first message has been taken
	bytes    int
	// longest is the longest message, while it waits. Leaving it out of the
	// bound lets a message of any size pass without crowding out the next.
	longest queuedMessage
	// urgent go ahead of messages, even in the middle of one.
	urgent []queuedMessage
}

func (q *queue) empty() bool { return len(q.messages)+len(q.urgent) == 0 }

// pushUrgent is push for a message that overtakes those that wait, unless it is too long for that.
func (q *queue) pushUrgent(now time.Time, number uint64, data []byte) {
	if q.empty() || len(data) > frameSize/2 {
		q.push(now, number, data)
		return
	}
	q.urgent = append(q.urgent[max(0, len(q.urgent)+1-maxUrgent):], queuedMessage{queued: now, data: data})
}

func (q *queue) push(now time.Time, number uint64, data []byte) {
	if q.bytes+len(data)-max(len(q.longest.data), len(data)) > maxQueued {
		return
	}
	p := queuedMessage{number: number, queued: now, data: data}
	if len(data) >= len(q.longest.data) {
		q.longest = p
	}
	q.messages = append(q.messages, p)
	q.bytes += len(data) + overhead
}

// take gives the pieces of the next frame.
func (q *queue) take() []*wire.FramePiece {
	var pieces []*wire.FramePiece
	room := frameSize
	for ; len(q.urgent) > 0 && len(q.urgent[0].data)+overhead <= room; q.urgent = q.urgent[1:] {
		data := q.urgent[0].data
		pieces = append(pieces, &wire.FramePiece{Number: unnumbered, Size: uint32(len(data)), Data: data})
		room -= len(data) + overhead
	}
	for room > overhead && len(q.messages) > 0 {
		first := q.messages[0]
		n := min(len(first.data)-q.offset, room-overhead)
		pieces = append(pieces, &wire.FramePiece{
			Number: first.number, Size: uint32(len(first.data)), Offset: uint32(q.offset), Data: first.data[q.offset : q.offset+n],
		})
		room -= n + overhead
		q.offset += n
		if q.offset == len(first.data) {
			q.pop()
		}
	}
	return pieces
}

// expire drops what no new connection should carry: a message that is partly
// sent, and those queued before a moment.
func (q *queue) expire(before time.Time) {
	q.urgent = slices.DeleteFunc(q.urgent, func(m queuedMessage) bool { return m.queued.Before(before) })
	for len(q.messages) > 0 && (q.offset > 0 || q.messages[0].queued.Before(before)) {
		q.pop()
	}
}

func (q *queue) pop() {
	first := q.messages[0]
	if first.number == q.longest.number {
		q.longest = queuedMessage{}
	}
	q.bytes -= len(first.data) + overhead
	q.messages[0] = queuedMessage{}
	q.messages, q.offset = q.messages[1:], 0
}
