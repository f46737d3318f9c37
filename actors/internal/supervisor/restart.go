package supervisor

import (
	"fmt"
	"time"
)

// restartPolicy decides how long a child that has failed waits, and when it has failed too often.
type restartPolicy struct {
	failures int // in a row
	last     time.Time
}

// fail counts a failure.
func (p *restartPolicy) fail(now time.Time) (wait time.Duration, restart bool) {
	const forgivenAfter, maxFailures = 30 * time.Second, 8
	if now.Sub(p.last) > forgivenAfter {
		p.failures = 0
	}
	p.failures, p.last = p.failures+1, now
	return min(10*time.Millisecond<<p.failures, time.Second), p.failures <= maxFailures
}

// restartLater counts a failure, and calls restart after the back-off, or else ends the node.
func (t *Tree) restartLater(p *restartPolicy, k kind, path string, cause error, restart func()) {
	wait, ok := p.fail(time.Now())
	if !ok {
		t.notify(fatal{fmt.Errorf("the %s keeps failing: %w", k, cause)})
		return
	}
	t.opts.Logger.Warn("restarting an actor", "actor", path, "cause", cause, "after", wait)
	t.Control.Metrics.Restarted(string(k))
	t.stats.restarted(path)
	time.AfterFunc(wait, restart)
}
