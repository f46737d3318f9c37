package supervisor

import (
	"context"
	"os"
	"runtime/debug"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// slots are one Worker's goroutines. They live on between requests, with their
// grown stacks, and the one used last is used next. Only the Worker's shell calls the methods.
type slots struct {
	generation *generation
	all        []*slot
	idle       []int
	running    sync.WaitGroup
}

type slot struct {
	jobs    chan assignment
	job     *message.Job
	request progress.Request
	ctx     context.Context // lasts until a request is aborted
	cancel  context.CancelFunc
}

type assignment struct {
	ctx context.Context
	job *message.Job
}

func (s *slots) receive(worker *actor.PID, m message.Message) {
	switch m := m.(type) {
	case message.Fetch:
		s.start(worker, m.Job)
	case message.Abort:
		s.all[m.Slot].cancel()
	default:
		panic(message.Unhandled("slots", m))
	}
}

func (s *slots) start(worker *actor.PID, job *message.Job) {
	if len(s.idle) == 0 {
		added := &slot{jobs: make(chan assignment, 1)}
		s.idle, s.all = append(s.idle, len(s.all)), append(s.all, added)
		s.running.Go(func() { s.work(worker, added.jobs, &added.request) })
	}
	job.Slot, s.idle = s.idle[len(s.idle)-1], s.idle[:len(s.idle)-1]
	chosen := s.all[job.Slot]
	chosen.job, job.Progress = job, &chosen.request
	if chosen.ctx == nil || chosen.ctx.Err() != nil {
		chosen.ctx, chosen.cancel = context.WithCancel(progress.NewContext(context.Background(), &chosen.request))
	}
	chosen.jobs <- assignment{chosen.ctx, job}
}

func (s *slots) free(job *message.Job) {
	if job.Slot < len(s.all) && s.all[job.Slot].job == job {
		s.all[job.Slot].job, s.idle = nil, append(s.idle, job.Slot)
	} else if spool := job.Result.GetSpool(); spool != "" {
		// The job is from before the Worker's restart, so the Worker drops its result.
		s.generation.goroutines.Go(func() { _ = os.Remove(spool) })
	}
}

func (s *slots) work(worker *actor.PID, jobs <-chan assignment, request *progress.Request) {
	defer s.generation.tree.Control.Requests.Add(request)()
	var job *message.Job
	permitted := func() bool { return job.Permitted(s.generation.tree.now()) }
	for a := range jobs {
		job = a.job
		request.Begin(job.Lease.Url, s.generation.tree.now())
		job.Result = s.generation.fetch(a.ctx, job, permitted)
		request.End()
		s.generation.tree.system.Root.Send(worker, message.Fetched{Job: job})
		job = nil
	}
}

// close aborts every request, and calls then once no request is open.
func (s *slots) close(then func()) {
	for _, each := range s.all {
		each.cancel()
		close(each.jobs)
	}
	s.generation.goroutines.Go(func() {
		s.running.Wait()
		then()
	})
}

func (g *generation) fetch(ctx context.Context, job *message.Job, permitted func() bool) (r *wire.Result) {
	t := g.tree
	defer func() {
		if cause := recover(); cause != nil {
			t.opts.Logger.Error("a request panicked", "url", job.Lease.Url, "panic", cause, "stack", string(debug.Stack()))
			r = &wire.Result{Lease: job.Lease.Id, ErrorKind: string(model.ErrPanic), Error: "a panic; the log has its stack"}
		}
	}()
	r = g.fetcher.Fetch(ctx, job.Lease, permitted)
	t.Control.Metrics.Fetched(model.Kind(job.Lease.Kind), r)
	if r.Spool != "" && job.Master != t.opts.ID {
		return t.link.Load().Spools.Upload(ctx, job.Master, r)
	}
	return r
}
