package supervisor

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/master"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/renderer"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
	"github.com/troupe-crawler/troupe/persistence"
)

// generation is a Master, a Frontier, the Workers and the Renderer, with their store and connections.
// They start and stop together. The next generation is opened only once no goroutine of
// this one is left, and recovers from the store as a new process would.
type generation struct {
	tree         *Tree
	cfg          settings.Config
	store        storage.Store               // nil on a worker-only node
	watchUploads func(func(storage.Uploads)) // of the store; nil without one
	folder       frontieractor.Folder
	fetcher      *fetch.Fetcher
	disk         *diskQueue
	lookUps      *diskQueue
	goroutines   sync.WaitGroup

	master, frontier, workerSupervisor atomic.Pointer[actor.PID]
	renderer                           atomic.Pointer[actor.PID] // nil without a browser
	workers                            []atomic.Pointer[actor.PID]
}

// openGeneration opens the store and the fetcher. It blocks, and starts no actor.
func (t *Tree) openGeneration(cfg settings.Config) (_ *generation, err error) {
	g := &generation{tree: t, cfg: cfg, disk: newDiskQueue(), lookUps: newDiskQueue(), workers: make([]atomic.Pointer[actor.PID], cfg.Workers.Count)}
	if err := errors.Join(os.RemoveAll(t.spoolDir()), os.MkdirAll(t.spoolDir(), 0o700)); err != nil {
		return nil, err
	}
	g.fetcher, err = fetch.New(fetch.Options{Config: cfg, SpoolDir: t.spoolDir(), Hooks: t.opts.Hooks, Logger: t.opts.Logger})
	if err != nil {
		return nil, err
	}
	if cfg.Cluster.WorkerOnly {
		g.folder.Positions = new(cluster.Positions)
		return g, nil
	}
	store, err := persistence.Open(persistence.Options{Dir: cfg.Crawl.Dir, Output: cfg.Output, Logger: t.opts.Logger, Fail: t.opts.Faults.Commit})
	if err == nil {
		g.store, g.watchUploads = store, store.WatchUploads
		if t.opts.Wrap != nil {
			g.store = t.opts.Wrap(store)
		}
		g.folder, err = frontieractor.ReadFolder(store)
	}
	if err != nil {
		return nil, errors.Join(err, g.stop())
	}
	return g, nil
}

// start spawns the actors and the disk's goroutines. The Master comes first: the others
// send to it at once, and it sends nothing until they have.
func (g *generation) start(ctx actor.Context, seeds []*wire.LinkBatch, restarted bool) error {
	t := g.tree
	machine, err := frontieractor.New(t.now(), frontieractor.Options{
		Node: t.opts.ID, Incarnation: t.newIncarnation(), Folder: g.folder, Seeds: seeds, MoreSeeds: t.opts.MoreSeeds,
		Restarted: restarted, Revisit: t.opts.Revisit, KeepOpen: t.opts.KeepOpen,
		Frontier: frontier.Options{
			Config: g.cfg, Node: g.cfg.Cluster.Name, Once: t.opts.Once, Cookies: t.opts.Cookies,
			SecretDigest: secrets.NewDigester(), LoginDigest: secrets.LoginDigest,
		},
	})
	if err != nil {
		return err
	}
	t.generation.Store(g)
	t.spawn(ctx, "node/master", shell{generation: g, kind: kindMaster, address: &g.master, build: func(time.Time) message.Machine {
		return master.New(t.opts.ID, t.newIncarnation())
	}})
	if browser := g.fetcher.Browser(); browser != nil { // it too is silent until the Frontier has spoken
		t.spawn(ctx, rendererPath, shell{generation: g, kind: kindRenderer, address: &g.renderer, build: func(time.Time) message.Machine {
			return renderer.New(renderer.Options{Node: t.opts.ID, Incarnation: t.newIncarnation(), Tabs: browser.Tabs(), Interval: g.cfg.Cluster.Heartbeat})
		}})
	}
	t.spawn(ctx, "node/frontier", shell{generation: g, kind: kindFrontier, address: &g.frontier, build: func(time.Time) message.Machine {
		return machine // it is never restarted alone
	}})
	g.workerSupervisor.Store(ctx.Spawn(actor.PropsFromProducer(func() actor.Actor {
		return &workerSupervisor{generation: g}
	}, t.stats.mailbox("node/workers"))))
	if g.watchUploads != nil {
		g.watchUploads(func(state storage.Uploads) { t.route(g, message.Effect{Message: message.UploadsChanged(state)}) })
	}
	for _, queue := range []*diskQueue{g.disk, g.lookUps} {
		g.goroutines.Go(func() {
			if err := g.runDiskJobs(queue); err != nil {
				queue.close()
				t.notify(generationFailed{g, kindFrontier, err})
			}
		})
	}
	return nil
}

// stop ends the actors, waits for their goroutines, and closes what they used. It blocks.
func (g *generation) stop() error {
	for _, pid := range []*actor.PID{g.frontier.Load(), g.master.Load(), g.workerSupervisor.Load(), g.renderer.Load()} {
		if pid != nil {
			_ = g.tree.system.Root.StopFuture(pid).Wait() // it times out only if the actor hangs
		}
	}
	g.disk.close()
	g.lookUps.abandon()
	g.goroutines.Wait()
	g.fetcher.Close()
	if g.store == nil {
		return nil
	}
	return g.store.Close()
}
