package frontier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// rerun starts the crawl again with other settings, and runs it to its end. It returns the new requests, less robots.txt.
func (r *rig) rerun(change func(*settings.Crawl)) (asked []string) {
	r.commit()
	change(&r.cfg.Crawl)
	r.crash()
	r.requests = nil
	r.run()
	for _, request := range r.requests {
		if _, url, _ := strings.Cut(request, " "); !strings.HasSuffix(url, "/robots.txt") {
			asked = append(asked, url)
		}
	}
	slices.Sort(asked)
	return asked
}

func (r *rig) expectReason(url, reason, parent string) {
	r.Helper()
	why, err := r.Why(r.now, long(url))(r.store)
	if err != nil || why.Fate != api.FateExcluded || !strings.Contains(why.Reason, reason) || !slices.Equal(why.Chain, []string{long(parent)}) {
		r.Errorf("%s: got %+v, %v; want %q, found on %s", url, why, err, reason, parent)
	}
}

func TestNarrowingHoldsForWhatIsQueuedAndCanBeUndone(t *testing.T) {
	for rule, narrow := range map[string]func(*settings.Crawl){
		"crawl.exclude":   func(c *settings.Crawl) { c.Exclude = []string{"/x", "seed"} },
		"crawl.include":   func(c *settings.Crawl) { c.Include = []string{"/d/"} },
		"crawl.scope":     func(c *settings.Crawl) { c.Scope = settings.ScopePrefix },
		"crawl.max_depth": func(c *settings.Crawl) { c.MaxDepth = 1 },
	} {
		t.Run(rule, func(t *testing.T) {
			r := newRig(t, web{"a/d/": page("a/d/1", "a/d/2"), "a/d/1": page("a/x1", "a/x2")}, func(c *settings.Config) { c.Crawl.Scope = settings.ScopeHost }, "a/d/")
			wide := r.cfg.Crawl
			r.step(3)
			r.addSeeds("a/d/seed")
			r.expect("narrowed", r.rerun(narrow), "a/d/2, a/d/seed")
			if c := r.Totals(); c.Skipped.Dequeued != 2 || c.Queued != 0 || len(r.lines()) != 4 {
				t.Errorf("totals %+v, outcomes %v", c, r.lines())
			}
			r.expectReason("a/x1", rule, "a/d/1")
			r.expect("undone", r.rerun(func(c *settings.Crawl) { *c = wide }), "a/x1, a/x2")
			if c := r.Totals(); c.Skipped != (status.SkipCounts{}) || c.Queued != 0 {
				t.Errorf("totals %+v", c)
			}
		})
	}
}

func TestABounceThatARuleCutsShortEndsWithItsPageOnceTheRuleGoes(t *testing.T) {
	r := newRig(t, web{"a/": page("a/1"), "a/1": ifCookie(page("a/2"), moved("a/set")), "a/set": moved("a/1", "k=v")}, nil, "a/")
	r.step(3)
	r.expect("narrowed", r.rerun(func(c *settings.Crawl) { c.Exclude = []string{"/set"} }), "")
	r.expect("outcomes", r.lines(), "a/ 200, a/1 302")
	r.expect("undone", r.rerun(func(c *settings.Crawl) { c.Exclude = nil }), "a/1, a/2, a/set")
	r.expect("outcomes", r.lines(), "a/ 200, a/1 200, a/1 302, a/2 200, a/set 302")
}

func TestWideningTakesUpTheLinksThatWereTurnedAway(t *testing.T) {
	w := web{
		"a/d/": page("a/d/1", "a/e/1", "b/files/1", "b/other", "a/d/moved"), "a/d/1": page("a/e/1", "a/e/2", "a/d/deep"),
		"a/d/moved": moved("a/e/3"), "a/d/deep": page("a/d/deeper"),
	}
	for _, outboxes := range []bool{false, true} {
		r := newRig(t, w, func(c *settings.Config) { c.Crawl.MaxDepth = 2 }, "a/d/")
		r.outboxes = outboxes
		r.rerun(func(*settings.Crawl) {})
		s := r.Report(r.now)
		if s.Skipped != (status.SkipCounts{Scope: 5, Depth: 1}) || s.TurnedAway[0] != (status.Destination{Prefix: long("a/e/"), Links: 3}) {
			t.Errorf("skipped %+v, to %v", s.Skipped, s.TurnedAway)
		}
		r.expectReason("b/other", "crawl.scope", "a/d/")
		r.expectReason("a/d/deeper", "crawl.max_depth", "a/d/deep")
		r.expect("extra scope", r.rerun(func(c *settings.Crawl) { c.ExtraScope = []string{"https://b.test/files/"} }), "b/files/1")
		r.expect("depth", r.rerun(func(c *settings.Crawl) { c.MaxDepth = 3 }), "a/d/deeper")
		r.expect("scope", r.rerun(func(c *settings.Crawl) { c.Scope = settings.ScopeHost }), "a/e/1, a/e/2, a/e/3")
		r.addSeeds("b/")
		r.expect("a seed", r.rerun(func(*settings.Crawl) {}), "b/, b/other")
		if s := r.Report(r.now); s.Skipped != (status.SkipCounts{}) || len(s.TurnedAway) > 0 {
			t.Errorf("skipped %+v, to %v", s.Skipped, s.TurnedAway)
		}
	}
}

func TestACheckedLinkIsCrawledOnceTheScopeCoversIt(t *testing.T) {
	r := newRig(t, web{"a/d/": page("a/1"), "a/1": page("a/2")}, func(c *settings.Config) { c.Crawl.CheckLinks = true }, "a/d/")
	r.run()
	r.expect("another rule", r.rerun(func(c *settings.Crawl) { c.MaxDepth = 9 }), "")
	r.expect("scope", r.rerun(func(c *settings.Crawl) { c.Scope = settings.ScopeHost }), "a/1, a/2")
}

func TestLinksPastTheCapAreCountedAndNamed(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("b/%d", 5)...)}, func(c *settings.Config) { c.Limits.RememberedLinks = 3 }, "a/")
	r.run()
	s := r.Report(r.now)
	if notes := fmt.Sprint(explain.Notes(&s, r.cfg)); s.ForgottenLinks != 2 || !strings.Contains(notes, "limits.remembered_links (3)") {
		t.Errorf("skipped %+v; notes %s", s.Skipped, notes)
	}
	r.expect("widened", r.rerun(func(c *settings.Crawl) { c.Scope = settings.ScopeAny }), "b/0, b/1, b/2")
}

// The queues are many chunks long, so reviews are cut off halfway by crashes and by new patterns.
func TestRulesThatChangeAtRandomLoseAndRepeatNothing(t *testing.T) {
	const pages = 500
	padding := strings.Repeat("x", 1500)
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 2))
		r := newRig(t, web{"a/": page(numbered("a/"+padding+"%d", pages)...), "b/": page(numbered("b/"+padding+"%d", pages)...)}, nil, "a/", "b/")
		var patterns []string
		for range 120 {
			switch dice := random.IntN(10); {
			case dice < 2:
				patterns = numbered(fmt.Sprint(random.IntN(10), "$|^%d"), random.IntN(2))
				r.must(r.SetExcludes(patterns))
			case dice < 3:
				r.crash()
				patterns = nil
			case dice < 6:
				r.doReads()
				r.commit()
			default:
				r.now = r.now.Add(time.Second)
				if l := r.Next(r.now); l != nil {
					if len(patterns) > 0 && strings.HasSuffix(l.Url, patterns[0][:1]) {
						t.Fatalf("seed %d: a URL that matches %v is leased", seed, patterns)
					}
					r.Finish(r.now, r.web.answer(l))
				}
			}
		}
		r.crash()
		r.run()
		lines := r.lines()
		if c := r.Totals(); len(lines) != 2+2*pages || len(slices.Compact(lines)) != 2+2*pages || c.Queued != 0 || c.Skipped != (status.SkipCounts{}) {
			t.Errorf("seed %d: %d outcomes; totals %+v", seed, len(r.lines()), c)
		}
	}
}

func TestAPatternIsCountedWhileTheCrawlIsPaused(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("a/%d", 30)...)}, nil, "a/")
	r.step(2)
	r.SetGate(urls.PartitionOf("a.test"), Gate{})
	for _, s := range []struct {
		patterns               []string
		excluded, back, queued int64
	}{{[]string{"/1"}, 11, 0, 19}, {[]string{"/1", "1$"}, 1, 0, 18}, {[]string{"1$"}, 0, 9, 27}} {
		r.must(r.SetExcludes(s.patterns))
		for r.deliver() {
		}
		if excluded, back, done := r.Reviewed(); excluded != s.excluded || back != s.back || !done || r.Totals().Queued != s.queued {
			t.Errorf("%v: %d excluded, %d back, %d queued; done: %v", s.patterns, excluded, back, r.Totals().Queued, done)
		}
	}
}

func TestAChangedSettingSaysThatARetryWouldHelp(t *testing.T) {
	r := newRig(t, web{
		"a/": inTurn(withStatus(401), page()), "b/robots.txt": robotsFile("Disallow: /"), "c/": inTurn(failure(model.ErrPrivate), page()),
	}, nil, "a/", "b/", "c/")
	expect := func(want status.MendableCounts, hints int) {
		t.Helper()
		s := r.Report(r.now)
		if notes := fmt.Sprint(explain.Notes(&s, r.cfg)); s.Mendable != want || strings.Count(notes, "`troupe retry`") != hints {
			t.Errorf("got %+v and %s", s.Mendable, notes)
		}
	}
	r.run()
	r.crash()
	expect(status.MendableCounts{}, 0)
	r.cfg.Fetch.AllowPrivate, r.cfg.Hosts = true, []settings.Host{{Match: "a.test", Token: "env:T"}, {Match: "b.test", IgnoreRobots: true}}
	r.crash()
	expect(status.MendableCounts{Credentials: 1, AllowPrivate: 1, IgnoreRobots: 1}, 3)
	r.Retry("")
	r.run()
	expect(status.MendableCounts{}, 0)
	if r.count(" 200") != 3 {
		t.Errorf("got %v", r.lines())
	}
}
