package supervisor

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
)

// kind names a kind of actor, in paths, logs and metrics.
type kind string

const (
	kindMaster    kind = "master"
	kindFrontier  kind = "frontier"
	kindWorker    kind = "worker"
	kindRenderer  kind = "renderer"
	kindHeartbeat kind = "heartbeat"
)

// shell is the actor around a state machine: it reads the clock, delivers effects and keeps one timer.
type shell struct {
	tree       *Tree
	generation *generation // nil for the Heartbeat, which outlives generations
	kind       kind
	address    *atomic.Pointer[actor.PID] // where other actors find this one
	build      func(now time.Time) message.Machine

	machine message.Machine
	slots   *slots // a Worker's
	tabs    *tabs  // the Renderer's
	self    *actor.PID
	timer   *time.Timer
	timerAt time.Time // when the timer fires; zero if it is not running
}

// spawn starts a shell. A restart begins again from a copy of s, with a new machine.
func (t *Tree) spawn(ctx actor.Context, path string, s shell) {
	s.tree = t
	props := actor.PropsFromProducer(func() actor.Actor { fresh := s; return &fresh }, t.stats.mailbox(path), actor.WithDispatcher(t.dispatcher(s.kind)))
	s.address.Store(ctx.Spawn(props))
}

// Receive implements actor.Actor.
func (s *shell) Receive(ctx actor.Context) {
	defer s.logPanic()
	switch m := ctx.Message().(type) {
	case message.Tick:
		s.timerAt = time.Time{}
		s.step(m)
	case message.Fetched:
		s.slots.free(m.Job)
		s.step(m)
	case message.TabClosed:
		delete(s.tabs.open, m.Tab)
		s.step(m)
	case message.Message:
		s.step(m)
	case inspection:
		m(s.machine, s.tree.now())
	case *actor.Started:
		s.self = ctx.Self()
		s.address.Store(s.self) // answers to its first messages may come before Spawn returns
		if s.kind == kindWorker {
			s.slots = &slots{generation: s.generation}
		}
		if s.kind == kindRenderer {
			s.tabs = &tabs{generation: s.generation, renderer: s.self, open: map[uint64]context.CancelFunc{}}
		}
		s.machine = s.build(s.tree.now())
		s.step(message.Tick{})
	case *actor.Restarting, *actor.Stopping:
		s.release()
	case actor.AutoReceiveMessage, actor.SystemMessage:
	default:
		panic(fmt.Errorf("the %s was sent a %T, which is no message", s.kind, m))
	}
}

func (s *shell) logPanic() {
	if r := recover(); r != nil {
		s.tree.opts.Logger.Error("an actor panicked", "actor", s.kind, "panic", r, "stack", string(debug.Stack()))
		panic(r) // on to its supervisor
	}
}

func (s *shell) step(m message.Message) {
	t, g := s.tree, s.generation
	if g == nil {
		g = t.generation.Load()
	}
	if fault := t.opts.Faults.Receive; fault != nil {
		fault(string(s.kind), m)
	}
	now := t.now()
	for _, e := range s.machine.Step(now, m) {
		switch message.ReceiverOf(e.Message) {
		case message.ToSlots:
			s.slots.receive(s.self, e.Message)
		case message.ToTabs:
			s.tabs.receive(e.Message)
		default:
			t.route(g, e)
		}
	}
	s.setTimer(now, s.machine.WakeAt())
}

// setTimer only ever makes the timer fire sooner, since one that fires too early only costs a Tick.
func (s *shell) setTimer(now, at time.Time) {
	if at.IsZero() || !s.timerAt.IsZero() && !at.Before(s.timerAt) {
		return
	}
	s.timerAt = at
	if s.timer == nil {
		s.timer = time.AfterFunc(at.Sub(now), func() { s.tree.system.Root.Send(s.self, message.Tick{}) })
	} else {
		s.timer.Reset(at.Sub(now))
	}
}

// release runs before a restart or a stop.
func (s *shell) release() {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.tabs != nil {
		s.tabs.close()
	}
	if w, ok := s.machine.(*worker.Worker); ok {
		goodbyes := w.Goodbyes()
		s.slots.close(func() {
			for _, e := range goodbyes {
				s.tree.route(s.generation, e)
			}
		})
	}
	s.machine = nil
}
