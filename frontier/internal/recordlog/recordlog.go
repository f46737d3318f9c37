// Package recordlog is a partition's log of records that are written once and seldom read.
//
// A key for each record would cost the store an open file for every 50,000, and most
// of its compactions. So a commit adds one loose piece to the open segment, and a full
// segment is then packed into two values: its fingerprints, and its records compressed.
// Memory holds only the cursor, so [Cursor.Find] reads the fingerprints from the store.
package recordlog

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// The first byte of the log's keys. The segment's number follows.
const (
	keyLoose   = 'l' // + piece number
	keyIndex   = 'i'
	keyRecords = 'p'
)

// A segment is full at either of these. Packing it deletes its pieces in one commit.
const (
	segmentBytes  = 256 << 10
	segmentPieces = 500
)

const fingerprintLen = 8

// Cursor says where a log's segments are. An old one still finds all that it covered.
type Cursor struct {
	packed int64 // the segments before this one are packed, and the rest loose
	open   int64 // the segment that takes the next piece
}

// Log is the writing end. The zero value is empty.
//
// Invariant: whoever changes it calls Flush and stores AppendCursor in the same commit.
type Log struct {
	Cursor
	pieces, size int64 // of the open segment
	fresh        []byte
}

func key(kind byte, segment int64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 16), kind), uint64(segment))
}

func pieceKey(segment, piece int64) []byte {
	return binary.BigEndian.AppendUint32(key(keyLoose, segment), uint32(piece))
}

// Add takes a record whose fingerprint the log does not have. It may add to ops.
func (l *Log) Add(ops storage.Ops, fingerprint uint64, record []byte) storage.Ops {
	l.fresh = storage.Ops(l.fresh).Grow(fingerprintLen + binary.MaxVarintLen32 + len(record))
	l.fresh = pack.Text(binary.LittleEndian.AppendUint64(l.fresh, fingerprint), record)
	if l.size+int64(len(l.fresh)) >= segmentBytes {
		return l.Flush(ops)
	}
	return ops
}

// Flush adds the new records to ops.
func (l *Log) Flush(ops storage.Ops) storage.Ops {
	if len(l.fresh) == 0 {
		return ops
	}
	ops = ops.Put(pieceKey(l.open, l.pieces), l.fresh)
	l.pieces, l.size, l.fresh = l.pieces+1, l.size+int64(len(l.fresh)), nil
	if l.size >= segmentBytes || l.pieces >= segmentPieces {
		l.open, l.pieces, l.size = l.open+1, 0, 0
	}
	return ops
}

// AppendCursor adds what the log needs to be found again.
func (l *Log) AppendCursor(b []byte) []byte {
	return pack.Int(pack.Int(pack.Int(pack.Int(b, l.packed), l.open), l.pieces), l.size)
}

// ReadCursor is the inverse of AppendCursor.
func ReadCursor(r *pack.Reader) Log {
	return Log{Cursor: Cursor{packed: r.Int(), open: r.Int()}, pieces: r.Int(), size: r.Int()}
}

// Segments is the number of segments, the open one included.
func (c Cursor) Segments() int64 { return c.open + 1 }

// Find returns the record with a fingerprint, or nil.
func (c Cursor) Find(store storage.Reader, p model.Partition, fingerprint uint64) (found []byte, err error) {
	// Loose segments come first, so one that is packed meanwhile is not missed.
	for n := c.packed; n <= c.open; n++ {
		if found, err = find(store, p, n, fingerprint); found != nil || err != nil {
			return found, err
		}
	}
	segment := int64(-1)
	err = store.Scan(p, []byte{keyIndex}, nil, func(key, index []byte) bool {
		for ; len(index) >= fingerprintLen && segment < 0; index = index[fingerprintLen:] {
			if binary.LittleEndian.Uint64(index) == fingerprint {
				segment = int64(binary.BigEndian.Uint64(key[1:]))
			}
		}
		return segment < 0
	})
	if segment < 0 || err != nil {
		return nil, err
	}
	return find(store, p, segment, fingerprint)
}

func find(store storage.Reader, p model.Partition, n int64, fingerprint uint64) ([]byte, error) {
	segment, err := Read(store, p, n)
	for each, record := range segment.All {
		if each == fingerprint {
			return record, err
		}
	}
	return nil, err
}

// Segment is a run of records, as read from the store.
type Segment struct {
	index, records []byte
	pieces         int64 // 0 if it is packed
}

// Read fetches segment n, loose or packed. It is empty if nothing was added to it.
func Read(store storage.Reader, p model.Partition, n int64) (s Segment, err error) {
	var piece pack.Reader
	err = store.Scan(p, key(keyLoose, n), nil, func(_, value []byte) bool {
		s.pieces++
		for piece.Rest = value; len(piece.Rest) > fingerprintLen; {
			s.index, piece.Rest = append(s.index, piece.Rest[:fingerprintLen]...), piece.Rest[fingerprintLen:]
			s.records = pack.Text(storage.Ops(s.records).Grow(len(value)), piece.Bytes())
		}
		return piece.Err == nil
	})
	// The packed form holds even if there are pieces, since a deleted piece may reappear: see [storage.Ops.Delete].
	packed, errPacked := readPacked(store, p, n)
	if packed.index != nil {
		s = packed
	}
	err = errors.Join(err, piece.Err, errPacked)
	if err != nil {
		return Segment{}, fmt.Errorf("reading segment %d of the finished URLs in partition %d: %w", n, p, err)
	}
	return s, nil
}

func readPacked(store storage.Reader, p model.Partition, n int64) (s Segment, err error) {
	s.index, err = store.Get(p, key(keyIndex, n))
	if s.index == nil || err != nil {
		return s, err
	}
	compressed, err := store.Get(p, key(keyRecords, n))
	if err == nil {
		s.records, err = s2.Decode(nil, compressed)
	}
	return s, err
}

// All yields the fingerprints and their records, oldest first.
func (s Segment) All(yield func(uint64, []byte) bool) {
	records := pack.Reader{Rest: s.records}
	for index := s.index; len(index) >= fingerprintLen; index = index[fingerprintLen:] {
		if !yield(binary.LittleEndian.Uint64(index), records.Bytes()) {
			return
		}
	}
}

// Full reports that a full segment is still loose.
func (c Cursor) Full() bool { return c.packed < c.open }

// Packing is what replaces the pieces of some full segments.
type Packing struct {
	ops  storage.Ops
	next int64
}

// Pack reads the oldest full segments. It takes several, since one commit may fill several.
func (c Cursor) Pack(store storage.Reader, p model.Partition) (Packing, error) {
	const most = 16
	var ops storage.Ops
	end := min(c.open, c.packed+most)
	for n := c.packed; n < end; n++ {
		s, err := Read(store, p, n)
		if err != nil {
			return Packing{}, err
		}
		if s.pieces == 0 {
			return Packing{}, fmt.Errorf("%w: segment %d of the finished URLs is missing from partition %d", storage.ErrDamaged, n, p)
		}
		ops = ops.Put(key(keyRecords, n), s2.Encode(nil, s.records)).Put(key(keyIndex, n), s.index)
		for piece := range s.pieces {
			ops = ops.Delete(pieceKey(n, piece))
		}
	}
	return Packing{ops, end}, nil
}

// Apply returns the operations of a Packing, which must go into the next commit.
func (l *Log) Apply(p Packing) storage.Ops {
	l.packed = p.next
	return p.ops
}
