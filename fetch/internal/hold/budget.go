// Package hold keeps the bodies of answers within one budget of memory.
//
// Half of the budget is for bodies that are arriving ([Body]). They never wait
// for it: what does not fit goes to a file, so a slow server holds up no other.
// The other half is for decoded bodies ([Loan]), which wait for their whole size
// at once while holding none of that half. So nothing can deadlock.
package hold

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The sizes of pooled buffers are window, four times that, and so on.
const (
	window  = 64 << 10 // what every Body may have outside the budget
	classes = 3
	// Pooled is the largest of them. A Loan up to this size allocates nothing.
	Pooled = window << (2 * (classes - 1))
)

// Budget is the memory that all requests share.
type Budget struct {
	dir      string
	half     int64
	arriving *semaphore.Weighted
	decoded  *semaphore.Weighted
	pools    [classes]sync.Pool
}

type buffer struct {
	bytes []byte
	class int
}

// NewBudget shares out size bytes. Larger bodies go to files in dir, or in the system's
// folder for temporary files if dir is empty.
func NewBudget(size int64, dir string) *Budget {
	half := max(size/2, 1)
	return &Budget{dir: dir, half: half, arriving: semaphore.NewWeighted(half), decoded: semaphore.NewWeighted(half)}
}

func classSize(class int) int { return window << (2 * class) }

func (b *Budget) get(class int) *buffer {
	if buf, ok := b.pools[class].Get().(*buffer); ok {
		return buf
	}
	return &buffer{make([]byte, classSize(class)), class}
}

func (b *Budget) put(buf *buffer) { b.pools[buf.class].Put(buf) }

// Loan is memory for one decoded body. The zero value holds nothing.
type Loan struct {
	Bytes  []byte
	budget *Budget
	pooled *buffer
	weight int64
}

// Borrow waits for size bytes. A size beyond the budget waits for all of it, and so is
// lent alone. The caller must hold no other Loan.
func (b *Budget) Borrow(ctx context.Context, size int) (Loan, error) {
	loan := Loan{budget: b, weight: min(int64(size), b.half)}
	if !b.decoded.TryAcquire(loan.weight) {
		if err := b.decoded.Acquire(ctx, loan.weight); err != nil {
			return Loan{}, err
		}
	}
	for class := range classes {
		if size <= classSize(class) {
			loan.pooled = b.get(class)
			loan.Bytes = loan.pooled.bytes[:size]
			return loan, nil
		}
	}
	loan.Bytes = make([]byte, size)
	return loan, nil
}

// Shrink gives back the memory, but keeps up to size bytes of the budget, for a copy.
func (l *Loan) Shrink(size int) {
	if l.pooled != nil {
		l.budget.put(l.pooled)
	}
	l.Bytes, l.pooled = nil, nil
	if spare := l.weight - int64(size); spare > 0 {
		l.budget.decoded.Release(spare)
		l.weight -= spare
	}
}

// Return gives back everything.
func (l *Loan) Return() { l.Shrink(0) }
