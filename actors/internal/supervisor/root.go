package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// event is what this package's own goroutines and timers tell the root.
type event interface{ isEvent() }

type (
	// interrupt asks for a clean stop.
	interrupt struct{}
	// heartbeatRestarted makes the root repeat what the old Heartbeat was told.
	heartbeatRestarted struct{}
	// fatal ends the run with an error.
	fatal struct{ err error }
	// generationFailed says that an actor of a generation panicked, or that its store failed.
	generationFailed struct {
		generation *generation
		kind       kind
		err        error
	}
	// generationStopped says that no goroutine of the old generation is left.
	generationStopped struct{ err error }
	// backOffOver says that the next generation may be opened.
	backOffOver struct{}
	// generationOpened has the next generation, ready to start.
	generationOpened struct {
		generation *generation
		err        error
	}
)

func (interrupt) isEvent()          {}
func (heartbeatRestarted) isEvent() {}
func (fatal) isEvent()              {}
func (generationFailed) isEvent()   {}
func (generationStopped) isEvent()  {}
func (backOffOver) isEvent()        {}
func (generationOpened) isEvent()   {}

func (t *Tree) notify(e event) {
	if pid := t.root.Load(); pid != nil {
		t.system.Root.Send(pid, e)
	}
}

// root is the actor "node". It replaces a generation that fails, restarts the Heartbeat, and ends the run.
type root struct {
	tree    *Tree
	seeds   []*wire.LinkBatch // kept for each new generation until they are committed
	started func()
	exit    chan error

	generation *generation       // nil between two
	cfg        settings.Config   // for the next generation: the file's settings, or the cluster's
	replacing  bool              // a goroutine is stopping or opening a generation
	failure    *generationFailed // why the generation is being stopped, if it failed

	generationPolicy, heartbeatPolicy restartPolicy

	// A new generation, or a restarted Heartbeat, is told these again.
	masters     message.Masters
	interrupted bool

	ending             bool // the run is over; the generation is to be stopped, and not replaced
	undrained          int  // Workers of a worker-only node that must still return their results
	exited             bool
	err                error
	ended              message.Ended
	transferLeadership bool
}

// Receive implements actor.Actor.
func (r *root) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		r.tree.root.Store(ctx.Self())
		r.cfg = r.generation.cfg
		r.spawnHeartbeat(ctx)
		r.startGeneration(ctx, false)
		if r.tree.clustered() {
			r.started() // the node may wait long for the others, and its status says why
		}
	case message.Message:
		r.takeMessage(m)
	case event:
		r.takeEvent(ctx, m)
	}
	r.advanceExit()
}

func (r *root) takeMessage(m message.Message) {
	switch m := m.(type) {
	case message.RunAccepted:
		r.started()
	case message.Seeded:
		r.seeds = nil
	case message.Joined:
		r.tree.link.Load().Mesh.SetCrawl(m.Crawl)
	case message.MastersChanged:
		r.masters = message.Masters(m)
		r.tellWorkers(r.masters)
	case message.Ended:
		r.end(m)
	case message.BrowserFailed:
		r.browserFailed(m)
	case message.Drained:
		r.undrained--
	default:
		r.abort(message.Unhandled("supervisor", m)) // nothing supervises the root, so it does not panic
	}
}

func (r *root) takeEvent(ctx actor.Context, e event) {
	switch e := e.(type) {
	case interrupt:
		r.interrupted = true
		r.passInterrupt()
	case heartbeatRestarted:
		r.passInterrupt()
	case fatal:
		r.abort(e.err)
	case generationFailed:
		r.fail(e)
	case generationStopped:
		r.afterStop(e.err)
	case backOffOver:
		r.openGeneration()
	case generationOpened:
		r.replacing, r.generation = false, e.generation
		if e.err != nil {
			r.failure = &generationFailed{kind: kindFrontier, err: e.err}
			r.afterStop(nil)
		} else if !r.ending {
			r.startGeneration(ctx, true)
		}
	default:
		r.abort(fmt.Errorf("the supervisor does not handle the event %T", e))
	}
}

func (r *root) abort(err error) { r.ending, r.err, r.undrained = true, errors.Join(r.err, err), 0 }

func (r *root) spawnHeartbeat(ctx actor.Context) {
	t := r.tree
	opts := heartbeat.Options{
		Node: t.opts.ID, Incarnation: uint64(t.start.UnixNano()), Start: t.start,
		Config: t.opts.Config, Crawl: r.generation.folder.Crawl, Once: t.opts.Once, Revisit: t.opts.Revisit,
	}
	t.spawn(ctx, "node/heartbeat", shell{kind: kindHeartbeat, address: &t.heartbeat, build: func(now time.Time) message.Machine {
		if link := t.link.Load(); link != nil {
			opts.Peers, opts.LastConfirmed, opts.Alone = link.Peers, link.Mesh.LastConfirmed, link.Mesh.Recovering()
			link.Raft.Announce()
		}
		return heartbeat.New(now, opts)
	}})
}

func (r *root) startGeneration(ctx actor.Context, restarted bool) {
	if err := r.generation.start(ctx, r.seeds, restarted); err != nil {
		r.ending, r.err = true, err
		return
	}
	if r.masters != nil {
		r.tellWorkers(r.masters)
	}
	r.passInterrupt()
}

func (r *root) tellWorkers(m message.Message) {
	if r.generation != nil {
		r.tree.system.Root.Send(r.generation.workerSupervisor.Load(), m)
	}
}

func (r *root) passInterrupt() {
	switch {
	case !r.interrupted:
	case r.tree.clustered():
		r.tree.send(message.Leave{})
	default:
		r.tree.send(message.Stop{})
	}
}

// HandleFailure implements actor.SupervisorStrategy.
func (r *root) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	t, cause := r.tree, fmt.Errorf("panic: %v", reason)
	switch g := r.generation; {
	case child.Equal(t.heartbeat.Load()):
		t.restartLater(&r.heartbeatPolicy, kindHeartbeat, "node/heartbeat", cause, func() {
			parent.RestartChildren(child)
			t.notify(heartbeatRestarted{})
		})
	case g == nil: // the child's generation is already being stopped
	case child.Equal(g.master.Load()):
		r.fail(generationFailed{g, kindMaster, cause})
	case child.Equal(g.frontier.Load()):
		r.fail(generationFailed{g, kindFrontier, cause})
	case child.Equal(g.renderer.Load()):
		r.fail(generationFailed{g, kindRenderer, cause})
	case child.Equal(g.workerSupervisor.Load()):
		r.fail(generationFailed{g, kindWorker, cause})
	}
}

func (r *root) fail(f generationFailed) {
	if f.generation == r.generation {
		r.failure = &f
		r.stopGeneration()
	}
}

// end ends the run, or replaces the generation with one that has the cluster's settings.
func (r *root) end(m message.Ended) {
	if r.ending || r.generation == nil {
		return
	}
	if m.Settings != nil && !r.interrupted {
		r.takeSettings(m.Settings)
		return
	}
	r.ending, r.ended, r.transferLeadership = true, m, r.interrupted
	if r.cfg.Cluster.WorkerOnly && !m.Finished {
		r.undrained = r.cfg.Workers.Count
		r.tellWorkers(message.Drain{})
	}
}

func (r *root) takeSettings(shared settings.Shared) {
	file := r.tree.opts.Config
	cfg, err := shared.Apply(file)
	if err != nil {
		r.abort(err)
		return
	}
	r.cfg = cfg
	r.tree.opts.Logger.Info("taking up the cluster's settings", "differ_from_file", settings.Share(file).Differences(settings.Share(cfg)))
	r.stopGeneration()
}

func (r *root) stopGeneration() {
	t, g, ended, isLast := r.tree, r.generation, r.ended, r.ending && r.failure == nil
	r.generation, r.replacing = nil, true
	go func() {
		var err error
		if isLast {
			err = t.Control.SaveFinalStatus(context.Background(), ended)
		}
		t.generation.Store(nil)
		t.notify(generationStopped{errors.Join(err, g.stop())})
	}()
}

// afterStop decides whether, and when, another generation follows. err is that of closing the store.
func (r *root) afterStop(err error) {
	t, failure := r.tree, r.failure
	r.replacing, r.failure = false, nil
	switch {
	case failure != nil && errors.Is(failure.err, storage.ErrFatal):
		if err != nil && !errors.Is(err, storage.ErrFatal) { // a second fatal error would only repeat the first
			t.opts.Logger.Error("the store did not close cleanly", "error", err)
		}
		r.abort(failure.err)
	case failure != nil && r.ending:
		r.abort(errors.Join(failure.err, err))
	case r.ending || errors.Is(err, storage.ErrFatal):
		r.abort(err)
	case failure != nil:
		t.restartLater(&r.generationPolicy, failure.kind, "node/"+string(failure.kind), errors.Join(failure.err, err), func() { t.notify(backOffOver{}) })
	case err != nil:
		t.restartLater(&r.generationPolicy, kindFrontier, "node/frontier", err, func() { t.notify(backOffOver{}) })
	default:
		r.openGeneration()
	}
}

func (r *root) openGeneration() {
	if r.ending {
		return
	}
	r.replacing = true
	go func(t *Tree, cfg settings.Config) {
		g, err := t.openGeneration(cfg)
		t.notify(generationOpened{g, err})
	}(r.tree, r.cfg)
}

// advanceExit takes the next step towards the exit, once the run is over.
func (r *root) advanceExit() {
	switch {
	case !r.ending || r.replacing || r.exited:
	case r.generation == nil:
		r.exited = true
		r.warnOfUnqueuedSeeds()
		r.exit <- r.err
	case r.undrained <= 0:
		r.stopGeneration()
	}
}

// warnOfUnqueuedSeeds speaks up if the run ends within a long list. The next run reads a
// file again, but the rest of a list from standard input would be missing unnoticed.
func (r *root) warnOfUnqueuedSeeds() {
	if r.seeds != nil && len(r.tree.opts.MoreSeeds) > 0 && !r.ended.OtherCrawl && !r.ended.Finished {
		r.tree.opts.Logger.Warn("the run ended before all of its seeds and tasks were queued; give the next run the same lists")
	}
}
