package queue

import (
	"github.com/troupe-crawler/troupe/internal/storage"
)

// bufferedChunkSize is larger than chunkSize, since such a lane is only ever read whole,
// and each chunk costs a key in the store.
const bufferedChunkSize = 32 << 10

// Buffered is a Lane that is written often and seldom read. Its newest entries are in
// one buffer that serves commit after commit, so a push allocates nothing.
type Buffered struct {
	buffer  []byte
	entries int64 // in buffer
	writer  Codec
	lane    Lane
}

// NewBuffered returns a lane, given its stored cursor.
func NewBuffered(cursor Lane) Buffered { return Buffered{lane: cursor} }

// Len is the number of entries.
func (b *Buffered) Len() int64 { return b.lane.count + b.entries }

// Push adds an entry and returns the bytes that it took.
func (b *Buffered) Push(e *Entry) int {
	if len(b.buffer) >= bufferedChunkSize {
		b.moveBufferToLane()
	}
	before := len(b.buffer)
	b.buffer = b.writer.Append(b.buffer, e)
	b.entries++
	return len(b.buffer) - before
}

// Lane returns the lane with every entry so far, to be read. Nothing may be pushed to the result.
func (b *Buffered) Lane() *Lane {
	if b.entries > 0 {
		b.moveBufferToLane()
	}
	return &b.lane
}

func (b *Buffered) moveBufferToLane() {
	w := b.lane.open()
	w.fresh = append(w.fresh, b.buffer)
	b.closeChunk(nil)
}

// closeChunk counts the buffer as the lane's last chunk, and starts a new one in next.
func (b *Buffered) closeChunk(next []byte) {
	b.lane.next++
	b.lane.count += b.entries
	b.buffer, b.entries, b.writer = next, 0, Codec{}
}

// Flush adds the lane's changes to ops. It caches no new chunk.
func (b *Buffered) Flush(ops storage.Ops, prefix []byte) storage.Ops {
	return b.flush(ops, prefix, false)
}

// FlushCompressed is Flush for a lane whose size on disk matters more than the time that a flush takes.
func (b *Buffered) FlushCompressed(ops storage.Ops, prefix []byte) storage.Ops {
	return b.flush(ops, prefix, true)
}

func (b *Buffered) flush(ops storage.Ops, prefix []byte, compress bool) storage.Ops {
	ops = b.lane.Flush(ops, prefix, 0)
	if b.entries == 0 {
		b.buffer = nil
		return ops
	}
	if key := chunkKey(prefix, b.lane.next); compress {
		ops = putChunk(ops, key, b.buffer)
	} else {
		ops = ops.Put(key, b.buffer)
	}
	b.closeChunk(b.buffer[:0])
	return ops
}

// AppendCursor adds what the lane needs to be found again. It follows Flush.
func (b *Buffered) AppendCursor(to []byte) []byte { return b.lane.AppendCursor(to) }
