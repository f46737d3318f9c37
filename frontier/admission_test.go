package frontier

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestScope(t *testing.T) {
	links := web{"*": page("a/docs", "a/docs/1", "a/docsy", "https://www.a.test/docs/2", "x.a/docs/", "b/docs/", "http://a.test:81/docs/")}
	scoped := func(s settings.Scope) func(*settings.Config) { return func(c *settings.Config) { c.Crawl.Scope = s } }
	runScenarios(t, []scenario{{
		why: "a folder", seeds: "a/docs", web: links, outcomes: "a/docs 200, a/docs/1 200, https://www.a/docs/2 200",
	}, {
		why: "a file's folder", seeds: "a/docs/i.html", web: links, outcomes: "a/docs 200, a/docs/1 200, a/docs/i.html 200, https://www.a/docs/2 200",
	}, {
		why: "host", seeds: "a/docs", web: links, change: scoped(settings.ScopeHost),
		outcomes: "a/docs 200, a/docs/1 200, a/docsy 200, https://www.a/docs/2 200",
	}, {
		why: "domain", seeds: "a/docs", web: links, change: scoped(settings.ScopeDomain),
		outcomes: "a.test:81/docs/ 200, a/docs 200, a/docs/1 200, a/docsy 200, https://www.a/docs/2 200, x.a/docs/ 200",
	}, {
		why: "patterns, which spare a seed", web: web{"a/": page("a/in1", "a/in2", "a/out")}, outcomes: "a/ 200, a/in1 200",
		change: func(c *settings.Config) { c.Crawl.Include, c.Crawl.Exclude = []string{"/in"}, []string{"2$", "/$"} },
	}, {
		why: "a URL that was too deep is taken by a shorter way", seeds: "a/ b/", change: func(c *settings.Config) { c.Crawl.MaxDepth = 1 },
		web:      web{"b/robots.txt": robotsFile("Crawl-delay: 60"), "a/": page("a/1"), "a/1": page("a/2", "a/3"), "b/": page("a/2")},
		outcomes: "a/ 200, a/1 200, a/2 200, b/ 200",
	}, {
		why: "a requisite may lie outside, and leads no further", web: web{"a/": page("img:b/i"), "b/i": page("a/1")},
		outcomes: "a/ 200, b/i 200 requisite",
	}, {
		why: "a requisite that is a page too is crawled as one", web: web{"a/": page("img:a/1", "a/2"), "a/2": page("a/1"), "a/1": page("a/3")},
		outcomes: "a/ 200, a/1 200, a/2 200, a/3 200",
	}, {
		why: "pages in place of missing images lead nowhere",
		web: web{"*": func(l *wire.Lease) *wire.Result { return page("img:" + l.Url + "i")(l) }}, outcomes: "a/ 200, a/i 200, a/ii 200 requisite",
	}, {
		why: "a link that leaves is checked once", change: func(c *settings.Config) { c.Crawl.CheckLinks = true },
		web:      web{"a/": page("b/1", "b/2", "b/i", "img:b/i", "a/1"), "a/1": page("b/1"), "b/1": page("a/no"), "b/2": moved("a/2")},
		outcomes: "a/ 200, a/1 200, a/2 200, b/1 200 check, b/2 302 check, b/i 200 requisite",
	}})
}

func TestSitemaps(t *testing.T) {
	runScenarios(t, []scenario{{
		why: "one is read wherever it lies, and its pages are subject to the scope", seeds: "a/d/",
		change:   func(c *settings.Config) { c.Crawl.Include, c.Crawl.MaxDepth = []string{"/d/"}, 1 },
		web:      web{"a/robots.txt": robotsFile("Sitemap: http://b.test/index"), "b/index": page("map:b/m"), "b/m": page("a/d/1", "a/e", "b/d/")},
		outcomes: "a/d/ 200, a/d/1 200, b/index 200 sitemap, b/m 200 sitemap",
	}, {
		why: "probing", change: func(c *settings.Config) { c.Crawl.ProbeSitemap = true }, web: web{"a/sitemap.xml": page("a/1")},
		outcomes: "a/ 200, a/1 200, a/sitemap.xml 200 sitemap",
	}, {
		why: "an index is no shop", change: func(c *settings.Config) { c.Limits.FilterVariants = 0 },
		web:      web{"a/robots.txt": robotsFile("Sitemap: /m"), "a/m": page("map:a/m?a&b", "map:a/m?b&a")},
		outcomes: "a/ 200, a/m 200 sitemap, a/m?a&b 200 sitemap, a/m?b&a 200 sitemap",
	}})
}

func TestEndlessIndexesEndThoughTheyRedirect(t *testing.T) {
	r := newRig(t, web{"a/robots.txt": robotsFile("Sitemap: /m"), "a/": page(), "*": func(l *wire.Lease) *wire.Result {
		if strings.HasSuffix(l.Url, "m") {
			return moved(l.Url + "x")(l)
		}
		return page("map:" + l.Url + "m")(l)
	}}, nil, "a/")
	if r.run(); r.count("200 sitemap") != admission.MaxSitemapNesting+1 {
		t.Errorf("got %v", r.lines())
	}
}

func TestTraps(t *testing.T) {
	const items = 300
	catalogue := func(format string) func(string) []string {
		return func(string) []string { return numbered(format, items) }
	}
	filters := func(join string) func(string) []string {
		return func(url string) (links []string) {
			for _, value := range numbered("f%d", 8) {
				if query := urls.Split(url).Query; !strings.Contains(query, value) {
					links = append(links, "a/?"+strings.TrimPrefix(query+join+value, join))
				}
			}
			return links
		}
	}
	for _, c := range []struct {
		why     string
		links   func(url string) []string
		pages   int
		skipped func(*Totals) int64
	}{
		{"a catalogue is whole", catalogue("a/?id=%d"), 1 + items, nil},
		{"also behind one script", catalogue("a/?route=product&id=%d&lang=en"), 1 + items, nil},
		{"filters that branch", filters("&"), 1 + 8 + 7 + 50, func(t *Totals) int64 { return t.SkippedByKey.FilterVariants }},
		{"filters in one list", filters("%2C"), 1 + 8 + 7 + 50, func(t *Totals) int64 { return t.Skipped.QueryVariants }},
		{"numbers that branch", func(url string) []string {
			return []string{"a/?" + urls.Split(url).Query + "0", "a/?" + urls.Split(url).Query + "1"}
		},
			1 + 400, func(t *Totals) int64 { return t.SkippedByKey.QueryVariants }},
		{"a calendar", func(url string) []string { return []string{url + "x"} }, 1 + 100, func(t *Totals) int64 { return t.Skipped.Depth }},
		{"nesting", func(url string) []string { return []string{url + "x/"} }, 1 + 5, func(t *Totals) int64 { return t.Skipped.SegmentRepeats }},
		{"growing URLs", func(url string) []string { return []string{url + strings.Repeat("x", 3000)} }, 1 + 2, func(t *Totals) int64 { return t.Skipped.URLLength }},
		{"subdomains", catalogue("s%d.a/"), 10, func(t *Totals) int64 { return t.Skipped.Subdomains }},
	} {
		t.Run(c.why, func(t *testing.T) {
			r := newRig(t, web{"*": func(l *wire.Lease) *wire.Result { return page(c.links(l.Url)...)(l) }}, func(c *settings.Config) {
				c.Politeness.Delay, c.Crawl.Scope = 0, settings.ScopeDomain
				c.Limits.QueryVariants, c.Limits.FilterVariants, c.Limits.Subdomains = 400, 50, 10
			}, "a/")
			r.step(20)
			r.commit()
			r.crash()
			r.run()
			if totals := r.Totals(); len(r.lines()) != c.pages || c.skipped != nil && c.skipped(&totals) == 0 {
				t.Errorf("got %d pages, want %d; skipped %+v", len(r.lines()), c.pages, totals.Skipped)
			}
		})
	}
}

func TestPageBudgetIsExactAndCanBeRaised(t *testing.T) {
	w := web{"*": page("a/1", "a/2", "a/no", "b/1", "b/2"), "a/robots.txt": robotsFile("Disallow: /no"), "a/2": withStatus(500)}
	for _, host := range []string{"a", "b"} {
		w[host+"/1"], w[host+"/3"] = moved(host+"/3"), moved(host+"/4")
	}
	r := newRig(t, w, nil, "a/", "b/")
	for limit := 1; limit <= 11; limit++ {
		r.cfg.Crawl.MaxPages = int64(limit)
		r.crash()
		r.run()
		if pages := len(r.lines()) - r.count("robots"); pages != min(limit, 10) {
			t.Fatalf("max_pages = %d gave %v", limit, r.lines())
		}
		r.expectParked(0)
	}
	if all := r.lines(); len(slices.Compact(all)) != 11 || len(r.requests) != 2+10+3 {
		t.Errorf("%v gave %v", r.requests, r.lines())
	}
}

func TestBudgetOfAHostHoldsAtAnyConcurrency(t *testing.T) {
	r := newRig(t, web{"*": page(append(numbered("a/%d", 20), numbered("b/%d", 20)...)...)}, func(c *settings.Config) {
		c.Politeness.Delay, c.Crawl.MaxPagesPerHost = 0, 3
		c.Hosts = []settings.Host{{Match: "a.test", Concurrency: 10, MaxPages: 5}}
	}, "a/", "b/")
	for leases := r.open(); len(leases) > 0; leases = r.open() {
		for _, l := range leases {
			r.Finish(r.now, r.web.answer(l))
		}
	}
	r.run()
	if text := fmt.Sprint(r.lines()); strings.Count(text, "a/") != 5 || strings.Count(text, "b/") != 3 || len(r.requests) != 2+8 {
		t.Errorf("%v gave %s", r.requests, text)
	}
}
