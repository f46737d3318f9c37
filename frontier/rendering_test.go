package frontier

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func rendersAll(c *settings.Config) { c.Render.Mode = settings.RenderAlways }

// forBrowser answers a subrequest, or a page that needs a browser.
func forBrowser(size int, cookies ...string) answer {
	body := make([]byte, size)
	return func(*wire.Lease) *wire.Result {
		r := &wire.Result{Status: 200, ContentType: "text/html", Response: &wire.Response{Status: 200, Body: body}, Visit: &wire.Visit{Etag: []byte("1")}}
		for _, cookie := range cookies {
			r.SetCookies = append(r.SetCookies, []byte(cookie))
		}
		return r
	}
}

// fetchAll answers every lease that comes within a minute of the one before, and returns them.
func (r *rig) fetchAll() (leases []*wire.Lease) {
	for {
		if l := r.next(); l != nil {
			leases = append(leases, l)
			r.Finish(r.now, r.web.answer(l))
			continue
		}
		at := r.WakeAt()
		if at.IsZero() || at.Sub(r.now) > time.Minute {
			r.commit()
			return leases
		}
		r.now = at
	}
}

// asked counts the requests for URLs with an ending.
func (r *rig) asked(suffix string) int {
	return len(slices.DeleteFunc(slices.Clone(r.requests), func(request string) bool { return !strings.HasSuffix(request, suffix) }))
}

func (r *rig) nextJob() *wire.RenderJob {
	r.Helper()
	r.fetchAll()
	if r.Rendering().Waiting() == 0 {
		r.Fatalf("no page waits for a Renderer after %v", r.requests)
	}
	return r.Rendering().NextJob(r.now)
}

func (r *rig) settle(job *wire.RenderJob, links ...string) {
	r.Rendering().Finish(r.now, &wire.Result{Lease: job.Lease.Id, Links: packLinks(links), Rendering: &wire.Rendering{Rendered: true}})
	r.commit()
}

// subrequest makes one for a job's page, and returns its answer and its last lease, if it had one.
func (r *rig) subrequest(job *wire.RenderJob, sub *wire.Subrequest) (*wire.SubrequestAnswer, *wire.Lease) {
	r.Helper()
	sub.Url, sub.Page = long(sub.Url), job.Lease.Url
	r.Rendering().Request(r.now, sub)
	var last *wire.Lease
	for _, l := range r.fetchAll() {
		if l.Subrequest != nil {
			last = l
		}
	}
	r.Rendering().Review(r.now, "", func(uint64) bool { return true })
	answers := r.Rendering().Answers()
	if len(answers) != 1 {
		r.Fatalf("%s has the answers %v", sub.Url, answers)
	}
	return answers[0].SubrequestAnswer, last
}

func TestPageIsUnfinishedUntilItIsRendered(t *testing.T) {
	r := newRig(t, web{"a/": forBrowser(1)}, rendersAll, "a/")
	r.nextJob()
	if !r.Busy() || len(r.lines()) > 0 || r.Totals().Rendering.Open != 1 {
		t.Errorf("with the page in a tab: busy %v, lines %v, %+v", r.Busy(), r.lines(), r.Totals().Rendering)
	}
	r.crash()
	paused := r.nextJob()
	r.SetGate(urls.PartitionOf("a.test"), Gate{})
	r.settle(paused, "a/late")
	if r.Rendering().Wants(paused.Lease.Id) || len(r.lines()) > 0 {
		t.Errorf("a pause leaves the page in its tab; lines: %v", r.lines())
	}
	r.SetGate(urls.PartitionOf("a.test"), Gate{Fetch: true})
	r.settle(r.nextJob(), "a/next")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/next 200")
	if got := r.Totals(); got.Rendering.Pages != 1 || got.Queued != 0 || r.asked("a/") != 3 {
		t.Errorf("%+v after %v", got.Counts, r.requests)
	}
}

func TestSubrequestsAreMadeOnceThePageLimitIsReached(t *testing.T) {
	r := newRig(t, web{"*": forBrowser(1)}, func(c *settings.Config) { rendersAll(c); c.Crawl.MaxPages = 1 }, "a/", "a/other")
	job := r.nextJob()
	r.subrequest(job, &wire.Subrequest{Url: "a/api"})
	r.settle(job)
	r.run()
	r.expect("requests", r.requests, "0s a/robots.txt, 1s a/, 2s a/api")
	r.expect("outcomes", r.lines(), "a/ 200")
}

func TestFatesOfSubrequests(t *testing.T) {
	w := web{
		"*": forBrowser(1), "a/robots.txt": robotsFile("Disallow: /secret"), "private/robots.txt": failure(model.ErrPrivate),
		"down/robots.txt": failure(model.ErrConnect), "a/flaky": inTurn(failure(model.ErrNetwork), forBrowser(1)),
		"a/order": failure(model.ErrNetwork), "cdn/busy": retryAfter(time.Hour), "a/busy": retryAfter(time.Hour),
	}
	r := newRig(t, w, func(c *settings.Config) { rendersAll(c); c.Crawl.Exclude = []string{"/ads/"} }, "a/")
	job := r.nextJob()
	for _, c := range []struct {
		method, url string
		fate        wire.SubrequestAnswer_Fate
		requests    int
	}{
		{"GET", "cdn/app.js", wire.SubrequestAnswer_ANSWERED, 1},
		{"GET", "a/secret", wire.SubrequestAnswer_REFUSED, 0},
		{"GET", "cdn/ads/x", wire.SubrequestAnswer_REFUSED, 0},
		{"GET", "private/x", wire.SubrequestAnswer_REFUSED, 0},
		{"GET", "down/x", wire.SubrequestAnswer_FAILED, 0},
		{"GET", "a/flaky", wire.SubrequestAnswer_ANSWERED, 2},
		{"POST", "a/order", wire.SubrequestAnswer_FAILED, 1},
		{"GET", "cdn/busy", wire.SubrequestAnswer_FAILED, 1},
		{"GET", "cdn/next", wire.SubrequestAnswer_FAILED, 0},
		{"GET", "a/busy", wire.SubrequestAnswer_PAGE_MUST_WAIT, 1},
	} {
		if a, _ := r.subrequest(job, &wire.Subrequest{Method: c.method, Url: c.url}); a.Fate != c.fate || r.asked(c.url) != c.requests {
			t.Errorf("%s: %v after %d requests", c.url, a, r.asked(c.url))
		}
	}
	r.crash()
	r.expect("outcomes", r.lines(), "")
	if got := r.Totals().Queued; got != 1 {
		t.Errorf("%d URLs are queued, and only the page should be", got)
	}
}

func TestOnlyAPagesOwnSiteGetsCookiesAndTheGuardsExemption(t *testing.T) {
	w := web{"a/": forBrowser(1, "login=1; HttpOnly", "theme=2"), "b/": moved("b/in", "session=3"), "*": forBrowser(1, "late=4"), "b/in": page()}
	r := newRig(t, w, rendersAll, "a/", "b/")
	job := r.nextJob()
	answer, own := r.subrequest(job, &wire.Subrequest{Url: "a/api", ScriptCookies: [][]byte{[]byte("made=5"), []byte("login=6")}})
	got := fmt.Sprintf("%s %s | %s %v | %s", job.Lease.Cookie, job.Cookies, own.Cookie, own.AllowPrivate, answer.Cookies)
	if want := " [theme=2; Path=/] | login=1; theme=2; made=5 true | [theme=2; Path=/ made=5; Path=/ late=4; Path=/]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if answer, other := r.subrequest(job, &wire.Subrequest{Url: "b/api"}); other.Cookie != nil || other.AllowPrivate || other.SeedOrigin || answer.Cookies != nil {
		t.Errorf("another site gets %v, and gives %v", other, answer)
	}
	r.Rendering().Finish(r.now, &wire.Result{Lease: job.Lease.Id, SetCookies: [][]byte{[]byte("last=7")}})
	r.addSeeds("a/again", "b/again")
	var sent []string
	for _, l := range r.fetchAll() {
		sent = append(sent, string(l.Cookie))
	}
	slices.Sort(sent)
	r.expect("cookies", sent, "login=1; theme=2; made=5; late=4; last=7, session=3")
}

func TestPagesThatWaitForABrowserAreBounded(t *testing.T) {
	for _, c := range []struct {
		why                  string
		seeds                []string
		size, most, requests int
	}{
		{"one site", numbered("a/%d", 20), 1, 2, 20},
		{"many sites", slices.Concat(numbered("h%d/1", 200), numbered("h%d/2", 200)), 1, 256, 400},
		{"large pages, of which four find no room at first", numbered("h%d/1", 10), 10 << 20, 6, 14},
	} {
		r := newRig(t, web{"*": forBrowser(c.size), "plain/": page()}, rendersAll, c.seeds...)
		r.fetchAll()
		r.addSeeds("plain/")
		r.fetchAll()
		r.expect(c.why, r.lines(), "plain/ 200")
		most := 0
		for range c.seeds {
			most = max(most, r.Rendering().Waiting())
			r.settle(r.nextJob())
		}
		if pages := len(r.requests) - r.asked("robots.txt") - 1; most != c.most || pages != c.requests || r.Busy() || len(r.lines()) != len(c.seeds)+1 {
			t.Errorf("%s: %d waited at once, %d were requested, %d have a line", c.why, most, pages, len(r.lines()))
		}
	}
}

func TestPageWhoseHostAlwaysAsksForAWaitEndsAndCanBeRetried(t *testing.T) {
	r := newRig(t, web{"*": forBrowser(1)}, rendersAll, "a/")
	job := r.nextJob()
	for tries := 1; job.GiveUp == ""; tries++ {
		if tries > r.cfg.Fetch.Retries+1 {
			t.Fatal("the page is put off for ever")
		}
		r.Rendering().Finish(r.now, &wire.Result{Lease: job.Lease.Id, Cancelled: true, Error: "wait"})
		job = r.nextJob()
	}
	r.Rendering().Finish(r.now, &wire.Result{Lease: job.Lease.Id, ErrorKind: string(model.ErrRender), Error: job.GiveUp})
	r.commit()
	r.Retry("")
	r.deliver()
	r.settle(r.nextJob())
	r.expect("outcomes", r.lines(), "a/ 200, a/ 200 render")
}

func TestRenderedPageIsVisitedAgainWithoutValidators(t *testing.T) {
	r := newRig(t, web{"*": forBrowser(1)}, func(c *settings.Config) { rendersAll(c); c.Recrawl.Enabled = true }, "a/")
	r.Rendering().Finish(r.now, &wire.Result{Lease: r.nextJob().Lease.Id, Visit: &wire.Visit{ContentDigest: []byte("d")}})
	r.now = r.now.Add(2 * r.cfg.Recrawl.MinInterval)
	if last := r.nextJob().Lease.Last; !last.GetRendered() || len(last.Etag) > 0 || string(last.ContentDigest) != "d" {
		t.Errorf("the next visit knows %v", last)
	}
}

func TestSeedsKeepTheirRoutesOnlyForABrowser(t *testing.T) {
	w := web{"a/robots.txt": robotsFile("Disallow: /*secret")}
	runScenarios(t, []scenario{
		{why: "off", seeds: "a/#/one a/#/secret", web: w, outcomes: "a/ 200"},
		{why: "on", seeds: "a/#/one a/#/secret", web: w, change: rendersAll, outcomes: "a/#/one 200, a/#/secret 200"},
	})
}

func TestPageTakenAtItsTimeoutIsCounted(t *testing.T) {
	r := newRig(t, web{"a/": forBrowser(1)}, rendersAll, "a/")
	job := r.nextJob()
	r.Rendering().Finish(r.now, &wire.Result{Lease: job.Lease.Id, Rendering: &wire.Rendering{Rendered: true, Unsettled: true}})
	r.commit()
	r.crash()
	if got := r.Totals().Rendering; got.Pages != 1 || got.Unsettled != 1 {
		t.Errorf("got %+v", got)
	}
}
