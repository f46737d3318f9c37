package supervisor

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/worker"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// workerSupervisor is the actor "workers". It restarts each Worker on its own, and passes
// the root's messages on to all of them.
type workerSupervisor struct {
	generation *generation
	policies   []restartPolicy // by Worker

	// A restarted Worker reads these two, on its own goroutine, to learn what it has missed.
	masters  atomic.Pointer[message.Masters]
	draining atomic.Bool
}

func workerPath(i int) string { return fmt.Sprintf("node/workers/worker-%d", i+1) }

// Receive implements actor.Actor.
func (s *workerSupervisor) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		s.spawnWorkers(ctx)
	case message.Masters:
		s.masters.Store(&m)
		s.broadcast(ctx, m)
	case message.Drain:
		s.draining.Store(true)
		s.broadcast(ctx, m)
	case message.Message:
		panic(message.Unhandled("worker supervisor", m))
	}
}

func (s *workerSupervisor) broadcast(ctx actor.Context, m message.Message) {
	for i := range s.generation.workers {
		ctx.Send(s.generation.workers[i].Load(), m)
	}
}

func (s *workerSupervisor) spawnWorkers(ctx actor.Context) {
	g, t := s.generation, s.generation.tree
	s.policies = make([]restartPolicy, len(g.workers))
	masters := message.Masters{t.opts.ID}
	if g.cfg.Cluster.WorkerOnly {
		masters = nil // until the Heartbeat knows the group
	}
	s.masters.Store(&masters)
	for i := range g.workers {
		t.spawn(ctx, workerPath(i), shell{generation: g, kind: kindWorker, address: &g.workers[i], build: func(now time.Time) message.Machine {
			return s.newWorker(now, i)
		}})
	}
}

func (s *workerSupervisor) newWorker(now time.Time, i int) *worker.Worker {
	cfg, t := &s.generation.cfg, s.generation.tree
	if s.draining.Load() {
		t.system.Root.Send(s.generation.workers[i].Load(), message.Drain{})
	}
	return worker.New(now, worker.Options{
		Node: t.opts.ID, Name: fmt.Sprintf("%s/worker-%d", cfg.Cluster.Name, i+1), Number: uint32(i), Incarnation: t.newIncarnation(),
		Slots: cfg.Workers.Slots, Window: settings.Window(cfg.Workers), Interval: cfg.Cluster.Heartbeat, Masters: *s.masters.Load(),
	})
}

// HandleFailure implements actor.SupervisorStrategy.
func (s *workerSupervisor) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	for i := range s.generation.workers {
		if s.generation.workers[i].Load().Equal(child) {
			s.generation.tree.restartLater(&s.policies[i], kindWorker, workerPath(i), fmt.Errorf("panic: %v", reason), func() { parent.RestartChildren(child) })
		}
	}
}
