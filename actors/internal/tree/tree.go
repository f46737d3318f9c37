// Package tree runs a node: the supervisor tree on Proto.Actor, and the goroutines
// that do its I/O.
//
//	node               restarts its children with back-off; gives up on one that keeps failing
//	├── master         core.Master
//	├── frontier       core.Keeper
//	├── workers
//	│   └── worker-N   core.Worker
//	└── heartbeat      core.Pulse
//
// It decides nothing about the crawl: package core does. Start with [Tree.Run].
package tree

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/fetch"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Options describe a node. Its folder is locked, and Config.Cluster.Name is filled in.
type Options struct {
	ID      string
	Config  settings.Config
	Logger  *slog.Logger
	Once    bool
	Cookies map[string]*cookies.Jar
	Hooks   fetch.Hooks
	// Held, if set, keeps the crawl from ending. Recheck follows a change.
	Held func() bool
	// Wrap, if set, is put around the store each time that it is opened.
	Wrap   func(storage.Store) storage.Store
	Faults Faults
}

// Faults let tests break a node.
type Faults struct {
	Receive func(actor string, m core.Message) // may panic
	Commit  func(storage.Step) error
}

// Tree is a node's actors. It is an api.Control while Run lasts.
type Tree struct {
	opts     Options
	start    time.Time
	Metrics  *metrics.Metrics
	system   *actor.ActorSystem
	resident resident

	root      atomic.Pointer[actor.PID]
	heartbeat atomic.Pointer[actor.PID]
	crew      atomic.Pointer[crew] // nil while it is being replaced
	link      atomic.Pointer[link] // nil without a cluster
	calls     calls
	meter     meter // of outcomes
	waits     meter // of microseconds that goroutines wait for a processor
	done      chan struct{}

	mu     sync.Mutex
	actors map[string]*vitals // by path
	final  *status.Status
}

// New returns a Tree that has not started.
func New(o Options) *Tree {
	t := &Tree{opts: o, start: time.Now(), actors: map[string]*vitals{}, done: make(chan struct{}), resident: make(resident, 1)}
	t.Metrics = metrics.New(t.sample)
	t.calls.last = t.fresh()
	t.system = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler) // the shells log failures, with their stacks
	}))
	return t
}

// fresh returns a number above any that was counted up from an earlier one, in this process or another.
func (t *Tree) fresh() uint64 { return uint64(t.start.UnixNano()) + uint64(time.Since(t.start)) }

// now reads only the monotonic clock, which is half the cost of time.Now.
func (t *Tree) now() time.Time { return t.start.Add(time.Since(t.start)) }

func (t *Tree) clustered() bool { return t.opts.Config.Cluster.Listen != "" }

// ErrClustered refuses to run a part of a cluster's crawl as if it were the whole.
var ErrClustered = errors.New("this folder is one node's share of a cluster's crawl; run it with its [cluster] table")

// Run crawls until the run ends, or ctx does and the node has drained. started is
// called once the actors are up, unless the run is refused or stopped first.
func (t *Tree) Run(ctx context.Context, seeds []*wire.LinkBatch, started func()) (core.Ended, error) {
	defer close(t.done)
	defer t.system.Shutdown()
	go t.resident.run()
	defer func() { t.resident <- nil }()
	first, err := t.newCrew(t.opts.Config)
	if err != nil {
		return core.Ended{}, err
	}
	if t.clustered() {
		err = t.connect(first.folder.Crawl)
	} else if first.folder.Clustered {
		err = fmt.Errorf("%s: %w", t.opts.Config.Crawl.Dir, ErrClustered)
	}
	if err != nil {
		return core.Ended{}, errors.Join(err, first.disband())
	}
	root := &supervisor{tree: t, crew: first, seeds: seeds, started: sync.OnceFunc(started), exit: make(chan error, 1)}
	pid := t.system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return root }, actor.WithSupervisor(root), t.mailbox("node")))
	defer context.AfterFunc(ctx, func() { t.system.Root.Send(pid, interrupt{}) })()

	err = <-root.exit
	_ = t.system.Root.StopFuture(pid).Wait() // it times out only if an actor hangs, and the run is over anyway
	if l := t.link.Load(); l != nil {
		err = errors.Join(err, l.close(root.abdicate))
	}
	return root.ended, err
}

// Recheck makes the Frontier look at Options.Held again.
func (t *Tree) Recheck() { t.send(core.ToFrontier, core.Recheck{}) }

func (t *Tree) send(to core.Part, m core.Message) {
	t.route(t.crew.Load(), core.Effect{To: core.Address{Part: to}, Message: m})
}

// route delivers an effect. Those for a crew go to the sender's own, so that what
// is left of one that failed cannot reach its successor.
func (t *Tree) route(c *crew, e core.Effect) {
	var pid *actor.PID
	switch to := e.To; {
	case to.Node != "" && to.Node != t.opts.ID:
		t.link.Load().send(to.Node, core.Seal(e.Message))
	case to.Part == core.ToHeartbeat:
		pid = t.heartbeat.Load()
	case to.Part == core.ToNode:
		pid = t.root.Load()
	case to.Part == core.ToCaller:
		t.calls.answer(e.Message.(*wire.Answer))
	case to.Part == core.ToRaft:
		t.link.Load().consult(e.Message)
	case c == nil:
	case to.Part == core.ToMaster:
		pid = c.master.Load()
	case to.Part == core.ToFrontier:
		pid = c.frontier.Load()
	case to.Part == core.ToDisk:
		c.disk.add(e.Message.(core.DiskJob))
	case int(to.Worker) < len(c.workers):
		pid = c.workers[to.Worker].Load()
	}
	if pid != nil {
		t.system.Root.Send(pid, e.Message)
	}
}
