package budget

import (
	"math"
	"sync/atomic"
	"time"
)

// ticks is the number of parts that a page's time is counted in.
const ticks = 10

// A clock limits the time that a page is worked on. It counts ticks, and does not compare
// the time with a deadline: a process that was frozen, as by Ctrl-Z, has lost one tick when
// it goes on, so its pages are not refused for a fault that is not theirs.
type clock struct {
	timer           *time.Timer
	counted         atomic.Int32
	paused, stopped atomic.Bool
}

// start calls expire, in a goroutine of its own, once the clock has run for limit.
func (c *clock) start(limit time.Duration, expire func()) {
	// The timer is set in two steps, so that its function cannot run before c.timer is assigned.
	c.timer = time.AfterFunc(math.MaxInt64, func() {
		switch {
		case c.stopped.Load():
		case !c.paused.Load() && c.counted.Add(1) == ticks:
			expire()
		default:
			c.timer.Reset(limit / ticks)
		}
	})
	c.timer.Reset(limit / ticks)
}

func (c *clock) stop() {
	c.stopped.Store(true)
	if c.timer != nil {
		c.timer.Stop()
	}
}
