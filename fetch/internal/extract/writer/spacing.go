package writer

import (
	"slices"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// standsApart reports whether a style sheet keeps an inline element apart from the element
// just before it, as it does two links in a row. A page that is sent without white space
// between its tags would otherwise give "HomeAbout", or "20261h" for a year and a length.
func standsApart(n *html.Node) bool {
	if n.PrevSibling == nil || n.PrevSibling.Type != html.ElementNode {
		return false
	}
	before, linkBefore := edgeOf(n.PrevSibling, func(n *html.Node) *html.Node { return n.LastChild })
	after, linkAfter := edgeOf(n, func(n *html.Node) *html.Node { return n.FirstChild })
	switch {
	case linkBefore != "" && linkAfter != "":
		return linkBefore != linkAfter
	case before.Type != html.TextNode || after.Type != html.TextNode:
		return false
	}
	last, first := lastRune(before.Data), firstRune(after.Data)
	if unicode.IsDigit(first) {
		const minLabel = 5 // shorter texts, such as "x" or "utf", may be one word with their digits
		isLabel := n.DataAtom == atom.Span && n.PrevSibling.DataAtom == atom.Span && unicode.IsLower(last) && len(before.Data) >= minLabel
		return unicode.IsDigit(last) || last == ')' || isLabel
	}
	return (unicode.IsLower(last) || unicode.IsDigit(last)) && (unicode.IsUpper(first) || first == '#' || unicode.Is(unicode.Sc, first))
}

// edgeOf returns the first or last leaf below n, and the address of a link on the way to it.
func edgeOf(n *html.Node, child func(*html.Node) *html.Node) (leaf *html.Node, href string) {
	for ; child(n) != nil; n = child(n) {
		if n.DataAtom == atom.A {
			href = attribute(n, "href")
		}
	}
	return n, href
}

// gapAfter returns the gap that follows an element of roleSpaced.
func gapAfter(n *html.Node) gap {
	if after := n.NextSibling; after != nil && after.Type == html.TextNode && unicode.IsPunct(firstRune(after.Data)) {
		return noGap
	}
	return spaceGap
}

// isUntitledPost reports whether n is an article that follows another, and has no heading
// to show where it starts.
func (s *source) isUntitledPost(n *html.Node) bool {
	if n.DataAtom != atom.Article {
		return false
	}
	before := n.PrevSibling
	for before != nil && before.DataAtom != atom.Article && (before.Type != html.ElementNode || s.omit[before] || before.FirstChild == nil) {
		before = before.PrevSibling
	}
	if before == nil || before.DataAtom != atom.Article {
		return false
	}
	stops := outermost(n, func(n *html.Node) bool { return s.omit[n] || roleOfTag(n.DataAtom) == roleHeading })
	return !slices.ContainsFunc(stops, func(n *html.Node) bool { return !s.omit[n] })
}
