package sim

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// loggedOut is the title of every answer that the club gives to a visitor who is logged out.
const loggedOut = "logged out"

// club is the login of the first site and its subdomain. Each login lasts for a few answers.
type club struct {
	*world
	domain             string
	form, action, home *page
	redirects          bool // to the form; else it shows a public page
	passwords          int
	answersLeft        map[string]int // by cookie
	cookie             *regexp.Regexp
}

func (b *web) addClub() {
	s := b.sites[0]
	b.club = &club{
		world: b.world, domain: s.name, form: b.add(s, "/login"), action: b.add(s, "/session"), home: b.add(s, "/me"),
		redirects: b.chance(2), answersLeft: map[string]int{}, cookie: regexp.MustCompile(`club=\d+`),
	}
	b.cfg.Logins = []settings.Login{{URL: b.club.form.url, Fields: map[string]string{"code": "1"}, LoggedIn: ".out"}}
	for i := range 8 {
		b.roots[0].links = append(b.roots[0].links, b.add(s, fmt.Sprint("/member", i)))
	}
}

// sent is called when a request reaches its site.
func (c *club) sent(p *page) {
	if c == nil || p != c.action {
		return
	}
	c.passwords++
	if c.wrongPassword && c.passwords > 2 {
		c.fail("once", "a wrong password is sent for the third time")
	}
	if c.passwords > 1 && !c.wrongPassword {
		c.seen["logs in again"]++
	}
}

// answer reports whether the login decides the result.
func (c *club) answer(p *page, lease *wire.Lease, r *wire.Result) bool {
	if kind := model.Kind(lease.Kind); c == nil || urls.Domain(p.site.name) != c.domain || kind == model.KindRobots || kind == model.KindSubrequest {
		return false
	}
	cookie := string(c.cookie.Find(lease.Cookie))
	switch {
	case p == c.form:
		r.Status, r.Login = http.StatusOK, &wire.LoginAnswer{Form: &wire.LoginForm{Action: c.action.url, Post: true}}
	case p == c.action && !c.wrongPassword:
		cookie = fmt.Sprint("club=", c.passwords)
		c.answersLeft[cookie] = 8 + c.rng.IntN(8)
		r.Status, r.Location, r.SetCookies = http.StatusSeeOther, c.home.url, [][]byte{[]byte(cookie + "; Domain=" + c.domain)}
	case c.answersLeft[cookie] > 0:
		c.answersLeft[cookie]--
		r.Login = &wire.LoginAnswer{LoggedIn: p.failures == 0 && (p == c.home || !c.chance(5))} // some pages lack the selector
		r.ContentType = "text/html"
		return false
	case c.redirects && p != c.action:
		r.Status, r.Location, r.Title = http.StatusFound, c.form.url, loggedOut
	default:
		r.Status, r.ContentType, r.Title = http.StatusOK, "text/html", loggedOut
	}
	return true
}

// endsEarly reports whether the crawl has rightly ended with a failed login. A right password fails
// only if two tries in a row were counted and a fault then took their answers.
func (c *club) endsEarly(ending cluster.Ending) bool {
	if c == nil || ending.LoginFailure == "" {
		return false
	}
	answersLost := strings.Contains(ending.LoginFailure, "no answer came") || strings.Contains(ending.LoginFailure, "before the answer")
	if !strings.Contains(ending.LoginFailure, "no third try") || !c.wrongPassword && !answersLost {
		c.fail("nothing lost", "%s", ending.LoginFailure)
	}
	c.seen[map[bool]string{true: "wrong password", false: "two tries lost"}[c.wrongPassword]]++
	return true
}

func TestSeedsWithALogin(t *testing.T) {
	seen := coverage{}
	for seed := *first; seed <= *first+*seeds/20; seed++ {
		w := newWorld(seed, traceOutput())
		w.login, w.wrongPassword, w.rendering = true, seed%3 == 0, seed%4 == 0
		if _, err := w.run(); err != nil {
			t.Fatalf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Login -args -first %[1]d -seeds 1 -trace", seed, err)
		}
		for what := range w.seen {
			seen[what]++
		}
	}
	t.Log(seen)
	for _, what := range []string{"logs in again", "wrong password"} {
		if seen[what] == 0 && *seeds >= defaultSeeds {
			t.Errorf("no world had this: %s", what)
		}
	}
}
