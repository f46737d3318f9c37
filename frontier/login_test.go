package frontier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// placeDigest stands in for the slow digest of a login's secrets. In these tests a secret's place is the secret.
func placeDigest(l *settings.Login) uint16 {
	return uint16(urls.FingerprintString(string(l.SecretFields["password"])))
}

func withLogin(c *settings.Config) {
	c.Logins = []settings.Login{{URL: long("a/login"), SecretFields: map[string]settings.Secret{"password": "one"}, LoggedIn: ".out"}}
	c.Crawl.Scope = settings.ScopeDomain
}

// club is a site with a login.
type club struct {
	refuses   bool
	lasts     int    // pages for each login
	action    string // of the form
	loggedOut answer
	passwords int // that it has been sent
	left      int // of the present login
}

func newClub(lasts int) *club {
	return &club{lasts: lasts, action: "a/session", loggedOut: moved("a/login?next=x")}
}

func (c *club) cookie() string { return fmt.Sprintf("s=%d", c.passwords) }

// web has the club's login, and pages. Its home page links to the others.
func (c *club) web(pages web) web {
	pages["a/login"] = func(*wire.Lease) *wire.Result {
		return &wire.Result{Status: 200, Login: &wire.LoginAnswer{Form: &wire.LoginForm{Action: long(c.action), Post: true}}}
	}
	pages["a/session"] = func(l *wire.Lease) *wire.Result {
		c.passwords++
		if c.refuses {
			return &wire.Result{Status: 200, Login: &wire.LoginAnswer{Says: "Wrong"}}
		}
		c.left = c.lasts
		return moved("a/me", c.cookie()+"; Domain=a.test")(l)
	}
	pages["*"] = c.members()
	return pages
}

func (c *club) members(links ...string) answer {
	return func(l *wire.Lease) *wire.Result {
		if c.left == 0 || string(l.Cookie) != c.cookie() {
			return c.loggedOut(l)
		}
		c.left--
		r := page(links...)(l)
		r.Title, r.Login = "members", &wire.LoginAnswer{LoggedIn: true}
		return r
	}
}

func (c *club) logsOut(l *wire.Lease) *wire.Result {
	c.left = 0
	return c.loggedOut(l)
}

func (r *rig) expectLoginFailure(part string) {
	r.Helper()
	if got := r.LoginFailure(); !strings.Contains(got, part) {
		r.Errorf("the login's failure is %q, want %q in it", got, part)
	}
}

func TestLoginTimelines(t *testing.T) {
	const loggingIn = "0s a/robots.txt, 1s a/login, 2s a/session, 3s a/me, 4s a/, "
	expiring, public, hidden, guarded, leaving, elsewhere := newClub(3), newClub(9), newClub(2), newClub(9), newClub(9), newClub(9)
	hidden.loggedOut = page()
	elsewhere.action = "b/session"
	brief, forbidden, down := newClub(1), newClub(9), newClub(9).web(web{})
	down["a/login"] = withStatus(500)
	runScenarios(t, []scenario{{
		why: "a redirect to the login logs in again", change: withLogin,
		web:      expiring.web(web{"a/": expiring.members("a/1", "a/2")}),
		requests: loggingIn + "5s a/1, 6s a/2, 7s a/login, 8s a/session, 9s a/me, 10s a/2",
		outcomes: "a/ 200, a/1 200, a/2 200",
	}, {
		why: "a public page costs one check", change: withLogin,
		web:      public.web(web{"a/": public.members("a/terms"), "a/terms": page("a/1")}),
		requests: loggingIn + "5s a/terms, 6s a/me, 7s a/1",
		outcomes: "a/ 200, a/1 200, a/terms 200",
	}, {
		why: "a login that ends without a redirect", change: withLogin,
		web:      hidden.web(web{"a/": hidden.members("a/1")}),
		requests: loggingIn + "5s a/1, 6s a/me, 7s a/login, 8s a/session, 9s a/me, 10s a/1",
		outcomes: "a/ 200, a/1 200",
	}, {
		why: "pages that the account may not see cost one login in all", change: withLogin,
		web:      guarded.web(web{"a/": guarded.members("a/x", "a/y"), "a/x": moved("a/login"), "a/y": moved("a/login")}),
		requests: loggingIn + "5s a/x, 6s a/login, 7s a/session, 8s a/me, 9s a/x, 10s a/me, 11s a/login, 12s a/y, 13s a/me",
		outcomes: "a/ 200, a/login 200, a/x 302, a/y 302",
	}, {
		why: "a link that ends the login gets an error", change: withLogin,
		web:      leaving.web(web{"a/": leaving.members("a/bye", "a/1"), "a/bye": leaving.logsOut}),
		outcomes: "a/ 200, a/1 200, a/bye 0 login",
	}, {
		why: "a login that never lasts is not repeated for ever", change: withLogin, web: brief.web(web{}),
		requests: loggingIn + "5s a/me, 6s a/login, 7s a/session, 8s a/me, 9s a/, 10s a/me", parked: 1,
	}, {
		why: "the password goes to no other site, which is still crawled", change: withLogin, web: elsewhere.web(web{"b/": page()}), seeds: "a/ b/",
		outcomes: "b/ 200", parked: 1,
	}, {
		why: "robots.txt is obeyed", change: withLogin, web: forbidden.web(web{"a/robots.txt": robotsFile("Disallow: /session")}),
		requests: "0s a/robots.txt, 1s a/login", parked: 1,
	}, {
		why: "a login page that is down parks the site", change: withLogin, web: down,
		requests: "0s a/robots.txt, 1s a/login, 3s a/login, 7s a/login, 15s a/login", parked: 1,
	}})
}

func TestALoginThatOnlyTheAnswerToTheFormProves(t *testing.T) {
	public := numbered("a/public%d", 7)
	for _, story := range []struct {
		why, url string
		lasts    int
		home     []string // its links
		outcomes int
		failure  string
	}{
		{why: "a members' page stays the proof after the next login", url: "a/login", lasts: 3, home: slices.Concat([]string{"a/1", "a/2", "a/3"}, public), outcomes: 11},
		{why: "public pages alone prove nothing", url: "a/login", lasts: 99, home: public, outcomes: 5, failure: "set url to a page that needs the login"},
		{why: "the form's page at another address proves nothing", url: "a/old/Login.php", lasts: 99, home: public, outcomes: 5, failure: "set url to a page that needs the login"},
		{why: "a url that needs the login is the proof", url: "a/account", lasts: 99, home: public, outcomes: 8},
		{why: "such a url shows that the login has not lasted", url: "a/account", lasts: 0, home: public, failure: "as if logged out"},
	} {
		t.Run(story.why, func(t *testing.T) {
			c := newClub(story.lasts)
			w := c.web(web{"a/": page(story.home...)})
			for _, url := range public {
				w[url] = page()
			}
			w["a/login?next=x"], w["a/old/Login.php"] = w["a/login"], moved("a/login")
			redirecting := w["a/session"]
			w["a/session"] = func(l *wire.Lease) *wire.Result {
				r := redirecting(l)
				r.Status, r.Location, r.Login = 200, "", &wire.LoginAnswer{LoggedIn: true}
				return r
			}
			r := newRig(t, w, func(cfg *settings.Config) {
				withLogin(cfg)
				cfg.Logins[0].URL = long(story.url)
			}, "a/")
			r.run()
			r.expectLoginFailure(story.failure)
			if len(r.lines()) != story.outcomes || slices.ContainsFunc(r.lines(), func(line string) bool { return !strings.HasSuffix(line, " 200") }) {
				t.Errorf("got the outcomes %v after the requests %v", r.lines(), r.requests)
			}
		})
	}
}

func TestAWrongPasswordIsSentTwiceUntilSomethingChanges(t *testing.T) {
	c := newClub(9)
	c.refuses = true
	r := newRig(t, c.web(web{}), withLogin, "a/")
	for _, step := range []struct {
		why    string
		change func()
		sent   int
	}{
		{"the first run", func() {}, 2},
		{"a restart", func() {}, 2},
		{"another secret", func() { r.cfg.Logins[0].SecretFields["password"] = "two" }, 4},
		{"other fields", func() { r.cfg.Logins[0].Fields = map[string]string{"user": "bo"} }, 6},
		{"a retry", func() { r.Retry(""); r.commit() }, 8},
	} {
		step.change()
		r.crash()
		r.run()
		if c.passwords != step.sent {
			t.Fatalf("after %s the password has been sent %d times, want %d", step.why, c.passwords, step.sent)
		}
		r.expectLoginFailure(`answered 200 OK, saying "Wrong"`)
		r.expectParked(1)
	}
	c.refuses = false
	r.Retry("")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200")
}

func TestAMissingFormIsNotBlamedOnTheFields(t *testing.T) {
	noForm := func(status uint32) answer {
		return func(*wire.Lease) *wire.Result {
			return &wire.Result{Status: status, Login: &wire.LoginAnswer{FormProblem: "its forms have other inputs"}}
		}
	}
	form := newClub(9).web(web{})["a/login"]
	for want, loginPage := range map[string]answer{
		"if that is a logged-in page, correct logged_in": inTurn(form, moved("a/me")),
		"then " + long("a/login") + " answered 403":      inTurn(form, noForm(403)),
		"404 Not Found; correct url":                     noForm(404),
		"200 OK, and its forms have other inputs":        noForm(200),
	} {
		w := newClub(9).web(web{"a/me": noForm(200)})
		w["a/login"] = loginPage
		r := newRig(t, w, withLogin, "a/")
		r.run()
		r.expectLoginFailure(want)
	}
}

func TestATryIsStoredBeforeThePasswordIsSent(t *testing.T) {
	c := newClub(9)
	r := newRig(t, c.web(web{}), withLogin, "a/")
	for l := r.await(); l != nil && c.passwords < 5; l = r.await() {
		if result := r.web.answer(l); l.Login.GetSubmit() != nil {
			r.crash()
		} else {
			r.Finish(r.now, result)
		}
	}
	if c.passwords != 2 {
		t.Errorf("the password was sent %d times", c.passwords)
	}
	r.expectLoginFailure("troupe retry")
}

func TestAFormThatWasNotSentCostsNoTry(t *testing.T) {
	w := newClub(9).web(web{})
	w["a/session"] = inTurn(failure(model.ErrConnect), failure(model.ErrConnect), failure(model.ErrConnect), w["a/session"])
	runScenarios(t, []scenario{{why: "three refused connections", change: withLogin, web: w, outcomes: "a/ 200"}})
}

func TestTheFormFollowsA307OnlyOnItsOwnSite(t *testing.T) {
	for to, want := range map[string]string{"a/session": "a/ 200", "b/session": "", "http://a.test:81/session": ""} {
		c := newClub(9)
		c.action = "a/old"
		w := c.web(web{"a/old": func(*wire.Lease) *wire.Result { return &wire.Result{Status: 307, Location: long(to)} }})
		r := newRig(t, w, withLogin, "a/")
		r.run()
		r.expect(to, r.lines(), want)
		if want == "" && slices.ContainsFunc(r.requests, func(request string) bool { return strings.HasSuffix(request, "/session") }) {
			t.Errorf("the form was sent on to %s", to)
		}
	}
}

func TestA307BackToTheFormsAddressCountsAsATry(t *testing.T) {
	w, passwords := newClub(9).web(web{}), 0
	refuse := func(*wire.Lease) *wire.Result {
		passwords++
		return &wire.Result{Status: 307, Location: long("a/session?error=1")}
	}
	w["a/session"], w["a/session?error=1"] = refuse, refuse
	r := newRig(t, w, withLogin, "a/")
	r.run()
	if passwords != 2 {
		t.Errorf("the password was sent %d times", passwords)
	}
	r.expectLoginFailure("asks for the form again")
}

// Two hosts share a login that keeps ending. Requests overlap and end in any order, and the node crashes.
func TestNoLoggedOutAnswerBecomesAnOutcome(t *testing.T) {
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed, 1))
		c := newClub(4 + rng.IntN(8))
		c.loggedOut = []answer{c.loggedOut, page(), withStatus(403), withStatus(440), moved("a/welcome")}[seed%5]
		links := slices.Concat(numbered("a/%d", 12), numbered("http://www.a.test/%d", 12))
		r := newRig(t, c.web(web{"a/": c.members(links...), "a/welcome": page()}), func(cfg *settings.Config) {
			withLogin(cfg)
			cfg.Politeness.Delay, cfg.Hosts = 0, []settings.Host{{Match: "*", Concurrency: 1 + rng.IntN(4)}}
		}, "a/")
		var open []*wire.Lease
		for steps := 0; steps < 5000; steps++ {
			for l := r.next(); l != nil; l = r.next() {
				open = append(open, l)
			}
			if len(open) == 0 {
				l := r.await()
				if l == nil {
					break
				}
				open = append(open, l)
			}
			i := rng.IntN(len(open))
			l := open[i]
			open = slices.Delete(open, i, i+1)
			r.Finish(r.now, r.web.answer(l))
			if model.Kind(l.Kind) == model.KindPage && rng.IntN(15) == 0 {
				open = nil
				r.crash()
			} else if model.Kind(l.Kind) == model.KindLogin || rng.IntN(3) == 0 { // two logins in a row that are not stored would end the tries
				r.commit()
			}
		}
		members := 0
		for _, record := range r.store.Records() {
			if record.Line && record.Outcome.Title == "members" {
				members++
			}
		}
		if members != 25 || len(r.lines()) != 25 {
			t.Fatalf("seed %d: %d members' pages among %v; %s", seed, members, r.lines(), r.LoginFailure())
		}
	}
}
