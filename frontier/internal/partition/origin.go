package partition

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
)

// Origin has the queues and the robots.txt of one scheme and port. It is parked on
// its own, so that a stray link to a closed port does not stop a whole site.
type Origin struct {
	Name      string
	Lanes     []*Lane       // by falling rank
	Front     []queue.Entry // taken from a lane, and next in turn
	Leases    []*Lease
	Rendering *Rendering // nil until it is needed

	Robots Robots
	Health Health
	// RevisitedLast says that the last turn went to a revisit, so the next goes to a new page.
	RevisitedLast bool
	// AwaitsLogin holds its pages back, and LoginDue gives its next turn to a request of a login.
	// Package logingate sets both, and neither is stored.
	AwaitsLogin, LoginDue bool
}

// Robots is what is known of an origin's robots.txt.
type Robots struct {
	ReadAt     clock.Instant // 0 before the first answer
	AskedAt    clock.Instant // 0 unless an answer is awaited
	Rules      *robots.Rules // nil if there are none, or if they are only in the store
	CrawlDelay time.Duration
	Stored     bool // the store has a body for it
	Used       bool // it has been applied to a URL, and its sitemaps are queued
	// UsedBySubrequest lets the file expire as Used does, also after a request of a login. It is not stored.
	UsedBySubrequest bool
}

// Awaited reports that robots.txt has been asked for, and has not come yet.
func (r *Robots) Awaited() bool { return r.AskedAt != 0 }

// Health is how an origin has been answering.
type Health struct {
	Answers   int64         // pages that it has served
	Failures  int           // in a row
	ParkedAt  clock.Instant // 0 unless it is parked
	ProbeAt   clock.Instant // when a parked origin is next tried; 0 is at once
	LastError string
	Failure   *Failure
	// FailedTries counts the retryable failures since the last page, whether or not they
	// count against the origin as Failures do. It is for the status, and is not stored.
	FailedTries int32
}

// Failure is an error that every URL of an origin gets without a request, for a while.
type Failure struct {
	Kind  model.ErrorKind
	Text  string
	Until clock.Instant
}

// Parked reports that the origin has stopped answering, and gets only a probe now and then.
func (h *Health) Parked() bool { return h.ParkedAt != 0 }

// NeverAnswered reports that the origin is parked and has not served one page.
func (h *Health) NeverAnswered() bool { return h.Parked() && h.Answers == 0 }

// Failed reports whether the origin's URLs end with its Failure.
func (h *Health) Failed(now clock.Instant) bool { return h.Failure != nil && now < h.Failure.Until }

// Reset ends a run of failures, and unparks the origin.
func (h *Health) Reset() { h.Failures, h.ParkedAt, h.ProbeAt = 0, 0, 0 }

// Rank orders an origin's lanes. A task's priority, from -100 to 100, is its rank;
// pages have 0. The numbers are stored.
type Rank int16

// The ranks that are not priorities.
const (
	RankRobots       Rank = 1000
	RankRedirect     Rank = 900
	RankRetry        Rank = 800
	RankRetryRevisit Rank = -900  // revisits that failed; the page budget does not cover them
	RankRevisit      Rank = -1000 // and below: one lane for each interval, so each is in order of time
)

// Lane is one of an origin's queues.
type Lane struct {
	queue.Lane
	Rank Rank
	// Since is when its next entry joined, for the lanes that make entries wait. It is
	// a lower bound until that entry is in memory.
	Since clock.Instant
}

// Lane returns the lane of a rank, which it adds if need be.
func (o *Origin) Lane(r Rank) *Lane {
	i, found := slices.BinarySearchFunc(o.Lanes, r, func(l *Lane, r Rank) int { return cmp.Compare(r, l.Rank) })
	if !found {
		o.Lanes = slices.Insert(o.Lanes, i, &Lane{Rank: r})
	}
	return o.Lanes[i]
}

// RobotsLane returns the lane of requests for robots.txt, or nil if there are none.
func (o *Origin) RobotsLane() *Lane {
	if len(o.Lanes) > 0 && o.Lanes[0].Rank == RankRobots && o.Lanes[0].Len() > 0 {
		return o.Lanes[0]
	}
	return nil
}

// PushFront makes e the next in turn.
func (o *Origin) PushFront(e queue.Entry) {
	o.Front = append(o.Front, e) // slices.Insert would put e on the heap
	copy(o.Front[1:], o.Front)
	o.Front[0] = e
}

// PopFront takes the first entry of Front.
func (o *Origin) PopFront() queue.Entry {
	e := o.Front[0]
	o.Front = slices.Delete(o.Front, 0, 1)
	return e
}

// Queued counts the URLs that wait for their first visit, or for another try.
func (o *Origin) Queued() int64 {
	n := int64(len(o.Front))
	for _, l := range o.Lanes {
		if l.Rank > RankRevisit && l.Rank != RankRobots {
			n += l.Len()
		}
	}
	return n
}
