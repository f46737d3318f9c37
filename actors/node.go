// Package actors runs a crawl inside a Go program.
//
// Build a [Node] from a config, then [Node.Run] it, or range over [Node.Results].
// A [Pipeline] adds your own code to each page, and a [Source] feeds tasks in. With a
// [cluster] table in the config, the same program is one node of a cluster. To give
// it the troupe command line as well, pass its [Options] to cli.Main.
package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/actors/config"
	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/supervisor"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/persistence"
)

// Errors of [Node.Run].
var (
	// ErrUnreachable means that the crawl ended without an answer to any seed or task.
	ErrUnreachable = errors.New("no request got an answer")
	// ErrWaiting means that URLs are left for hosts that stopped answering, for a login that failed, or because of a fault
	// on our side, such as having no network. Run the crawl again.
	ErrWaiting = errors.New("URLs are left waiting for hosts that stopped answering; run it again to try them")
	// ErrOtherCrawl means that the folder holds a crawl that has none of the given seeds.
	ErrOtherCrawl = errors.New("the folder holds another crawl")
)

// ErrNotFound means that no task has the id that [Node.Task] was given.
var ErrNotFound = api.ErrNotFound

var errUsed = errors.New("this node has already run, or is closed; make a new one")

// Options are what a program adds to a config. The zero value is none.
type Options struct {
	// Logger is slog's default if nil.
	Logger *slog.Logger
	// Once makes a recrawl visit what is due and end, rather than stay up.
	Once bool
	// Revisit makes the run visit every page once more, whatever [recrawl] says, and then end.
	// If an earlier run was interrupted while it did that, this run does the rest.
	Revisit bool
	// Pipeline is a [Pipeline], or nil.
	Pipeline Stages
	// Source, if set, gives tasks. The crawl does not end before it does.
	Source Source
	// BeforeStart runs before the first request; an error ends the run.
	BeforeStart func(ctx context.Context) error
	// AfterStart runs once the node takes [Node.Add]. The crawl does not end before
	// it returns, and an error stops the run.
	AfterStart func(ctx context.Context, node *Node) error
	// OnError hears of each error, panic or timeout in the Pipeline. Calls may overlap.
	OnError func(url string, err error)

	faults supervisor.Faults
}

// Node is one process's part of a crawl. It runs once.
type Node struct {
	cfg   config.Config
	opts  Options
	lock  io.Closer
	lists io.Closer // the temporary file of long lists of seeds and tasks
	tree  *supervisor.Tree

	completer *completer
	feeding   feeding
	timeIsUp  atomic.Bool // crawl.max_duration has stopped the run

	life context.Context // ends when the folder is released
	end  context.CancelFunc

	mu    sync.Mutex
	used  bool            // Run or Close has been called
	seeds *frontier.Seeds // nil once they are given to the actors
}

// New checks a config and its bucket, reads the files that it names, and locks the crawl's folder
// until Run returns or Close is called.
func New(cfg config.Config, opts Options) (*Node, error) {
	if err := config.Check(cfg); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	settings.FitPermit(&cfg.Cluster)
	if cfg.Cluster.Name == "" {
		name, _ := os.Hostname()
		cfg.Cluster.Name = cmp.Or(name, "troupe")
	}
	if err := cmp.Or(admin.Check(cfg.Admin), secrets.Check(cfg), rendering.Check(cfg)); err != nil {
		return nil, &config.Error{Problem: err.Error()}
	}
	if err := checkBucket(cfg, opts.Logger); err != nil {
		return nil, err
	}
	in, jars, err := readInput(cfg, opts.Logger)
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, opts: opts, seeds: in.first, lists: &in.file}
	id, lock, err := persistence.Identity(cfg.Crawl.Dir)
	if err != nil {
		_ = n.lists.Close() // nothing will read it
		return nil, storage.ExplainFullDisk(err)
	}
	caller := caller{cfg.Extract.Timeout, opts.Logger, opts.OnError, newOverdueCalls(cfg.Extract.Timeout)}
	n.life, n.end = context.WithCancel(context.Background())
	n.lock, n.completer = lock, &completer{caller: caller}
	o := supervisor.Options{
		ID: id, Config: cfg, Logger: opts.Logger, Once: opts.Once || opts.Revisit, Revisit: opts.Revisit, Cookies: jars, Faults: opts.faults,
		MoreSeeds: in.rest,
		KeepOpen:  func() bool { return n.feeding.open.Load() > 0 || n.completer.behind() }, Wrap: n.completer.wrap,
	}
	if opts.Pipeline != nil {
		o.Hooks, n.completer.complete = opts.Pipeline.bind(caller)
	}
	n.tree = supervisor.New(o)
	n.completer.caughtUp = n.tree.Recheck
	return n, nil
}

// Run crawls until there is nothing left, or until ctx ends. Then it lets open
// requests finish, commits, and returns nil; the next run goes on from there.
func (n *Node) Run(ctx context.Context) error { return n.run(ctx, nil) }

// Close releases the folder of a node that has not run. Once Run has been called it does nothing.
func (n *Node) Close() error {
	if !n.markUsed() {
		return nil
	}
	return n.release()
}

// markUsed reports whether the caller is the first to run or close the node.
func (n *Node) markUsed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	first := !n.used
	n.used = true
	return first
}

func (n *Node) takeSeeds() *frontier.Seeds {
	n.mu.Lock()
	defer n.mu.Unlock()
	seeds := n.seeds
	n.seeds = nil
	return seeds
}

func (n *Node) release() error {
	n.takeSeeds()
	n.end()
	return errors.Join(n.lists.Close(), n.lock.Close())
}

func (n *Node) run(ctx context.Context, show resultsLoop) (err error) {
	if !n.markUsed() {
		return errUsed
	}
	n.completer.show = show
	defer func() {
		if failure := n.release(); failure != nil {
			err = errors.Join(err, failure)
		}
		err = storage.ExplainFullDisk(err)
	}()
	if n.opts.BeforeStart != nil {
		if err := hook("BeforeStart", func() error { return n.opts.BeforeStart(ctx) }); err != nil {
			return err
		}
	}
	server, err := admin.Start(admin.Options{
		Settings: n.cfg.Admin, Dir: n.cfg.Crawl.Dir, Control: n.tree.Control,
		Metrics: n.tree.Control.Metrics.Registry, Healthy: n.tree.Control.Healthy, Logger: n.opts.Logger,
	})
	if err != nil {
		return err
	}
	defer func() {
		server.End(n.describeEnd(ctx, err))
		if failure := server.Close(); failure != nil {
			err = errors.Join(err, failure)
		}
	}()
	restoreLastRun, err := lastrun.Save(n.cfg)
	if err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	stuck := n.completer.caller.overdue.stuck
	defer context.AfterFunc(stuck, stop)()
	start := n.feed(running, stop)
	ended, err := n.tree.Run(running, n.takeSeeds().Batches(), func() {
		if url := server.URL(); url != "" {
			n.opts.Logger.Info("started", "status_page", url+"/")
		}
		start()
	})
	stop()
	if ended.OtherCrawl {
		err = errors.Join(err, restoreLastRun())
	}
	return cmp.Or(errors.Join(err, n.feeding.group.Wait(), context.Cause(stuck)), n.runError(ended))
}

// runError turns the way in which the crawl ended into the error of Run.
func (n *Node) runError(ended message.Ended) error {
	switch {
	case ended.OtherCrawl:
		return fmt.Errorf("%w: the crawl in %s has none of these seeds; use another folder with --dir, move that crawl aside with --fresh, "+
			"or give one of its seeds too in order to add to it", ErrOtherCrawl, n.cfg.Crawl.Dir)
	case ended.UploadFailure != "":
		return uploadError(ended.UploadFailure)
	case !ended.Finished:
		return nil
	case ended.LoginFailure != "":
		return loginError(ended.LoginFailure)
	case ended.Stranded > 0 && ended.Outage != "":
		return outageError{ended.Stranded, ended.Outage}
	case ended.Stranded > 0:
		return fmt.Errorf("%d %w", ended.Stranded, ErrWaiting)
	case !explain.Unreached(ended.Counts):
		return nil
	case ended.Counts.Tasks.Error > 0:
		return fmt.Errorf("%w; a task whose error_kind is %s may still have been acted on", ErrUnreachable, model.ErrAnswerLost)
	}
	return fmt.Errorf("no seed could be reached: %w", ErrUnreachable)
}

// loginError is ErrWaiting, with a text that says why a login failed.
type loginError string

func (e loginError) Error() string { return "URLs stay queued, because " + string(e) }

func (loginError) Unwrap() error { return ErrWaiting }

// outageError is ErrWaiting, with a text that blames no host.
type outageError struct {
	urls  int64
	cause string
}

func (e outageError) Error() string {
	return fmt.Sprintf("%s queued after %.0f minutes of failures on our side: %s; mend that and run it again",
		english.Plural(int(e.urls), "URL stays", "URLs stay"), model.OutageLimit.Minutes(), e.cause)
}

func (outageError) Unwrap() error { return ErrWaiting }

// limitDuration stops the whole crawl after crawl.max_duration.
func (n *Node) limitDuration(ctx context.Context, stop func()) {
	select {
	case <-ctx.Done():
	case <-time.After(n.cfg.Crawl.MaxDuration):
		n.timeIsUp.Store(true)
		n.opts.Logger.Info("crawl.max_duration is over; stopping")
		if n.tree.Control.Stop(ctx) != nil {
			stop()
		}
	}
}

// Add queues tasks and returns their ids. While the node runs, it returns once they
// are committed; before, they join the seeds. If one is invalid, none is queued.
func (n *Node) Add(ctx context.Context, tasks ...Task) (ids []string, err error) {
	addition, seeds := api.Addition{Tasks: tasks}, new(frontier.Seeds)
	added, err := control.Gather(seeds, addition)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	early := n.seeds != nil
	if early {
		_, err = control.Gather(n.seeds, addition)
	}
	n.mu.Unlock()
	if !early {
		_, err = whileUp(ctx, n, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, n.tree.Control.AddSeeds(ctx, seeds.Batches())
		})
	}
	if err != nil {
		return nil, err
	}
	return added.Tasks, nil
}

// Task looks a task up by its id, while the node runs.
func (n *Node) Task(ctx context.Context, id string) (TaskInfo, error) {
	return whileUp(ctx, n, func(ctx context.Context) (TaskInfo, error) { return n.tree.Control.Task(ctx, id) })
}

// whileUp keeps a question from waiting for a node that is closed, or failed to start.
func whileUp[T any](ctx context.Context, n *Node, ask func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.life, cancel)()
	answer, err := ask(ctx)
	switch {
	case err == nil:
		return answer, nil
	case n.life.Err() != nil:
		return none, control.ErrUnavailable
	}
	return none, err
}

// Status covers the whole crawl. After Run it is the final one.
func (n *Node) Status(ctx context.Context) (Status, error) { return n.tree.Control.Status(ctx) }
