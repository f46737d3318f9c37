package logingate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/login"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// heldPage is an answer that waits for a check of the login. A host's concurrency and the tabs bound their number.
//
// Invariant: its entry is in its origin's Front, so a crash fetches it again. It keeps its share of the page budget, and its cookie jar.
type heldPage struct {
	lease         *partition.Lease // closed
	result        *wire.Result
	cookieChanged bool
	checked       bool // the check's request was made after this answer, so it speaks for it
}

// Passes reports whether a page's final result is its own. If not, the Gate has taken the page over.
func (g *Gate) Passes(l *partition.Lease, r *wire.Result, cookieChanged bool) bool {
	s := g.siteOf(l.Host.Domain.Name, l.Origin.Name)
	return s == nil || s.passes(heldPage{lease: l, result: r, cookieChanged: cookieChanged})
}

func (s *site) passes(page heldPage) bool {
	e := &page.lease.Entry
	verdict := s.machine.Judge(login.Page{URL: e.URL, Kind: e.Kind, Result: page.result, Doubted: s.doubted[e.URL]})
	delete(s.doubted, e.URL)
	s.save()
	if verdict != login.Accept && page.cookieChanged {
		// If the URL is fetched again, the cookie is no longer new. Its redirect must still be allowed to lead back to a known URL.
		e.Extend().CookieAt = len(e.Extra().Chain) + 1
	}
	switch verdict {
	case login.Accept:
		s.count(page.result)
	case login.Hold:
		page.lease.Origin.PushFront(*e)
		s.gate.Scheduler.Reserve(page.lease.Host, page.lease.Cost)
		page.lease.Host.Domain.JarUsers++
		s.held = append(s.held, page)
	default:
		s.discard(page, verdict)
	}
	return verdict == login.Accept
}

func (s *site) count(r *wire.Result) {
	switch {
	case r.Login.GetLoggedIn():
		s.withSelector++
	case r.Status == http.StatusOK && !r.Unchanged && strings.HasPrefix(r.ContentType, "text/html"):
		s.withoutSelector++
	}
}

// settleHeld ends the wait of the held pages, if the check has ended.
func (s *site) settleHeld() {
	if s.machine.Phase() == login.Checking {
		return
	}
	held := s.held
	s.held = nil
	for _, page := range held { // those that the check speaks for come first
		l, g := page.lease, s.gate
		g.Scheduler.Reserve(l.Host, -l.Cost)
		l.Host.Domain.JarUsers--
		if i := slices.Index(l.Origin.Front, l.Entry); i < 0 { // a new rule has taken it out of the queue
			g.Commit.ArchiveTry(page.result)
		} else {
			l.Origin.Front = slices.Delete(l.Origin.Front, i, i+1)
			s.settle(page)
		}
		g.Commit.Touch(l.Host)
		g.Scheduler.Update(l.Host)
	}
}

func (s *site) settle(page heldPage) {
	switch verdict := s.machine.JudgeHeld(page.lease.Entry.URL); {
	case !page.checked:
		if !s.passes(page) {
			return
		}
	case verdict == login.Accept:
		s.count(page.result)
	default:
		s.discard(page, verdict)
		return
	}
	s.gate.Conclude(page.lease, page.result, page.cookieChanged)
}

// discard drops a logged-out answer. Its URL is queued again, or else gets an error.
func (s *site) discard(page heldPage, verdict login.Verdict) {
	l := page.lease
	s.gate.Commit.ArchiveTry(page.result)
	failed := &wire.Result{FetchedAt: page.result.FetchedAt, ErrorKind: string(model.ErrLogin)}
	switch {
	case l.Entry.Flags&queue.Sent != 0:
		failed.Error = "the login had ended when it was answered, and it may not be repeated"
	case verdict == login.Blame:
		failed.Error = "the login ended each time that it was requested; if it logs out, put it in crawl.exclude"
	default:
		l.Origin.PushFront(l.Entry)
		return
	}
	s.gate.Conclude(l, failed, false)
}

// SubrequestEnded notes a page whose own site has turned a subrequest away, since the page may then lack its content. g may be nil.
func (g *Gate) SubrequestEnded(l *partition.Lease, r *wire.Result) {
	if g == nil {
		return
	}
	s := g.siteOf(l.Host.Domain.Name, l.Origin.Name)
	if s == nil || !l.Subrequest.SameSite {
		return
	}
	turnedAway := r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden || s.machine.IsLoginPage(r.Location)
	if page := l.Subrequest.Page; turnedAway && slices.ContainsFunc(s.places, func(p place) bool { return p.origin.IsRendering(page) }) {
		s.doubted[page] = true
	}
}
