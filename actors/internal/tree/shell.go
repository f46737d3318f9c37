package tree

import (
	"context"
	"errors"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/core"
)

// kind names a kind of actor, in paths, logs and metrics.
type kind string

const (
	master    kind = "master"
	keeper    kind = "frontier"
	worker    kind = "worker"
	heartbeat kind = "heartbeat"
)

// shell is the actor around a machine: it reads the clock, performs effects and keeps one timer.
type shell struct {
	tree  *Tree
	crew  *crew // nil for the Heartbeat, which outlives crews
	kind  kind
	place *atomic.Pointer[actor.PID] // where others find it
	build func(now time.Time) core.Machine

	machine core.Machine
	slots   *slots // a Worker's
	self    *actor.PID
	timer   *time.Timer
	armed   time.Time
}

// visit runs a function on an actor's machine, between two messages.
type visit func(now time.Time, m core.Machine)

// Receive implements actor.Actor.
func (s *shell) Receive(ctx actor.Context) {
	defer s.logPanic()
	switch m := ctx.Message().(type) {
	case *actor.Started:
		s.self = ctx.Self()
		s.place.Store(s.self) // answers to its first messages may come before Spawn returns
		if s.kind == worker {
			s.slots = &slots{crew: s.crew}
		}
		s.machine = s.build(s.tree.now())
		s.step(core.Tick{})
	case *actor.Restarting, *actor.Stopping:
		s.release()
	case actor.AutoReceiveMessage, actor.SystemMessage:
	case visit:
		m(s.tree.now(), s.machine)
	case core.Tick:
		s.armed = time.Time{}
		s.step(m)
	case *core.Done:
		s.slots.free((*core.Job)(m))
		s.step(m)
	default:
		s.step(m)
	}
}

func (s *shell) logPanic() {
	if r := recover(); r != nil {
		s.tree.opts.Logger.Error("an actor panicked", "actor", s.kind, "panic", r, "stack", string(debug.Stack()))
		panic(r) // on to its supervisor
	}
}

func (s *shell) step(m core.Message) {
	t, c := s.tree, s.crew
	if c == nil {
		c = t.crew.Load()
	}
	if fault := t.opts.Faults.Receive; fault != nil {
		fault(string(s.kind), m)
	}
	now := t.now()
	for _, e := range s.machine.Step(now, m) {
		if e.To.Part == core.ToSlots {
			s.slots.perform(s.self, e.Message)
		} else {
			t.route(c, e)
		}
	}
	// A timer that is too early only costs a Tick, so it is moved only to make it sooner.
	if at := s.machine.WakeAt(); !at.IsZero() && (s.armed.IsZero() || at.Before(s.armed)) {
		if s.armed = at; s.timer == nil {
			s.timer = time.AfterFunc(at.Sub(now), func() { t.system.Root.Send(s.self, core.Tick{}) })
		} else {
			s.timer.Reset(at.Sub(now))
		}
	}
}

func (s *shell) release() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if w, ok := s.machine.(*core.Worker); ok {
		farewells := w.Farewells()
		s.slots.close(func() {
			for _, e := range farewells {
				s.tree.route(s.crew, e)
			}
		})
	}
	s.machine = nil
}

// vitals are an actor's figures for the status.
type vitals struct {
	mailbox  atomic.Pointer[actor.Mailbox]
	restarts atomic.Int64
}

func (t *Tree) vitals(path string) *vitals {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.actors[path] == nil {
		t.actors[path] = new(vitals)
	}
	return t.actors[path]
}

// spawn starts the actor around a machine. A restart begins again from a copy of s.
func (t *Tree) spawn(ctx actor.Context, path string, s shell) {
	s.tree = t
	props := actor.PropsFromProducer(func() actor.Actor { fresh := s; return &fresh }, t.mailbox(path), actor.WithDispatcher(t.dispatcher(s.kind)))
	s.place.Store(ctx.Spawn(props))
}

// mailbox is unbounded, since a bounded one spins when it is full. Leases and credits bound what is sent.
func (t *Tree) mailbox(path string) actor.PropsOption {
	v := t.vitals(path)
	return actor.WithMailbox(func() actor.Mailbox {
		m := actor.Unbounded()()
		v.mailbox.Store(&m)
		return m
	})
}

// ErrUnavailable means that the actors are not there to ask.
var ErrUnavailable = errors.New("the node is starting or stopping")

// inspect returns what look makes of an actor's machine.
func inspect[M core.Machine, T any](ctx context.Context, t *Tree, pid *actor.PID, look func(time.Time, M) T) (value T, err error) {
	if pid == nil {
		return value, ErrUnavailable
	}
	const patience = 3 * time.Second // it may have been stopped with the visit in its mailbox
	seen := make(chan T, 1)
	t.system.Root.Send(pid, visit(func(now time.Time, m core.Machine) { seen <- look(now, m.(M)) }))
	select {
	case value = <-seen:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-t.done:
	case <-time.After(patience):
	}
	return value, ErrUnavailable
}
