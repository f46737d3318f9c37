// Package seen is one partition's set of 64-bit fingerprints: a flat table in
// memory, rebuilt from a log in the store.
package seen

import (
	"encoding/binary"
	"math/bits"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// A log segment is rewritten until it has this many bytes, so that a slow crawl
// does not leave one key for every URL.
const (
	minSegment = 1 << 10
	maxSegment = 256 << 10
)

// Set takes 10 to 15 bytes a member. The zero value is empty.
type Set struct {
	slots []uint64 // open addressing; 0 is a free slot
	count int

	segment uint64 // the number of the log's last segment
	tail    []byte // its content
	logged  int    // how much of tail is in the store
}

// slot returns where fingerprint is, or where it would go.
func (s *Set) slot(fingerprint uint64) *uint64 {
	i, _ := bits.Mul64(fingerprint, uint64(len(s.slots)))
	for s.slots[i] != 0 && s.slots[i] != fingerprint {
		i++
		if i == uint64(len(s.slots)) {
			i = 0
		}
	}
	return &s.slots[i]
}

// Has reports whether fingerprint was added.
func (s *Set) Has(fingerprint uint64) bool {
	return len(s.slots) > 0 && *s.slot(max(fingerprint, 1)) != 0
}

// Add reports whether fingerprint is new.
func (s *Set) Add(fingerprint uint64) bool {
	if (s.count+1)*5 > len(s.slots)*4 {
		s.resize(max(16, len(s.slots)*3/2))
	}
	if !s.insert(fingerprint) {
		return false
	}
	s.tail = binary.LittleEndian.AppendUint64(s.tail, fingerprint)
	return true
}

func (s *Set) insert(fingerprint uint64) bool {
	fingerprint = max(fingerprint, 1)
	slot := s.slot(fingerprint)
	if *slot != 0 {
		return false
	}
	*slot = fingerprint
	s.count++
	return true
}

func (s *Set) resize(size int) {
	old := s.slots
	s.slots = make([]uint64, size)
	for _, fingerprint := range old {
		if fingerprint != 0 {
			*s.slot(fingerprint) = fingerprint
		}
	}
}

// Len is the number of members.
func (s *Set) Len() int { return s.count }

// Flush adds the new members to ops, under keys that start with prefix.
func (s *Set) Flush(ops storage.Ops, prefix byte) storage.Ops {
	for len(s.tail) > s.logged {
		size := min(len(s.tail), maxSegment)
		var key [9]byte
		key[0] = prefix
		binary.BigEndian.PutUint64(key[1:], s.segment)
		ops = ops.Put(key[:], s.tail[:size])
		s.logged = size
		if size >= minSegment {
			s.tail, s.logged = append([]byte(nil), s.tail[size:]...), 0
			s.segment++
		}
	}
	return ops
}

// Load rebuilds a set of about size members from its log.
func Load(r storage.Reader, p model.Partition, prefix byte, size int) (Set, error) {
	var s Set
	if size > 0 {
		s.resize(16 + size*3/2)
	}
	err := r.Scan(p, []byte{prefix}, nil, func(key, value []byte) bool {
		s.segment, s.tail = binary.BigEndian.Uint64(key[1:]), nil
		if len(value) < minSegment {
			s.tail = append(s.tail, value...)
		} else {
			s.segment++
		}
		s.logged = len(s.tail)
		if need := s.count + len(value)/8; need*5 > len(s.slots)*4 {
			s.resize(16 + need*3/2)
		}
		for ; len(value) >= 8; value = value[8:] {
			s.insert(binary.LittleEndian.Uint64(value))
		}
		return true
	})
	return s, err
}
