package tree

import (
	"context"
	"os"
	"runtime/debug"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// slots are one Worker's goroutines. They live on between requests, with their
// grown stacks, and the one used last is used next. Only the actor calls the methods.
type slots struct {
	crew    *crew
	all     []*slot
	idle    []int
	running sync.WaitGroup
}

type slot struct {
	jobs   chan assignment
	job    *core.Job
	ctx    context.Context // lasts until a request is aborted
	cancel context.CancelFunc
}

type assignment struct {
	ctx context.Context
	job *core.Job
}

func (s *slots) perform(worker *actor.PID, m core.Message) {
	if abort, ok := m.(*core.Abort); ok {
		s.all[abort.Slot].cancel()
		return
	}
	if len(s.idle) == 0 {
		added := &slot{jobs: make(chan assignment, 1)}
		s.idle, s.all = append(s.idle, len(s.all)), append(s.all, added)
		s.running.Go(func() { s.work(worker, added.jobs) })
	}
	job := m.(*core.Job)
	job.Slot, s.idle = s.idle[len(s.idle)-1], s.idle[:len(s.idle)-1]
	chosen := s.all[job.Slot]
	if chosen.job = job; chosen.ctx == nil || chosen.ctx.Err() != nil {
		chosen.ctx, chosen.cancel = context.WithCancel(context.Background())
	}
	chosen.jobs <- assignment{chosen.ctx, job}
}

func (s *slots) free(job *core.Job) {
	if job.Slot < len(s.all) && s.all[job.Slot].job == job {
		s.all[job.Slot].job, s.idle = nil, append(s.idle, job.Slot)
	} else if spool := job.Result.GetSpool(); spool != "" {
		// An earlier incarnation ran it, so the Worker drops its result.
		s.crew.busy.Go(func() { _ = os.Remove(spool) })
	}
}

func (s *slots) work(worker *actor.PID, jobs <-chan assignment) {
	var job *core.Job
	permitted := func() bool { return job.Permitted(s.crew.tree.now()) }
	for a := range jobs {
		job = a.job
		job.Result = s.crew.fetch(a.ctx, job, permitted)
		s.crew.tree.system.Root.Send(worker, (*core.Done)(job))
		job = nil
	}
}

// close aborts every request, and calls then once none is open.
func (s *slots) close(then func()) {
	for _, each := range s.all {
		each.cancel()
		close(each.jobs)
	}
	s.crew.busy.Go(func() {
		s.running.Wait()
		then()
	})
}

func (c *crew) fetch(ctx context.Context, job *core.Job, permitted func() bool) (r *wire.Result) {
	t := c.tree
	defer func() {
		if cause := recover(); cause != nil {
			t.opts.Logger.Error("a request panicked", "url", job.Lease.Url, "panic", cause, "stack", string(debug.Stack()))
			r = &wire.Result{Lease: job.Lease.Id, ErrorKind: string(model.ErrPanic), Error: "a panic; the log has its stack"}
		}
	}()
	r = c.fetcher.Fetch(ctx, job.Lease, permitted)
	t.Metrics.Fetched(r)
	if r.Spool != "" && job.Master != t.opts.ID {
		if err := t.link.Load().upload(ctx, job.Master, r); err != nil {
			return &wire.Result{Lease: r.Lease, Cancelled: true}
		}
	}
	return r
}
