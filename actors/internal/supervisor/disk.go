package supervisor

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// diskQueue has the jobs of one goroutine that works on the store. The Frontier
// bounds what it asks for, so adding never waits.
type diskQueue struct {
	mu     sync.Mutex
	wake   sync.Cond
	jobs   []message.DiskJob
	closed bool
}

func newDiskQueue() *diskQueue {
	d := new(diskQueue)
	d.wake.L = &d.mu
	return d
}

func (d *diskQueue) add(job message.DiskJob) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.jobs = append(d.jobs, job)
		d.wake.Signal()
	}
}

// close lets the jobs that are queued finish.
func (d *diskQueue) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.wake.Signal()
}

// abandon is close for jobs that nobody waits for any more.
func (d *diskQueue) abandon() {
	d.close()
	d.take()
}

func (d *diskQueue) take() []message.DiskJob {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.jobs) == 0 && !d.closed {
		d.wake.Wait()
	}
	jobs := d.jobs
	d.jobs = nil
	return jobs
}

// queueFor keeps look-ups, which may read for long, from delaying commits.
func (g *generation) queueFor(job message.Message) *diskQueue {
	if _, isLookUp := job.(message.LookUp); isLookUp {
		return g.lookUps
	}
	return g.disk
}

// runDiskJobs runs jobs until the queue is closed, or one fails.
func (g *generation) runDiskJobs(queue *diskQueue) (err error) {
	defer func() {
		if r := recover(); r != nil {
			g.tree.opts.Logger.Error("the store panicked", "panic", r, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	store := timedStore{g.store, g.tree.Control.Metrics}
	for jobs := queue.take(); len(jobs) > 0; jobs = queue.take() {
		for i, job := range jobs {
			m, err := job.Run(store)
			jobs[i] = nil
			if err != nil {
				return err
			}
			if isFollowerCommit(job) {
				g.tree.followerCommits.Add(1)
			}
			if m != nil {
				g.tree.route(g, message.Effect{Message: m})
			}
		}
	}
	return nil
}

func isFollowerCommit(job message.DiskJob) bool {
	commit, _ := job.(message.Commit)
	_, follows := commit.Then.(message.FollowerCommitted)
	return follows && len(commit.Commit.Writes) > 0
}

// timedStore records how long commits take, and how much is read.
type timedStore struct {
	storage.Store
	metrics *metrics.Metrics
}

func (s timedStore) Commit(c storage.Commit) error {
	began := time.Now()
	err := s.Store.Commit(c)
	if err == nil {
		s.metrics.Committed(c, time.Since(began))
	}
	return err
}

func (s timedStore) Get(p model.Partition, key []byte) ([]byte, error) {
	value, err := s.Store.Get(p, key)
	s.metrics.ReadFromStore(len(value))
	return value, err
}

func (s timedStore) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	return s.Store.Scan(p, prefix, from, func(key, value []byte) bool {
		s.metrics.ReadFromStore(len(value))
		return visit(key, value)
	})
}
