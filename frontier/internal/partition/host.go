package partition

import (
	"container/list"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Host is the unit of politeness: one name, whatever the scheme or port.
type Host struct {
	Name      string
	Partition *State
	Domain    *Domain
	Settings  *settings.Host // nil without a [[host]] table
	Origins   []*Origin

	// Invariant: no lease is given while Leased has reached the host's concurrency, or
	// before ReadyAt. Every end of a lease moves ReadyAt before it lowers Leased.
	Leased  int
	ReadyAt clock.Instant
	// BackOffUntil is the end of a Retry-After, or of the pause after failures.
	// Invariant: it is never after ReadyAt. It is stored, and ReadyAt is not.
	BackOffUntil clock.Instant

	Latency time.Duration // of the last answer
	Pages   int64
	// Errors counts its URLs whose last visit failed. Invariant: it is above 0 while there
	// is one, since a search for failures skips the hosts that have none.
	Errors        int64
	Reserved      int64         // the sum of its open leases' Cost
	DelayOverride time.Duration // the operator's delay; negative if there is none
	ChangedAt     *ChangeTimes  // nil unless the operator has changed it
	Variants      scope.Variants
	Refusals      *Refusals // nil if it has none
	InReview      bool      // a review is passing over its lanes, so it may not be served
	Blocked       bool
	Slow          bool  // its last request kept a slot for long, so Workers limit how many like it they run
	NoRoom        uint8 // leases in a row that came back because its address, or the slots for slow hosts, had no room
	Unflushed     bool  // it is in its partition's Unflushed.Hosts

	Faults    *FaultRun  // nil unless its last result, cancellations aside, was an own fault
	Transient *Transient // nil but between a read of a dormant host and scheduler.Prepare

	Render    RenderState
	Schedule  Schedule
	Cache     Cache
	Residence Residence
}

// FaultRun is a series of own faults with no other result in between.
type FaultRun struct {
	First, Last clock.Instant
	NextTry     clock.Instant // the earliest time of the next request
}

// ChangeTimes say when the operator last set a host's Blocked and DelayOverride, in Unix nanoseconds.
type ChangeTimes struct{ Blocked, Delay int64 }

// Refusals counts a host's outcomes that other settings might have avoided.
type Refusals struct {
	Denied      int64  // answers of 401 or 403
	Credentials uint64 // a digest of the settings under which those came
	Private     int64  // URLs with a private address
	Robots      int64  // URLs that robots.txt forbade
}

// Schedule is a host's place in the scheduler, which alone writes it.
type Schedule struct {
	WakeAt clock.Instant // its key in the heap
	// ReturnedAt is when it came into memory, if hosts may be dormant, and the least WakeAt. So it goes behind the
	// hosts that were due by then, which would otherwise be pushed out of memory after one request each.
	ReturnedAt clock.Instant
	Index      int32 // its place in the heap, or -1
	Active     bool  // it has work that keeps the run going
}

// Cache is a host's place in the cache, which alone writes it.
type Cache struct {
	Element *list.Element // in the order of eviction; nil while it has nothing in memory
	Bytes   int32
	Read    ReadState
}

// ReadState says whether the store is being read for a host. A host has one read open at most.
type ReadState uint8

// The states of a host's read.
const (
	NotReading  ReadState = iota
	Prefetching           // the host can be served meanwhile
	Stalled               // the host cannot be served until the read ends
)

// Domain is what the hosts of one registrable domain share.
type Domain struct {
	Name     string
	hosts    int  // with the dormant ones
	resident int  // its hosts in memory; the domain leaves with the last
	recorded bool // its record in the store is up to date

	Jar       *cookies.Jar // nil until it is needed
	JarSource uint64       // the fingerprint of the user's cookies that the jar started from
	// JarUsers counts the open leases and reads of its hosts. Invariant: the jar is not
	// evicted while there are any, so an answer's cookies always join the stored ones.
	JarUsers     int
	JarStored    bool
	JarUnflushed bool
}

// Concurrency is the number of requests that may be open at once.
func (h *Host) Concurrency() int {
	if h.Settings == nil {
		return 1
	}
	return max(1, h.Settings.Concurrency)
}

// ObeysRobots reports whether robots.txt applies.
func (h *Host) ObeysRobots() bool { return h.Settings == nil || !h.Settings.IgnoreRobots }

// FindOrigin returns the named origin, or nil.
func (h *Host) FindOrigin(name string) *Origin {
	for _, o := range h.Origins {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// Origin returns the named origin, which it adds if need be.
func (h *Host) Origin(name string) *Origin {
	o := h.FindOrigin(name)
	if o == nil {
		o = &Origin{Name: strings.Clone(name)}
		h.Origins = append(h.Origins, o)
	}
	return o
}

// Queued counts the URLs that wait for their first visit, or for another try.
func (h *Host) Queued() (n int64) {
	for _, o := range h.Origins {
		n += o.Queued()
	}
	return n
}

// TryNow ends the waits of the host's parked and failed origins, and reports whether there were any.
func (h *Host) TryNow() (changed bool) {
	for _, o := range h.Origins {
		changed = changed || o.Health.Failure != nil || o.Health.ProbeAt != 0
		o.Health.Failure, o.Health.ProbeAt = nil, 0
	}
	return changed
}

// Lease is an entry that a Worker has.
//
// Invariant: it stays in its host's stored record until the commit that holds its
// outcome, so a crash queues the entry again and never loses it.
type Lease struct {
	ID     uint64
	Entry  queue.Entry
	Host   *Host
	Origin *Origin
	Cost   int64 // the pages that it has reserved of the budgets
	// FailuresBefore is its origin's count of failures in a row when it was given.
	FailuresBefore int
	Subrequest     *Subrequest // nil unless the entry's kind is model.KindSubrequest
}
