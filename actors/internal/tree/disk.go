package tree

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// disk is the queue of the one goroutine that works on the store. The Frontier
// bounds what it asks for, so adding never waits.
type disk struct {
	mu     sync.Mutex
	wake   sync.Cond
	jobs   []core.DiskJob
	closed bool
}

func newDisk() *disk {
	d := new(disk)
	d.wake.L = &d.mu
	return d
}

func (d *disk) add(job core.DiskJob) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.jobs = append(d.jobs, job)
		d.wake.Signal()
	}
}

// close lets the jobs that are queued finish.
func (d *disk) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	d.wake.Signal()
}

func (d *disk) take() []core.DiskJob {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.jobs) == 0 && !d.closed {
		d.wake.Wait()
	}
	jobs := d.jobs
	d.jobs = nil
	return jobs
}

// work runs jobs until the queue is closed, or one fails.
func (c *crew) work() (err error) {
	defer func() {
		if r := recover(); r != nil {
			c.tree.opts.Logger.Error("the store panicked", "panic", r, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	store := timed{c.store, c.tree.Metrics}
	for jobs := c.disk.take(); len(jobs) > 0; jobs = c.disk.take() {
		for i, job := range jobs {
			m, err := job.Run(store)
			if jobs[i] = nil; err != nil {
				return err
			}
			if m != nil {
				c.tree.route(c, core.Effect{To: core.Address{Part: core.ToFrontier}, Message: m})
			}
		}
	}
	return nil
}

type timed struct {
	storage.Store
	metrics *metrics.Metrics
}

func (s timed) Commit(c storage.Commit) error {
	began := time.Now()
	err := s.Store.Commit(c)
	if err == nil {
		s.metrics.Committed(c, time.Since(began))
	}
	return err
}
