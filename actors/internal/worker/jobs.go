package worker

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// job is a lease that the Worker has not yet answered.
type job struct {
	message.Job
	session *session
	aborted bool

	addedAt, startedAt time.Time // startedAt is zero while it waits for a slot
}

func everyJob(*job) bool { return true }

// jobs are a Worker's leases: those in its slots, and those that wait for one.
type jobs struct {
	slots int
	out   *message.Effects

	queue []*job
	// Invariant: running[i].Index is i, and there are no more than slots.
	running []*job

	lastQuickAt   time.Time // when a lease last came for a host that is not slow
	lastRefusalAt time.Time // when a slow host's lease was last given back
}

func (js *jobs) add(now time.Time, j *job) {
	if js.refuseSlow(now, j) {
		return
	}
	j.addedAt = now
	if len(js.queue) == 0 && len(js.running) < js.slots {
		js.start(now, j)
	} else {
		js.queue = append(js.queue, j)
	}
}

func (js *jobs) fillSlots(now time.Time) {
	for len(js.queue) > 0 && len(js.running) < js.slots {
		j := js.queue[0]
		js.queue[0], js.queue = nil, js.queue[1:]
		js.start(now, j)
	}
}

func (js *jobs) start(now time.Time, j *job) {
	j.startedAt = now
	j.Index, js.running = len(js.running), append(js.running, j)
	js.out.Send(message.Fetch{Job: &j.Job})
}

// finish frees a job's slot, and sends its result to its Master.
func (js *jobs) finish(now time.Time, done *message.Job) {
	last := len(js.running) - 1
	if done.Index > last || &js.running[done.Index].Job != done {
		return // the Worker has been restarted since it began this job
	}
	done.Result.Slow = now.Sub(js.running[done.Index].startedAt) >= slowAfter
	js.running[done.Index] = js.running[last]
	js.running[done.Index].Index = done.Index
	js.running[last], js.running = nil, js.running[:last]
	js.out.SendTo(done.Master, message.Result{Result: done.Result})
}

// giveBack answers a lease whose request was never started.
func (js *jobs) giveBack(j *job) {
	js.out.SendTo(j.Master, message.Result{Result: &wire.Result{Lease: j.Lease.Id, Cancelled: true, Unsent: true}})
}

// cancel gives back the queued jobs that match, and aborts the running ones if abort is set.
func (js *jobs) cancel(match func(*job) bool, abort bool) {
	js.queue = slices.DeleteFunc(js.queue, func(j *job) bool {
		matches := match(j)
		if matches {
			js.giveBack(j)
		}
		return matches
	})
	for _, j := range js.running {
		if abort && !j.aborted && match(j) {
			js.abort(j)
		}
	}
}

func (js *jobs) abort(j *job) {
	j.aborted = true
	js.out.Send(message.Abort{Job: &j.Job})
}

// leasesOf returns the sorted ids of a session's unanswered leases.
func (js *jobs) leasesOf(s *session) (ids []uint64) {
	for _, j := range slices.Concat(js.queue, js.running) {
		if j.session == s {
			ids = append(ids, j.Lease.Id)
		}
	}
	slices.Sort(ids)
	return ids
}
