package extract

import (
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// A chain is a CSS selector that can be costly for one element: it has many combinators, as "main div div div span"
// has, or selectors inside it, as "div:has(p:has(b))" has.
//
// The CSS library tries every choice of ancestors and descendants for such a selector. On a page of unclosed elements
// that can take hours for one element, and cannot be stopped. A chain leaves only the simple selectors to the library.
// It gives up as soon as no other choice of ancestors can match, as browsers do, and when the page's meter fails.
type chain struct {
	cascadia.Sel
	compounds   []compound
	combinators []string // each stands after the compound with its index: " ", ">", "+" or "~"
}

// A compound is the part of a selector that describes one element.
type compound struct {
	simple cascadia.Sel
	has    []cascadia.Matcher // each must match a descendant
	not    []cascadia.Matcher
}

// metered is a matcher whose chains match nothing once the meter has failed.
type metered struct {
	matcher cascadia.Matcher
	meter   *budget.Meter
}

func (m metered) Match(n *html.Node) bool {
	switch matcher := m.matcher.(type) {
	case chain:
		return matcher.matchUpTo(len(matcher.compounds)-1, n, m.meter) == chainMatches
	case cascadia.SelectorGroup:
		return slices.ContainsFunc(matcher, func(s cascadia.Sel) bool { return metered{s, m.meter}.Match(n) })
	}
	return m.matcher.Match(n)
}

// parseSelectors parses a list of selectors, and makes a chain of each that needs one. Match the result through [metered].
func parseSelectors(text string) (cascadia.SelectorGroup, error) {
	group, err := cascadia.ParseGroup(text)
	for i := range group {
		group[i] = boundBacktracking(group[i])
	}
	return group, err
}

// boundBacktracking returns a chain for a selector that needs one, and otherwise the selector itself.
func boundBacktracking(selector cascadia.Sel) cascadia.Sel {
	const mostCheapCompounds = 2
	text := selector.String()
	if again, err := cascadia.Parse(text); err != nil || !reflect.DeepEqual(again, selector) { // the library's text is not always exact
		return selector
	}
	c := chain{Sel: selector}
	for _, word := range splitOuter(text, ' ') {
		if word == ">" || word == "+" || word == "~" {
			c.combinators[len(c.combinators)-1] = word
			continue
		}
		compound, err := parseCompound(word)
		if err != nil {
			return selector
		}
		c.compounds, c.combinators = append(c.compounds, compound), append(c.combinators, " ")
	}
	if len(c.compounds) <= mostCheapCompounds && !strings.Contains(text, "(") {
		return selector
	}
	return c
}

// parseCompound takes a compound selector as the library writes it, with its pseudo-classes anywhere after the element's name.
func parseCompound(text string) (c compound, err error) {
	var simple strings.Builder
	for i, part := range splitOuter(text, ':') {
		name, rest, _ := strings.Cut(part, "(")
		switch {
		case i == 0 && text[0] != ':':
			simple.WriteString(part)
		case name != "has" && name != "not":
			simple.WriteString(":" + part)
		default:
			end := closingBracket(rest)
			inner, err := parseSelectors(rest[:end])
			if err != nil {
				return c, err
			}
			if name == "has" {
				c.has = append(c.has, inner)
			} else {
				c.not = append(c.not, inner)
			}
			if simple.Len() == 0 {
				simple.WriteString("*")
			}
			simple.WriteString(rest[end+1:])
		}
	}
	c.simple, err = cascadia.Parse(simple.String())
	return c, err
}

// outerBytes yields the places of a selector's bytes that are not escaped, quoted or inside brackets that open in it.
func outerBytes(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		var depth int
		var isQuoted bool
		for i := 0; i < len(text); i++ {
			switch b := text[i]; {
			case b == '\\':
				i++
			case b == '"':
				isQuoted = !isQuoted
			case isQuoted:
			case b == '(' || b == '[':
				depth++
			case depth > 0 && (b == ')' || b == ']'):
				depth--
			case depth == 0 && !yield(i):
				return
			}
		}
	}
}

// splitOuter returns the parts of a selector between its outer separators, without the empty ones.
func splitOuter(text string, separator byte) (parts []string) {
	start := 0
	for i := range outerBytes(text) {
		if text[i] == separator {
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, text[start:]), func(part string) bool { return part == "" })
}

// closingBracket returns the place of the bracket that closes one which was opened before text.
func closingBracket(text string) int {
	for i := range outerBytes(text) {
		if text[i] == ')' {
			return i
		}
	}
	return 0 // the empty selector before it is not valid
}

func (c *compound) match(n *html.Node, meter *budget.Meter) bool {
	// :contains() alone also matches a text node, but :has() and :not() match only elements.
	if !c.simple.Match(n) || n.Type != html.ElementNode && len(c.has)+len(c.not) > 0 {
		return false
	}
	matchesSelf := func(inner cascadia.Matcher) bool { return metered{inner, meter}.Match(n) }
	matchesNoDescendant := func(inner cascadia.Matcher) bool {
		for below := range n.Descendants() {
			if meter.Err() != nil {
				break
			}
			if (metered{inner, meter}).Match(below) {
				return false
			}
		}
		return true
	}
	return !slices.ContainsFunc(c.not, matchesSelf) && !slices.ContainsFunc(c.has, matchesNoDescendant)
}

// chainResult says whether a chain matches at an element, and if not, where it still might.
type chainResult uint8

const (
	chainMatches chainResult = iota
	tryEarlierSibling
	tryAncestor
	chainFails
)

// matchUpTo matches the chain as far as the compound with the index last, which must match n itself.
func (c chain) matchUpTo(last int, n *html.Node, meter *budget.Meter) chainResult {
	switch {
	case meter.Err() != nil:
		return chainFails
	case !c.compounds[last].match(n, meter):
		return tryEarlierSibling
	case last == 0:
		return chainMatches
	}
	combinator := c.combinators[last-1]
	if combinator == "+" || combinator == "~" {
		for sibling := n.PrevSibling; sibling != nil; sibling = sibling.PrevSibling {
			if sibling.Type != html.ElementNode {
				continue
			}
			if result := c.matchUpTo(last-1, sibling, meter); result != tryEarlierSibling || combinator == "+" {
				return result
			}
		}
		return tryAncestor
	}
	for ancestor := range n.Ancestors() {
		if result := c.matchUpTo(last-1, ancestor, meter); result == chainMatches || result == chainFails {
			return result
		}
		if combinator == ">" {
			return tryAncestor
		}
	}
	return chainFails
}
