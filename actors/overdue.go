package actors

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// maxOverdue is how many calls of a Pipeline may run past extract.timeout before new calls wait.
const maxOverdue = 256

// overdueCalls bounds the goroutines of steps that ignore their context. Go cannot stop those, and
// each keeps its page in memory. While there are too many, new calls wait for one to return. If
// none returns, the run must stop: failing every further URL would charge them with the program's fault.
type overdueCalls struct {
	maxWait time.Duration
	// stuck ends, with the error for Run as its cause, once a call has waited for maxWait.
	stuck    context.Context
	setStuck context.CancelCauseFunc

	mu       sync.Mutex
	count    int
	returned chan struct{} // closed and replaced whenever count falls
}

func newOverdueCalls(timeout time.Duration) *overdueCalls {
	o := &overdueCalls{maxWait: min(max(10*timeout, 3*time.Second), 5*time.Minute), returned: make(chan struct{})}
	o.stuck, o.setStuck = context.WithCancelCause(context.Background())
	return o
}

// admit returns nil when a new call may start. Its only error is that of ctx.
func (o *overdueCalls) admit(ctx context.Context) error {
	for {
		o.mu.Lock()
		count, returned := o.count, o.returned
		o.mu.Unlock()
		if count < maxOverdue {
			return nil
		}
		select {
		case <-returned:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(o.maxWait):
			o.setStuck(fmt.Errorf("%d calls of the Pipeline ignore their context and have not returned, so the crawl stopped; "+
				"make each step return when its context ends, and run again", count))
		}
	}
}

func (o *overdueCalls) add() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count++
}

func (o *overdueCalls) remove() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count--
	close(o.returned)
	o.returned = make(chan struct{})
}
