package results

import (
	"net/http"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/renderqueue"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Rendered takes a Renderer's result for a page, which then has its outcome or goes back to its queue.
func (x *Handler) Rendered(p *renderqueue.Page, r *wire.Result) {
	l := p.Lease
	h := l.Host
	x.Commit.Touch(h)
	if r.Cancelled {
		x.postpone(p, r.Error)
		return
	}
	cookieChanged := x.Cache.SetScriptCookies(x.Clock.Time(x.Clock.Now()), h.Domain, l.Entry.URL, r.SetCookies)
	x.RenderQueue.Remove(p)
	x.conclude(l, merge(p.Served, r), p.CookieChanged || cookieChanged)
	for _, record := range r.Rendering.GetRecords() {
		x.Commit.Archive(&wire.Result{Warc: record.Warc, ResponseLength: int64(len(record.Warc)), Cdxj: record.Cdxj})
	}
	x.Scheduler.Update(h)
	x.Scheduler.CheckBudget()
}

// postpone queues a page again whose own host went out of reach while it was rendered. If the
// site caused that, it costs a try: else an API that always asks for a long wait would never let the page end.
func (x *Handler) postpone(p *renderqueue.Page, reason string) {
	h := p.Lease.Host
	if !h.Blocked && !x.Scheduler.InLongOutage(h) {
		more := p.Lease.Entry.Extend()
		more.Tries++
		if more.Tries > max(1, x.Retries) {
			p.GiveUp = "its subrequests could not be made: " + reason
			x.RenderQueue.TakeBack(p)
			return
		}
		h.Partition.Counts.Retries++
	}
	x.RenderQueue.Abandon(p)
}

// merge completes the result of a page's request with that of its rendering.
func merge(served, rendered *wire.Result) *wire.Result {
	r := served
	r.Response, r.Rendering = nil, &wire.Rendering{}
	if given := rendered.Rendering; given != nil { // without the records, since a redirect's result may be stored
		r.Rendering = &wire.Rendering{
			Rendered: given.Rendered, Unsettled: given.Unsettled, Refused: given.Refused, Failed: given.Failed, FirstProblem: given.FirstProblem,
			Actions: given.Actions,
		}
	}
	r.Title, r.Links, r.Nofollow, r.Forward = rendered.Title, rendered.Links, rendered.Nofollow, rendered.Forward
	r.ImportFolders = rendered.ImportFolders
	r.Extracted, r.Tasks, r.Location, r.Unchanged = rendered.Extracted, rendered.Tasks, rendered.Location, rendered.Unchanged
	r.NextPages, r.Selectors = rendered.NextPages, rendered.Selectors
	r.NoText, r.Truncated = rendered.NoText, r.Truncated || rendered.Truncated
	if rendered.Login.GetLoggedIn() {
		r.Login = rendered.Login
	}
	if r.ErrorKind == "" {
		r.ErrorKind, r.Error = rendered.ErrorKind, rendered.Error
	}
	if len(r.Warc) > 0 {
		r.Warc = append(r.Warc, rendered.Warc...)
		if r.Capture != nil {
			r.Capture.Following = int64(len(rendered.Warc))
		}
	}
	if v := r.Visit; v != nil { // validators speak only for the HTML, so the next visit sends none
		v.Rendered, v.Etag, v.LastModified, v.ContentDigest = true, nil, nil, rendered.Visit.GetContentDigest()
	}
	return r
}

func isHTMLPage(r *wire.Result) bool {
	return r.Status == http.StatusOK && strings.HasPrefix(r.ContentType, "text/html")
}

// JudgeSubrequest lets a subrequest's result count for its origin's health as a page's would,
// and reports whether the host seems overloaded, so that a later try may end differently.
func (x *Handler) JudgeSubrequest(l *partition.Lease, r *wire.Result) bool {
	if !scheduler.Retryable(l.Origin, r) {
		noteAnswer(l.Origin, r)
		return false
	}
	health := &l.Origin.Health
	health.LastError = scheduler.Describe(r)
	l.Entry.Extend().Tries = l.Subrequest.Tries
	if l.Subrequest.Tries > 0 && health.Answers > 0 {
		l.Entry.Flags |= queue.Suspect // one call of an API that always fails must not park the site
	}
	x.backOff(l, r, overloaded(r) && health.Parked())
	return overloaded(r)
}
