// Package sieve is one partition's set of fingerprints, of any size, in bounded memory.
//
// New members go into a table in memory, and into its log. A *spill* turns the table into
// a *run*: its members in sorted order, in the store. A *merge* makes one run of several,
// so that there are only a few. Once a set has spilled, memory alone cannot say that a
// fingerprint is new. A [Check] looks many fingerprints up in one pass over the runs, and
// the set is then exact for those until the check ends.
//
// A [Set] does no I/O. Its work is cut into short steps, whose Do reads the store on any
// goroutine, and what it wants stored leaves by [Set.Flush]. A step must be done after every
// earlier flush has been stored. When to spill and when to check is left to package candidates.
package sieve

import (
	"errors"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Set is the set. The zero value is empty.
//
// Invariant: in every commit, each member is in the log from manifest.logStart on, or in one
// of the manifest's runs. A spill or a merge changes the manifest only in its last commit,
// so a crash loses nothing but its work.
type Set struct {
	spilled   bool // there is a run, or a spill has begun
	recent    seen.Set
	leaving   seen.Table // what the open spill is writing; it never changes
	confirmed seen.Table // members that checks have found in the runs, so that a common link is checked once

	manifest     manifest
	spill, merge *output // nil unless one is open
	// Invariant: a check and a spill are never open together. Else the spill could move a member
	// from the table to a run that the check has not read, and the member would count as new.
	check *Check

	unflushed       storage.Ops
	manifestChanged bool
}

// Load reads a set whose Logged was about size.
func Load(store storage.Reader, p model.Partition, size int) (s Set, err error) {
	var errLog error
	s.manifest, err = readManifest(store, p)
	s.recent, errLog = seen.Load(store, p, partition.KeySeen, s.manifest.logStart, size)
	s.spilled = len(s.manifest.runs) > 0
	return s, errors.Join(err, errLog)
}

// Spilled reports that Has may miss a member, unless an open check has looked it up.
func (s *Set) Spilled() bool { return s.spilled }

// Has reports whether memory has fingerprint as a member.
func (s *Set) Has(fingerprint uint64) bool {
	return s.recent.Has(fingerprint) || s.spilled && s.hasOlder(fingerprint)
}

func (s *Set) hasOlder(fingerprint uint64) bool {
	return s.confirmed.Has(fingerprint) || s.leaving.Has(fingerprint)
}

// Add makes fingerprint a member, and reports whether Has would have been false.
func (s *Set) Add(fingerprint uint64) bool {
	return (!s.spilled || !s.hasOlder(fingerprint)) && s.recent.Add(fingerprint)
}

// Prefetch notes a coming call of Has.
func (s *Set) Prefetch(p *seen.Prefetcher, fingerprint uint64) { p.Add(&s.recent, fingerprint) }

// Logged counts the members that Load would read into memory. It follows Flush.
func (s *Set) Logged() int { return s.recent.Len() + s.leaving.Len() }

// InMemory counts the members that Shrink can take out of memory.
func (s *Set) InMemory() int { return s.recent.Len() + s.confirmed.Len() }

// Leaving counts the members that stay in memory until the open spill ends.
func (s *Set) Leaving() int { return s.leaving.Len() }

// OnDisk counts the members of the runs. One that is in two runs counts twice.
func (s *Set) OnDisk() int64 { return members(s.manifest.runs) }

// Busy reports that a check or a spill is open, so that neither can begin.
func (s *Set) Busy() bool { return s.check != nil || s.spill != nil }

// Shrink frees at least half of InMemory in a set that is not Busy, at once or by beginning a spill.
func (s *Set) Shrink() {
	worthSpilling := s.recent.Len() > s.confirmed.Len()
	s.confirmed = seen.Table{}
	if !worthSpilling {
		return
	}
	s.unflushed = s.recent.Flush(s.unflushed, partition.KeySeen)
	table, logEnd := s.recent.Cut()
	s.spill = s.beginOutput(int64(table.Len()))
	s.spill.table, s.spill.logEnd = table, logEnd
	s.leaving, s.spilled = table, true
}

// Flush adds the set's changes to ops. A run that is complete comes into use only here, since no step could read it before.
func (s *Set) Flush(ops storage.Ops) storage.Ops {
	ops = s.recent.Flush(append(ops, s.unflushed...), partition.KeySeen)
	s.unflushed = nil
	if s.merge.complete() {
		s.manifest.replace(s.merge.inputs, s.merge.run)
		s.merge, s.manifestChanged = nil, true
	}
	if s.spill.complete() {
		s.manifest.add(s.spill.run, s.spill.logEnd)
		s.spill, s.leaving, s.manifestChanged = nil, seen.Table{}, true
	}
	if !s.manifestChanged {
		return ops
	}
	s.manifestChanged = false
	return ops.Put([]byte{partition.KeySeenManifest}, s.manifest.encode(s.spill, s.merge))
}

// Sweep deletes up to limit keys that no longer hold anything of use, and returns how many.
func (s *Set) Sweep(limit int) (deleted int) {
	kept := s.manifest.garbage[:0]
	for _, g := range s.manifest.garbage {
		for inUse := s.check.reads(g); !inUse && g.from < g.to && deleted < limit; g.from++ {
			key := seen.Key(g.prefix, g.from)
			s.unflushed = s.unflushed.Delete(key[:])
			deleted++
		}
		if g.from < g.to {
			kept = append(kept, g)
		}
	}
	s.manifest.garbage = kept
	s.manifestChanged = s.manifestChanged || deleted > 0
	return deleted
}
