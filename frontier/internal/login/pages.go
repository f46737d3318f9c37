package login

import (
	"cmp"
	"strings"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Page is a URL of the crawl, and its final answer.
type Page struct {
	URL    string
	Kind   model.Kind
	Result *wire.Result
	// Doubted says that the site turned away a subrequest of the page, as it does after a login has ended.
	Doubted bool
}

// Verdict is what becomes of a page's answer.
type Verdict uint8

// The verdicts.
const (
	Accept  Verdict = iota // it is the page's own
	Refetch                // it may be a logged-out one, so the URL is fetched again after the next login
	Hold                   // until the check has ended; then [Machine.JudgeHeld] decides
	// Blame gives the URL an error. Twice in a row the login ended with its request, so it
	// probably logs out itself, and no further login would get another answer.
	Blame
)

// pages is what a Machine knows of the site's answers to the crawl.
type pages struct {
	fresh   bool    // no page has been answered since the login
	suspect suspect // that caused the present or the last check
	culprit string  // the URL at which the login last ended
	blamed  string  // by the last check
	// redirectsMislead says that the site also sends a logged-in user to the login, as for a page that the account may not see.
	redirectsMislead bool
}

// suspect is a page whose answer may be a logged-out one.
type suspect struct {
	url     string
	first   bool // it was the first after the login, and no other page was out with it
	toLogin bool // it redirected to the login
}

// Fresh reports that no page has been answered since the login. The first page must go alone,
// so that it can be blamed if the login ends at once.
func (m *Machine) Fresh() bool { return m.pages.fresh }

// Culprit is the URL at which the login last ended. It should be the first after the next login.
func (m *Machine) Culprit() string { return m.pages.culprit }

// Judge decides about a page's answer. It never returns Blame.
func (m *Machine) Judge(p Page) Verdict {
	r := p.Result
	current := r.Lease > m.since && (m.phase == LoggedIn || m.phase == Checking)
	s := suspect{url: p.URL, first: current && m.pages.fresh, toLogin: m.IsLoginPage(r.Location)}
	if current {
		m.pages.fresh = false
	}
	switch {
	case !p.Doubted && !mayBeLoggedOut(p):
		if current {
			m.noteAccepted(p)
		}
		return Accept
	case !current:
		return Refetch
	case m.phase == Checking:
		return Hold
	case s.toLogin && !s.first && !m.pages.redirectsMislead:
		m.lose(p.URL)
		return Refetch
	}
	m.check(s)
	return Hold
}

// mayBeLoggedOut reports whether sites give such an answer to a visitor who is logged out.
// Some redirect, not always straight to the login; some say 401, 403, 404, or a 4xx of their own, such as 419 or 440; some show a public page.
func mayBeLoggedOut(p Page) bool {
	switch r := p.Result; {
	case r.Location != "":
		return true
	case r.Login.GetLoggedIn() || r.Unchanged:
		return false
	case r.Status/100 == 2: // a link check does not read the body
		return isHTML(r.ContentType) && p.Kind != model.KindCheck
	default:
		return r.Status/100 == 4
	}
}

func isHTML(contentType string) bool { return strings.Contains(strings.ToLower(contentType), "html") }

func (m *Machine) noteAccepted(p Page) {
	r := p.Result
	if p.Kind != model.KindRequisite && (r.Status/100 == 2 || r.Unchanged) { // requisites are often public
		m.fruitless, m.record.Served = 0, true
	}
	if m.record.Proof == "" && m.phase == LoggedIn && p.Kind == model.KindPage && r.Login.GetLoggedIn() && r.Rendering == nil {
		m.record.Proof = p.URL
	}
}

// check fetches the page that proved the login. Without one, an earlier login's proof or the login's own page may show it.
func (m *Machine) check(s suspect) {
	m.phase, m.step = Checking, Step{URL: cmp.Or(m.record.Proof, m.formerProof, m.opts.URL)}
	m.pages.suspect, m.pages.blamed = s, ""
}

func (m *Machine) checkPassed() {
	m.phase, m.record.Proof = LoggedIn, cmp.Or(m.record.Proof, m.step.URL)
	if s := m.pages.suspect; s.url != "" {
		m.fruitless, m.record.Served = 0, true
		m.pages.redirectsMislead = m.pages.redirectsMislead || s.toLogin
	}
}

func (m *Machine) checkFailed() {
	s := m.pages.suspect
	isUnproved := s.first && m.record.Proof == ""
	if isUnproved && m.formerProof != "" { // that page may be gone
		m.formerProof = ""
		m.check(s)
		return
	}
	if isUnproved && !s.toLogin && !m.urlNeedsLogin() {
		// The check has shown nothing, and the login was good a moment before. The logins
		// still count as fruitless, or a site on which logged_in never matches would get one for each page.
		m.phase, m.record.Served = LoggedIn, true
		return
	}
	if s.first && s.url == m.pages.culprit && m.record.Served {
		m.pages.blamed = s.url
	}
	m.lose(s.url)
}

func (m *Machine) lose(culprit string) {
	m.phase, m.record.LoggedIn, m.pages.culprit = LoggedOut, false, culprit
}

// JudgeHeld decides about an answer that was held from before the check began.
func (m *Machine) JudgeHeld(url string) Verdict {
	switch {
	case m.phase == Checking:
		return Hold
	case m.phase == LoggedIn:
		return Accept
	case url == m.pages.blamed:
		return Blame
	}
	return Refetch
}
