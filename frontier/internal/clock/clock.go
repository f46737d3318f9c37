// Package clock gives the parts of a frontier the time that its caller last passed in.
package clock

import (
	"math"
	"time"
)

// Instant is a time in Unix nanoseconds that advances with the monotonic clock.
type Instant int64

// Never is later than every other Instant.
const Never Instant = math.MaxInt64

// Add returns t+d.
func (t Instant) Add(d time.Duration) Instant { return t + Instant(d) }

// Clock stands still between calls of Set.
type Clock struct {
	start time.Time
	now   Instant
}

// New returns a Clock that shows start.
func New(start time.Time) *Clock { return &Clock{start: start, now: Instant(start.UnixNano())} }

// Set moves the clock. A step of the wall clock since the start has no effect on it.
func (c *Clock) Set(now time.Time) { c.now = c.Start().Add(now.Sub(c.start)) }

// Now is the time of the last Set.
func (c *Clock) Now() Instant { return c.now }

// Start is the time given to New.
func (c *Clock) Start() Instant { return Instant(c.start.UnixNano()) }

// Time converts t for the caller.
func (c *Clock) Time(t Instant) time.Time { return c.start.Add(time.Duration(t - c.Start())) }
