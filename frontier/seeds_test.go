package frontier

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func sitemapOf(links ...string) answer {
	return func(l *wire.Lease) *wire.Result {
		r := page(links...)(l)
		r.Sitemap = true
		return r
	}
}

func forwardsTo(to string, links ...string) answer {
	return func(l *wire.Lease) *wire.Result {
		r := page(append(links, to)...)(l)
		r.Forward = long(to)
		return r
	}
}

func TestASeedThatIsASitemapCoversItsPages(t *testing.T) {
	runScenarios(t, []scenario{{
		why: "on its own site, through a redirect, and no further", seeds: "a/maps/m.xml b/d/",
		web: web{
			"a/maps/m.xml": sitemapOf("a/x/1", "a/x/2", "a/x/3", "b/x", "c/x"), "a/x/1": page("a/x/no", "a/maps/yes"),
			"a/x/2": moved(long("a/x/2/")), "a/x/3": moved(long("c/")),
		},
		outcomes: "a/maps/m.xml 200, a/maps/yes 200, a/x/1 200, a/x/2 302, a/x/2/ 200, a/x/3 302, b/d/ 200",
	}, {
		why: "through an index, whose sitemaps may lie elsewhere or be in robots.txt too", seeds: "a/maps/i.xml",
		web: web{
			"a/robots.txt": robotsFile("Sitemap: /m", "Sitemap: /other"), "a/maps/i.xml": sitemapOf("map:a/m", "map:b/m"),
			"a/m": sitemapOf("a/1"), "b/m": sitemapOf("a/2", "b/no"), "a/other": sitemapOf("a/no"),
		},
		outcomes: "a/1 200, a/2 200, a/m 200 sitemap, a/maps/i.xml 200, a/other 200 sitemap, b/m 200 sitemap",
	}, {
		why: "crawl.include still applies", seeds: "a/maps/m.xml", change: func(c *settings.Config) { c.Crawl.Include = []string{"yes"} },
		web:      web{"a/maps/m.xml": sitemapOf("a/yes", "a/no")},
		outcomes: "a/maps/m.xml 200, a/yes 200",
	}})
}

func TestASeedThatForwardsWidensTheScope(t *testing.T) {
	runScenarios(t, []scenario{{
		why: "as far as a redirect would",
		web: web{
			"a/": forwardsTo("b/old/", "a/1"), "b/old/": moved(long("b/d/")), "b/d/": page("b/d/1", "b/no"), "a/1": forwardsTo("c/"),
		},
		outcomes: "a/ 200, a/1 200, b/d/ 200, b/d/1 200, b/old/ 302",
	}, {
		why: "at the seed's depth, and up to limits.redirects", change: func(c *settings.Config) { c.Crawl.MaxDepth, c.Limits.Redirects = 0, 2 },
		web:      web{"a/": forwardsTo("b/"), "b/": forwardsTo("c/"), "c/": forwardsTo("d/")},
		outcomes: "a/ 200, b/ 200, c/ 200",
	}})
}
