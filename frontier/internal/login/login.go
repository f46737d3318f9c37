// Package login has the rules of one [[login]]: which request comes next, when the password
// may be sent, and whether a page's answer was given to a visitor who is logged in.
//
// A [Machine] knows no queue, clock or store; package logingate connects it to those.
// It moves between these phases:
//
//	LoggedOut ──▶ FetchingForm ──▶ Submitting ──▶ Following ──▶ LoggedIn ◀──▶ Checking
//	    ▲              ▲───────── refused once ───────┤            │             │
//	    │                          Failed ◀── twice ──┘            │             │
//	    └──────────── a page redirects to the login ───────────────┴─ no proof ──┘
//
// Start with [Machine.Start] and [Machine.Answered] for logging in, and [Machine.Judge] for the pages.
package login

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// MaxTries is how often a password that does not work is sent. Many sites lock an account at the third.
	MaxTries = 2
	// maxFruitless is how many logins in a row may end before the site has given a page.
	// Each link that ends the login takes two of them, until it is found out.
	maxFruitless = 5
)

// Phase is what a Machine is doing.
type Phase uint8

// The phases. Pages are requested only in LoggedIn.
const (
	LoggedOut    Phase = iota // or not known to be logged in; nothing happens until a page is due
	FetchingForm              // through the redirects of the login's URL
	Submitting
	Following // the redirects after the form
	LoggedIn
	Checking // whether the page that proved the login still does
	Failed   // until Retry
)

// Options configure a Machine.
type Options struct {
	URL       string // of the form's page, in WHATWG form
	Selector  string // logged_in, for messages
	Tries     int    // MaxTries, or fewer
	Redirects int    // limits.redirects
	Fields    uint64 // a digest of the fields that are not secret
	// Secret gives a digest of the secrets, or 0 if they cannot be read. It may be slow.
	Secret func() uint16
}

// Step is a request that the login needs.
type Step struct {
	URL, Referrer string
	Form          *wire.LoginForm // to submit; nil for a GET
	redirects     int             // that led to it
	sentTo        []string        // the URLs, without their queries, that have got Form and sent it on by a 307 or 308
}

// Machine is the state of one login.
type Machine struct {
	opts   Options
	record Record
	phase  Phase
	step   Step
	// problem says why the phase is Failed.
	problem string
	formURL string // where the form was last found, after redirects
	// formerProof proved an earlier login. It is tried while the present login has no proof that can be fetched.
	formerProof string

	// since is the lease whose answer began the present login. Ids rise, so a lower one had other cookies.
	since     uint64
	fruitless int // logins since the site last gave a page
	pages     pages
}

// New returns a Machine that goes on from a stored record, which may be the zero one.
// otherUser says that the site's cookies are those of a login with other fields.
func New(o Options, stored Record) (m *Machine, otherUser bool) {
	m = &Machine{opts: o, record: stored}
	switch {
	case stored.Fields != o.Fields:
		m.record = Record{Fields: o.Fields}
		return m, stored.LoggedIn
	case stored.Tries == 0:
	case o.Secret() != stored.Secret && o.Secret() != 0 && stored.Secret != 0:
		m.record.Tries = 0
	case stored.Tries >= o.Tries && stored.Answer != "":
		m.failForGood()
	}
	return m, false
}

// Phase is what the Machine is doing.
func (m *Machine) Phase() Phase { return m.phase }

// Record is what must be stored, in the same commit as whatever changed it.
func (m *Machine) Record() Record { return m.record }

// Problem says why the login has failed, and what to do. It is empty in any other phase.
func (m *Machine) Problem() string { return m.problem }

// Step returns the request that is needed next, or nil.
func (m *Machine) Step() *Step {
	if m.phase == LoggedOut || m.phase == LoggedIn || m.phase == Failed {
		return nil
	}
	return &m.step
}

// Start is called when a page waits. It does nothing unless the phase is LoggedOut.
func (m *Machine) Start() {
	switch {
	case m.phase != LoggedOut:
	case m.record.LoggedIn: // the stored cookies may still be good
		m.check(suspect{})
	case m.fruitless >= maxFruitless || m.fruitless >= MaxTries && !m.record.Served:
		m.Fail(m.whyFruitless())
	default:
		m.fetchForm()
	}
}

// whyFruitless explains logins that the site accepts, and that give no page.
func (m *Machine) whyFruitless() string {
	why := fmt.Sprintf("the site accepted it %d times in a row, and then answered the next page as if logged out; ", m.fruitless)
	if m.record.Proof == "" && !m.urlNeedsLogin() {
		return why + fmt.Sprintf("only the answer to the form has matched logged_in (%q), so public pages look like logged-out ones; %s", m.opts.Selector, proofRemedy)
	}
	return why + fmt.Sprintf("check that logged_in (%q) matches its pages, and that the account may see them", m.opts.Selector)
}

// proofRemedy is for a site whose answer to the form leads to no page that could be the proof.
const proofRemedy = "set url to a page that needs the login and redirects to the form"

func (m *Machine) fetchForm() { m.phase, m.step = FetchingForm, Step{URL: m.opts.URL} }

// Retry forgets the tries of a login that has failed, and reports whether it had.
func (m *Machine) Retry() bool {
	if m.phase != Failed && (m.phase != LoggedOut || m.record.Tries < m.opts.Tries) {
		return false
	}
	m.phase, m.problem, m.fruitless, m.record.Tries = LoggedOut, "", 0, 0
	return true
}

// Send is called when the step is leased. It reports whether the request must wait until the Record is replicated.
func (m *Machine) Send() (awaitCommit bool) {
	if !m.isNewTry() {
		return false
	}
	m.record.Tries++
	m.record.Answer, m.record.Secret = "", m.opts.Secret()
	return true
}

// isNewTry is false for a form that a 307 or 308 sends on to a new place: the site has not judged the password yet.
// A site that sends it back to where it has been, as to /login?error=1, may judge it each time.
func (m *Machine) isNewTry() bool {
	return m.phase == Submitting && (len(m.step.sentTo) == 0 || slices.Contains(m.step.sentTo, withoutQuery(m.step.URL)))
}

func withoutQuery(url string) string {
	start, _, _ := strings.Cut(url, "?")
	return start
}

// MayRepeat takes a step's result that was cancelled, or that another try might change, and
// reports whether the step stands. If not, the result must go to Answered.
func (m *Machine) MayRepeat(r *wire.Result) bool {
	if m.phase == Submitting && !r.Unsent {
		return false
	}
	m.takeBackTry()
	return true
}

func (m *Machine) takeBackTry() {
	if m.isNewTry() {
		m.record.Tries--
	}
}

// Answered takes the result of the step.
func (m *Machine) Answered(r *wire.Result) {
	switch next := cmp.Or(r.Location, r.Forward); {
	case r.Status == 0 && m.phase == Submitting && !r.Unsent:
		m.refused("no answer came after the form was sent: " + cmp.Or(r.Error, "the request was interrupted"))
	case r.Status == 0:
		m.takeBackTry()
		m.Fail(m.step.URL + ": " + r.Error)
	case r.Login.GetLoggedIn():
		m.sawLoggedIn(r)
	case next != "" && r.Login.GetForm() == nil:
		m.follow(r, next)
	case m.phase == Checking:
		m.checkFailed()
	case m.phase == FetchingForm:
		m.submit(r)
	case m.phase == Submitting && r.Status/100 == 2 && r.Login == nil:
		m.refused(fmt.Sprintf("%s, which is no HTML page; if the password is right, %s", m.describe(r), proofRemedy))
	default:
		m.refused(fmt.Sprintf("%s, and logged_in (%q) matches nothing there", m.describe(r), m.opts.Selector))
	}
}

func (m *Machine) sawLoggedIn(r *wire.Result) {
	if m.phase == Checking {
		m.checkPassed()
		return
	}
	if r.Login.Form != nil && m.record.Tries == 0 && !m.record.Served {
		m.Fail(fmt.Sprintf("logged_in (%q) matches the page of the form before it is sent; choose what only a logged-in page has", m.opts.Selector))
		return
	}
	m.formerProof = cmp.Or(m.record.Proof, m.formerProof)
	m.record.Tries, m.record.Answer, m.record.LoggedIn, m.record.Proof = 0, "", true, m.step.URL
	if m.phase == Submitting {
		m.record.Proof = "" // it cannot be fetched again
	}
	m.phase, m.since, m.pages.fresh = LoggedIn, r.Lease, true
	m.fruitless++
}

func (m *Machine) follow(r *wire.Result, url string) {
	from := m.step
	m.step = Step{URL: url, Referrer: from.Referrer, redirects: from.redirects + 1}
	sendsOn := m.phase == Submitting && from.Form.Post && (r.Status == http.StatusTemporaryRedirect || r.Status == http.StatusPermanentRedirect)
	var problem string
	switch {
	case m.step.redirects > m.opts.Redirects:
		problem = fmt.Sprintf("%s leads through more than limits.redirects (%d) redirects", from.URL, m.opts.Redirects)
	case sendsOn && !mayGetSecret(m.opts.URL, url):
		problem = fmt.Sprintf("%s asks that the form be sent on to %s, which is not the login's own site", from.URL, url)
	case !urls.SameDomain(m.opts.URL, url):
		problem = fmt.Sprintf("%s redirects to another site, %s; for a login there, save a browser's cookies in fetch.cookies_file", from.URL, url)
	}
	switch {
	case m.phase == Checking && (problem != "" || m.record.Proof != "" && m.IsLoginPage(url)):
		m.checkFailed()
	case problem != "" && m.phase == FetchingForm:
		m.Fail(problem)
	case problem != "":
		m.refused(problem)
	case sendsOn:
		m.step.Form, m.step.sentTo = from.Form, append(from.sentTo, withoutQuery(from.URL))
		if m.isNewTry() && m.record.Tries >= m.opts.Tries {
			m.refused(fmt.Sprintf("%s answered %d, and asks for the form again at %s", from.URL, r.Status, url))
		}
	case m.phase == Submitting:
		m.phase = Following
	}
}

func (m *Machine) submit(r *wire.Result) {
	switch form := r.Login.GetForm(); {
	case m.record.Tries >= m.opts.Tries: // the page was fetched only to see whether the last try had worked after all
		m.refused("the run ended before the answer to the last try was stored")
	case form == nil:
		m.Fail(m.whyNoForm(r))
	case !mayGetSecret(m.opts.URL, form.Action):
		m.Fail(fmt.Sprintf("its form would be sent to %s, which is not the login's own site; "+
			"for a login there, save a browser's cookies in fetch.cookies_file", form.Action))
	default:
		m.formURL = m.step.URL
		m.phase, m.step = Submitting, Step{URL: form.Action, Referrer: m.step.URL, Form: form}
	}
}

// whyNoForm explains an answer that should have had the form.
func (m *Machine) whyNoForm(r *wire.Result) string {
	switch wasSent := m.record.Answer != ""; {
	case wasSent && r.Status < http.StatusBadRequest: // most sites show no login form to one who is logged in
		return m.record.Answer + "; the site has shown no form since, so the password may have worked: if that is a logged-in page, correct logged_in"
	case wasSent:
		return m.record.Answer + "; then " + m.describe(r)
	case r.Status == http.StatusNotFound || r.Status == http.StatusGone:
		return m.describe(r) + "; correct url in the [[login]] table"
	case r.Status >= http.StatusBadRequest:
		return m.describe(r) + ", without the form"
	}
	return m.describe(r) + ", and " + cmp.Or(r.Login.GetFormProblem(), "that is no HTML page; correct url in the [[login]] table")
}

// refused ends a try that did not log in.
func (m *Machine) refused(answer string) {
	m.record.Answer = answer
	if m.record.Tries < m.opts.Tries {
		m.fetchForm()
	} else {
		m.failForGood()
	}
}

func (m *Machine) failForGood() {
	if m.opts.Tries < MaxTries {
		m.Fail(m.record.Answer)
		return
	}
	m.Fail(m.record.Answer + "; so that the account is not locked, there is no third try until its fields or secret change, or `troupe retry` is run")
}

// Fail stops the login until Retry or the next run.
func (m *Machine) Fail(why string) {
	m.phase, m.problem = Failed, fmt.Sprintf("the login at %s failed: %s", m.opts.URL, why)
}

func (m *Machine) describe(r *wire.Result) string {
	text := fmt.Sprintf("%s answered %d %s", m.step.URL, r.Status, http.StatusText(int(r.Status)))
	if says := r.Login.GetSays(); says != "" {
		text += fmt.Sprintf(", saying %q", says)
	}
	return text
}
