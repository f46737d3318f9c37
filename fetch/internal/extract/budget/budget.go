// Package budget bounds the memory and time of extraction, for all slots of a node together.
//
// A quarter of the memory is shared by ordinary pages, and the rest is kept for one large
// page at a time. A page that finds no more room in the shared part waits to become the
// large page, and the large page waits for nothing. So no two pages can deadlock, and
// whether a page is refused never depends on the pages beside it. Start with [Budget.Begin].
package budget

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
)

// ErrExceeded is wrapped by the error of a page that needs too much memory or time.
var ErrExceeded = errors.New("the page is too costly to extract")

// A Budget is safe for concurrent use.
type Budget struct {
	memory     int64
	timeout    time.Duration
	sharedSize int64
	shared     *semaphore.Weighted
	// Ordinary pages take a core each, so that their clocks run while they work and
	// not while they queue for a processor. The large page takes none, so that it
	// holds up no ordinary page.
	cores *semaphore.Weighted
	large *semaphore.Weighted
}

// New returns a budget of memory bytes, in which one page may take timeout.
func New(memory int64, timeout time.Duration) *Budget {
	return &Budget{
		memory: memory, timeout: timeout, sharedSize: memory / 4,
		shared: semaphore.NewWeighted(memory / 4),
		cores:  semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		large:  semaphore.NewWeighted(1),
	}
}

// PageMemory returns the most bytes that one page may use.
func (b *Budget) PageMemory() int64 { return b.memory - b.sharedSize }

// A Meter counts what one page uses. It belongs to one goroutine. Once a method has
// returned an error, all later calls return that error, so a loop may simply stop
// and leave it to its caller to ask [Meter.Err].
type Meter struct {
	budget *Budget
	ctx    context.Context
	cancel context.CancelCauseFunc

	clock clock // cancels ctx when the time is up

	used     int64
	reserved int64 // of the shared memory; 0 for the large page
	hasCore  bool
	isLarge  bool
}

// Begin waits until a page that is expected to need about so many bytes may start. It
// fails only if ctx ends. The caller must call [Meter.End], and hold no other Meter.
func (b *Budget) Begin(ctx context.Context, expected int) (*Meter, error) {
	m := &Meter{budget: b}
	m.ctx, m.cancel = context.WithCancelCause(ctx)
	var err error
	if int64(expected) > b.sharedSize/2 {
		err = m.becomeLarge()
	} else {
		err = m.reserve(int64(expected))
	}
	if err != nil {
		m.End()
		return nil, err
	}
	m.clock.start(b.timeout, func() {
		m.cancel(fmt.Errorf("%w: it takes longer than %v (limits.extract_time)", ErrExceeded, b.timeout))
	})
	return m, nil
}

func (m *Meter) reserve(size int64) error {
	if err := m.budget.shared.Acquire(m.ctx, size); err != nil {
		return err
	}
	m.reserved = size
	err := m.budget.cores.Acquire(m.ctx, 1)
	m.hasCore = err == nil
	return err
}

// becomeLarge waits until no other page is the large one. Meanwhile the page keeps its
// shared memory, which it has filled, but not its core.
func (m *Meter) becomeLarge() error {
	m.releaseCore()
	if err := m.budget.large.Acquire(m.ctx, 1); err != nil {
		return err
	}
	m.isLarge = true
	m.releaseShared()
	return nil
}

func (m *Meter) releaseCore() {
	if m.hasCore {
		m.budget.cores.Release(1)
		m.hasCore = false
	}
}

func (m *Meter) releaseShared() {
	m.budget.shared.Release(m.reserved)
	m.reserved = 0
}

// Use counts bytes that the page is about to allocate. It may wait for them.
func (m *Meter) Use(bytes int) error {
	if err := m.Err(); err != nil {
		return err
	}
	m.used += int64(bytes)
	switch b := m.budget; {
	case m.used > b.PageMemory():
		m.cancel(fmt.Errorf("%w: it needs more than %s, which is three quarters of limits.extract_memory",
			ErrExceeded, humanize.Bytes(uint64(b.PageMemory()))))
	case m.isLarge || m.used <= m.reserved:
	case m.used <= b.sharedSize/2 && b.shared.TryAcquire(m.used-m.reserved):
		m.reserved = m.used
	default:
		m.clock.paused.Store(true)
		_ = m.becomeLarge() // it fails only if ctx has ended, which Err reports
		m.clock.paused.Store(false)
	}
	return m.Err()
}

// Err says why the page's work must stop, or returns nil. It costs one atomic load, so
// loops over nodes call it at every turn. An error that does not wrap [ErrExceeded] is
// that of Begin's context, and no fault of the page.
func (m *Meter) Err() error {
	if m.ctx.Err() == nil {
		return nil
	}
	return context.Cause(m.ctx)
}

// Context ends when Err has an error. It is for libraries that take a context.
func (m *Meter) Context() context.Context { return m.ctx }

// End gives back all that the page holds.
func (m *Meter) End() {
	m.clock.stop()
	m.cancel(nil)
	m.releaseCore()
	m.releaseShared()
	if m.isLarge {
		m.budget.large.Release(1)
		m.isLarge = false
	}
}
