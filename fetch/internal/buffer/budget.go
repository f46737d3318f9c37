// Package buffer keeps the bodies of responses within one budget of memory.
//
// Half of the budget is for bodies that are arriving ([Body]). They never wait for
// memory: what does not fit goes to a file, so a slow server delays no other.
// The other half is for decoded bodies ([Reservation]). Each waits for its whole
// size at once, while it has no other part of that half, so nothing can deadlock.
package buffer

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The sizes of pooled blocks are smallestBlock, four times that, and so on.
const (
	smallestBlock = 64 << 10 // what every Body may have outside the budget
	classes       = 3
	// Pooled is the largest of them. A Reservation up to this size allocates nothing.
	Pooled = smallestBlock << (2 * (classes - 1))
)

// Budget is the memory that all requests share.
type Budget struct {
	dir      string
	half     int64
	arriving *semaphore.Weighted
	decoded  *semaphore.Weighted
	pools    [classes]sync.Pool
}

type block struct {
	bytes []byte
	class int
}

// NewBudget returns a budget of size bytes. Larger bodies go to files in dir, or in the system's
// folder for temporary files if dir is empty.
func NewBudget(size int64, dir string) *Budget {
	half := max(size/2, 1)
	return &Budget{dir: dir, half: half, arriving: semaphore.NewWeighted(half), decoded: semaphore.NewWeighted(half)}
}

func classSize(class int) int { return smallestBlock << (2 * class) }

func (b *Budget) get(class int) *block {
	if buf, ok := b.pools[class].Get().(*block); ok {
		return buf
	}
	return &block{make([]byte, classSize(class)), class}
}

func (b *Budget) put(buf *block) { b.pools[buf.class].Put(buf) }

// Reservation is memory for one decoded body. The zero value is empty.
type Reservation struct {
	Bytes  []byte
	budget *Budget
	pooled *block
	weight int64 // what is acquired from budget.decoded
}

// Reserve waits for size bytes. A size beyond the budget waits for the whole budget, and so
// is the only Reservation while it lasts. The caller must have no other Reservation.
func (b *Budget) Reserve(ctx context.Context, size int) (Reservation, error) {
	reservation := Reservation{budget: b, weight: min(int64(size), b.half)}
	if !b.decoded.TryAcquire(reservation.weight) {
		if err := b.decoded.Acquire(ctx, reservation.weight); err != nil {
			return Reservation{}, err
		}
	}
	for class := range classes {
		if size <= classSize(class) {
			reservation.pooled = b.get(class)
			reservation.Bytes = reservation.pooled.bytes[:size]
			return reservation, nil
		}
	}
	reservation.Bytes = make([]byte, size)
	return reservation, nil
}

// Shrink gives back the memory, but keeps up to size bytes of the budget, for a copy.
func (r *Reservation) Shrink(size int) {
	if r.pooled != nil {
		r.budget.put(r.pooled)
	}
	r.Bytes, r.pooled = nil, nil
	if spare := r.weight - int64(size); spare > 0 {
		r.budget.decoded.Release(spare)
		r.weight -= spare
	}
}

// Release gives back everything.
func (r *Reservation) Release() { r.Shrink(0) }
