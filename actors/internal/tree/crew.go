package tree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
	"github.com/troupe-crawler/troupe/persistence"
)

// crew is the Master, the Frontier and the Workers, with their store and connections.
// They start and end together: a new crew recovers from the store as a new process
// would, and only once no goroutine of the old one is left.
type crew struct {
	tree    *Tree
	cfg     settings.Config
	store   storage.Store // nil on a node that only lends Workers
	folder  core.Folder
	fetcher *fetch.Fetcher
	disk    *disk
	busy    sync.WaitGroup

	master, frontier, foreman atomic.Pointer[actor.PID]
	workers                   []atomic.Pointer[actor.PID]
}

func (t *Tree) spoolDir() string { return filepath.Join(t.opts.Config.Crawl.Dir, "state", "spool") }

func (t *Tree) newCrew(cfg settings.Config) (_ *crew, err error) {
	c := &crew{tree: t, cfg: cfg, disk: newDisk(), workers: make([]atomic.Pointer[actor.PID], cfg.Workers.Count)}
	if err := errors.Join(os.RemoveAll(t.spoolDir()), os.MkdirAll(t.spoolDir(), 0o700)); err != nil {
		return nil, err
	}
	if c.fetcher, err = fetch.New(fetch.Options{Config: cfg, SpoolDir: t.spoolDir(), Hooks: t.opts.Hooks, Logger: t.opts.Logger}); err != nil {
		return nil, err
	}
	if cfg.Cluster.WorkerOnly {
		c.folder.Positions = new(cluster.Positions)
		return c, nil
	}
	store, err := persistence.Open(persistence.Options{Dir: cfg.Crawl.Dir, Output: cfg.Output, Logger: t.opts.Logger, Fail: t.opts.Faults.Commit})
	if err == nil {
		if c.store = store; t.opts.Wrap != nil {
			c.store = t.opts.Wrap(store)
		}
		c.folder, err = core.ReadFolder(store)
	}
	if err != nil {
		return nil, errors.Join(err, c.disband())
	}
	return c, nil
}

// muster spawns the crew. The Master comes first, since it speaks only when spoken to.
func (c *crew) muster(ctx actor.Context, seeds []*wire.LinkBatch, restarted bool) error {
	t := c.tree
	k, err := core.NewKeeper(t.now(), core.KeeperOptions{
		Node: t.opts.ID, Incarnation: t.fresh(), Folder: c.folder, Seeds: seeds, Restarted: restarted, Held: t.opts.Held,
		Frontier: frontier.Options{Config: c.cfg, Node: c.cfg.Cluster.Name, Once: t.opts.Once, Cookies: t.opts.Cookies},
	})
	if err != nil {
		return err
	}
	t.crew.Store(c)
	t.spawn(ctx, "node/master", shell{crew: c, kind: master, place: &c.master, build: func(time.Time) core.Machine {
		return core.NewMaster(t.opts.ID, t.fresh())
	}})
	t.spawn(ctx, "node/frontier", shell{crew: c, kind: keeper, place: &c.frontier, build: func(time.Time) core.Machine { return k }})
	c.foreman.Store(ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return &foreman{crew: c} }, t.mailbox("node/workers"))))
	c.busy.Go(func() {
		if err := c.work(); err != nil {
			c.disk.close()
			t.send(core.ToNode, failed{c, keeper, err})
		}
	})
	return nil
}

// disband ends the actors, waits for their goroutines, and closes what they used. It blocks.
func (c *crew) disband() error {
	for _, pid := range []*actor.PID{c.frontier.Load(), c.master.Load(), c.foreman.Load()} {
		if pid != nil {
			_ = c.tree.system.Root.StopFuture(pid).Wait() // it times out only if the actor hangs
		}
	}
	c.disk.close()
	c.busy.Wait()
	c.fetcher.Close()
	if c.store == nil {
		return nil
	}
	return c.store.Close()
}

// foreman is the actor "workers": it restarts each Worker on its own.
type foreman struct {
	crew     *crew
	masters  atomic.Pointer[core.Masters] // read by a Worker that starts again
	draining atomic.Bool
	patience []patience
}

func workerPath(i int) string { return fmt.Sprintf("node/workers/worker-%d", i+1) }

// Receive implements actor.Actor.
func (f *foreman) Receive(ctx actor.Context) {
	c, t := f.crew, f.crew.tree
	switch m := ctx.Message().(type) {
	case *actor.Started:
		f.patience = make([]patience, len(c.workers))
		if f.masters.Store(&core.Masters{t.opts.ID}); c.cfg.Cluster.WorkerOnly {
			f.masters.Store(new(core.Masters))
		}
		for i := range c.workers {
			t.spawn(ctx, workerPath(i), shell{crew: c, kind: worker, place: &c.workers[i], build: f.builder(i)})
		}
		return
	case core.Masters:
		f.masters.Store(&m)
	case core.Drain:
		f.draining.Store(true)
	default:
		return
	}
	for i := range c.workers {
		ctx.Send(c.workers[i].Load(), ctx.Message())
	}
}

func (f *foreman) builder(i int) func(time.Time) core.Machine {
	cfg, t := &f.crew.cfg, f.crew.tree
	return func(now time.Time) core.Machine {
		if f.draining.Load() {
			t.system.Root.Send(f.crew.workers[i].Load(), core.Drain{})
		}
		return core.NewWorker(now, core.WorkerOptions{
			Node: t.opts.ID, Name: fmt.Sprintf("%s/worker-%d", cfg.Cluster.Name, i+1), Number: uint32(i), Incarnation: t.fresh(),
			Slots: cfg.Workers.Slots, Window: settings.Window(cfg.Workers), Interval: cfg.Cluster.Heartbeat, Masters: *f.masters.Load(),
		})
	}
}

// HandleFailure implements actor.SupervisorStrategy.
func (f *foreman) HandleFailure(_ *actor.ActorSystem, s actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	for i := range f.crew.workers {
		if f.crew.workers[i].Load().Equal(child) {
			f.crew.tree.restart(&f.patience[i], worker, workerPath(i), fmt.Errorf("panic: %v", reason), func() { s.RestartChildren(child) })
		}
	}
}
