package extract

import (
	"cmp"
	"iter"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/jsondoc"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/xpaths"
	"github.com/troupe-crawler/troupe/internal/status"
)

// document is a page while it is worked on. Its methods stop early once the meter has an
// error, and Extract then throws away what they gave.
type document struct {
	Page
	root   *html.Node
	meter  *budget.Meter
	url    []byte        // the last one that was resolved
	credit *facts.Credit // nil until it is read

	markdownLinks writer.Resolver // nil if Markdown keeps only the text of links
	xpaths        xpaths.Page
	failure       error // of the first XPath that failed on this page
	counts        []status.SelectorCounts
	pageLanguage  *string // nil until it is read

	// The page's JSON is parsed once, when a source first needs it.
	json       *jsondoc.Parser
	embedded   map[match]embeddedJSON         // by the element or attribute that holds it
	linkedData map[*html.Node][]jsondoc.Value // the JSON-LD scripts below an element
}

// count notes whether the selector of a key outside the tables has found something.
func (d *document) count(key string, found bool) {
	d.counts = status.AddSelectors(d.counts, keyCounts(key, found))
}

func keyCounts(key string, found bool) status.SelectorCounts {
	counts := status.SelectorCounts{Part: status.PartKey, Name: key, Tried: 1}
	if found {
		counts.Matched = 1
	}
	return counts
}

// language returns what the page says that it is written in, or else what its header says.
func (d *document) language() string {
	if d.pageLanguage == nil {
		d.pageLanguage = &d.Language
		if d.root != nil {
			d.pageLanguage = new(cmp.Or(declaredLanguage(d.root), d.Language))
		}
	}
	return *d.pageLanguage
}

// keep charges the meter for a value that goes into the outcome, and for its copy in JSON.
// Nested matches repeat their text and each link repeats the base, so the page's size does
// not bound the values. It reports whether the work may go on.
func (d *document) keep(size int) bool {
	const overhead = 32
	return d.meter.Use(2*size+overhead) == nil
}

// matches yields the elements below root that match, in document order.
func (d *document) matches(root *html.Node, selector cascadia.Matcher) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		for n := range root.Descendants() {
			if n.Type == html.ElementNode && (d.meter.Err() != nil || metered{selector, d.meter}.Match(n) && !yield(n)) {
				return
			}
		}
	}
}

// resolve returns the http or https URL that href leads to, without its fragment.
func (d *document) resolve(href string) (string, bool) {
	var ok bool
	d.url, ok = d.Base.Resolve(d.url[:0], []byte(href))
	return string(d.url), ok
}

// absolute is resolve that keeps the fragment, and any other address as it is.
func (d *document) absolute(href string) (string, bool) {
	href = strings.TrimSpace(href)
	url, ok := d.resolve(href)
	if !ok {
		return href, false
	}
	if _, fragment, _ := strings.Cut(href, "#"); fragment != "" {
		url += "#" + fragment
	}
	return url, true
}

// linkAddress returns an address for Markdown, or "" for one that would run a script, hold a
// whole image, or lead nowhere.
func (d *document) linkAddress(href string) string {
	url, isWeb := d.absolute(href)
	if isWeb && href != "#" {
		return url
	}
	switch scheme, _, _ := strings.Cut(url, ":"); strings.ToLower(scheme) {
	case "mailto", "tel", "ftp":
		return url
	}
	return ""
}
