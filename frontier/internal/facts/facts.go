// Package facts is what one partition's seeds have established: the scope, and which
// hosts are trusted. A fact is kept with its whole text and compared exactly, so no link
// can pass for one.
package facts

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Kind says what a fact states about its text. The numbers are stored.
type Kind uint8

// The kinds of fact.
const (
	Domain     Kind = iota + 1 // this registrable domain is in scope
	Site                       // this host and port, less "www.", are in scope
	Folder                     // this site and path, less its last slash, are in scope
	Seed                       // the user gave this URL
	Origin                     // the user gave a URL with this origin
	Private                    // this host may have a private address
	SeedHop                    // a seed's redirect led to this URL when it was already queued
	SeedListed                 // a seed listed this URL as a sitemap when it was already queued
)

// A segment of the stored log is rewritten until it has minSegment bytes, so that
// seeds which come one by one do not leave a key each.
const (
	minSegment = 1 << 10
	maxSegment = 256 << 10
)

// Set is a hash table over a log of facts. A map of strings would take twice the
// memory, and a crawl may have millions of seeds. The zero value is empty.
type Set struct {
	log   []byte   // each fact's kind and text, in the order in which they were added
	slots []uint32 // open addressing; 0 is a free slot, else 1 + an offset in log
	count int
	whole int // 1 + the offset in log of the last fact that was added with its whole text, or 0
	seed  maphash.Seed

	segment int // the offset in log of the last segment
	stored  int // how much of log the store has
}

// partOf marks the kind of a fact whose text is a part of an earlier fact's, as a seed's
// host is of the seed. The log then has how far back that part starts, and its length.
const partOf = 0x80

// at reads the fact at an offset. next is 0 if the fact is damaged.
func (s *Set) at(offset uint32) (kind Kind, text []byte, next uint32) {
	r := pack.Reader{Rest: s.log[offset+1:]}
	if s.log[offset]&partOf == 0 {
		text = r.Bytes()
	} else if back, length := r.Int(), r.Int(); 0 <= length && length <= back && back <= int64(offset) {
		text = s.log[int64(offset)-back:][:length]
	} else {
		r.Err = pack.ErrShort
	}
	if r.Err != nil {
		return 0, nil, 0
	}
	return Kind(s.log[offset] &^ partOf), text, uint32(len(s.log) - len(r.Rest))
}

// append adds a fact to the log.
func (s *Set) append(kind Kind, text string) {
	if s.whole > 0 {
		_, earlier, end := s.at(uint32(s.whole - 1))
		if i := bytes.Index(earlier, []byte(text)); i >= 0 {
			back := len(s.log) - (int(end) - len(earlier) + i)
			s.log = pack.Int(pack.Int(append(s.log, byte(kind)|partOf), int64(back)), int64(len(text)))
			return
		}
	}
	s.whole = 1 + len(s.log)
	s.log = pack.Text(append(s.log, byte(kind)), text)
}

// home is the first slot to try for a fact whose text has a hash.
func (s *Set) home(kind Kind, hash uint64) int {
	i, _ := bits.Mul64(hash+uint64(kind)<<61, uint64(len(s.slots)))
	return int(i)
}

// Has reports whether the fact was added.
func (s *Set) Has(kind Kind, text string) bool {
	if s.count == 0 {
		return false
	}
	for i := s.home(kind, maphash.String(s.seed, text)); s.slots[i] != 0; i = (i + 1) % len(s.slots) {
		if k, t, _ := s.at(s.slots[i] - 1); k == kind && string(t) == text {
			return true
		}
	}
	return false
}

// Add adds a fact, unless the set has it. A fact takes less room right after one whose text contains its own.
func (s *Set) Add(kind Kind, text string) {
	if s.Has(kind, text) {
		return
	}
	offset := uint32(len(s.log))
	s.append(kind, text)
	s.count++
	if s.count*4 > len(s.slots)*3 {
		s.reindex()
	} else {
		s.index(offset)
	}
}

// index enters the fact at an offset into the table, and returns the offset of the next.
func (s *Set) index(offset uint32) uint32 {
	kind, text, next := s.at(offset)
	i := s.home(kind, maphash.Bytes(s.seed, text))
	for s.slots[i] != 0 {
		i = (i + 1) % len(s.slots)
	}
	s.slots[i] = offset + 1
	return next
}

func (s *Set) reindex() {
	s.slots, s.seed = make([]uint32, 16+2*s.count), maphash.MakeSeed()
	for offset := uint32(0); int(offset) < len(s.log); {
		offset = s.index(offset)
	}
}

// Len is the number of facts.
func (s *Set) Len() int { return s.count }

// Flush adds the new facts to ops, under keys that start with prefix.
func (s *Set) Flush(ops storage.Ops, prefix byte) storage.Ops {
	for s.stored < len(s.log) {
		s.stored = min(len(s.log), s.segment+maxSegment)
		ops = ops.Put(binary.BigEndian.AppendUint64([]byte{prefix}, uint64(s.segment)), s.log[s.segment:s.stored])
		if s.stored-s.segment >= minSegment {
			s.segment = s.stored
		}
	}
	return ops
}

// Load reads the facts that Flush stored.
func Load(store storage.Reader, p model.Partition, prefix byte) (s Set, err error) {
	err = store.Scan(p, []byte{prefix}, nil, func(_, value []byte) bool {
		s.log = append(s.log, value...)
		if len(value) >= minSegment {
			s.segment = len(s.log)
		}
		return true
	})
	for offset := uint32(0); int(offset) < len(s.log) && err == nil; s.count++ {
		if _, _, offset = s.at(offset); offset == 0 {
			err = pack.ErrShort
		}
	}
	if err != nil {
		return Set{}, err
	}
	s.stored = len(s.log)
	s.reindex()
	return s, nil
}
