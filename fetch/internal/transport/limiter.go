package transport

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// ErrAddressBusy means that the address has its limit of requests open, and a slot did not become free soon.
var ErrAddressBusy = errors.New("too many requests wait for this address")

// A request that waits occupies a Worker's slot, so few may wait, and not for long.
// Otherwise the many host names of one slow server would occupy every Worker.
const (
	waitersPerSlot = 4
	maxSlotWait    = time.Second
)

// limiter enforces politeness.per_address: each address has limit slots, which requests get in the order of their arrival.
type limiter struct {
	limit int

	mu     sync.Mutex
	queues map[netip.Addr]queue // only the addresses in use
}

type queue struct {
	open    int             // requests that have a slot
	waiting []chan struct{} // Invariant: empty unless open equals the limit
}

// covers reports whether requests to addr need a slot.
func (l *limiter) covers(addr netip.Addr) bool {
	return l.limit > 0 && addr.IsValid() && !addr.IsLoopback()
}

func (l *limiter) acquire(ctx context.Context, addr netip.Addr) error {
	l.mu.Lock()
	if l.queues == nil {
		l.queues = map[netip.Addr]queue{}
	}
	q := l.queues[addr]
	if q.open < l.limit {
		q.open++
		l.queues[addr] = q
		l.mu.Unlock()
		return nil
	}
	if len(q.waiting) >= waitersPerSlot*l.limit {
		l.mu.Unlock()
		return ErrAddressBusy
	}
	granted := make(chan struct{})
	q.waiting = append(q.waiting, granted)
	l.queues[addr] = q
	l.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-time.After(maxSlotWait):
		if l.withdraw(addr, granted) {
			return ErrAddressBusy
		}
		return nil
	case <-ctx.Done():
		if !l.withdraw(addr, granted) {
			l.release(addr)
		}
		return ctx.Err()
	}
}

// withdraw takes a request out of the queue. It reports false if the request has just been granted a slot.
func (l *limiter) withdraw(addr netip.Addr, granted chan struct{}) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[addr]
	i := slices.Index(q.waiting, granted)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		l.queues[addr] = q
	}
	return i >= 0
}

func (l *limiter) release(addr netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[addr]
	if len(q.waiting) > 0 {
		close(q.waiting[0])
		q.waiting = q.waiting[1:]
	} else {
		q.open--
	}
	if q.open == 0 {
		delete(l.queues, addr)
	} else {
		l.queues[addr] = q
	}
}
