package tree

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
	"github.com/troupe-crawler/troupe/persistence"
)

// patience decides how long a child that has failed waits, and when it has failed too often.
type patience struct {
	failures int
	last     time.Time
}

func (p *patience) fail(now time.Time) (wait time.Duration, again bool) {
	const forgiven, most = 30 * time.Second, 8
	if now.Sub(p.last) > forgiven {
		p.failures = 0
	}
	p.failures, p.last = p.failures+1, now
	return min(10*time.Millisecond<<p.failures, time.Second), p.failures <= most
}

// restart counts a failure, and calls again after the back-off, or else ends the node.
func (t *Tree) restart(p *patience, k kind, path string, cause error, again func()) {
	wait, ok := p.fail(time.Now())
	if !ok {
		t.send(core.ToNode, fatal{fmt.Errorf("the %s keeps failing: %w", k, cause)})
		return
	}
	t.opts.Logger.Warn("restarting an actor", "actor", path, "cause", cause, "after", wait)
	t.Metrics.Restarted(string(k))
	t.vitals(path).restarts.Add(1)
	time.AfterFunc(wait, again)
}

// Messages to the supervisor, beside those of package core.
type (
	interrupt struct{}
	resume    struct{} // the Heartbeat has been restarted, and must be told again
	fatal     struct{ err error }
	failed    struct {
		crew *crew
		kind kind
		err  error
	}
	// disbanded says that the old crew is gone, and recruited that there is a new one.
	disbanded struct{ err error }
	recruit   struct{}
	recruited struct {
		crew *crew
		err  error
	}
)

// supervisor is the actor "node".
type supervisor struct {
	tree    *Tree
	seeds   []*wire.LinkBatch // until they are committed
	started func()
	exit    chan error

	crew     *crew // nil between two
	cfg      settings.Config
	changing bool    // a goroutine is disbanding or recruiting one
	cause    *failed // why the last was disbanded, if it failed

	forCrew, forHeartbeat patience
	masters               core.Masters
	interrupted           bool
	undrained             int // Workers of a node that only lends them
	over, exited          bool
	err                   error
	ended                 core.Ended
	abdicate              bool
}

// Receive implements actor.Actor.
func (s *supervisor) Receive(ctx actor.Context) {
	t := s.tree
	switch m := ctx.Message().(type) {
	case *actor.Started:
		t.root.Store(ctx.Self())
		s.cfg = s.crew.cfg
		s.spawnHeartbeat(ctx)
		s.muster(ctx, false)
		if t.clustered() {
			s.started() // it may wait long for the others, and its status says why
		}
	case core.Begun:
		s.started()
	case interrupt:
		s.interrupted = true
		s.passInterrupt()
	case resume:
		s.passInterrupt()
	case core.Seeded:
		s.seeds = nil
	case core.Joined:
		t.link.Load().mesh.SetCrawl(m.Crawl)
	case core.Masters:
		s.masters = m
		s.tellWorkers(m)
	case core.Ended:
		s.end(m)
	case core.Drained:
		s.undrained--
	case failed:
		s.fail(m)
	case fatal:
		s.over, s.err, s.undrained = true, errors.Join(s.err, m.err), 0
	case disbanded:
		s.disbanded(m.err)
	case recruit:
		s.recruit()
	case recruited:
		s.changing, s.crew = false, m.crew
		if m.err != nil {
			s.cause = &failed{kind: keeper, err: m.err}
			s.disbanded(nil)
		} else if !s.over {
			s.muster(ctx, true)
		}
	}
	s.windUp()
}

func (s *supervisor) spawnHeartbeat(ctx actor.Context) {
	t := s.tree
	opts := core.PulseOptions{
		Node: t.opts.ID, Incarnation: uint64(t.start.UnixNano()), Start: t.start,
		Config: t.opts.Config, Crawl: s.crew.folder.Crawl, Once: t.opts.Once,
	}
	t.spawn(ctx, "node/heartbeat", shell{kind: heartbeat, place: &t.heartbeat, build: func(now time.Time) core.Machine {
		if l := t.link.Load(); l != nil {
			opts.Peers, opts.Alone = l.peers, l.mesh.Alone()
			l.consult(announce{})
		}
		return core.NewPulse(now, opts)
	}})
}

func (s *supervisor) muster(ctx actor.Context, restarted bool) {
	if err := s.crew.muster(ctx, s.seeds, restarted); err != nil {
		s.over, s.err = true, err
		return
	}
	if s.masters != nil {
		s.tellWorkers(s.masters)
	}
	s.passInterrupt()
}

func (s *supervisor) tellWorkers(m core.Message) {
	if s.crew != nil {
		s.tree.system.Root.Send(s.crew.foreman.Load(), m)
	}
}

func (s *supervisor) passInterrupt() {
	switch {
	case !s.interrupted:
	case s.tree.clustered():
		s.tree.send(core.ToHeartbeat, core.Leave{})
	default:
		s.tree.send(core.ToFrontier, core.Stop{})
	}
}

// HandleFailure implements actor.SupervisorStrategy.
func (s *supervisor) HandleFailure(_ *actor.ActorSystem, sup actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	t, cause := s.tree, fmt.Errorf("panic: %v", reason)
	switch c := s.crew; {
	case child.Equal(t.heartbeat.Load()):
		t.restart(&s.forHeartbeat, heartbeat, "node/heartbeat", cause, func() {
			sup.RestartChildren(child)
			t.send(core.ToNode, resume{})
		})
	case c == nil:
	case child.Equal(c.master.Load()):
		s.fail(failed{c, master, cause})
	case child.Equal(c.frontier.Load()):
		s.fail(failed{c, keeper, cause})
	case child.Equal(c.foreman.Load()):
		s.fail(failed{c, worker, cause})
	}
}

func (s *supervisor) fail(f failed) {
	if f.crew == s.crew {
		s.cause = &f
		s.disband()
	}
}

func (s *supervisor) end(m core.Ended) {
	if s.over || s.crew == nil {
		return
	}
	if m.Settings != nil && !s.interrupted {
		cfg, err := m.Settings.Apply(s.tree.opts.Config)
		if s.cfg, s.over, s.err = cfg, err != nil, err; err == nil {
			s.tree.opts.Logger.Info("taking up the cluster's settings", "differ_from_file", settings.Share(s.tree.opts.Config).Differences(m.Settings))
			s.disband()
		}
		return
	}
	s.over, s.ended, s.abdicate = true, m, s.interrupted
	if s.cfg.Cluster.WorkerOnly && !m.Finished {
		s.undrained = s.cfg.Workers.Count
		s.tellWorkers(core.Drain{})
	}
}

func (s *supervisor) disband() {
	t, c, ended, last := s.tree, s.crew, s.ended, s.over && s.cause == nil
	s.crew, s.changing = nil, true
	go func() {
		var err error
		if last {
			err = t.keepFinal(context.Background(), ended)
		}
		t.crew.Store(nil)
		t.send(core.ToNode, disbanded{errors.Join(err, c.disband())})
	}()
}

func (s *supervisor) disbanded(err error) {
	t, cause := s.tree, s.cause
	s.changing, s.cause = false, nil
	switch {
	case cause != nil && errors.Is(cause.err, persistence.ErrDiskLow):
		s.over, s.err = true, cause.err
	case s.over:
		s.err = errors.Join(s.err, err)
	case cause != nil:
		t.restart(&s.forCrew, cause.kind, "node/"+string(cause.kind), cause.err, func() { t.send(core.ToNode, recruit{}) })
	default:
		s.recruit()
	}
}

func (s *supervisor) recruit() {
	if s.over {
		return
	}
	s.changing = true
	go func(t *Tree, cfg settings.Config) {
		c, err := t.newCrew(cfg)
		t.send(core.ToNode, recruited{c, err})
	}(s.tree, s.cfg)
}

// windUp takes the next step towards the exit, once the run is over.
func (s *supervisor) windUp() {
	switch {
	case !s.over || s.changing || s.exited:
	case s.crew == nil:
		s.exited = true
		s.exit <- s.err
	case s.undrained <= 0:
		s.disband()
	}
}
