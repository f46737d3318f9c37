// Package worker is the state machine of a Worker, which runs its Masters' leases in a
// fixed number of slots while its permits last. The slots themselves, which make the
// requests, are in package supervisor. Start with [Worker.Step].
package worker

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// drainTime is how long a draining Worker lets open requests run before it aborts them.
	drainTime = 2 * time.Second
	// drainHelloEvery is short, since the answer to a Hello tells a draining Worker that it may stop.
	drainHelloEvery = 100 * time.Millisecond
)

// Options describe a Worker.
type Options struct {
	Node        string
	Name        string
	Number      uint32 // among its node's Workers
	Incarnation uint64
	Slots       int           // requests at a time
	Window      int           // unanswered leases at a time, from all its Masters together
	Interval    time.Duration // between Hellos
	Masters     message.Masters
}

// Worker runs leases.
type Worker struct {
	opts     Options
	start    time.Time // Hellos and permits count time from here
	sessions []*session
	jobs     jobs
	helloAt  time.Time // when the next Hello is due
	abortAt  time.Time // when a drain aborts the open requests; zero unless draining
	drained  bool      // Drained has been sent
	out      message.Effects
}

// session is a Worker's standing with one Master.
type session struct {
	master      string
	id          uint64 // chosen by the Master; 0 until its first Order
	lastOrder   uint64
	permit      atomic.Pointer[cluster.Permit]
	permitStart int64 // when the Hello that the permit answers was sent
	expired     bool
	allReceived bool // the Master has every result of this draining Worker
}

func newSession(master string) *session {
	s := &session{master: master, expired: true}
	s.permit.Store(new(cluster.Permit))
	return s
}

// New returns a Worker that announces itself at its first Step.
func New(now time.Time, o Options) *Worker {
	w := &Worker{opts: o, start: now}
	w.jobs = jobs{slots: o.Slots, out: &w.out}
	w.serve(now, o.Masters)
	return w
}

// Step implements message.Machine.
func (w *Worker) Step(now time.Time, msg message.Message) []message.Effect {
	w.out.Reset()
	switch msg := msg.(type) {
	case message.Order:
		w.takeOrder(now, msg.Order)
	case message.Fetched:
		w.jobs.finish(now, msg.Job)
	case message.Masters:
		w.serve(now, msg)
	case message.Drain:
		if !w.draining() {
			w.abortAt, w.helloAt = now.Add(drainTime), now
			w.jobs.cancel(everyJob, false)
		}
	case message.Tick:
		w.checkDeadlines(now)
	default:
		panic(message.Unhandled("Worker", msg))
	}
	w.jobs.fillSlots(now)
	if !now.Before(w.helloAt) {
		w.jobs.preempt(now) // it walks every job, so it too runs only once an interval
		w.sendHellos(now)
	}
	if w.draining() && !w.drained && len(w.jobs.running) == 0 &&
		!slices.ContainsFunc(w.sessions, func(s *session) bool { return !s.allReceived && !s.expired }) {
		w.drained = true
		w.out.Send(message.Drained{})
	}
	return w.out
}

// WakeAt implements message.Machine.
func (w *Worker) WakeAt() time.Time {
	at := w.helloAt
	for _, s := range w.sessions {
		if !s.expired {
			at = message.Earliest(at, s.permit.Load().Until)
		}
	}
	return at
}

// Goodbyes tell the Masters that this Worker has ended. Send them only once none of its requests is open.
func (w *Worker) Goodbyes() (out message.Effects) {
	for _, s := range w.sessions {
		out.SendTo(s.master, message.Hello{Hello: &wire.Hello{Node: w.opts.Node, Worker: w.opts.Number, Incarnation: w.opts.Incarnation, Gone: true}})
	}
	return out
}

func (w *Worker) draining() bool { return !w.abortAt.IsZero() }

// serve opens a session with each of these Masters, and ends the others.
func (w *Worker) serve(now time.Time, masters message.Masters) {
	for _, master := range masters {
		if !slices.ContainsFunc(w.sessions, func(s *session) bool { return s.master == master }) {
			w.sessions, w.helloAt = append(w.sessions, newSession(master)), now
		}
	}
	w.sessions = slices.DeleteFunc(w.sessions, func(s *session) bool {
		gone := !slices.Contains(masters, s.master)
		if gone {
			w.expire(s)
		}
		return gone
	})
}

func (w *Worker) sendHellos(now time.Time) {
	window := max(1, w.opts.Window/max(1, len(w.sessions)))
	w.helloAt = now.Add(w.opts.Interval)
	if w.draining() {
		window, w.helloAt = 0, now.Add(drainHelloEvery)
	}
	for _, s := range w.sessions {
		w.out.SendTo(s.master, message.Hello{Hello: &wire.Hello{
			Node: w.opts.Node, Worker: w.opts.Number, Incarnation: w.opts.Incarnation, Name: w.opts.Name,
			Window: uint32(window), SentAt: int64(now.Sub(w.start)), Session: s.id, Order: s.lastOrder, Unanswered: w.jobs.leasesOf(s),
			ShortOfSlots: w.jobs.short(now), Downloads: w.jobs.downloadsOf(now, s),
		}})
	}
}

// sessionOf returns the session that an Order belongs to, or nil if the Order is stale.
func (w *Worker) sessionOf(o *wire.Order) *session {
	i := slices.IndexFunc(w.sessions, func(s *session) bool { return s.master == o.Node })
	if i < 0 || o.Incarnation != w.opts.Incarnation {
		return nil
	}
	s := w.sessions[i]
	if o.Session != s.id {
		// Orders may be reordered, so only one that answers a later Hello shows which session is the new one.
		if o.Permit == nil || s.id != 0 && o.Permit.From <= s.permitStart {
			return nil
		}
		w.expire(s)
		s = newSession(o.Node)
		s.id, w.sessions[i] = o.Session, s
	}
	if o.Number <= s.lastOrder {
		return nil
	}
	return s
}

func (w *Worker) takeOrder(now time.Time, o *wire.Order) {
	s := w.sessionOf(o)
	if s == nil {
		return
	}
	s.lastOrder, s.allReceived = o.Number, s.allReceived || o.AllReceived
	if p := o.Permit; p != nil {
		s.permit.Store(&cluster.Permit{Until: w.start.Add(time.Duration(p.From + p.Length)), Epochs: p.Epochs})
		s.permitStart, s.expired = p.From, false
		w.jobs.cancel(func(j *job) bool { return j.session == s && !j.Permitted(now) }, true)
	}
	for _, lease := range o.Leases {
		j := &job{Job: message.Job{Lease: lease, Master: o.Node, Permit: &s.permit}, session: s}
		if j.Permitted(now) && !w.draining() {
			w.jobs.add(now, j)
		} else {
			w.jobs.giveBack(j)
		}
	}
	if len(o.Recall) > 0 {
		w.jobs.cancel(func(j *job) bool { return j.session == s && slices.Contains(o.Recall, j.Lease.Id) }, o.Abort)
	}
}

// expire ends a session's permit, and with it all of the session's requests.
func (w *Worker) expire(s *session) {
	s.permit.Store(new(cluster.Permit))
	s.expired = true
	w.jobs.cancel(func(j *job) bool { return j.session == s }, true)
}

func (w *Worker) checkDeadlines(now time.Time) {
	for _, s := range w.sessions {
		if !s.expired && !now.Before(s.permit.Load().Until) {
			w.expire(s)
		}
	}
	if w.draining() && !now.Before(w.abortAt) {
		w.jobs.cancel(everyJob, true)
	}
}
