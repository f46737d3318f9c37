package core

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Job is a lease in a Worker. Sent to the slots, it starts the request.
type Job struct {
	Lease  *wire.Lease
	Master string       // the node that it came from
	Result *wire.Result // set by the slot
	Slot   int          // for the slots' own use

	session *session
	index   int // in Worker.running
	aborted bool
}

// Messages between a Worker, its slots and its node.
type (
	// Abort cancels a Job's request. Done still follows.
	Abort Job
	// Done is a Job with its Result.
	Done Job
	// Masters are the nodes that a Worker serves.
	Masters []string
	// Drain makes a Worker give up its work. It answers Drained once its Masters have every result.
	Drain struct{}
	// Drained answers Drain.
	Drained struct{}
)

// Permitted reports whether the request may go now. A slot asks just before it
// writes, from its own goroutine.
func (j *Job) Permitted(now time.Time) bool {
	return j.session.permit.Load().Covers(now, model.Partition(j.Lease.Partition), j.Lease.Epoch)
}

// WorkerOptions describe a Worker.
type WorkerOptions struct {
	Node          string
	Name          string
	Number        uint32
	Incarnation   uint64
	Slots, Window int
	Interval      time.Duration // between Hellos
	Masters       Masters
}

// Worker runs leases in a fixed number of slots, while its permits last.
type Worker struct {
	opts     WorkerOptions
	start    time.Time
	sessions []*session
	queue    []*Job
	running  []*Job
	helloAt  time.Time // of the next one
	drainBy  time.Time
	drained  bool
	out      effects
}

// session is a Worker's standing with one Master.
type session struct {
	master   string
	id       uint64
	order    uint64
	from     int64 // of the permit
	permit   atomic.Pointer[cluster.Permit]
	lapsed   bool
	farewell bool
}

func newSession(master string) *session {
	s := &session{master: master, lapsed: true}
	s.permit.Store(new(cluster.Permit))
	return s
}

// NewWorker returns a Worker that announces itself at its first Step.
func NewWorker(now time.Time, o WorkerOptions) *Worker {
	w := &Worker{opts: o, start: now}
	w.serve(now, o.Masters)
	return w
}

// Step implements Machine.
func (w *Worker) Step(now time.Time, msg Message) []Effect {
	w.out.begin()
	switch msg := msg.(type) {
	case *wire.Order:
		w.obey(now, msg)
	case *Done:
		w.finish((*Job)(msg))
	case Masters:
		w.serve(now, msg)
	case Drain:
		if w.drainBy.IsZero() {
			w.drainBy, w.helloAt = now.Add(abortAfter), now
			w.cancel(func(*Job) bool { return true }, false)
		}
	case Tick:
		w.expire(now)
	}
	for len(w.queue) > 0 && len(w.running) < w.opts.Slots {
		job := w.queue[0]
		w.queue[0], w.queue = nil, w.queue[1:]
		w.run(job)
	}
	if !now.Before(w.helloAt) {
		w.hello(now)
	}
	if !w.drainBy.IsZero() && !w.drained && len(w.running) == 0 &&
		!slices.ContainsFunc(w.sessions, func(s *session) bool { return !s.farewell && !s.lapsed }) {
		w.drained = true
		w.out.local(ToNode, Drained{})
	}
	return w.out
}

// WakeAt implements Machine.
func (w *Worker) WakeAt() time.Time {
	at := w.helloAt
	for _, s := range w.sessions {
		if !s.lapsed {
			at = earliest(at, s.permit.Load().Until)
		}
	}
	return at
}

// Farewells are what to send once a Worker that has failed has no request open any more.
func (w *Worker) Farewells() (out []Effect) {
	for _, s := range w.sessions {
		hello := &wire.Hello{Node: w.opts.Node, Worker: w.opts.Number, Incarnation: w.opts.Incarnation, Gone: true}
		out = append(out, Effect{Address{Part: ToMaster, Node: s.master}, hello})
	}
	return out
}

func (w *Worker) serve(now time.Time, masters Masters) {
	for _, master := range masters {
		if !slices.ContainsFunc(w.sessions, func(s *session) bool { return s.master == master }) {
			w.sessions, w.helloAt = append(w.sessions, newSession(master)), now
		}
	}
	w.sessions = slices.DeleteFunc(w.sessions, func(s *session) bool {
		gone := !slices.Contains(masters, s.master)
		if gone {
			w.void(s)
		}
		return gone
	})
}

func (w *Worker) hello(now time.Time) {
	window := max(1, w.opts.Window/max(1, len(w.sessions)))
	if w.helloAt = now.Add(w.opts.Interval); !w.drainBy.IsZero() {
		window, w.helloAt = 0, now.Add(recallEvery)
	}
	for _, s := range w.sessions {
		hello := &wire.Hello{
			Node: w.opts.Node, Worker: w.opts.Number, Incarnation: w.opts.Incarnation, Name: w.opts.Name,
			Window: uint32(window), SentAt: int64(now.Sub(w.start)), Session: s.id, Order: s.order,
		}
		for _, job := range slices.Concat(w.queue, w.running) {
			if job.session == s {
				hello.Unanswered = append(hello.Unanswered, job.Lease.Id)
			}
		}
		slices.Sort(hello.Unanswered)
		w.out.send(ToMaster, s.master, hello)
	}
}

func (w *Worker) obey(now time.Time, o *wire.Order) {
	i := slices.IndexFunc(w.sessions, func(s *session) bool { return s.master == o.Node })
	if i < 0 || o.Incarnation != w.opts.Incarnation {
		return
	}
	s := w.sessions[i]
	if o.Session != s.id {
		// Only an answer to a later Hello than the last shows which session is the new one.
		if o.Permit == nil || s.id != 0 && o.Permit.From <= s.from {
			return
		}
		w.void(s)
		s = newSession(o.Node)
		s.id, w.sessions[i] = o.Session, s
	}
	if o.Number <= s.order {
		return
	}
	s.order, s.farewell = o.Number, s.farewell || o.AllReceived
	if p := o.Permit; p != nil {
		s.permit.Store(&cluster.Permit{Until: w.start.Add(time.Duration(p.From + p.Length)), Epochs: p.Epochs})
		s.from, s.lapsed = p.From, false
		w.cancel(func(job *Job) bool { return job.session == s && !job.Permitted(now) }, true)
	}
	for _, lease := range o.Leases {
		switch job := (&Job{Lease: lease, Master: o.Node, session: s}); {
		case !job.Permitted(now) || !w.drainBy.IsZero():
			w.giveBack(job)
		case len(w.queue) == 0 && len(w.running) < w.opts.Slots:
			w.run(job)
		default:
			w.queue = append(w.queue, job)
		}
	}
	if len(o.Recall) > 0 {
		w.cancel(func(job *Job) bool { return job.session == s && slices.Contains(o.Recall, job.Lease.Id) }, o.Abort)
	}
}

func (w *Worker) run(job *Job) {
	job.index, w.running = len(w.running), append(w.running, job)
	w.out.local(ToSlots, job)
}

func (w *Worker) finish(job *Job) {
	last := len(w.running) - 1
	if job.index > last || w.running[job.index] != job {
		return // an earlier incarnation's
	}
	w.running[job.index] = w.running[last]
	w.running[job.index].index = job.index
	w.running[last], w.running = nil, w.running[:last]
	w.out.send(ToMaster, job.Master, job.Result)
}

func (w *Worker) giveBack(job *Job) {
	w.out.send(ToMaster, job.Master, &wire.Result{Lease: job.Lease.Id, Cancelled: true, Unsent: true})
}

// cancel gives back the queued jobs that match, and aborts the running ones if told to.
func (w *Worker) cancel(match func(*Job) bool, abort bool) {
	w.queue = slices.DeleteFunc(w.queue, func(job *Job) bool {
		matches := match(job)
		if matches {
			w.giveBack(job)
		}
		return matches
	})
	for _, job := range w.running {
		if abort && !job.aborted && match(job) {
			job.aborted = true
			w.out.local(ToSlots, (*Abort)(job))
		}
	}
}

func (w *Worker) void(s *session) {
	s.permit.Store(new(cluster.Permit))
	s.lapsed = true
	w.cancel(func(job *Job) bool { return job.session == s }, true)
}

func (w *Worker) expire(now time.Time) {
	for _, s := range w.sessions {
		if !s.lapsed && !now.Before(s.permit.Load().Until) {
			w.void(s)
		}
	}
	if !w.drainBy.IsZero() && !now.Before(w.drainBy) {
		w.cancel(func(*Job) bool { return true }, true)
	}
}
