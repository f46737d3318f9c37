package extract

import (
	"reflect"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A chain is a CSS selector with many combinators, such as "main div div div span".
//
// The CSS library tries every choice of ancestors for such a selector. On a page of unclosed elements
// that can take hours for one element, and cannot be stopped. A chain leaves each compound selector to
// the library, and gives up as soon as no other choice can match, as browsers do.
type chain struct {
	cascadia.Sel
	compounds   []cascadia.Sel
	combinators []string // each stands after the compound with its index: " ", ">", "+" or "~"
}

// boundBacktracking returns a chain for a selector that needs one, and otherwise the selector itself.
func boundBacktracking(selector cascadia.Sel) cascadia.Sel {
	const mostCheapCompounds = 2
	text := selector.String()
	if again, err := cascadia.Parse(text); err != nil || !reflect.DeepEqual(again, selector) { // the library's text is not always exact
		return selector
	}
	c := chain{Sel: selector}
	for _, word := range outerWords(text) {
		if word == ">" || word == "+" || word == "~" {
			c.combinators[len(c.combinators)-1] = word
			continue
		}
		compound, err := cascadia.Parse(word)
		if err != nil {
			return selector
		}
		c.compounds, c.combinators = append(c.compounds, compound), append(c.combinators, " ")
	}
	if len(c.compounds) <= mostCheapCompounds {
		return selector
	}
	return c
}

// outerWords splits a selector at the spaces that are not escaped, quoted or in brackets.
func outerWords(text string) []string {
	var depth int
	var isQuoted, isEscaped bool
	return strings.FieldsFunc(strings.Map(func(r rune) rune {
		switch {
		case isEscaped || r == '\\':
			isEscaped = !isEscaped
		case r == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case r == ' ' && depth == 0:
			return 0
		}
		return r
	}, text), func(r rune) bool { return r == 0 })
}

// chainResult says whether a chain matches at an element, and if not, where it still might.
type chainResult uint8

const (
	chainMatches chainResult = iota
	tryEarlierSibling
	tryAncestor
	chainFails
)

func (c chain) Match(n *html.Node) bool { return c.matchUpTo(len(c.compounds)-1, n) == chainMatches }

// matchUpTo matches the chain as far as the compound with the index last, which must match n itself.
func (c chain) matchUpTo(last int, n *html.Node) chainResult {
	switch {
	case !c.compounds[last].Match(n):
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
			if result := c.matchUpTo(last-1, sibling); result != tryEarlierSibling || combinator == "+" {
				return result
			}
		}
		return tryAncestor
	}
	for ancestor := range n.Ancestors() {
		if result := c.matchUpTo(last-1, ancestor); result == chainMatches || result == chainFails {
			return result
		}
		if combinator == ">" {
			return tryAncestor
		}
	}
	return chainFails
}
