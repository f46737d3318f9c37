// Package supervisor runs a node: the supervisor tree on Proto.Actor, and the goroutines
// that do its I/O.
//
//	node               restarts its children with back-off; gives up on one that keeps failing
//	├── master         a shell around master.Master
//	├── frontier       a shell around frontieractor.Actor
//	├── workers        restarts each Worker on its own
//	│   └── worker-N   a shell around worker.Worker, with its slots
//	├── renderer       a shell around renderer.Renderer, with its tabs; only with a browser
//	└── heartbeat      a shell around heartbeat.Heartbeat
//
// It decides nothing about the crawl: the state machines do. Start with [Tree.Run],
// and see Tree.route for how a message finds its receiver.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/remote"
	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Options describe a node. Its folder is locked, and Config.Cluster.Name is filled in.
type Options struct {
	ID      string
	Config  settings.Config
	Logger  *slog.Logger
	Once    bool
	Revisit bool
	Cookies map[string]*cookies.Jar
	Hooks   fetch.Hooks
	// MoreSeeds reads the seeds that follow those given to Run.
	MoreSeeds []message.ReadSeeds
	// KeepOpen, if set, keeps the crawl from ending while it returns true. Call Recheck after a change.
	KeepOpen func() bool
	// Wrap, if set, is put around the store each time that it is opened.
	Wrap   func(storage.Store) storage.Store
	Faults Faults
}

// Faults let tests break a node.
type Faults struct {
	Receive func(actor string, m message.Message) // may panic
	Commit  func(storage.Step) error
}

// Tree is a node's actors.
type Tree struct {
	// Control answers calls while Run lasts, and gives the final status after it.
	Control *control.Controller

	opts               Options
	start              time.Time
	system             *actor.ActorSystem
	frontierDispatcher residentDispatcher
	stats              actorStats
	followerCommits    atomic.Int64 // that have changed this node's copies
	done               chan struct{}

	root       atomic.Pointer[actor.PID]
	heartbeat  atomic.Pointer[actor.PID]
	generation atomic.Pointer[generation]  // nil while it is being replaced
	link       atomic.Pointer[remote.Link] // nil on a standalone node
}

// New returns a Tree that has not started.
func New(o Options) *Tree {
	t := &Tree{opts: o, start: time.Now(), done: make(chan struct{}), frontierDispatcher: make(residentDispatcher, 1)}
	t.Control = control.New(controlled{t}, control.Options{ID: o.ID, Config: o.Config, Logger: o.Logger, Start: t.start, Done: t.done})
	t.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler) // the shells log failures, with their stacks
	}))
	return t
}

// newIncarnation returns the time in nanoseconds. Nothing counts up as fast as that, so
// it is above every number that was counted from an earlier one, in this process or another.
func (t *Tree) newIncarnation() uint64 {
	return uint64(t.start.UnixNano()) + uint64(time.Since(t.start))
}

// now reads only the monotonic clock, which is half the cost of time.Now.
func (t *Tree) now() time.Time { return t.start.Add(time.Since(t.start)) }

func (t *Tree) clustered() bool { return t.opts.Config.Cluster.Listen != "" }

func (t *Tree) spoolDir() string { return filepath.Join(t.opts.Config.Crawl.Dir, "state", "spool") }

// ErrClustered refuses to run a part of a cluster's crawl as if it were the whole.
var ErrClustered = errors.New("this folder is one node's share of a cluster's crawl; run it with its [cluster] table")

// Run crawls until the run ends, or ctx does and the node has drained. started is
// called once the actors are up, unless the run is refused or stopped first.
func (t *Tree) Run(ctx context.Context, seeds []*wire.LinkBatch, started func()) (message.Ended, error) {
	defer close(t.done)
	defer t.system.Shutdown()
	go t.frontierDispatcher.run()
	defer t.frontierDispatcher.stop()
	first, err := t.openGeneration(t.opts.Config)
	if err != nil {
		return message.Ended{}, err
	}
	meshHealth, meshFailed := context.WithCancelCause(context.Background()) // the Mesh may fail before there is a root to tell
	defer meshFailed(nil)
	if t.clustered() {
		err = t.connect(first.folder.Crawl, meshFailed)
	} else if first.folder.Clustered {
		err = fmt.Errorf("%s: %w", t.opts.Config.Crawl.Dir, ErrClustered)
	}
	if err != nil {
		return message.Ended{}, errors.Join(err, first.stop())
	}
	root := &root{tree: t, generation: first, seeds: seeds, started: sync.OnceFunc(started), exit: make(chan error, 1)}
	pid := t.system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return root }, actor.WithSupervisor(root), t.stats.mailbox("node")))
	defer context.AfterFunc(ctx, func() { t.system.Root.Send(pid, interrupt{}) })()
	defer context.AfterFunc(meshHealth, func() { t.system.Root.Send(pid, fatal{context.Cause(meshHealth)}) })()
	stopWatching := t.watchInBackground()

	err = <-root.exit
	stopWatching()
	_ = t.system.Root.StopFuture(pid).Wait() // it times out only if an actor hangs, and the run is over anyway
	if link := t.link.Load(); link != nil {
		err = errors.Join(err, link.Close(root.transferLeadership))
	}
	return root.ended, err
}

func (t *Tree) connect(crawl string, meshFailed func(error)) error {
	link, err := remote.Open(remote.Options{
		ID: t.opts.ID, Config: t.opts.Config, Crawl: crawl, SpoolDir: t.spoolDir(), System: t.system, Logger: t.opts.Logger,
		NewTerm: t.newIncarnation, Fail: meshFailed,
		Deliver: func(m message.Message) {
			if t.link.Load() != nil { // before that, nothing could be answered
				t.send(m)
			}
		},
	})
	t.link.Store(link)
	return err
}

// watchInBackground saves the tally of outcomes and logs changes in the cluster, until stop is called.
func (t *Tree) watchInBackground() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { t.Control.SaveTallies(ctx) })
	if t.clustered() {
		watching.Go(func() { t.Control.LogClusterChanges(ctx) })
	}
	return func() {
		cancel()
		watching.Wait()
	}
}

// Recheck makes the Frontier call Options.KeepOpen again.
func (t *Tree) Recheck() { t.send(message.Recheck{}) }

// send delivers a message on this node, to the current generation.
func (t *Tree) send(m message.Message) { t.route(t.generation.Load(), message.Effect{Message: m}) }

// route delivers an effect. Messages stay within the sender's generation g, so a
// stale actor cannot reach a restarted one.
func (t *Tree) route(g *generation, e message.Effect) {
	if e.Node != "" && e.Node != t.opts.ID {
		t.link.Load().Send(e.Node, e.Message)
		return
	}
	var pid *actor.PID
	switch to := message.ReceiverOf(e.Message); {
	case to == message.ToHeartbeat:
		pid = t.heartbeat.Load()
	case to == message.ToSupervisor:
		pid = t.root.Load()
	case to == message.ToControl:
		t.Control.Receive(e.Message)
	case to == message.ToRaft:
		t.link.Load().Raft.Send(e.Message)
	case g == nil: // the receiver is being restarted, and will recover from the store
	case to == message.ToMaster:
		pid = g.master.Load()
	case to == message.ToFrontier:
		pid = g.frontier.Load()
	case to == message.ToRenderer:
		pid = g.renderer.Load()
	case to == message.ToDisk:
		g.queueFor(e.Message).add(e.Message.(message.DiskJob))
	default:
		// Only an Order names its Worker. A Worker's other messages come from its own slots and supervisor.
		order, ok := e.Message.(message.Order)
		if !ok {
			panic(message.Unhandled("router", e.Message))
		}
		if int(order.Worker) < len(g.workers) {
			pid = g.workers[order.Worker].Load()
		}
	}
	if pid != nil {
		t.system.Root.Send(pid, e.Message)
	}
}
