package partition

import (
	"encoding/binary"
	"errors"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// arrivalsChunk is the size at which a chunk of arrivals is closed, and the least that a read takes.
const arrivalsChunk = 64 << 10

// Arrivals are the entries for hosts that may be dormant. They are committed like a queue,
// and join their hosts' queues once the store has been asked for those hosts.
type Arrivals struct {
	first, next uint64 // the store has the chunks from first to next-1
	taken       bool   // first has changed since the last flush
	fresh       [][]byte
	codec       queue.Codec
	awaitedEnd  uint64 // an operator waits for the chunks before this one; not stored
}

// Push adds an entry, and returns the bytes that it took.
func (a *Arrivals) Push(e *queue.Entry) int {
	if n := len(a.fresh); n == 0 || len(a.fresh[n-1]) >= arrivalsChunk {
		a.fresh, a.codec = append(a.fresh, nil), queue.Codec{}
	}
	tail := &a.fresh[len(a.fresh)-1]
	before := len(*tail)
	*tail = a.codec.Append(*tail, e)
	return len(*tail) - before
}

// Stored reports whether any entries have been flushed, and are not yet taken.
func (a *Arrivals) Stored() bool { return a.first < a.next }

// Empty reports that no entry waits.
func (a *Arrivals) Empty() bool { return !a.Stored() && len(a.fresh) == 0 }

// Await notes that an operator waits until the present entries have been taken.
func (a *Arrivals) Await() { a.awaitedEnd = a.next + uint64(len(a.fresh)) }

// Awaited reports that some of the entries of the last Await are left.
func (a *Arrivals) Awaited() bool { return a.first < a.awaitedEnd }

// Flush adds the new entries and the cursor to ops.
func (a *Arrivals) Flush(ops storage.Ops) storage.Ops {
	if len(a.fresh) == 0 && !a.taken {
		return ops
	}
	for _, chunk := range a.fresh {
		ops = ops.Put(arrivalsKey(a.next), chunk)
		a.next++
	}
	a.fresh, a.taken = nil, false
	return ops.Put([]byte{KeyArrivalsCursor}, pack.Int(pack.Int(nil, int64(a.first)), int64(a.next)))
}

// Take deletes the oldest chunks.
func (a *Arrivals) Take(ops storage.Ops, chunks int) storage.Ops {
	for range chunks {
		ops = ops.Delete(arrivalsKey(a.first))
		a.first++
	}
	a.taken = true
	return ops
}

func arrivalsKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{KeyArrivals}, number)
}

// ArrivalsSpan names the chunks of arrivals that the store had at some moment.
type ArrivalsSpan struct{ first, next uint64 }

// Span returns the chunks that have been flushed.
func (a *Arrivals) Span() ArrivalsSpan { return ArrivalsSpan{a.first, a.next} }

// Read returns the entries of the span's first chunks, and the number of those chunks. It may run on any goroutine.
func (s ArrivalsSpan) Read(store storage.Reader, p model.Partition) (entries []queue.Entry, chunks int, err error) {
	for size := 0; size < arrivalsChunk && s.first+uint64(chunks) < s.next; chunks++ {
		chunk, err := mustGet(store, p, arrivalsKey(s.first+uint64(chunks)))
		more, damaged := queue.Decode(chunk)
		if err = errors.Join(err, damaged); err != nil {
			return nil, 0, err
		}
		entries, size = append(entries, more...), size+len(chunk)
	}
	return entries, chunks, nil
}

// load reads the cursor. The chunks' keys cannot stand in for it, since a deleted one may reappear: see [storage.Ops.Delete].
func (a *Arrivals) load(store storage.Reader, p model.Partition) error {
	cursor, err := store.Get(p, []byte{KeyArrivalsCursor})
	if cursor == nil || err != nil {
		return err
	}
	r := pack.Reader{Rest: cursor}
	a.first, a.next = uint64(r.Int()), uint64(r.Int())
	return r.Err
}

// each visits the entries that have been flushed.
func (a *Arrivals) each(store storage.Reader, p model.Partition, visit func(*queue.Entry)) error {
	for span := a.Span(); span.first < span.next; {
		entries, chunks, err := span.Read(store, p)
		if err != nil {
			return err
		}
		for i := range entries {
			visit(&entries[i])
		}
		span.first += uint64(chunks)
	}
	return nil
}
