package master

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	openAfter    = 8 // own faults in a row
	breakerPause = 100 * time.Millisecond
)

// breaker is a Worker's circuit breaker. A Worker whose machine has no network fails every
// request at once, and would otherwise take lease after lease as fast as it can.
type breaker struct {
	faults      int       // own faults (see model.OwnFault) since the Worker's last other result
	pausedUntil time.Time // zero while there is no pause
}

func (b *breaker) take(now time.Time, r *wire.Result) {
	switch {
	case r.OwnFault != "":
		b.faults++
		if b.faults >= openAfter {
			b.pausedUntil = now.Add(breakerPause)
		}
	case !r.Cancelled:
		*b = breaker{}
	}
}

func (b *breaker) tick(now time.Time) {
	if !now.Before(b.pausedUntil) {
		b.pausedUntil = time.Time{}
	}
}

// limit narrows the Worker's window. An open breaker allows one request at a time, with a pause after each.
func (b *breaker) limit(window int) int {
	switch {
	case b.faults < openAfter:
		return window
	case b.pausedUntil.IsZero():
		return min(window, 1)
	}
	return 0
}
