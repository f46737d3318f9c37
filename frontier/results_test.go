package frontier

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestOutcomes(t *testing.T) {
	stale := func(*wire.Lease) *wire.Result { return &wire.Result{Stale: true, ErrorKind: string(model.ErrNetwork)} }
	runScenarios(t, []scenario{{
		why: "4xx and a bad certificate are final", seeds: "a/ a/1", web: web{"a/": withStatus(404), "a/1": failure(model.ErrTLS)},
		requests: "0s a/robots.txt, 1s a/, 2s a/1", outcomes: "a/ 404, a/1 0 tls",
	}, {
		why: "500 is tried again, and holds no other page up", seeds: "a/ a/1", web: web{"a/": withStatus(500)},
		requests: "0s a/robots.txt, 1s a/, 2s a/1, 3s a/, 5s a/, 7s a/", outcomes: "a/ 500, a/1 200",
	}, {
		why: "503 doubles the host's wait", web: web{"a/": withStatus(503)},
		requests: "0s a/robots.txt, 1s a/, 3s a/, 7s a/, 15s a/", outcomes: "a/ 503",
	}, {
		why: "so does hanging up", web: web{"a/": failure(model.ErrNetwork)},
		requests: "0s a/robots.txt, 1s a/, 3s a/, 7s a/, 15s a/", outcomes: "a/ 0 network",
	}, {
		why: "a connection that died while idle costs no try", change: func(c *settings.Config) { c.Fetch.Retries = 0 },
		web: web{"a/": inTurn(stale, page())}, outcomes: "a/ 200",
	}, {
		why: "a last try ends its URL, though it parks the host", web: web{"a/": page("a/1", "a/2"), "*": withStatus(503)},
		outcomes: "a/ 200, a/1 503, a/2 503",
	}, {
		why: "a host that never served a page is given up", seeds: "a/1 a/2 a/3", web: web{"*": withStatus(503)},
		outcomes: "a/1 0 gave_up, a/2 0 gave_up, a/3 0 gave_up",
	}})
}

func (r *rig) count(suffix string) (n int) {
	for _, outcome := range r.lines() {
		if strings.HasSuffix(outcome, suffix) {
			n++
		}
	}
	return n
}

func TestPagesThatAlwaysFailDoNotParkTheirHost(t *testing.T) {
	w := web{"a/": page(numbered("a/%d", 60)...)}
	for i := 0; i < 50; i += 5 {
		w[fmt.Sprint("a/", i)] = []answer{withStatus(503), withStatus(429), failure(model.ErrNetwork)}[i%3]
	}
	r := newRig(t, w, nil, "a/")
	r.run()
	r.expectParked(0)
	if len(r.lines()) != 61 || r.count(" 200") != 51 || len(r.requests) != 1+51+10*4 {
		t.Errorf("%d requests gave %v", len(r.requests), r.lines())
	}
}

func TestOutageCostsNothing(t *testing.T) {
	for name, down := range map[string]answer{"refused": failure(model.ErrConnect), "gone": failure(model.ErrNoSuchHost), "503": withStatus(503)} {
		for _, pages := range []int{1, 5, 20} {
			if pages == 1 && name == "503" {
				continue // nothing tells that from one bad page
			}
			t.Run(fmt.Sprint(name, pages), func(t *testing.T) {
				r := newRig(t, web{"a/": page(numbered("a/%d", pages)...), "*": down}, nil, "a/")
				for run := range 6 {
					r.run()
					if r.expectParked(int64(pages)); len(r.requests) != 2+scheduler.ParkAfter+run {
						t.Fatalf("after run %d: %v", run, r.requests)
					}
					r.crash()
				}
				r.web = nil
				if r.run(); r.count(" 200") != 1+pages || len(r.lines()) != 1+pages {
					t.Errorf("got %v", r.lines())
				}
			})
		}
	}
}

func TestParkedHostIsProbedWhileThereIsOtherWork(t *testing.T) {
	r := newRig(t, web{
		"a/": page("a/1"), "a/1": inTurn(append(repeat(failure(model.ErrConnect), scheduler.ParkAfter+2), page())...), "b/": page(numbered("b/%d", 600)...),
	}, nil, "a/", "b/")
	if r.run(); r.count(" 200") != 603 {
		t.Errorf("%d pages were fetched", r.count(" 200"))
	}
}

func TestHostIsGivenUpAfterThreeDays(t *testing.T) {
	r := newRig(t, web{"a/": page("a/1", "a/2"), "a/robots.txt": inTurn(withStatus(404), failure(model.ErrConnect)), "*": failure(model.ErrConnect)}, nil, "a/")
	r.run()
	r.now = r.now.Add(scheduler.GiveUpAfter)
	r.crash()
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/1 0 gave_up, a/2 0 gave_up")
}

func TestRedirects(t *testing.T) {
	anywhere := func(c *settings.Config) { c.Crawl.Scope = settings.ScopeAny }
	runScenarios(t, []scenario{{
		why: "a target goes ahead of the rest, at the same depth", change: func(c *settings.Config) { c.Crawl.MaxDepth = 1 },
		web:      web{"a/": page("a/1", "a/2"), "a/1": moved("a/3")},
		requests: "0s a/robots.txt, 1s a/, 2s a/1, 3s a/3, 4s a/2", outcomes: "a/ 200, a/1 302, a/2 200, a/3 200",
	}, {
		why: "a loop is gone round once", web: web{"a/": moved("a/1"), "a/1": moved("a/")},
		requests: "0s a/robots.txt, 1s a/, 2s a/1", outcomes: "a/ 302, a/1 302",
	}, {
		why: "a chain has a limit", change: func(c *settings.Config) { c.Limits.Redirects = 2 },
		web: web{"a/": moved("a/1"), "a/1": moved("a/2"), "a/2": moved("a/3")}, outcomes: "a/ 302, a/1 302, a/2 302 limit",
	}, {
		why: "a cookie bounce gives one outcome", web: web{"a/": ifCookie(page("a/2"), moved("a/1")), "a/1": moved("a/", "k=v")},
		requests: "0s a/robots.txt, 1s a/, 2s a/1, 3s a/, 4s a/2", outcomes: "a/ 200, a/1 302, a/2 200",
	}, {
		why: "even by way of a link check", seeds: "a/d/", change: func(c *settings.Config) { c.Crawl.CheckLinks = true },
		web:      web{"a/d/": page("a/d/1"), "a/d/1": ifCookie(page("a/d/2"), moved("a/login")), "a/login": moved("a/d/1", "k=v")},
		outcomes: "a/d/ 200, a/d/1 200, a/d/2 200, a/login 302 check",
	}, {
		why: "a cookie that changes nothing ends a bounce", web: web{"a/": moved("a/", "k=v")},
		requests: "0s a/robots.txt, 1s a/, 2s a/", outcomes: "a/ 302",
	}, {
		why: "and the limit ends one that always does", change: func(c *settings.Config) { c.Limits.Redirects = 2 },
		web: web{"a/": inTurn(moved("a/", "k=1"), moved("a/", "k=2"), moved("a/", "k=3"))}, outcomes: "a/ 302 limit",
	}, {
		why: "a login on another host leads back to the page", change: anywhere,
		web:      web{"a/": ifCookie(page("a/2"), moved("b/login")), "b/login": moved("a/back"), "a/back": moved("a/", "k=v")},
		outcomes: "a/ 200, a/ 302, a/2 200, a/back 302, b/login 302",
	}, {
		why: "a link's redirect does not leave the scope", web: web{"a/": page("a/1"), "a/1": moved("b/")}, outcomes: "a/ 200, a/1 302",
	}, {
		why: "a seed's redirect adds its prefix", seeds: "a/d/",
		web:      web{"a/d/": moved("https://b.test/e/"), "https://b/e/": page("www.b/e/1", "b/f", "a/d/1")},
		outcomes: "a/d/ 302, a/d/1 200, https://b/e/ 200, www.b/e/1 200",
	}, {
		why: "even through a URL that was queued before", seeds: "a/d/ a/e/",
		web:      web{"a/d/": page("a/d/1"), "a/e/": moved("a/d/1"), "a/d/1": moved("b/"), "b/": page("b/1")},
		outcomes: "a/d/ 200, a/d/1 302, a/e/ 302, b/ 200, b/1 200",
	}})
}

func TestOnlyASeedOpensAPrivateAddress(t *testing.T) {
	r := newRig(t, web{"a/": moved("b/")}, nil, "a/")
	for l := r.await(); l != nil; l = r.await() {
		if own := strings.Contains(l.Url, "a.test"); l.AllowPrivate != own || l.SeedOrigin != own {
			t.Errorf("got %v", l)
		}
		r.Finish(r.now, r.web.answer(l))
	}
	r.expect("outcomes", r.lines(), "a/ 302, b/ 200")
}

func TestTheUsersCookiesWinOnlyWhenTheyAreNew(t *testing.T) {
	var sent []string
	r := newRig(t, web{"*": func(l *wire.Lease) *wire.Result {
		sent = append(sent, string(l.Cookie))
		return &wire.Result{Status: 200, SetCookies: [][]byte{[]byte("k=site")}}
	}}, nil)
	for i, saved := range []string{"k=old", "k=old", "k=new", "k=new"} {
		jar := new(cookies.Jar)
		jar.Set(r.began, long("a/"), [][]byte{[]byte(saved)})
		r.jars = map[string]*cookies.Jar{"a.test": jar}
		r.crash()
		r.addSeeds(numbered("a/%d", i+1)...)
		r.run()
	}
	r.expect("cookies", sent, "k=old, k=site, k=new, k=site")
}

func TestRetryQueuesFailuresAgain(t *testing.T) {
	r := newRig(t, web{"a/": page("a/1", "a/2"), "a/1": inTurn(withStatus(404), page("a/3"))}, nil, "a/")
	r.run()
	r.Retry("")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/1 200, a/1 404, a/2 200, a/3 200")
	if n, done := r.Retried(); n != 1 || !done || r.Totals().Done != 4 {
		t.Errorf("%d were retried; totals %+v", n, r.Totals())
	}
}

func TestRevisitedIndexStillLeadsToNewSitemaps(t *testing.T) {
	r := newRig(t, web{"a/robots.txt": robotsFile("Sitemap: /index")}, func(c *settings.Config) {
		c.Recrawl = settings.Recrawl{Enabled: true, MinInterval: time.Minute, MaxInterval: 24 * time.Hour}
	}, "a/")
	r.web["*"] = func(*wire.Lease) *wire.Result { return &wire.Result{Status: 200, Unchanged: true} }
	for day := range 10 {
		if day == 9 {
			r.web["a/index"] = page("map:a/new")
		}
		r.now = r.now.Add(24 * time.Hour)
		for range 8 {
			r.step(1)
			r.now = r.now.Add(time.Second)
		}
	}
	if r.commit(); r.count("a/new 200 sitemap") == 0 {
		t.Errorf("got %v", r.lines())
	}
}
