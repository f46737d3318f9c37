package sim

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// request is a Job in a slot.
type request struct {
	worker *actor
	job    *message.Job
	page   *page
	sent   bool
	endAt  time.Duration
	// excused: its process was frozen while its permit ran out, and so could not cancel it.
	excused bool
}

// backOff is a Retry-After that a site has given.
type backOff struct {
	site  *site
	lease *wire.Lease
	node  *node     // whose Master gave the lease
	until time.Time // on that node's clock; clocks that differ shift a back-off by as much

	generation *generation // whose Frontier has been told
	job        int         // the first of its disk's jobs that can have it
	commitID   *commitID
}

func (a *actor) toSlots(m message.Message) {
	b := a.web
	if abort, ok := m.(message.Abort); ok {
		if i := slices.IndexFunc(b.open, func(r *request) bool { return r.job == abort.Job }); i >= 0 {
			r := b.open[i]
			a.seen["aborted request"]++
			b.finish(r, &wire.Result{Cancelled: true, Unsent: !r.sent})
		}
		return
	}
	r := &request{worker: a, job: m.(message.Fetch).Job}
	r.page = b.pages[r.job.Lease.Url]
	if r.page == nil {
		a.fail("polite", "%s asks for %s, to which nothing leads", a.id, r.job.Lease.Url)
	}
	a.busy++
	if a.busy > a.file.Workers.Slots {
		a.fail("bounded", "%s of %s runs %d requests", a.name, a.id, a.busy)
	}
	b.open = append(b.open, r)
	a.later(a.between(0, pick(a.world, ms, ms, 100*ms)), func() { b.dialled(r) })
}

func (b *web) dialled(r *request) {
	switch {
	case !slices.Contains(b.open, r):
	case b.offline || b.now < r.worker.offlineUntil:
		b.finish(r, noRoute())
	case r.page.site.down:
		b.finish(r, &wire.Result{Unsent: true, ErrorKind: string(model.ErrConnect), Error: "refused"})
	case !r.job.Permitted(r.worker.clock()):
		b.finish(r, &wire.Result{Cancelled: true, Unsent: true})
	default:
		b.logf("%s asks %s, partition %d epoch %d of %s", r.worker.id, r.page.url, r.job.Lease.Partition, r.job.Lease.Epoch, r.job.Master)
		b.checkPoliteness(r)
		r.sent = true
		r.page.asked++
		b.club.sent(r.page)
		b.checker.checkPermits()
		b.after(r.page.takes, func() { b.respond(r) })
	}
}

func (b *web) respond(r *request) {
	if !slices.Contains(b.open, r) {
		return
	}
	result := &wire.Result{Elapsed: int64(r.page.takes), Received: 100}
	b.answer(r.page, r.job.Lease, result)
	if result.RetryAfter > 0 {
		n := b.node(r.job.Master)
		b.backOffs = append(b.backOffs, &backOff{site: r.page.site, lease: r.job.Lease, node: n, until: n.clock().Add(time.Duration(result.RetryAfter))})
	}
	b.finish(r, result)
}

func (b *web) finish(r *request, result *wire.Result) {
	b.hangUp(func(other *request) bool { return other == r })
	a := r.worker
	result.Lease, result.FetchedAt = r.job.Lease.Id, a.clock().UnixNano()
	r.job.Result = result
	a.later(0, func() {
		a.busy--
		a.send(message.Fetched{Job: r.job})
	})
}

// hangUp ends requests as far as their sites can tell.
func (b *web) hangUp(match func(*request) bool) {
	b.open = slices.DeleteFunc(b.open, func(r *request) bool {
		if !match(r) {
			return false
		}
		if r.sent && !r.isExcused() {
			r.endAt, r.page.site.last = b.now, r
		}
		return true
	})
}

func (r *request) isExcused() bool {
	r.excused = r.excused || r.worker.frozen && !r.job.Permitted(r.worker.clock())
	return r.excused
}

// reported notes that a Frontier has a result.
func (b *web) reported(gen *generation, result *wire.Result) {
	for _, h := range b.backOffs {
		if h.node == gen.node && h.lease.Id == result.Lease && result.RetryAfter > 0 {
			h.generation, h.job = gen, gen.disk.added
		}
	}
}

func (b *web) checkPoliteness(r *request) {
	p, s, who := r.page, r.page.site, r.worker.id
	if p.forbidden {
		b.fail("polite", "%s asks for %s, which robots.txt forbids", who, p.url)
	}
	b.checkSubrequest(r.job.Lease.Subrequest)
	if p.post && p.asked > 0 {
		b.fail("once", "%s sends the POST to %s again", who, p.url)
	}
	for _, other := range b.open {
		if other.sent && other.page.site == s && !other.isExcused() {
			b.fail("polite", "%s asks for %s while %s is asking for %s", who, p.url, other.worker.id, other.page.url)
		}
	}
	delay := b.cfg.Politeness.Delay
	if model.Kind(r.job.Lease.Kind) != model.KindRobots {
		delay = max(delay, s.crawlDelay) // whoever asks for a page has read robots.txt
	}
	if last := s.last; last != nil && b.now-last.endAt < delay*99/100 {
		b.fail("polite", "%s asks for %s only %v after %s had %s; the delay is %v", who, p.url, b.now-last.endAt, last.worker.id, last.page.url, delay)
	}
	master := b.node(r.job.Master)
	for _, h := range b.backOffs {
		if h.site != s || h.generation == nil || !master.clock().Before(h.until) {
			continue
		}
		remembered := master.process != nil && master.process.generation == h.generation && h.lease.Epoch == r.job.Lease.Epoch
		// A restored node has lost commits that the checker counts as kept.
		if remembered || h.commitID != nil && !b.checker.undone(*h.commitID) && !b.checker.beingUndone(*h.commitID) && b.restored == nil {
			b.fail("polite", "%s asks for %s with %v of a Retry-After left", who, p.url, h.until.Sub(master.clock()))
		}
	}
}
