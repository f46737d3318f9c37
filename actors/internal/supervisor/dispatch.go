package supervisor

import (
	"runtime"

	"github.com/asynkron/protoactor-go/actor"
)

// throughput is how many messages an actor takes before it yields its processor.
const throughput = 1000

// residentDispatcher is a dispatcher with one goroutine that stays. Proto.Actor's own starts
// one for each burst of messages, and growing its stack again each time cost 6% of a page.
type residentDispatcher chan func()

// dispatcher chooses where an actor runs. The Master and the Workers only pass
// messages on, which is quicker on the sender's goroutine than waking another.
func (t *Tree) dispatcher(k kind) actor.Dispatcher {
	switch k {
	case kindMaster, kindWorker:
		return actor.NewSynchronizedDispatcher(throughput)
	case kindFrontier:
		return t.frontierDispatcher
	}
	return actor.NewDefaultDispatcher(throughput)
}

// run serves until stop. It first lets whatever else is ready run, so a busy
// node takes its results in batches, with warm caches. That saves 5% of a page.
func (r residentDispatcher) run() {
	for work := <-r; work != nil; work = <-r {
		runtime.Gosched()
		work()
	}
}

func (r residentDispatcher) stop() { r <- nil }

// Schedule implements actor.Dispatcher.
func (r residentDispatcher) Schedule(work func()) {
	select {
	case r <- work:
	default:
		go work()
	}
}

// Throughput implements actor.Dispatcher.
func (residentDispatcher) Throughput() int { return throughput }
