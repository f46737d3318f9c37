package report

import (
	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// linkGraph knows which URLs were visited, and whether a page links to each.
type linkGraph struct {
	nodes   map[uint64]node   // by the hash of the URL
	aliases map[string]string // from a URL of a file to the one by which the file is reported
	// expected has the pages that ought to have a link, each with its row if it has none.
	expected map[string]row
	starts   []string
}

type node struct {
	linker      uint64 // the hash of a page that links to it, or 0
	manyLinkers bool
	isOwn       bool // it is in the scope, and answered
	forwards    bool // it only exists for links from elsewhere
}

func newLinkGraph() linkGraph {
	return linkGraph{nodes: map[uint64]node{}, aliases: map[string]string{}, expected: map[string]row{}}
}

func (g *linkGraph) addVisit(v *outputs.Visit) {
	g.nodes[xxhash.Sum64String(v.URL)] = node{isOwn: v.Kind == "" && v.Answered()}
	if v.Seed == v.URL && !v.Answered() {
		g.starts = append(g.starts, v.URL)
	}
}

func (g *linkGraph) wasVisited(url string) bool {
	_, found := g.nodes[xxhash.Sum64String(url)]
	return found
}

// addPage takes an HTML page. In a folder every file is a seed, and only the top one is the start page.
func (g *linkGraph) addPage(d *document, at place) {
	key := xxhash.Sum64String(d.URL)
	n := g.nodes[key]
	n.forwards = d.page.Forwards
	g.nodes[key] = n
	switch {
	case d.URL == d.source.Base, d.source.File == "" && d.Seed == d.URL:
		g.starts = append(g.starts, d.URL)
	case d.source.File != "":
		g.expected[d.URL] = row{URL: d.URL, Status: d.Status, Detail: "it is in the folder, but no page links to it", place: at}
	}
}

func (g *linkGraph) addAlias(url, reportedAs string) { g.aliases[url] = reportedAs }

// identity returns the URL by which a file is reported.
func (g *linkGraph) identity(url string) string {
	if reportedAs := g.aliases[url]; reportedAs != "" {
		return reportedAs
	}
	return url
}

// addListed takes an entry of a sitemap.
func (g *linkGraph) addListed(url, sitemap string) {
	if _, found := g.expected[url]; !found {
		g.expected[url] = row{URL: url, Detail: "it is in the sitemap, but no page links to it", place: place{From: sitemap}}
	}
}

// addLink takes a link to a URL that was visited.
func (g *linkGraph) addLink(from, to string) {
	g.link(xxhash.Sum64String(from), xxhash.Sum64String(to))
}

func (g *linkGraph) link(from, to uint64) {
	if n := g.nodes[to]; from != to && from != 0 && n.linker != from && !n.manyLinkers {
		n.linker, n.manyLinkers = from, n.linker != 0
		g.nodes[to] = n
	}
}

func (g *linkGraph) findOrphans(r redirects, into *findings) {
	const somePage = 1
	for alias, url := range g.aliases {
		n := g.nodes[xxhash.Sum64String(alias)]
		if n.manyLinkers {
			n.linker = somePage
		}
		g.link(n.linker, xxhash.Sum64String(url))
		delete(g.expected, alias) // its file is expected too
	}
	for _, url := range g.starts {
		delete(g.expected, r.end(url))
	}
	for url, orphaned := range g.expected {
		if n := g.nodes[xxhash.Sum64String(url)]; n.isOwn && n.linker == 0 && !n.forwards {
			into.add(orphan, "", orphaned)
		}
	}
}
