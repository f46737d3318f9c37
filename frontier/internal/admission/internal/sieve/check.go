package sieve

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// seekBytes is what a jump to another block counts for, since the disk may have to fetch that block alone.
const seekBytes = 4 * blockBytes

// Check looks fingerprints up in the runs. It reads each run from front to back, and skips the
// blocks that no fingerprint belongs to. Ask and Do may run on any one goroutine at a time.
type Check struct {
	runs   []run
	asked  []uint64
	sorted bool
	found  []uint64

	run, next int // the run that is being read, and the first of asked that has not been looked up in it
}

// BeginCheck opens a check of a set that is not Busy.
func (s *Set) BeginCheck() *Check {
	s.check = &Check{runs: s.manifest.runs}
	return s.check
}

// CheckBytes is about what a check of n fingerprints would read.
func (s *Set) CheckBytes(n int64) (bytes int64) {
	for _, r := range s.manifest.runs {
		bytes += min(n*blockBytes, r.members*memberBytes)
	}
	return bytes
}

// Confirm takes the result of the open check, whose Do has reported that it is done. From now
// until EndCheck, Has and Add are exact for the fingerprints that the check was asked.
func (s *Set) Confirm() {
	for _, fingerprint := range s.check.found {
		s.confirmed.Insert(fingerprint)
	}
	*s.check = Check{}
}

// EndCheck closes the open check.
func (s *Set) EndCheck() { s.check = nil }

// reads reports whether c is open and needs keys that a merge has since made garbage.
func (c *Check) reads(garbage keyRange) bool {
	return c != nil && slices.ContainsFunc(c.runs, func(r run) bool { return r.keys() == garbage })
}

// Expect makes room for n calls of Ask.
func (c *Check) Expect(n int) { c.asked = slices.Grow(c.asked, n) }

// Ask adds a fingerprint, before the first Do.
func (c *Check) Ask(fingerprint uint64) { c.asked = append(c.asked, seen.Stored(fingerprint)) }

// Asked counts the calls of Ask, before the first Do.
func (c *Check) Asked() int { return len(c.asked) }

// Do reads about that many bytes, and reports whether the check is done.
func (c *Check) Do(store storage.Reader, p model.Partition, bytes int) (done bool, err error) {
	if !c.sorted {
		c.asked, c.sorted = sortedSet(c.asked), true
	}
	for c.run < len(c.runs) && err == nil {
		r := c.runs[c.run]
		switch {
		case c.next == len(c.asked):
			c.run, c.next = c.run+1, 0
		case bytes <= 0:
			return false, nil
		default:
			bytes -= seekBytes
			err = r.scan(store, p, r.blockOf(c.asked[c.next]), func(number uint64, b block) bool {
				c.search(r, number, b)
				bytes -= blockBytes
				// Reading one block for nothing costs less than a new seek.
				return bytes > 0 && c.next < len(c.asked) && r.blockOf(c.asked[c.next]) <= number+2
			})
		}
	}
	return err == nil, err
}

func (c *Check) search(r run, number uint64, b block) {
	for ; c.next < len(c.asked) && r.blockOf(c.asked[c.next]) == number; c.next++ {
		if b.has(c.asked[c.next], r.blocks) {
			c.found = append(c.found, c.asked[c.next])
		}
	}
}

// FindInRuns adds to found those of the fingerprints that a partition's stored runs have.
// It needs no Set, and may run beside commits.
func FindInRuns(store storage.Reader, p model.Partition, fingerprints []uint64, found *seen.Table) error {
	var failed []run
	var failure error
	for {
		m, err := readManifest(store, p)
		if err != nil || failure != nil && slices.Equal(m.runs, failed) {
			return errors.Join(err, failure)
		}
		c := Check{runs: m.runs}
		for _, fingerprint := range fingerprints {
			c.Ask(fingerprint)
		}
		const all = 1 << 30
		failure = nil
		for done := false; !done && failure == nil; {
			done, failure = c.Do(store, p, all)
		}
		for _, fingerprint := range c.found {
			found.Insert(fingerprint)
		}
		if !errors.Is(failure, storage.ErrDamaged) {
			return failure
		}
		failed = m.runs // a merge may have replaced them meanwhile
	}
}

// FindInLog is FindInRuns for the stored log. A member moves from the log to the runs, so a
// caller that looks in both must look in the log first.
func FindInLog(store storage.Reader, p model.Partition, fingerprints []uint64, found *seen.Table) error {
	var wanted seen.Table
	for _, fingerprint := range fingerprints {
		wanted.Insert(fingerprint)
	}
	return store.Scan(p, []byte{partition.KeySeen}, nil, func(_, segment []byte) bool {
		for ; len(segment) >= memberBytes; segment = segment[memberBytes:] {
			if member := binary.LittleEndian.Uint64(segment); wanted.Has(member) {
				found.Insert(member)
			}
		}
		return true
	})
}
