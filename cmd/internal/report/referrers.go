package report

import (
	"context"
	"errors"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// fault is a broken URL or a redirect loop.
type fault struct {
	section     section
	row         finding
	linked      bool // a page links to it
	seed        bool // the user asked for it
	linkRemoved bool // a page that linked to it no longer does
}

// discovery is how the crawl came to a URL.
type discovery struct {
	parent    string
	seed      bool
	requisite bool
}

func discoveryOf(v *outputs.Visit) discovery {
	return discovery{v.Parent, v.Seed == v.URL, v.Kind == model.KindRequisite.String()}
}

// faultyURL is a URL that ends in a fault.
type faultyURL struct {
	discovery
	fault *fault
}

func (a *audit) newFault(s section, row finding) *fault {
	f := &fault{section: s, row: row}
	a.allFaults = append(a.allFaults, f)
	return f
}

func (a *audit) linksKnown(v *outputs.Visit) bool { return a.crawl.Has.Links || a.crawl.Archived(v) }

// findReferrers reads every page's links, and lists the faults.
func (a *audit) findReferrers(ctx context.Context) error {
	if len(a.faulty) == 0 {
		return nil
	}
	// A parent counts even where its links do not show it: they may be unknown, or
	// the crawl may have dropped parameters from them.
	children, requisites := map[string][]string{}, false
	for url, l := range a.faulty {
		l.fault.seed = l.fault.seed || l.seed
		requisites = requisites || l.requisite
		if _, redirect := a.redirects[l.parent]; l.parent != "" && !redirect {
			children[l.parent] = append(children[l.parent], url)
		}
	}
	err := a.crawl.Each(ctx, a.parser, false, func(v *outputs.Visit) error {
		linked, err := a.faultyLinks(v, requisites)
		if err != nil {
			return err
		}
		for _, url := range children[v.URL] {
			if v.Change == model.Gone || v.Revised && isHTML(v) && a.linksKnown(v) {
				a.faulty[url].fault.linkRemoved = true
			} else {
				linked[url] = true
			}
		}
		delete(children, v.URL)
		for url := range linked {
			a.link(v.URL, url)
		}
		return nil
	})
	for parent, urls := range children { // their lines are in a folder that was not named
		for _, url := range urls {
			a.link(parent, url)
		}
	}
	for _, f := range a.allFaults {
		if f.linkRemoved && !f.linked && !f.seed {
			continue
		}
		if f.section == broken {
			a.host(f.row.URL).Broken++
		}
		if f.linked {
			a.count[f.section]++
		} else {
			a.add(f.section, f.row.URL, f.row)
		}
	}
	return err
}

func (a *audit) link(from, to string) {
	f := a.faulty[to].fault
	f.linked = true
	row := f.row
	row.From = from
	if to != row.URL {
		row.Via = to
	}
	a.addRow(f.section, row.URL+" "+from+" "+row.Via, row)
}

// faultyLinks returns a page's links that end in a fault. The links fact has no images
// or scripts, so the page is parsed again if any requisite is faulty.
func (a *audit) faultyLinks(v *outputs.Visit, requisites bool) (map[string]bool, error) {
	linked := map[string]bool{}
	if !v.Answered() || v.Kind == model.KindCheck.String() {
		return linked, nil
	}
	for _, anchor := range v.Links {
		url := urls.WithoutRoute(anchor.URL)
		if v.Rendered {
			url = urls.WithRoute(url, anchor.URL)
		}
		if a.faulty[url] != nil {
			linked[url] = true
		}
	}
	mayLink := isHTML(v) || requisites && strings.HasPrefix(v.ContentType, "text/css")
	if !mayLink || !a.crawl.Archived(v) || len(v.Links) > 0 && !requisites {
		return linked, nil
	}
	result, err := a.crawl.Parse(a.parser, v)
	if errors.Is(err, outputs.ErrTorn) {
		return linked, nil
	}
	for link := range model.Links(result.GetLinks()).All() {
		if a.faulty[string(link.URL)] != nil {
			linked[string(link.URL)] = true
		}
	}
	return linked, err
}
