package master

import (
	"testing"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// failAll ends a Worker's requests with an own fault until it is given no more, and returns their number.
func (b *bench) failAll(s *testWorker) (n int) {
	for ; len(s.running) > 0 && n < 1000; n++ {
		job := s.running[0]
		s.running, job.Result = s.running[1:], &wire.Result{Lease: job.Lease.Id, Cancelled: true, OwnFault: string(model.FaultNetwork)}
		b.tell(s, message.Fetched{Job: job})
		b.deliver()
	}
	return n
}

func TestAWorkerWithoutNetworkIsOnlyProbed(t *testing.T) {
	b := newBench(t, 1)
	s := b.workers[0]
	if n := b.failAll(s); n > openAfter+testWindow {
		t.Fatalf("it was given %d leases in no time", n)
	}
	for range 3 {
		if at := b.master.WakeAt(); !at.Equal(b.now.Add(breakerPause)) {
			t.Fatalf("the Master wakes in %v", at.Sub(b.now))
		}
		b.advance(breakerPause)
		if n := b.failAll(s); n != 1 {
			t.Fatalf("%d leases followed a pause", n)
		}
	}
	b.advance(breakerPause)
	b.finish(s, 0) // which expects every slot to be filled again
}

func TestAWorkerWithoutNetworkIsChosenLast(t *testing.T) {
	b := newBench(t, 2)
	for _, s := range b.master.sessions {
		clear(s.unanswered)
	}
	offline, other := b.master.sessions[0], b.master.sessions[1]
	offline.breaker.take(b.now, &wire.Result{Cancelled: true, OwnFault: string(model.FaultNetwork)})
	b.master.Step(b.now, message.Leases{{Id: 101}, {Id: 102}})
	if len(other.unanswered) != 2 {
		t.Errorf("the Worker without network got %d leases", len(offline.unanswered))
	}
}
