package frontier

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	parkAfter    = 8 // failures in a row
	maxBackOff   = time.Minute
	maxMakeWay   = 30 * time.Second
	giveUpAfter  = 72 * time.Hour
	verdictLasts = 10 * time.Minute
)

// Finish takes a lease's result, and reports whether the lease was known. If not,
// the result's spool file stays the caller's.
func (f *Frontier) Finish(now time.Time, r *wire.Result) bool {
	l := f.leases[r.Lease]
	if l == nil {
		return false
	}
	f.tick(now)
	h, o, e := l.host, l.origin, &l.entry
	if r.Status != 0 {
		h.latency = time.Duration(r.Elapsed)
	}
	h.readyAt = max(h.readyAt, f.now.add(f.delay(h)))
	if r.ErrorKind == string(model.ErrSkipped) && h.concurrency() == 1 {
		h.readyAt = max(f.now, h.heldUntil) // it was due, and has been sent nothing since
	}
	f.takeBack(l)
	h.shard.counts.Bytes += r.Received
	f.makeWay(h, r)
	if r.Unsent {
		e.Flags &^= queue.Sent
	}
	cookieChanged := f.keepCookies(h, e.URL, r.SetCookies)

	switch {
	case e.Flags&queue.Sent != 0 && (r.Cancelled || r.Status == 0):
		r.ErrorKind, r.Error = string(model.ErrAnswerLost), answerLost(r)
		f.conclude(h, e, r)
	case (r.Cancelled || r.Stale) && e.Kind == model.KindRobots:
		f.push(h, o, rankRobots, e)
	case r.Cancelled || r.Stale:
		o.front = slices.Insert(o.front, 0, *e)
	case e.Kind == model.KindRobots:
		f.finishRobots(h, o, e, r)
	case passing(o, r):
		f.fail(l, r)
	default:
		f.succeed(h, o, e, r, cookieChanged)
	}
	f.schedule(h)
	f.checkBudget()
	return true
}

// makeWay holds a host whose lease came back because its address had no room, the
// longer the more often. Hosts that share an address are spread over that time.
func (f *Frontier) makeWay(h *host, r *wire.Result) {
	if !r.Cancelled || r.RetryAfter <= 0 {
		h.crowded = 0
		return
	}
	wait := min(min(time.Duration(r.RetryAfter), maxMakeWay)<<h.crowded, maxMakeWay)
	h.crowded = min(h.crowded+1, 16)
	spread := float64((urls.FingerprintString(h.name)^r.Lease)%256) / 512
	h.readyAt = max(h.readyAt, f.now.add(time.Duration(float64(wait)*(0.5+spread))))
}

func answerLost(r *wire.Result) string {
	const lost = "the request may have been sent, and may not be repeated, but its answer was lost"
	if r.Error == "" {
		return lost
	}
	return lost + ": " + r.Error
}

// passing reports whether another try may end differently.
func passing(o *origin, r *wire.Result) bool {
	kind := model.ErrorKind(r.ErrorKind)
	// A name that has served pages is more likely to be hit by an outage than to be gone.
	vanished := kind == model.ErrNoSuchHost && o.answers > 0
	return vanished || model.Passing(kind) ||
		r.Status == http.StatusRequestTimeout || r.Status == http.StatusTooManyRequests || r.Status >= 500
}

// overloaded reports whether a passing failure counts against the host.
func overloaded(r *wire.Result) bool {
	return r.Status == 0 || r.Status == http.StatusTooManyRequests ||
		r.Status >= http.StatusBadGateway && r.Status <= http.StatusGatewayTimeout
}

func describe(r *wire.Result) string {
	if r.Error != "" {
		return r.Error
	}
	return fmt.Sprintf("%d %s", r.Status, http.StatusText(int(r.Status)))
}

func (f *Frontier) succeed(h *host, o *origin, e *queue.Entry, r *wire.Result, cookieChanged bool) {
	if r.Status != 0 {
		o.answers++
		o.failures, o.parkedAt, o.probeAt = 0, 0, 0
	}
	f.follow(h.shard, e, r)
	if r.Status == http.StatusOK && strings.HasPrefix(r.ContentType, "text/html") && f.mayBePage(h.shard, e) {
		e.Kind = model.KindPage
	}
	if r.Location != "" {
		f.redirect(h, e, r, cookieChanged)
	} else {
		f.conclude(h, e, r)
	}
}

// hold makes a host wait after the given number of failures in a row, and for its Retry-After.
func (f *Frontier) hold(h *host, failures int, r *wire.Result) {
	wait := min(time.Duration(r.RetryAfter), f.cfg.Politeness.MaxRetryAfter)
	if failures > 0 {
		base := f.cfg.Fetch.RetryWait
		wait = max(wait, base, min(min(base, maxBackOff)<<min(failures-1, 20), maxBackOff))
	}
	h.heldUntil = max(h.heldUntil, f.now.add(wait))
	h.readyAt = max(h.readyAt, h.heldUntil)
}

func (f *Frontier) fail(l *lease, r *wire.Result) {
	h, o, e := l.host, l.origin, &l.entry
	more := e.Extend()
	if e.Flags&queue.Failed != 0 && o.answers > more.Answers {
		e.Flags |= queue.Suspect
	}
	e.Flags |= queue.Failed
	more.Answers, o.lastError = o.answers, describe(r)
	// An outage costs no tries: neither a probe does, nor a host that cannot be dialled.
	free := overloaded(r) && (o.parkedAt != 0 || r.Unsent && o.answers > 0)
	switch {
	case !overloaded(r):
		o.failures, o.parkedAt, o.probeAt = 0, 0, 0
		f.hold(h, 0, r)
	case e.Flags&queue.Suspect != 0 && !free:
		f.hold(h, more.Tries+1, r) // a few pages that always fail must not park their host
	case l.behind < o.failures:
		f.hold(h, o.failures, r) // requests that were open together fail as one
	default:
		if o.failures++; o.failures >= parkAfter || o.parkedAt != 0 {
			f.park(o)
			f.hold(h, 1, r)
		} else {
			f.hold(h, o.failures, r)
		}
	}
	if !free {
		more.Tries++
	}
	if more.Tries > f.cfg.Fetch.Retries || e.Flags&queue.Sent != 0 {
		f.conclude(h, e, r)
		return
	}
	h.shard.counts.Retries++
	f.archive(r)
	more.At = int64(f.now)
	if cost(e) == 0 {
		f.push(h, o, rankRetryOld, e)
	} else {
		f.push(h, o, rankRetry, e)
	}
}

// park leaves an origin alone but for a probe now and then, the rarer the longer it is down.
func (f *Frontier) park(o *origin) {
	if o.parkedAt == 0 {
		o.parkedAt = f.now
	}
	parked := time.Duration(f.now - o.parkedAt)
	if parked >= giveUpAfter {
		f.giveUp(o)
		return
	}
	least := max(min(30*f.cfg.Fetch.RetryWait, maxBackOff), time.Second)
	o.probeAt = f.now.add(min(max(least, parked/4), time.Hour))
}

func (f *Frontier) giveUp(o *origin) {
	f.condemn(o, model.ErrGivenUp, "gave up on its host: "+o.lastError)
}

func (f *Frontier) condemn(o *origin, kind model.ErrorKind, text string) {
	o.verdict = &verdict{kind, text, f.now.add(verdictLasts)}
	o.failures, o.parkedAt, o.probeAt = 0, 0, 0
}

// GiveUp ends the URLs of parked hosts that have never served a page. It is for
// when the whole crawl has nothing else to do.
func (f *Frontier) GiveUp(now time.Time) {
	f.tick(now)
	for h := range f.hosts {
		for _, o := range h.origins {
			if o.hopeless() && !h.shard.gate.Frozen {
				f.giveUp(o)
				f.touch(h)
				f.schedule(h)
			}
		}
	}
}

func (o *origin) hopeless() bool { return o.parkedAt != 0 && o.answers == 0 }
