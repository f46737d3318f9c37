package renderer

import (
	"errors"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/rendering"
)

// The run ends after this many failures of the browser with no page rendered in between. A
// few pages that kill it must not be enough, and each of those costs up to three deaths.
const (
	maxFailedStarts = 5
	maxDeaths       = 20
)

// browser is the restart policy of the browser, which starts again with the next tab that is opened.
type browser struct {
	life      int       // rises with each failure, so that the tabs that it takes along count as one
	failures  int       // in a row
	restartAt time.Time // no tab is opened before this; zero once that has passed
}

func (b *browser) usable(now time.Time) bool {
	if !now.Before(b.restartAt) {
		b.restartAt = time.Time{}
	}
	return b.restartAt.IsZero()
}

// fail counts a death, or a failure to start, and returns the message that reports it.
func (b *browser) fail(now time.Time, err error) message.BrowserFailed {
	b.life++
	b.failures++
	b.restartAt = now.Add(min(50*time.Millisecond<<min(b.failures, 10), 2*time.Second))
	limit := maxFailedStarts
	if errors.Is(err, rendering.ErrBrowserDied) {
		limit = maxDeaths
	}
	return message.BrowserFailed{Err: err, GiveUp: b.failures >= limit}
}
