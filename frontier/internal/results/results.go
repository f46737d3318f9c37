// Package results decides what follows from a Worker's result: an outcome, another try,
// or the next hop of a redirect. Start with [Handler.Finish].
package results

import (
	"net/http"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/renderqueue"
	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Handler takes results. It has no state of its own.
type Handler struct {
	Retries     int  // fetch.retries
	Redirects   int  // limits.redirects
	Requisites  bool // crawl.requisites
	Clock       *clock.Clock
	Scheduler   *scheduler.Scheduler
	Cache       *cache.Cache
	Admission   *admission.Admission
	Robots      *robotstxt.Requests
	Outcomes    *outcomes.Recorder
	Commit      *commit.Builder
	RenderQueue *renderqueue.Queue
	Logins      *logingate.Gate // nil without a [[login]]
}

// Finish ends a lease with its result.
func (x *Handler) Finish(l *partition.Lease, r *wire.Result) {
	h, o, e := l.Host, l.Origin, &l.Entry
	x.Scheduler.CloseLease(l, r)
	h.Partition.Counts.Bytes += r.Received
	if r.Unsent {
		e.Flags &^= queue.Sent
	}
	cookieChanged := len(r.SetCookies) > 0 && x.Cache.SetCookies(x.Clock.Time(x.Clock.Now()), h.Domain, e.URL, r.SetCookies)

	switch {
	case e.Flags&queue.Sent != 0 && (r.Cancelled || r.Status == 0):
		r.ErrorKind, r.Error = string(model.ErrAnswerLost), answerLost(r)
		x.Outcomes.Conclude(h, e, r)
	case (r.Cancelled || r.Stale) && e.Kind == model.KindRobots:
		x.Scheduler.Push(h, o, partition.RankRobots, e)
	case r.Cancelled || r.Stale:
		o.PushFront(*e)
	case r.Progressed:
		noteAnswer(o, r)
		o.PushFront(*e)
	case e.Kind == model.KindRobots:
		x.Robots.Finish(l, r)
	case scheduler.Retryable(o, r):
		x.retry(l, r)
	case r.Response != nil:
		noteAnswer(o, r)
		x.RenderQueue.Add(&renderqueue.Page{Lease: l, Served: r, CookieChanged: cookieChanged})
	default:
		noteAnswer(o, r)
		h.Render.Expected = h.Render.Expected && !isHTMLPage(r)
		x.conclude(l, r, cookieChanged)
	}
	x.RenderQueue.LeaseEnded(l)
	x.Scheduler.Update(h)
	x.Scheduler.CheckBudget()
}

func answerLost(r *wire.Result) string {
	const lost = "the request may have been sent, and may not be repeated, but its answer was lost"
	if r.Error == "" {
		return lost
	}
	return lost + ": " + r.Error
}

// noteAnswer takes a result that another try would not change as a sign of the origin's health.
func noteAnswer(o *partition.Origin, r *wire.Result) {
	if r.Status != 0 {
		o.Health.Answers++
		o.Health.FailedTries = 0
		o.Health.Reset()
	}
}

// conclude takes a page's final result, unless that may be a logged-out answer.
func (x *Handler) conclude(l *partition.Lease, r *wire.Result, cookieChanged bool) {
	if x.Logins == nil || x.Logins.Passes(l, r, cookieChanged) {
		x.Accept(l, r, cookieChanged)
	}
}

// Accept admits a result's links, and gives the outcome or follows the redirect.
func (x *Handler) Accept(l *partition.Lease, r *wire.Result, cookieChanged bool) {
	h, e := l.Host, &l.Entry
	if r.Forward != "" { // before the links, which may lie in the scope that it adds
		x.forward(h.Partition, e, r.Forward)
	}
	x.Admission.Follow(h.Partition, e, r)
	if !h.Schedule.Active {
		x.Admission.Hurry(h.Partition)
	}
	if isHTMLPage(r) && x.Admission.MayBePage(h.Partition, e) {
		e.Kind = model.KindPage
	}
	if r.Location != "" {
		x.redirect(h, e, r, cookieChanged)
	} else {
		x.Outcomes.Conclude(h, e, r)
	}
}

// retry takes a retryable failure. It queues the entry again, unless that was its last try.
func (x *Handler) retry(l *partition.Lease, r *wire.Result) {
	h, e, health := l.Host, &l.Entry, &l.Origin.Health
	more := e.Extend()
	if e.Flags&queue.Failed != 0 && health.Answers > more.Answers {
		e.Flags |= queue.Suspect
	}
	e.Flags |= queue.Failed
	health.FailedTries++
	more.Answers, health.LastError = health.Answers, scheduler.Describe(r)
	// An outage uses up no tries: a probe is not counted, nor is a known host that cannot be dialled.
	outage := overloaded(r) && (health.Parked() || r.Unsent && health.Answers > 0)
	x.backOff(l, r, outage)
	if !outage {
		more.Tries++
	}
	if more.Tries > x.Retries || e.Flags&queue.Sent != 0 {
		x.Outcomes.Conclude(h, e, r)
		return
	}
	h.Partition.Counts.Retries++
	x.Commit.ArchiveTry(r)
	more.At = int64(x.Clock.Now())
	if e.Cost() == 0 {
		x.Scheduler.Push(h, l.Origin, partition.RankRetryRevisit, e)
	} else {
		x.Scheduler.Push(h, l.Origin, partition.RankRetry, e)
	}
}

// backOff charges a failure to the page or to its origin, and makes the host wait accordingly.
func (x *Handler) backOff(l *partition.Lease, r *wire.Result, outage bool) {
	h, health := l.Host, &l.Origin.Health
	switch {
	case !overloaded(r):
		health.Reset()
	case l.Entry.Flags&queue.Suspect != 0 && !outage:
		x.Scheduler.BackOff(h, l.Entry.Tries+1, r) // a few pages that always fail must not park their host
	case l.FailuresBefore < health.Failures:
		x.Scheduler.BackOff(h, health.Failures, r) // requests that were open together count as one failure
	default:
		health.Failures++
		if health.Failures >= scheduler.ParkAfter || health.Parked() {
			x.Scheduler.Park(l.Origin)
			x.Scheduler.BackOff(h, 1, r)
		} else {
			x.Scheduler.BackOff(h, health.Failures, r)
		}
	}
}

// overloaded reports whether a retryable failure counts against the host.
func overloaded(r *wire.Result) bool {
	return r.Status == 0 || scheduler.RateLimited(r) || r.Status >= http.StatusBadGateway && r.Status <= http.StatusGatewayTimeout
}
