package supervisor

import (
	"fmt"
	"time"
)

// restartPolicy decides how long a child that has failed waits, and when it has failed too often.
type restartPolicy struct {
	failures     int // in a row
	lastAt       time.Time
	lastProgress int64
}

// fail counts a failure. progress is a count that rises with the node's work.
//
// Earlier failures are forgiven if the node has done some work since the last one. Time alone
// forgives nothing, or a fault that takes a minute to show would restart the child for ever.
// A child that fails within seconds is not forgiven either, however well the others work.
func (p *restartPolicy) fail(now time.Time, progress int64) (wait time.Duration, restart bool) {
	const minUptime, maxFailures = 5 * time.Second, 8
	if progress > p.lastProgress && now.Sub(p.lastAt) >= minUptime {
		p.failures = 0
	}
	p.failures, p.lastAt, p.lastProgress = p.failures+1, now, progress
	return min(10*time.Millisecond<<p.failures, time.Second), p.failures <= maxFailures
}

// progress counts this node's work: outcomes committed, and commits taken as a follower.
// A worker-only node commits nothing, so there it counts requests.
func (t *Tree) progress() int64 {
	m := t.Control.Metrics
	if t.opts.Config.Cluster.WorkerOnly {
		return m.Successes.Load() + m.Failures.Load()
	}
	return m.Outcomes.Load() + t.followerCommits.Load()
}

// restartLater counts a failure, and calls restart after the back-off, or else ends the node.
func (t *Tree) restartLater(p *restartPolicy, k kind, path string, cause error, restart func()) {
	wait, ok := p.fail(time.Now(), t.progress())
	if !ok {
		t.notify(fatal{fmt.Errorf("the %s keeps failing: %w", k, cause)})
		return
	}
	t.opts.Logger.Warn("restarting an actor", "actor", path, "cause", cause, "after", wait)
	t.Control.Metrics.Restarted(string(k))
	t.stats.restarted(path)
	time.AfterFunc(wait, restart)
}
