package frontier

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func retryAfter(wait time.Duration) answer {
	return func(*wire.Lease) *wire.Result { return &wire.Result{Status: 429, RetryAfter: int64(wait)} }
}

func TestPoliteness(t *testing.T) {
	runScenarios(t, []scenario{{
		why: "a host is crawled breadth first, a delay apart", web: web{"a/": page("a/1", "a/2"), "a/1": page("a/3", "a/")},
		requests: "0s a/robots.txt, 1s a/, 2s a/1, 3s a/2, 4s a/3", outcomes: "a/ 200, a/1 200, a/2 200, a/3 200",
	}, {
		why: "a slow answer lengthens the pause", seeds: "a/ a/1",
		web:      web{"a/": func(*wire.Lease) *wire.Result { return &wire.Result{Status: 200, Elapsed: int64(3 * time.Second)} }},
		requests: "0s a/robots.txt, 1s a/, 7s a/1", outcomes: "a/ 200, a/1 200",
	}, {
		why: "schemes share the delay but not robots.txt", seeds: "a/ https://a.test/",
		requests: "0s a/robots.txt, 1s a/, 2s https://a/robots.txt, 3s https://a/", outcomes: "a/ 200, https://a/ 200",
	}, {
		why: "Retry-After is waited out, up to its cap", web: web{"a/": inTurn(retryAfter(9*time.Second), retryAfter(99*time.Hour), page())},
		requests: "0s a/robots.txt, 1s a/, 10s a/, 1h0m10s a/", outcomes: "a/ 200",
	}})
}

func TestRobots(t *testing.T) {
	runScenarios(t, []scenario{{
		why: "a forbidden URL has a line and no request", web: web{"a/robots.txt": robotsFile("Disallow: /1", "Crawl-delay: 5"), "a/": page("a/1", "a/2")},
		requests: "0s a/robots.txt, 5s a/, 10s a/2", outcomes: "a/ 200, a/1 0 robots, a/2 200",
	}, {
		why: "too long a Crawl-delay skips the host", web: web{"a/robots.txt": robotsFile("Crawl-delay: 301")},
		requests: "0s a/robots.txt", outcomes: "a/ 0 limit",
	}, {
		why: "it expires", change: func(c *settings.Config) { c.Politeness.RobotsTTL = 3 * time.Second },
		web:      web{"a/robots.txt": inTurn(withStatus(404), robotsFile("Disallow: /2")), "a/": page("a/1", "a/2", "a/3")},
		requests: "0s a/robots.txt, 1s a/, 2s a/1, 3s a/robots.txt, 4s a/3", outcomes: "a/ 200, a/1 200, a/2 0 robots, a/3 200",
	}, {
		why: "a new host whose file keeps failing is given up", web: web{"a/robots.txt": withStatus(503)},
		requests: "0s a/robots.txt, 2s a/robots.txt, 6s a/robots.txt, 14s a/robots.txt", outcomes: "a/ 0 gave_up",
	}, {
		why: "a known one keeps its queue", change: func(c *settings.Config) { c.Politeness.RobotsTTL = 2 * time.Second },
		web: web{"a/robots.txt": inTurn(withStatus(404), withStatus(500)), "a/": page("a/1")}, outcomes: "a/ 200", parked: 1,
	}, {
		why: "a name that does not exist is final", seeds: "a/ a/1", web: web{"a/robots.txt": failure(model.ErrNoSuchHost)},
		requests: "0s a/robots.txt", outcomes: "a/ 0 no_such_host, a/1 0 no_such_host",
	}, {
		why: "each hop waits for its own host", seeds: "a/ a/1",
		web:      web{"a/robots.txt": moved("b/x"), "b/x": moved("b/y"), "b/y": robotsFile("Disallow: /1")},
		requests: "0s a/robots.txt, 0s b/x, 1s b/y, 2s a/", outcomes: "a/ 200, a/1 0 robots",
	}, {
		why: "a loop counts as no file", web: web{"a/robots.txt": moved("a/robots.txt")}, outcomes: "a/ 200",
	}, {
		why: "a chain that runs out says nothing of the host where it does", change: func(c *settings.Config) { c.Crawl.Scope = settings.ScopeAny },
		web: web{
			"a/robots.txt": inTurn(append(repeat(moved("a/robots.txt"), robotstxt.MaxHops-1), moved("b/robots.txt"))...),
			"b/robots.txt": moved("b/rules"), "b/rules": robotsFile("Disallow: /"), "a/": page("b/"),
		},
		outcomes: "a/ 200, b/ 0 robots",
	}, {
		why: "a host's settings may ignore it", change: func(c *settings.Config) { c.Hosts = []settings.Host{{Match: "a.test", IgnoreRobots: true}} },
		requests: "0s a/", outcomes: "a/ 200",
	}})
}

func repeat(a answer, n int) (all []answer) {
	for range n {
		all = append(all, a)
	}
	return all
}

func TestRobotsThatCameByAnotherWayOutlastsAFailure(t *testing.T) {
	r := newRig(t, web{"a/robots.txt": moved("b/robots.txt"), "b/robots.txt": inTurn(withStatus(503), robotsFile(), withStatus(503))}, nil, "a/", "b/")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, b/ 200")
}

func TestBlockedHostIsSentNoRobotsHop(t *testing.T) {
	r := newRig(t, web{"a/robots.txt": moved("b/robots.txt")}, nil, "a/", "b/")
	r.SetHost(r.now, "b.test", api.HostChange{Blocked: new(true)})
	r.run()
	r.expect("requests", r.requests, "0s a/robots.txt")
	r.expect("outcomes", r.lines(), "a/ 0 gave_up")
	r.SetHost(r.now, "b.test", api.HostChange{Blocked: new(false)})
	r.run()
	r.expect("outcomes", r.lines(), "a/ 0 gave_up, b/ 200")
}

func TestRestartKeepsRulesBackOffsAndCookies(t *testing.T) {
	r := newRig(t, web{
		"a/robots.txt": robotsFile("Disallow: /2", "Crawl-delay: 5"), "a/": moved("a/1", "k=v"),
		"a/1": inTurn(retryAfter(time.Minute), ifCookie(page("a/2", "a/3"), withStatus(403))),
	}, nil, "a/")
	for r.step(1) {
		r.commit()
		r.now = r.now.Add(time.Second)
		r.crash()
	}
	r.expect("requests", r.requests, "0s a/robots.txt, 6s a/, 12s a/1, 1m12s a/1, 1m18s a/3")
	r.expect("outcomes", r.lines(), "a/ 302, a/1 200, a/2 0 robots, a/3 200")
}

// open takes every lease that is due.
func (r *rig) open() (leases []*wire.Lease) {
	for l := r.next(); l != nil; l = r.next() {
		leases = append(leases, l)
	}
	return leases
}

func TestConcurrencyFallsToOneWhileAHostFails(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("a/%d", 30)...)}, func(c *settings.Config) {
		c.Politeness.Delay, c.Hosts = 0, []settings.Host{{Match: "a.test", Concurrency: 10}}
	}, "a/")
	r.step(2)
	for _, s := range []struct {
		why    string
		wait   time.Duration
		open   int
		status uint32
	}{
		{"as many as the setting says", 0, 10, 503},
		{"ten that fail together are one failure", time.Second, 0, 0},
		{"then one goes alone", time.Second, 1, 200},
		{"and its answer lets all go", 0, 10, 200},
	} {
		r.now = r.now.Add(s.wait)
		leases := r.open()
		if len(leases) != s.open {
			t.Fatalf("%s: %d are open, want %d", s.why, len(leases), s.open)
		}
		for _, l := range leases {
			r.Finish(r.now, &wire.Result{Lease: l.Id, Status: s.status})
		}
	}
	if r.run(); len(r.lines()) != 31 || strings.Contains(strings.Join(r.lines(), ""), "503") {
		t.Errorf("got %v", r.lines())
	}
}

func TestCrowdedAddressCostsNoTryAndBacksOff(t *testing.T) {
	crowded := func(*wire.Lease) *wire.Result {
		return &wire.Result{Cancelled: true, Unsent: true, RetryAfter: int64(time.Second)}
	}
	r := newRig(t, web{"a/": inTurn(append(repeat(crowded, 30), page())...)}, func(c *settings.Config) { c.Politeness.Delay = 0 }, "a/")
	r.step(2)
	for wait := time.Second; len(r.requests) < 32; wait = min(2*wait, scheduler.MaxRoomWait) {
		before := r.now
		if r.step(1); r.now.Sub(before) < wait/2 || r.now.Sub(before) > wait {
			t.Fatalf("it stayed away for %v, want up to %v", r.now.Sub(before), wait)
		}
	}
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200")
}

func TestUnknownResultIsDropped(t *testing.T) {
	r := newRig(t, nil, nil)
	known := r.Finish(r.now, &wire.Result{Lease: 7, Status: 200, Spool: "spool"})
	if r.run(); known || len(r.store.Records()) > 0 {
		t.Errorf("known: %v; records: %v", known, r.store.Records())
	}
}

func TestRetryAfterHoldsForRedirectsAnd403(t *testing.T) {
	later := func(a answer) answer {
		return func(l *wire.Lease) *wire.Result {
			r := a(l)
			r.RetryAfter = int64(9 * time.Second)
			return r
		}
	}
	runScenarios(t, []scenario{{
		why: "a redirect on its host", web: web{"a/": later(moved("a/1"))},
		requests: "0s a/robots.txt, 1s a/, 10s a/1", outcomes: "a/ 302, a/1 200",
	}, {
		why: "a redirect to another host delays its target, and not that host", seeds: "a/ b/", web: web{"a/": later(moved("b/1")), "b/": page("b/2")},
		requests: "0s a/robots.txt, 0s b/robots.txt, 1s a/, 1s b/, 2s b/2, 10s b/1", outcomes: "a/ 302, b/ 200, b/1 200, b/2 200",
	}, {
		why: "a redirect of robots.txt", web: web{"a/robots.txt": later(moved("a/rules"))},
		requests: "0s a/robots.txt, 9s a/rules, 10s a/", outcomes: "a/ 200",
	}, {
		why: "403 with it is a rate limit", web: web{"a/": inTurn(later(withStatus(403)), page())},
		requests: "0s a/robots.txt, 1s a/, 10s a/", outcomes: "a/ 200",
	}, {
		why: "403 without it is final", web: web{"a/": inTurn(withStatus(403), page())}, outcomes: "a/ 403",
	}})
}

func TestALeaseSaysWhetherItsHostWasSlow(t *testing.T) {
	r := newRig(t, nil, nil, "a/1", "a/2")
	r.step(1)
	for i, s := range []struct {
		slow   bool
		result *wire.Result
	}{
		{false, &wire.Result{Cancelled: true, Slow: true}}, // aborted to make room
		{true, &wire.Result{Cancelled: true, Unsent: true}},
		{true, &wire.Result{Status: 200}},
		{false, &wire.Result{Status: 200}},
	} {
		l := r.await()
		if l.Slow != s.slow {
			t.Fatalf("lease %d: Slow is %v", i, l.Slow)
		}
		s.result.Lease = l.Id
		r.Finish(r.now, s.result)
	}
}
