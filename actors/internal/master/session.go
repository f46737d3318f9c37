package master

import (
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// session is what the Master knows of one incarnation of one Worker.
type session struct {
	master  string // the Master's own node
	id      uint64
	hello   *wire.Hello // the latest
	helloAt time.Time   // when it arrived

	lastOrder uint64
	next      *wire.Order // being filled in this Step

	// unanswered is the Worker's mailbox depth, counted by the sender. A report from the
	// Worker would come too late: a quiet Worker would be flooded, or starved.
	unanswered map[uint64]sentLease

	breaker breaker

	usableUntil time.Time // the Worker is given no lease after this
	// Invariant: at expiresAt every permit of this session has expired on the Worker's
	// own clock too, so none of its requests can be open, and its leases may be cancelled.
	expiresAt time.Time
}

// sentLease is what the Master remembers of a lease that a Worker has not answered.
type sentLease struct {
	order     uint64 // the number of the Order that carried it
	partition model.Partition
	task      bool
}

func newSession(master string, id uint64, hello *wire.Hello) *session {
	return &session{master: master, id: id, hello: hello, unanswered: map[uint64]sentLease{}}
}

// window is how many unanswered leases the Worker may have now.
func (s *session) window(now time.Time) int {
	if now.Before(s.usableUntil) {
		return s.breaker.limit(int(s.hello.Window))
	}
	return 0
}

// preferredTo reports whether s is the better Worker for a lease: the one whose last request
// did not end in an own fault, or else the one with fewer unanswered leases.
func (s *session) preferredTo(other *session) bool {
	if sound := s.breaker.faults == 0; sound != (other.breaker.faults == 0) {
		return sound
	}
	return len(s.unanswered) < len(other.unanswered)
}

// nextOrder returns the Order that goes out at the end of this Step.
func (s *session) nextOrder() *wire.Order {
	if s.next == nil {
		s.lastOrder++
		s.next = &wire.Order{Node: s.master, Worker: s.hello.Worker, Incarnation: s.hello.Incarnation, Session: s.id, Number: s.lastOrder}
	}
	return s.next
}

func (s *session) assign(lease *wire.Lease) {
	order := s.nextOrder()
	order.Leases = append(order.Leases, lease)
	s.unanswered[lease.Id] = sentLease{order.Number, model.Partition(lease.Partition), model.Kind(lease.Kind) == model.KindTask}
}

// grant gives the Worker a permit that ends no later than the node's own. The Worker
// counts it from when it sent its Hello, which was before the Hello arrived.
func (s *session) grant(own message.Permitted) {
	length := max(0, min(own.Length, own.Until.Sub(s.helloAt)))
	if s.hello.Node != s.master {
		length -= length / 32 // the other node's clock may be slower than ours
	}
	s.usableUntil = s.helloAt.Add(length)
	if expiry := s.helloAt.Add(cluster.ExpiryWait(max(length, time.Second))); expiry.After(s.expiresAt) {
		s.expiresAt = expiry
	}
	s.nextOrder().Permit = &wire.Permit{From: s.hello.SentAt, Length: int64(length), Epochs: own.Epochs}
}

// takeBack forgets the leases that match, and returns their ids in order.
func (s *session) takeBack(match func(id uint64, lease sentLease) bool) (ids []uint64) {
	for id, lease := range s.unanswered {
		if match(id, lease) {
			ids = append(ids, id)
			delete(s.unanswered, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// recall asks the Worker for the leases that r covers.
func (s *session) recall(r *message.Recall) {
	for _, id := range slices.Sorted(maps.Keys(s.unanswered)) {
		if lease := s.unanswered[id]; r.Partitions[lease.partition] && (!lease.task || !r.Abort || r.AbortTasks) {
			order := s.nextOrder()
			order.Recall, order.Abort = append(order.Recall, id), r.Abort
		}
	}
}
