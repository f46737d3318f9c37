// Package maincontent chooses the part of a page that a reader came for.
//
// Package outline cuts the page into blocks of text, package score gives each a probability, and
// [Decide] picks the blocks to keep. Writing them as text or Markdown is left to the caller. Start with [Selector.Select].
package maincontent

import (
	"sync"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// Options overrule the choice.
type Options struct {
	WholePage bool             // keep all that is visible
	Content   cascadia.Matcher // keep these elements and no others; may be nil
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

// maxScoredBlocks bounds the model's time and memory. A larger page is a table or a whole book, in
// which the boilerplate hardly counts.
const maxScoredBlocks = 20_000

// Select returns the main content of a document, which it does not change. Its time is linear in
// the number of nodes. It reports the memory that it needs to spend, and stops at spend's first error.
func (s *Selector) Select(doc *html.Node, options Options, spend func(bytes int) error) (Selection, error) {
	body := outline.Body(doc)
	if body == nil || options.Remove != nil && options.Remove.Match(body) {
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
		roots, err := outermost(nil, body, options, spend)
		if options.Content.Match(body.Parent) { // the html element
			roots = []*html.Node{body}
		}
		if err != nil {
			return Selection{}, err
		}
		return w.allOf(roots, skip, spend)
	}
	if err := ReadOutline(&w.outline, body, skip, spend); err != nil {
		return Selection{}, err
	}
	if options.WholePage {
		return Selection{Roots: []*html.Node{body}, Omit: skippedIn(&w.outline, nil)}, nil
	}
	if len(w.outline.Blocks) > maxScoredBlocks {
		return selectionOf(&w.outline, decideByMarks(&w.outline, &w.page)), nil
	}
	if err := spend(score.MemoryFor(&w.outline)); err != nil {
		return Selection{}, err
	}
	score.Trained().Score(&w.page, &w.outline)
	return selectionOf(&w.outline, Decide(&w.outline, &w.page)), nil
}

// ReadOutline outlines a page's body. If nearly all its text is hidden, a script would show
// that text, so the hidden elements are read too.
func ReadOutline(o *outline.Outline, body *html.Node, skip outline.Options, spend func(bytes int) error) error {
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
func (w *workspace) allOf(roots []*html.Node, skip outline.Options, spend func(bytes int) error) (Selection, error) {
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
func outermost(found []*html.Node, n *html.Node, options Options, spend func(bytes int) error) (_ []*html.Node, err error) {
	if n.Type != html.ElementNode || options.Remove != nil && options.Remove.Match(n) {
		return found, nil
	}
	if options.Content.Match(n) {
		return append(found, n), nil
	}
	err = spend(0) // a selector such as :has() can be slow
	for child := n.FirstChild; child != nil && err == nil; child = child.NextSibling {
		found, err = outermost(found, child, options, spend)
	}
	return found, err
}
