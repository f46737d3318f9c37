// Package seen has sets of 64-bit fingerprints that are wholly in memory: a flat [Table],
// and a [Set], which is a Table that is rebuilt from a log in the store.
package seen

import (
	"encoding/binary"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// A log segment is rewritten until it has this many bytes, so that a slow crawl
// does not leave one key for every URL.
const (
	minSegment = 1 << 10
	maxSegment = 256 << 10
)

// Set is a Table and its log. The zero value is empty.
type Set struct {
	table Table

	segment uint64 // the number of the log's last segment
	tail    []byte // its content
	logged  int    // how much of tail is in the store
}

// Has reports whether fingerprint was added.
func (s *Set) Has(fingerprint uint64) bool { return s.table.Has(fingerprint) }

// Add reports whether fingerprint is new.
func (s *Set) Add(fingerprint uint64) bool {
	if !s.table.Insert(fingerprint) {
		return false
	}
	s.tail = binary.LittleEndian.AppendUint64(s.tail, fingerprint)
	return true
}

// Len is the number of members.
func (s *Set) Len() int { return s.table.count }

// Key is the key of a log's segment.
func Key(prefix byte, segment uint64) (key [9]byte) {
	key[0] = prefix
	binary.BigEndian.PutUint64(key[1:], segment)
	return key
}

// Flush adds the new members to ops, under keys that start with prefix.
func (s *Set) Flush(ops storage.Ops, prefix byte) storage.Ops {
	for len(s.tail) > s.logged {
		size, key := min(len(s.tail), maxSegment), Key(prefix, s.segment)
		ops = ops.Put(key[:], s.tail[:size])
		s.logged = size
		if size >= minSegment {
			s.tail, s.logged = append([]byte(nil), s.tail[size:]...), 0
			s.segment++
		}
	}
	return ops
}

// Cut empties a set that has just been flushed, and returns its members. Later members are logged from the segment next on.
func (s *Set) Cut() (members Table, next uint64) {
	members, next = s.table, s.segment
	if len(s.tail) > 0 {
		next++
	}
	*s = Set{segment: next}
	return members, next
}

// Load rebuilds a set of about size members from its log, which begins with the segment first.
func Load(r storage.Reader, p model.Partition, prefix byte, first uint64, size int) (Set, error) {
	s, from := Set{segment: first}, Key(prefix, first)
	if size > 0 {
		s.table.resize(16 + size*3/2)
	}
	err := r.Scan(p, []byte{prefix}, from[:], func(key, value []byte) bool {
		s.segment, s.tail = binary.BigEndian.Uint64(key[1:]), nil
		if len(value) < minSegment {
			s.tail = append(s.tail, value...)
		} else {
			s.segment++
		}
		s.logged = len(s.tail)
		for ; len(value) >= 8; value = value[8:] {
			s.table.Insert(binary.LittleEndian.Uint64(value))
		}
		return true
	})
	return s, err
}
