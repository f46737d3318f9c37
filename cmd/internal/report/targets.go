package report

import (
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/model"
)

// discovery is how the crawl came to a URL.
type discovery struct {
	parent    string
	seed      bool
	guess     bool
	requisite string // as in model.Outcome
}

func discoveryOf(v *outputs.Visit) discovery {
	return discovery{v.Parent, v.Seed == v.URL, isGuess(v), v.Requisite}
}

// linkedFinding is a finding whose rows are the links to it.
type linkedFinding struct {
	kind Kind
	rank string
	row  row

	hasRows     bool
	seed        bool // the user asked for it
	optional    bool // the crawl came to it by an optional link
	unsolicited bool // the crawl came to it by a guess, or by a link that a recrawl found removed
}

// target is a URL that has findings, or that redirects to one.
type target struct {
	discovery
	findings []*linkedFinding
}

// targets holds the findings of the first pass, until the second has found the links to them.
type targets struct {
	byURL map[string]*target
	all   []*linkedFinding
	// children lists the targets by the document in which each was first found. That document
	// counts even where its links do not show the target: they may be unknown, or be a script's imports.
	children map[string][]string
}

func newTargets() targets {
	return targets{byURL: map[string]*target{}, children: map[string][]string{}}
}

// add makes a finding for the URL of r.
func (t *targets) add(k Kind, rank string, r row, d discovery) *linkedFinding {
	f := &linkedFinding{kind: k, rank: rank, row: r}
	t.all = append(t.all, f)
	t.attach(r.URL, d, f)
	return f
}

// attach makes the links to url rows of f, unless url has a finding of that kind.
func (t *targets) attach(url string, d discovery, f *linkedFinding) {
	if t.byURL[url] == nil {
		t.byURL[url] = &target{discovery: d}
	}
	if t.find(url, f.kind) == nil {
		t.byURL[url].findings = append(t.byURL[url].findings, f)
		f.seed, f.optional, f.unsolicited = f.seed || d.seed, f.optional || d.requisite != "", f.unsolicited || d.guess
	}
}

func (t *targets) find(url string, k Kind) *linkedFinding {
	if target := t.byURL[url]; target != nil {
		for _, f := range target.findings {
			if f.kind == k {
				return f
			}
		}
	}
	return nil
}

func (t *targets) indexByParent(r redirects) {
	for url, target := range t.byURL {
		if _, isRedirect := r[target.parent]; target.parent != "" && !isRedirect && !target.guess {
			t.children[target.parent] = append(t.children[target.parent], url)
		}
	}
}

// takeChildren returns the targets that were first found in a document.
func (t *targets) takeChildren(url string) []string {
	children := t.children[url]
	delete(t.children, url)
	return children
}

// link adds a row to each finding that a link to url leads to.
func (t *targets) link(url string, at place, into *findings) {
	for _, f := range t.byURL[url].findings {
		f.hasRows = true
		r := f.row
		r.place = at
		r.Optional = at.Optional && !f.seed
		if url != r.URL {
			r.Via = url
		}
		into.add(f.kind, f.rank, r)
	}
}

// linkFromParent is link for a target that its parent is not seen to link to.
func (t *targets) linkFromParent(url string, at place, into *findings) {
	at.Optional = at.Optional || t.byURL[url].requisite != ""
	t.link(url, at, into)
}

// unlink notes that the page on which url was found no longer links to it.
func (t *targets) unlink(url string) {
	for _, f := range t.byURL[url].findings {
		f.unsolicited = true
	}
}

// isOutsideFrame reports whether the crawl fetched url only because it captures whole frames.
func (t *targets) isOutsideFrame(url string, o *overview) bool {
	return t.byURL[url].requisite == model.Frame.String() && !o.isOwn(url)
}

// finish lists the findings to which no page was seen to link.
func (t *targets) finish(into *findings) {
	for parent, children := range t.children { // their lines are in a folder that was not named
		for _, url := range children {
			t.linkFromParent(url, place{From: parent}, into)
		}
	}
	for _, f := range t.all {
		if !f.hasRows && (f.seed || !f.unsolicited) {
			f.row.Optional = f.optional && !f.seed
			into.add(f.kind, f.rank, f.row)
		}
	}
}
