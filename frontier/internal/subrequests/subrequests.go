// Package subrequests keeps the requests that rendered pages make to this node's hosts. Each
// waits at the head of its origin's queue, is leased like a page, and is answered to its
// Renderer. None is stored or has an outcome. Start with [Table.Receive].
package subrequests

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/results"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxWait is the longest back-off, or wait for robots.txt, that a subrequest sits out. Its page holds a tab meanwhile.
const maxWait = time.Minute

// Table holds the subrequests that have not ended. Its exported fields are set once, before use.
type Table struct {
	Retries    int // fetch.retries
	Clock      *clock.Clock
	Partitions *partition.Table
	Scheduler  *scheduler.Scheduler
	Cache      *cache.Cache
	Admission  *admission.Admission
	Results    *results.Handler
	Commit     *commit.Builder
	// WithHost is residency.Manager.WithHost.
	WithHost func(s *partition.State, name string, then func())

	loading []*wire.Subrequest      // their hosts are being looked up in the store
	open    []*partition.Subrequest // waiting or leased; the Renderers' tabs bound them
	answers []Answer
}

// Answer is for the Renderer of a node.
type Answer struct {
	Node string
	*wire.SubrequestAnswer
}

// TakeAnswers returns the answers that have not been taken yet.
func (t *Table) TakeAnswers() []Answer {
	answers := t.answers
	t.answers = nil
	return answers
}

// Receive queues a subrequest, or answers it at once.
func (t *Table) Receive(request *wire.Subrequest) {
	sub, u := &partition.Subrequest{Subrequest: request}, urls.Split(request.Url)
	s := t.Partitions.Of(u.Host)
	if s == nil || !s.Gate.Fetch {
		t.answer(sub, &wire.SubrequestAnswer{Fate: wire.SubrequestAnswer_ELSEWHERE})
		return
	}
	if !s.Knows(u.Host) {
		t.receiveLater(s, u.Host, request)
		return
	}
	sub.SameSite = urls.SameDomain(request.Url, request.Page)
	t.takeScriptCookies(s, sub)
	reason := t.forbidden(sub)
	if reason == "" {
		reason = t.Admission.WhyNoSubrequest(s, request.Url, u)
	}
	if reason != "" {
		t.End(sub, wire.SubrequestAnswer_REFUSED, reason)
		return
	}
	sub.Host = t.Scheduler.Host(s, u.Host)
	sub.Origin = sub.Host.Origin(u.Origin)
	waiting := sub.Origin.NeedRendering()
	waiting.Subrequests, t.open = append(waiting.Subrequests, sub), append(t.open, sub)
	t.endIfStuck(sub)
	t.Scheduler.Update(sub.Host)
}

func (t *Table) receiveLater(s *partition.State, host string, request *wire.Subrequest) {
	t.loading = append(t.loading, request)
	t.WithHost(s, host, func() {
		if i := slices.Index(t.loading, request); i >= 0 {
			t.loading = slices.Delete(t.loading, i, i+1)
			t.Receive(request)
		}
	})
}

// takeScriptCookies keeps the cookies that come with a subrequest to the page's own site, whatever
// its fate. That site's jar is in the same partition, and in memory unless the page has been abandoned.
func (t *Table) takeScriptCookies(s *partition.State, sub *partition.Subrequest) {
	h := s.Host(urls.Split(sub.Page).Host)
	if !sub.SameSite || h == nil || h.Domain.JarStored && h.Domain.Jar == nil {
		return
	}
	if t.Cache.SetScriptCookies(t.Clock.Time(t.Clock.Now()), h.Domain, sub.Page, sub.ScriptCookies) {
		t.Commit.Touch(h)
	}
}

// forbidden names the rule that keeps a subrequest out, if one does. Scope and depth are for pages only.
func (t *Table) forbidden(sub *partition.Subrequest) string {
	rules := t.Admission.Rules()
	if why := rules.Bounds(sub.Url, urls.Split(sub.Url), model.KindSubrequest, 0); why == scope.Excluded || why == scope.TooLong {
		return rules.Explain(why, sub.Url)
	}
	return ""
}

// endIfStuck ends a waiting subrequest that could not be sent for a long time, or no longer may be.
func (t *Table) endIfStuck(sub *partition.Subrequest) {
	h, o, now := sub.Host, sub.Origin, t.Clock.Now()
	var reason string
	page := urls.Split(sub.Page)
	own := page.Host == h.Name
	switch {
	case h.Blocked:
		reason = "its host is blocked"
	case t.Scheduler.InLongOutage(h):
		reason = "requests fail on our side: " + t.Scheduler.Outage()
	case h.BackOffUntil > now.Add(maxWait):
		reason = fmt.Sprintf("its host has asked for a wait of %v", time.Duration(h.BackOffUntil-now).Round(time.Second))
	case o.Health.Parked() && o.Health.ProbeAt > now:
		reason, own = "its host has stopped answering: "+o.Health.LastError, page.Origin == o.Name
	case o.Robots.Awaited() && now > o.Robots.AskedAt.Add(maxWait+t.Scheduler.Delay(h)):
		reason, own = "its host's robots.txt has not come", page.Origin == o.Name
	default:
		return
	}
	if own {
		t.End(sub, wire.SubrequestAnswer_PAGE_MUST_WAIT, reason)
	} else {
		t.End(sub, wire.SubrequestAnswer_FAILED, reason)
	}
}

// Review ends a node's subrequests that are stuck or newly excluded, and forgets those that
// its Renderer no longer wants. It returns the ids of the rest.
func (t *Table) Review(node string, wanted func(id uint64) bool) (ids []uint64) {
	t.loading = slices.DeleteFunc(t.loading, func(r *wire.Subrequest) bool { return r.Node == node && !wanted(r.Id) })
	for _, r := range t.loading {
		if r.Node == node {
			ids = append(ids, r.Id)
		}
	}
	for _, sub := range slices.Clone(t.open) {
		if sub.Node != node {
			continue
		}
		switch reason := t.forbidden(sub); {
		case !wanted(sub.Id):
			t.forget(sub)
		case !isWaiting(sub):
		case reason != "":
			t.End(sub, wire.SubrequestAnswer_REFUSED, reason)
		default:
			t.endIfStuck(sub)
		}
		if !sub.Ended {
			ids = append(ids, sub.Id)
		}
	}
	return ids
}

func isWaiting(sub *partition.Subrequest) bool {
	return slices.Contains(sub.Origin.Rendering.Subrequests, sub)
}

// Close sends back the waiting subrequests of a partition that may no longer be fetched from.
// If it is released, its leased ones will have no result, and their Renderers find them lost.
func (t *Table) Close(s *partition.State) {
	for _, sub := range slices.Clone(t.open) {
		switch {
		case sub.Host.Partition != s:
		case isWaiting(sub):
			t.End(sub, wire.SubrequestAnswer_ELSEWHERE, "")
		case s.Released:
			t.forget(sub)
		}
	}
}

// End answers a subrequest without a response.
func (t *Table) End(sub *partition.Subrequest, fate wire.SubrequestAnswer_Fate, reason string) {
	t.answer(sub, &wire.SubrequestAnswer{Fate: fate, Reason: reason})
}

// EndWithError is End for a kind of error, which is either a rule's or a failure.
func (t *Table) EndWithError(sub *partition.Subrequest, kind model.ErrorKind, reason string) {
	switch kind {
	case model.ErrRobots, model.ErrPrivate, model.ErrLimit, model.ErrSkipped:
		t.End(sub, wire.SubrequestAnswer_REFUSED, reason)
	default:
		t.End(sub, wire.SubrequestAnswer_FAILED, reason)
	}
}

func (t *Table) answer(sub *partition.Subrequest, a *wire.SubrequestAnswer) {
	if !sub.Ended {
		a.Id, a.Elapsed = sub.Id, sub.Elapsed
		t.answers = append(t.answers, Answer{sub.Node, a})
		t.forget(sub)
	}
}

func (t *Table) forget(sub *partition.Subrequest) {
	sub.Ended = true
	if sub.Origin == nil {
		return
	}
	same := func(other *partition.Subrequest) bool { return other == sub }
	waiting := sub.Origin.Rendering
	t.open, waiting.Subrequests = slices.DeleteFunc(t.open, same), slices.DeleteFunc(waiting.Subrequests, same)
	t.Scheduler.Update(sub.Host)
}

// Finish ends a subrequest's lease with its result.
func (t *Table) Finish(l *partition.Lease, r *wire.Result) {
	h, sub, now := l.Host, l.Subrequest, t.Clock.Time(t.Clock.Now())
	t.Scheduler.CloseLease(l, r)
	h.Partition.Counts.Bytes += r.Received
	t.Commit.Archive(r)
	if sub.SameSite {
		t.Cache.SetCookies(now, h.Domain, sub.Url, r.SetCookies)
	}
	repeatable, interrupted := r.Unsent || rendering.Repeatable(sub.Subrequest), r.Cancelled || r.Stale
	mayRetry := false
	if !interrupted {
		// A timeout is often a long poll, which would only hold the host again.
		mayRetry = t.Results.JudgeSubrequest(l, r) && r.ErrorKind != string(model.ErrTimeout)
		sub.Tries++
		sub.Elapsed += r.Elapsed
	}
	switch {
	case sub.Ended:
	case interrupted && repeatable:
		t.queueAgain(sub)
	case r.Cancelled:
		t.forget(sub) // no fault of the page: its Renderer finds the request lost, and starts the page again
	case mayRetry && rendering.Repeatable(sub.Subrequest) && sub.Tries <= t.Retries:
		h.Partition.Counts.Retries++
		t.queueAgain(sub)
	case r.ErrorKind != "" || r.Response == nil:
		t.EndWithError(sub, model.ErrorKind(r.ErrorKind), scheduler.Describe(r))
	default:
		a := &wire.SubrequestAnswer{Response: r.Response}
		if sub.SameSite {
			a.Cookies = h.Domain.Jar.ForScripts(now, sub.Page)
		}
		t.answer(sub, a)
	}
	t.Scheduler.Update(h)
}

func (t *Table) queueAgain(sub *partition.Subrequest) {
	if !sub.Host.Partition.Gate.Fetch {
		t.End(sub, wire.SubrequestAnswer_ELSEWHERE, "")
		return
	}
	waiting := sub.Origin.Rendering
	waiting.Subrequests = slices.Insert(waiting.Subrequests, 0, sub)
	t.endIfStuck(sub)
}
