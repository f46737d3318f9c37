package report

import (
	"bytes"
	"cmp"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// linkGraph knows which URLs were visited, and whether a page links to each.
type linkGraph struct {
	nodes   map[uint64]node   // by the hash of the URL
	aliases map[string]string // from a URL of a file to the one by which the file is reported
	// expected has, on disk, the row of each page that ought to have a link. A sitemap may list millions.
	expected *disksort.Sorter
	err      error
	starts   []string
	// hasUnreadPages says that a bot challenge hides the links of a page, so that no page is known to be an orphan.
	hasUnreadPages bool
}

type node struct {
	linker      uint64 // the hash of a page that links to it, or 0
	manyLinkers bool
	isOwn       bool // it is in the scope, and answered
	forwards    bool // it only exists for links from elsewhere
	isListed    bool // it is in expected, for a sitemap
}

func newLinkGraph() linkGraph {
	return linkGraph{nodes: map[uint64]node{}, aliases: map[string]string{}, expected: disksort.New("", outputs.SortMemory/4)}
}

func (g *linkGraph) close() { g.expected.Close() }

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
		g.expect("file", row{URL: d.URL, Status: d.Status, Detail: "it is in the folder, but no page links to it", place: at})
	}
}

// expect keeps the row that a page gets if nothing links to it. Of several, it gets the one whose source sorts first.
func (g *linkGraph) expect(source string, r row) {
	g.err = cmp.Or(g.err, g.expected.Add(encode(r.URL+"\x00"+source, r)))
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
	key := xxhash.Sum64String(url)
	if n := g.nodes[key]; !n.isListed && n.linker == 0 {
		n.isListed = true
		g.nodes[key] = n
		g.expect("sitemap", row{URL: url, Detail: "it is in the sitemap, but no page links to it", place: place{From: sitemap}})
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

func (g *linkGraph) findOrphans(r redirects, into *findings) error {
	if g.hasUnreadPages {
		return nil
	}
	const somePage = 1
	for alias, url := range g.aliases {
		n := g.nodes[xxhash.Sum64String(alias)]
		if n.manyLinkers {
			n.linker = somePage
		}
		g.link(n.linker, xxhash.Sum64String(url))
		g.link(somePage, xxhash.Sum64String(alias)) // its file is expected too
	}
	for _, url := range g.starts {
		if end := r.end(url); g.wasVisited(end) {
			g.link(somePage, xxhash.Sum64String(end))
		}
	}
	var last []byte
	return cmp.Or(g.err, g.expected.Each(func(record []byte) error {
		url, _, _ := bytes.Cut(record, []byte{0})
		if n := g.nodes[xxhash.Sum64(url)]; !n.isOwn || n.linker != 0 || n.forwards || bytes.Equal(url, last) {
			return nil
		}
		last = append(last[:0], url...)
		orphaned, err := decode(record)
		into.add(orphan, "", orphaned)
		return err
	}))
}
