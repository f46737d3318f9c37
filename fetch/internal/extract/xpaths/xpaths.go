// Package xpaths applies XPath 1.0 to a parsed page, within the page's budget.
//
// The XPath library moves through the tree by a navigator. The one here finds no more nodes once
// the meter has failed, which ends any evaluation. Start with [Compile] and [Page.Evaluate].
package xpaths

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// An Expression is safe for concurrent use.
type Expression struct {
	text string
	// compiled holds *xpath.Expr, which keep the state of an evaluation, and so cannot be shared.
	compiled sync.Pool
}

// Compile parses an expression.
func Compile(text string) (*Expression, error) {
	if _, err := xpath.Compile(text); err != nil {
		return nil, err
	}
	return &Expression{text: text, compiled: sync.Pool{New: func() any { return xpath.MustCompile(text) }}}, nil
}

// A Match is an element, or else a text.
type Match struct {
	Element *html.Node
	Text    string
	// IsJSON says that Text is a number or a boolean that the expression computed, written as in JSON.
	IsJSON bool
}

// A Page is a tree that expressions are applied to.
type Page struct {
	Root  *html.Node
	Meter *budget.Meter

	positions map[*html.Node]int // in the document; made when first needed
}

// Evaluate returns what e finds from the context node, in the document's order.
func (p *Page) Evaluate(e *Expression, context *html.Node) (matches []Match, err error) {
	defer func() { // the library panics on an argument of the wrong type
		if cause := recover(); cause != nil {
			matches, err = nil, fmt.Errorf("the XPath %q fails: %v", e.text, cause)
		}
	}()
	compiled, _ := e.compiled.Get().(*xpath.Expr)
	switch result := compiled.Evaluate(&navigator{page: p, node: context, attribute: noAttribute}).(type) {
	case *xpath.NodeIterator:
		matches = p.collect(result)
	case string:
		if result != "" {
			matches = []Match{{Text: result}}
		}
	case bool:
		matches = []Match{{Text: strconv.FormatBool(result), IsJSON: true}}
	case float64:
		if !math.IsNaN(result) && !math.IsInf(result, 0) {
			matches = []Match{{Text: strconv.FormatFloat(result, 'f', -1, 64), IsJSON: true}}
		}
	}
	e.compiled.Put(compiled)
	return matches, nil
}

const matchBytes = 64

// collect sorts the nodes and drops repeats, which the library does for neither unions nor nested steps.
func (p *Page) collect(nodes *xpath.NodeIterator) []Match {
	var found []navigator
	for nodes.MoveNext() && p.Meter.Use(matchBytes) == nil {
		if n, ok := nodes.Current().(*navigator); ok {
			found = append(found, *n)
		}
	}
	slices.SortFunc(found, func(a, b navigator) int {
		return cmp.Or(cmp.Compare(p.position(a.node), p.position(b.node)), cmp.Compare(a.attribute, b.attribute))
	})
	var matches []Match
	for _, n := range slices.Compact(found) {
		if kind := n.NodeType(); kind == xpath.ElementNode || kind == xpath.RootNode {
			matches = append(matches, Match{Element: n.node})
		} else {
			matches = append(matches, Match{Text: n.Value()})
		}
	}
	return matches
}

func (p *Page) position(n *html.Node) int {
	if p.positions == nil {
		p.positions = map[*html.Node]int{}
		for each := range p.Root.Descendants() {
			if p.Meter.Use(matchBytes) != nil {
				break
			}
			p.positions[each] = len(p.positions) + 1
		}
	}
	return p.positions[n]
}
