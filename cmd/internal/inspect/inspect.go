// Package inspect works without a running node: it answers questions from a stopped
// crawl's folder, changes it for the operator, and tries a config on one page.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/persistence"
)

// Crawl is a stopped crawl's folder, which it keeps locked. It is an api.Inspector.
type Crawl struct {
	cfg       settings.Config
	id        string // the node's
	lock      io.Closer
	store     *persistence.Store
	frontier  *frontier.Frontier
	loaded    [model.Partitions]bool
	excludes  excludes.List
	positions *cluster.Positions
	clustered bool // the folder has only the partitions that one node owned or followed

	hostChanges hostchanges.List
}

func lock(dir string) (id string, _ io.Closer, _ error) {
	if _, err := os.Stat(filepath.Join(dir, "state")); err != nil {
		return "", nil, fmt.Errorf("there is no crawl in %q; name its folder with --dir, or its config file with -c", dir)
	}
	return persistence.Identity(dir)
}

// WhyNoAnswer gives the cause and the remedy, after no process has answered for dir.
func WhyNoAnswer(dir string) error {
	_, folderLock, err := lock(dir)
	if errors.Is(err, persistence.ErrLocked) {
		return silentProcess(dir)
	} else if err != nil {
		return err
	}
	return errors.Join(fmt.Errorf("%w; start it with `troupe run --continue --dir %s`", admin.ErrNotRunning, dir), folderLock.Close())
}

// silentProcess explains a folder that a process has locked, when that process does not answer.
func silentProcess(dir string) error {
	if admin.Announced(dir) {
		return fmt.Errorf("the process that uses %q does not answer at its admin.listen; end it with SIGTERM", dir)
	}
	return fmt.Errorf("the process that uses %q has no admin server; restart it with an address in admin.listen", dir)
}

// Open opens the crawl in cfg's folder.
func Open(cfg settings.Config) (_ *Crawl, err error) {
	c := &Crawl{cfg: cfg}
	c.id, c.lock, err = lock(cfg.Crawl.Dir)
	if errors.Is(err, persistence.ErrLocked) {
		// The error's own advice, `troupe stop`, would get no answer either.
		return nil, fmt.Errorf("%w: %w", persistence.ErrLocked, silentProcess(cfg.Crawl.Dir))
	} else if err != nil {
		return nil, err
	}
	c.store, err = persistence.OpenState(cfg.Crawl.Dir)
	if err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	if err := c.read(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// read loads the state that every answer depends on.
func (c *Crawl) read() error {
	kept, err := storage.ReadKept(c.store)
	if err != nil {
		return err
	}
	c.excludes, err = excludes.Read(c.store)
	if err != nil {
		return err
	}
	c.hostChanges, err = hostchanges.Read(c.store)
	if err != nil {
		return err
	}
	c.frontier, err = frontier.New(time.Now(), frontier.Options{
		Config: c.cfg, NodeID: c.id, Kept: kept, Excludes: c.excludes.Patterns(),
		SecretDigest: secrets.NewDigester(), LoginDigest: secrets.LoginDigest,
	})
	if err != nil {
		return err
	}
	err = c.store.Scan(storage.Local, []byte(storage.KeyClustered), nil, func(_, _ []byte) bool {
		c.clustered = true
		return false
	})
	switch limit := c.cfg.Crawl.MaxPages; {
	case err != nil:
	case c.clustered:
		c.positions, err = cluster.ReadPositions(c.store)
	case limit > 0:
		err = c.loadAll()
		c.frontier.Allow(limit - c.frontier.Totals().Pages)
	}
	return err
}

// Close unlocks the folder.
func (c *Crawl) Close() error { return errors.Join(c.store.Close(), c.lock.Close()) }

func (c *Crawl) load(p model.Partition) error {
	if c.loaded[p] {
		return nil
	}
	state, err := frontier.Load(c.store, p)
	if err == nil {
		c.loaded[p] = true
		c.frontier.Adopt(time.Now(), state, 1)
		err = c.replayHostChanges(p)
	}
	return err
}

func (c *Crawl) loadAll() error {
	for p := range model.Partition(model.Partitions) {
		if err := c.load(p); err != nil {
			return err
		}
	}
	return nil
}

func (c *Crawl) hasCopy(p model.Partition) bool {
	return !c.clustered || c.positions[p] != (cluster.Position{})
}

// Clustered reports whether the folder is that of a cluster's node.
func (c *Crawl) Clustered() bool { return c.clustered }

// Copies counts the partitions that the folder has.
func (c *Crawl) Copies() (n int) {
	for p := range model.Partition(model.Partitions) {
		if c.hasCopy(p) {
			n++
		}
	}
	return n
}

func (c *Crawl) loadHost(name string) error {
	p := urls.PartitionOf(name)
	if !c.hasCopy(p) {
		return fmt.Errorf("%w: this node has no copy of the partition of %s; ask another node, or start the cluster", api.ErrNotFound, name)
	}
	return c.readHost(name)
}

// readHost loads a host's partition, and the host too if it is dormant.
func (c *Crawl) readHost(name string) error {
	if err := c.load(urls.PartitionOf(name)); err != nil {
		return err
	}
	return c.frontier.ReadHost(c.store, name)
}

// Status implements api.Inspector.
func (c *Crawl) Status(context.Context) (status.Status, error) {
	if err := c.loadAll(); err != nil {
		return status.Status{}, err
	}
	if err := c.frontier.CountDormantHosts(c.store); err != nil {
		return status.Status{}, err
	}
	s := c.frontier.Report(time.Now())
	s.Excludes = c.excludes.Patterns()
	s.State, s.LimitedBy, s.SecondsLeft = status.Stopped, status.ByNothing, 0
	switch {
	case c.isWorkerOnly():
		s.Notes = append(s.Notes, keepsNoState)
	case c.clustered:
		s.Notes = append(s.Notes, "the figures cover only the partitions that this node owned or followed")
	case status.URLsLeft(s.Counts) == 0 && s.Done > 0:
		s.State = status.Finished
	}
	err := c.addMissing(&s)
	s.Notes = append(s.Notes, explain.Notes(&s, c.cfg)...)
	return s, err
}

// Why implements api.Inspector.
func (c *Crawl) Why(_ context.Context, typed string) (api.Why, error) {
	return explain.Trace(typed, func(url string) (api.Why, error) {
		if err := c.loadHost(urls.Split(url).Host); err != nil {
			return api.Why{}, err
		}
		return c.frontier.Why(time.Now(), url)(c.store)
	})
}

// Host implements api.Inspector.
func (c *Crawl) Host(_ context.Context, typed string) (status.HostInfo, error) {
	name, err := explain.HostName(typed)
	if err == nil {
		err = c.loadHost(name)
	}
	if err != nil {
		return status.HostInfo{}, err
	}
	return c.frontier.Host(time.Now(), name)
}

// Task implements api.Inspector.
func (c *Crawl) Task(_ context.Context, id string) (model.TaskInfo, error) {
	if err := c.loadAll(); err != nil {
		return model.TaskInfo{}, err
	}
	finish, err := c.frontier.Task(id)
	if err != nil {
		return model.TaskInfo{}, err
	}
	return finish(c.store)
}

// Retry does what api.Control's Retry does. The next run fetches the URLs. For a cluster's node
// Retry queues nothing, and reports that it has postponed the retry until that node's next run.
func (c *Crawl) Retry(ctx context.Context, node string) (queued int64, postponed bool, err error) {
	if err := c.checkChangeable(); err != nil {
		return 0, false, err
	}
	switch {
	case !c.clustered:
		queued, err = c.retryNow(ctx, node)
		return queued, false, err
	case node != "": // only the running cluster knows whether the name is right
		return 0, false, fmt.Errorf("%w: a cluster takes --node only while it runs; start every node with `troupe run --continue --daemon`, "+
			"and give the command again", api.ErrInvalid)
	}
	return 0, true, lastrun.RequestRetry(c.cfg.Crawl.Dir)
}

func (c *Crawl) retryNow(ctx context.Context, node string) (int64, error) {
	if err := c.loadAll(); err != nil {
		return 0, err
	}
	for started := false; ctx.Err() == nil; {
		started = started || c.frontier.Retry(node)
		if err := c.step(); err != nil {
			return 0, err
		}
		if n, done := c.frontier.Retried(); started && done {
			err := c.ownTally().Save(c.outputDir(), c.id)
			if n == 0 && node != "" && err == nil {
				machine, _ := os.Hostname()
				err = explain.CheckNodeName(node, []string{cmp.Or(c.cfg.Cluster.Name, machine)}, c.frontier.Writers())
			}
			return n, err
		}
	}
	return 0, ctx.Err()
}

// step does the reads that the frontier wants, and commits what follows from them.
func (c *Crawl) step() error {
	for _, read := range c.frontier.Reads() {
		if err := read.Do(c.store); err != nil {
			return err
		}
		c.frontier.Loaded(time.Now(), read)
	}
	commit, number := c.frontier.Flush()
	c.frontier.Replicated(number) // nothing else happens before the commit is stored
	return c.store.Commit(commit)
}

// Recover makes a stopped node the only one of a cluster that has lost its majority.
func Recover(cfg settings.Config) error {
	id, folderLock, err := lock(cfg.Crawl.Dir)
	if err != nil {
		return err
	}
	return errors.Join(cluster.Recover(cfg.Crawl.Dir, id), folderLock.Close())
}
