package tree

import (
	"runtime"

	"github.com/asynkron/protoactor-go/actor"
)

// throughput is how many messages an actor takes before it yields its processor.
const throughput = 1000

// resident is a dispatcher with one goroutine that stays. Proto.Actor's own starts
// one for each burst of messages, and growing its stack again each time cost 6% of a page.
type resident chan func()

// dispatcher chooses where an actor runs. The Master and the Workers only pass
// messages on, which is quicker on the sender's goroutine than waking another.
func (t *Tree) dispatcher(k kind) actor.Dispatcher {
	switch k {
	case master, worker:
		return actor.NewSynchronizedDispatcher(throughput)
	case keeper:
		return t.resident
	}
	return actor.NewDefaultDispatcher(throughput)
}

// run serves until it is given nil. It first lets whatever else is ready run, so a busy
// node takes its results in batches, with warm caches. That saves 5% of a page.
func (r resident) run() {
	for work := <-r; work != nil; work = <-r {
		runtime.Gosched()
		work()
	}
}

// Schedule implements actor.Dispatcher.
func (r resident) Schedule(work func()) {
	select {
	case r <- work:
	default:
		go work()
	}
}

// Throughput implements actor.Dispatcher.
func (resident) Throughput() int { return throughput }
