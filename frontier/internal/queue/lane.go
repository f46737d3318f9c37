package queue

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// chunkSize is where a chunk is closed. A host's first read costs this much.
const chunkSize = 8 << 10

// Lane is one queue. Its chunks are numbered from first to next-1. The oldest may
// be cached in head, the newest are in fresh until they are flushed, and those
// between are only in the store.
//
// Invariant: whoever changes a Lane calls Flush and stores its cursor in the same
// commit. Otherwise the cursor would name chunks that are deleted or not yet there.
type Lane struct {
	first, next int64
	offset      int // bytes taken from chunk first
	count       int64
	stored      int64 // chunks from here to first are taken, and not yet deleted
	window      *window
}

type window struct {
	head, fresh    [][]byte
	reader, writer Codec
}

// Len is the number of entries.
func (l *Lane) Len() int64 { return l.count }

func (l *Lane) open() *window {
	if l.window == nil {
		l.window = new(window)
	}
	return l.window
}

// Push adds an entry and returns the bytes that it took.
func (l *Lane) Push(e *Entry) int {
	w := l.open()
	if n := len(w.fresh); n == 0 || len(w.fresh[n-1]) >= chunkSize {
		w.fresh, w.writer = append(w.fresh, nil), Codec{}
		l.next++
	}
	tail := &w.fresh[len(w.fresh)-1]
	before := len(*tail)
	if need := before + len(e.URL) + 8; need > cap(*tail) {
		// Doubling, since append's smaller steps would allocate a chunk five times over.
		*tail = append(make([]byte, 0, max(need, min(2*need+len(e.Seed)+len(e.Parent), chunkSize+chunkSize/16))), *tail...)
	}
	*tail = w.writer.Append(*tail, e)
	l.count++
	return len(*tail) - before
}

// front returns the list whose first member is chunk first, or nil if that must be read.
func (l *Lane) front() *[][]byte {
	switch w := l.window; {
	case w == nil:
		return nil
	case len(w.head) > 0:
		return &w.head
	case len(w.fresh) > 0 && l.first == l.flushed():
		return &w.fresh
	}
	return nil
}

// flushed is the number of the first chunk that the store does not have.
func (l *Lane) flushed() int64 {
	if l.window == nil {
		return l.next
	}
	return l.next - int64(len(l.window.fresh))
}

// Loaded reports whether the next entry is in memory.
func (l *Lane) Loaded() bool { return l.front() != nil }

// Peek returns the next entry of a Loaded lane.
func (l *Lane) Peek() Entry {
	codec := l.window.reader
	return codec.Read(&pack.Reader{Rest: (*l.front())[0][l.offset:]})
}

// Pop takes the next entry of a Loaded lane.
func (l *Lane) Pop() Entry {
	chunks := l.front()
	r := pack.Reader{Rest: (*chunks)[0][l.offset:]}
	e := l.window.reader.Read(&r)
	l.count--
	l.offset = len((*chunks)[0]) - len(r.Rest)
	if len(r.Rest) > 0 {
		return e
	}
	(*chunks)[0], *chunks = nil, (*chunks)[1:]
	l.offset, l.window.reader = 0, Codec{}
	if chunks == &l.window.fresh {
		l.next-- // the store never saw it, so the chunks behind it move up
	} else {
		l.first++
	}
	return e
}

// Cached returns the flushed chunks that are in memory, for a lane that is taken by the chunk.
func (l *Lane) Cached() [][]byte {
	if l.window == nil {
		return nil
	}
	return l.window.head
}

// Discard takes the first chunks of Cached, which hold that many entries.
func (l *Lane) Discard(chunks int, entries int64) {
	clear(l.window.head[:chunks])
	l.window.head = l.window.head[chunks:]
	l.first += int64(chunks)
	l.count -= entries
}

// Size is the number of bytes in memory that Evict would free.
func (l *Lane) Size() (size int) {
	for _, chunk := range l.Cached() {
		size += cap(chunk)
	}
	return size
}

// Evict forgets the chunks that the store has too.
func (l *Lane) Evict() {
	if w := l.window; w != nil && len(w.fresh) > 0 {
		w.head = nil
	} else {
		l.window = nil
	}
}

// Flush adds the lane's changes to ops. New chunks stay cached up to keep bytes.
func (l *Lane) Flush(ops storage.Ops, prefix []byte, keep int) storage.Ops {
	for ; l.stored < l.first; l.stored++ {
		ops = ops.Delete(chunkKey(prefix, l.stored))
	}
	w := l.window
	if w == nil || len(w.fresh) == 0 {
		return ops
	}
	keep -= l.Size()
	number := l.flushed()
	for _, chunk := range w.fresh {
		ops = putChunk(ops, chunkKey(prefix, number), chunk)
		if number == l.first+int64(len(w.head)) && keep > 0 {
			w.head = append(w.head, chunk)
			keep -= cap(chunk)
		}
		number++
	}
	w.fresh, w.writer = nil, Codec{}
	if len(w.head) == 0 {
		l.window = nil
	}
	return ops
}

func chunkKey(prefix []byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(prefix, uint64(number))
}

// AppendCursor adds what the lane needs to be found again.
func (l *Lane) AppendCursor(b []byte) []byte {
	return pack.Int(pack.Int(pack.Int(pack.Int(b, l.first), l.next), int64(l.offset)), l.count)
}

// ReadCursor is the inverse of AppendCursor.
func ReadCursor(r *pack.Reader) Lane {
	l := Lane{first: r.Int(), next: r.Int(), offset: int(r.Int()), count: r.Int()}
	l.stored = l.first
	return l
}

// Span is a run of chunks that only the store has.
type Span struct{ from, to int64 }

// Missing returns the chunks to read next, if there are any.
func (l *Lane) Missing() (Span, bool) {
	s := Span{l.first + int64(len(l.Cached())), l.flushed()}
	return s, s.from < s.to
}

// Read fetches the span's first chunks: at least one, and about limit bytes.
func (s Span) Read(r storage.Reader, p model.Partition, prefix []byte, limit int) (chunks [][]byte, err error) {
	number := s.from
	var damaged error
	err = r.Scan(p, prefix, chunkKey(bytes.Clone(prefix), number), func(key, value []byte) bool {
		if int64(binary.BigEndian.Uint64(key[len(prefix):])) != number || len(value) == 0 {
			return false
		}
		value, damaged = OpenChunk(value)
		chunks = append(chunks, value)
		number++
		limit -= len(value)
		return number < s.to && limit > 0 && damaged == nil
	})
	err = errors.Join(err, damaged)
	if err == nil && len(chunks) == 0 {
		err = fmt.Errorf("%w: chunk %d of the queue %q is missing from partition %d", storage.ErrDamaged, number, prefix, p)
	}
	return chunks, err
}

// Fill caches what Span.Read returned.
func (l *Lane) Fill(s Span, chunks [][]byte) {
	if now, _ := l.Missing(); now.from != s.from {
		return
	}
	w := l.open()
	if len(w.head) == 0 {
		// The entries already taken carry the context of those that follow.
		w.reader = Codec{}
		for r := (pack.Reader{Rest: chunks[0][:min(l.offset, len(chunks[0]))]}); len(r.Rest) > 0; {
			w.reader.Read(&r)
		}
	}
	w.head = append(w.head, chunks...)
}

// Snapshot returns a function that visits the lane's entries in the store. The function may
// run on any goroutine, once the lane has been flushed, and it sees later changes too.
func (l *Lane) Snapshot() func(r storage.Reader, p model.Partition, prefix []byte, visit func(*Entry)) error {
	return l.visitor(math.MaxInt64)
}

// Each visits exactly the entries of a lane that has not changed since its last flush.
func (l *Lane) Each(r storage.Reader, p model.Partition, prefix []byte, visit func(*Entry)) error {
	return l.visitor(l.next)(r, p, prefix, visit)
}

// visitor leaves out the chunks before the lane's first, and those from end on. A deleted chunk
// may reappear (see [storage.Ops.Delete]), also one of an earlier lane with the same prefix.
func (l *Lane) visitor(end int64) func(r storage.Reader, p model.Partition, prefix []byte, visit func(*Entry)) error {
	first, offset := l.first, l.offset
	return func(r storage.Reader, p model.Partition, prefix []byte, visit func(*Entry)) error {
		var in pack.Reader
		var e Entry
		err := r.Scan(p, prefix, nil, func(key, chunk []byte) bool {
			taken := 0
			switch number := int64(binary.BigEndian.Uint64(key[len(prefix):])); {
			case number < first || number >= end:
				return true
			case number == first:
				taken = offset
			}
			var codec Codec
			chunk, err := OpenChunk(chunk)
			for in = (pack.Reader{Rest: chunk, Err: err}); len(in.Rest) > 0; {
				at := len(chunk) - len(in.Rest)
				e = codec.Read(&in)
				if at >= taken {
					visit(&e)
				}
			}
			return in.Err == nil
		})
		return errors.Join(err, in.Err)
	}
}
