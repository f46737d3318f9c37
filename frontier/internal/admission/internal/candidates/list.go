// Package candidates keeps the seen sets of a node within limits.seen_memory.
//
// When they outgrow it, the largest is spilled to the store (package sieve). From then on, an
// entry for that partition which memory does not know becomes a *candidate*: it joins the
// partition's [List], in the same commit as its page. A *batch* later checks many candidates
// against the store in one pass, and has each admitted as if all of the set were in memory.
//
// The [Checker] decides when to spill, to merge and to run a batch. It does no I/O. Start with [Checker.Advance].
package candidates

import (
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Reason says why an entry became a candidate, and so who waits for it.
type Reason uint8

// The reasons.
const (
	Link         Reason = iota // it can wait until its host has nothing else to fetch
	Urgent                     // a seed or the target of a redirect
	Task                       // urgent too, and a program may ask for it by its id
	Reconsidered               // an operator may wait for the review that it comes from, so it is checked at once
	reasons
)

// List is one partition's candidates, oldest first.
//
// Invariant: a candidate leaves the list in the commit that queues it or turns it away. So a
// crash or a failover loses none, and a batch that it cuts short simply begins again.
type List struct {
	state   *partition.State
	set     *sieve.Set
	lane    queue.Buffered
	changed bool // since the last flush

	// The rest is not stored.
	joined   seen.Table     // the keys of the links that have joined since the last batch began
	last     [reasons]int64 // for each reason, how many candidates there are up to the last with that reason
	dueAt    clock.Instant  // when the next batch should begin even if it is small; 0 if no candidate waits for one
	batch    *batch         // nil unless one is open
	spilling bool           // a step of a spill is under way
	merging  bool           // a step of a merge is under way
}

// NewList returns the empty list of a partition, given its seen set.
func NewList(s *partition.State, set *sieve.Set) List { return List{state: s, set: set} }

// Load reads the list's cursor.
func (l *List) Load(store storage.Reader) error {
	value, err := store.Get(l.state.ID, []byte{partition.KeyCandidatesCursor})
	if value == nil || err != nil {
		return err
	}
	r := pack.Reader{Rest: value}
	l.lane = queue.NewBuffered(queue.ReadCursor(&r))
	l.last[Task] = l.Len() // any of them may be one
	return r.Err
}

// Len is the number of candidates.
func (l *List) Len() int64 { return l.lane.Len() }

// Has reports whether a candidate with this reason may be left.
func (l *List) Has(r Reason) bool { return l.last[r] > 0 }

// Admitting reports that a batch is having a candidate admitted, for which the seen set is exact.
func (l *List) Admitting() bool { return l.batch != nil && l.batch.admitting }

// Flush adds the list's changes to ops.
func (l *List) Flush(ops storage.Ops) storage.Ops {
	if !l.changed {
		return ops
	}
	l.changed = false
	var space [48]byte
	ops = l.lane.FlushCompressed(ops, append(space[:0], partition.KeyCandidates))
	return ops.Put([]byte{partition.KeyCandidatesCursor}, l.lane.AppendCursor(space[:0]))
}

// Snapshot returns a function that visits the stored candidates, as [queue.Lane.Snapshot] does.
func (l *List) Snapshot() func(store storage.Reader, visit func(*queue.Entry)) error {
	each, id := l.lane.Lane().Snapshot(), l.state.ID
	return func(store storage.Reader, visit func(*queue.Entry)) error {
		return each(store, id, []byte{partition.KeyCandidates}, visit)
	}
}

func (l *List) push(e *queue.Entry, r Reason) (bytes int) {
	bytes, l.changed = l.lane.Push(e), true
	l.last[r] = l.Len()
	return bytes
}

func (l *List) pop(lane *queue.Lane) queue.Entry {
	l.changed = true
	for r, n := range l.last {
		l.last[r] = max(0, n-1)
	}
	return lane.Pop()
}
