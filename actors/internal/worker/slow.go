package worker

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// A request keeps its slot until fetch.timeout, so a few hundred slow or dead hosts could
// take every slot for minutes. While quick hosts have work, a quarter of the slots is
// therefore kept for them. A result says whether its request was slow, and the frontier
// passes that on with the host's next lease.
const (
	slowAfter    = 5 * time.Second  // a request that has run this long is slow
	preemptAfter = time.Second      // a quick host's lease waits this long before a slow request must make room
	quickWithin  = 30 * time.Second // quick hosts count as having work for this long after a lease for one
	slowWait     = time.Second      // a slow host that found no room waits at least this long
)

// slow reports whether j is for a slow host, or has turned out slow itself.
func (j *job) slow(now time.Time) bool {
	return j.Lease.Slow || !j.startedAt.IsZero() && now.Sub(j.startedAt) >= slowAfter
}

func (js *jobs) slowShare() int { return js.slots - js.slots/4 }

// refuseSlow gives back a slow host's lease if slow requests have their share of the slots, and reports whether it did.
func (js *jobs) refuseSlow(now time.Time, j *job) bool {
	if !j.Lease.Slow {
		js.lastQuickAt = now
		return false
	}
	if js.slowShare() == js.slots || now.Sub(js.lastQuickAt) >= quickWithin {
		return false
	}
	slow := 0
	for _, other := range slices.Concat(js.running, js.queue) {
		if other.slow(now) {
			slow++
		}
	}
	if slow < js.slowShare() {
		return false
	}
	js.lastRefusalAt = now
	js.out.SendTo(j.Master, message.Result{Result: &wire.Result{Lease: j.Lease.Id, Cancelled: true, Unsent: true, RetryAfter: int64(slowWait)}})
	return true
}

// preempt aborts slow requests beyond their share, one for each quick host that waits.
// The newest go first, since they lose the least. Their URLs are queued again at no cost
// of a try. A task or a subrequest is never aborted, since it may not be possible to send it again.
func (js *jobs) preempt(now time.Time) {
	waiting := 0
	for _, j := range js.queue {
		if !j.Lease.Slow && now.Sub(j.addedAt) >= preemptAfter {
			waiting++
		}
	}
	if waiting == 0 {
		return
	}
	slow := slices.DeleteFunc(slices.Clone(js.running), func(j *job) bool { return j.aborted || !j.slow(now) })
	wanted := min(waiting, len(slow)-js.slowShare())
	slices.SortStableFunc(slow, func(a, b *job) int { return b.startedAt.Compare(a.startedAt) })
	for _, j := range slow {
		if wanted > 0 && model.Kind(j.Lease.Kind) != model.KindTask && j.Lease.Subrequest == nil {
			js.abort(j)
			wanted--
		}
	}
}

// short reports that the slots hold the rate down: a lease waits for one, or was lately given back for want of one.
func (js *jobs) short(now time.Time) bool {
	return len(js.queue) > 0 || now.Sub(js.lastRefusalAt) < slowAfter
}

// downloadsOf describes a session's slow requests, which its Master's node could not otherwise tell from a stall.
func (js *jobs) downloadsOf(now time.Time, s *session) (downloads []*wire.Download) {
	for _, j := range js.running {
		if elapsed := now.Sub(j.startedAt); j.session == s && elapsed >= slowAfter && j.Progress.Received() > 0 {
			downloads = append(downloads, &wire.Download{Bytes: j.Progress.Received(), Elapsed: int64(elapsed)})
		}
	}
	return downloads
}
