// Package maincontent chooses the part of a page that a reader came for.
//
// Package outline cuts the page into blocks of text, package score gives each a probability, and
// [Decide] picks the blocks to keep. Writing them as text or Markdown is left to the caller. Start with [Selector.Select].
package maincontent

import (
	"sync"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// Options overrule the choice.
type Options struct {
	WholePage bool             // keep all that is visible
	Content   cascadia.Matcher // keep these elements, if the page has any; may be nil
	Remove    cascadia.Matcher // leave these elements out; may be nil
}

// A Selection is everything at or below Roots, except what is at or below a node in Omit.
type Selection struct {
	Roots []*html.Node // in document order; none lies in another
	Omit  map[*html.Node]bool
}

// A Selector reuses its memory from page to page. Its zero value is ready to use, and it is safe
// for concurrent use.
type Selector struct {
	workspaces sync.Pool
}

type workspace struct {
	outline outline.Outline
	page    score.Page
}

// maxPooledElements keeps the memory that one huge page needed from staying in the pool.
const maxPooledElements = 50_000

// Select returns the main content of a document, which it does not change. Its time is linear in
// the number of nodes. It reports the nodes that it visits to spend, and stops at spend's first error.
func (s *Selector) Select(doc *html.Node, options Options, spend func(nodes int) error) (Selection, error) {
	body := bodyOf(doc)
	if body == nil { // a frameset
		return Selection{}, nil
	}
	w, _ := s.workspaces.Get().(*workspace)
	if w == nil {
		w = &workspace{}
	}
	defer func() {
		if cap(w.outline.Elements) <= maxPooledElements && cap(w.outline.Blocks) <= maxPooledElements {
			w.outline.Reset()
			s.workspaces.Put(w)
		}
	}()

	var skip outline.Options
	if options.Remove != nil {
		skip.Remove = options.Remove.Match
	}
	if options.Content != nil {
		if roots := outermost(nil, body, options.Content, options.Remove); len(roots) > 0 {
			return w.allOf(roots, skip, spend)
		}
	}
	if err := ReadOutline(&w.outline, body, skip, spend); err != nil {
		return Selection{}, err
	}
	if options.WholePage {
		return Selection{Roots: []*html.Node{body}, Omit: skippedIn(&w.outline, nil)}, nil
	}
	score.Trained().Score(&w.page, &w.outline)
	return selectionOf(&w.outline, Decide(&w.outline, &w.page)), spend(len(w.outline.Blocks))
}

// ReadOutline outlines a page's body. If nearly all its text is hidden, a script would show
// that text, so the hidden elements are read too.
func ReadOutline(o *outline.Outline, body *html.Node, skip outline.Options, spend func(nodes int) error) error {
	if err := o.Read(body, skip, spend); err != nil {
		return err
	}
	const minHidden, hiddenPerShown = 500, 5
	shown := 0
	for i := range o.Blocks {
		shown += int(o.Blocks[i].Chars - o.Blocks[i].Linked)
	}
	if shown >= minHidden || o.HiddenChars < max(minHidden, hiddenPerShown*shown) {
		return nil
	}
	skip.ShowHidden = true
	return o.Read(body, skip, spend)
}

// allOf selects all that is visible in roots.
func (w *workspace) allOf(roots []*html.Node, skip outline.Options, spend func(nodes int) error) (Selection, error) {
	selection := Selection{Roots: roots}
	for _, root := range roots {
		if err := w.outline.Read(root, skip, spend); err != nil {
			return Selection{}, err
		}
		selection.Omit = skippedIn(&w.outline, selection.Omit)
	}
	return selection, nil
}

// outermost appends the matches at or below n that lie neither in another match nor in a removed element.
func outermost(found []*html.Node, n *html.Node, match, remove cascadia.Matcher) []*html.Node {
	if n.Type != html.ElementNode || remove != nil && remove.Match(n) {
		return found
	}
	if match.Match(n) {
		return append(found, n)
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		found = outermost(found, child, match, remove)
	}
	return found
}

func bodyOf(doc *html.Node) *html.Node {
	for top := range doc.ChildNodes() {
		for n := range top.ChildNodes() {
			if n.DataAtom == atom.Body {
				return n
			}
		}
	}
	return nil
}
