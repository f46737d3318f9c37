package extract

import (
	"strings"
	"unicode"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var inertTemplates = cascadia.MustCompile("template:not([shadowrootmode])")

func attribute(n *html.Node, key string) (string, bool) {
	for _, a := range n.Attr {
		if strings.EqualFold(a.Key, key) {
			return a.Val, true
		}
	}
	return "", false
}

func attributeOf(n *html.Node, key string) string {
	value, _ := attribute(n, key)
	return value
}

func setAttribute(n *html.Node, key, value string) {
	for i := range n.Attr {
		if n.Attr[i].Key == key {
			n.Attr[i].Val = value
			return
		}
	}
	n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
}

func rename(n *html.Node, to atom.Atom) { n.DataAtom, n.Data = to, to.String() }

func detach(n *html.Node) {
	if n.Parent != nil {
		n.Parent.RemoveChild(n)
	}
}

// outermost returns the elements below root that match, but not those inside them.
func outermost(root *html.Node, match func(*html.Node) bool) []*html.Node {
	var found []*html.Node
	var walk func(*html.Node)
	walk = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			if n.Type == html.ElementNode && match(n) {
				found = append(found, n)
			} else {
				walk(n)
			}
		}
	}
	walk(root)
	return found
}

// prune removes the elements below root that match.
func prune(root *html.Node, match func(*html.Node) bool) {
	for _, n := range outermost(root, match) {
		detach(n)
	}
}

// textOf returns an element's text on one line; preformatted text keeps its lines.
func textOf(n *html.Node) string {
	var b strings.Builder
	writeText(&b, n)
	if n.DataAtom == atom.Pre || n.DataAtom == atom.Script || n.DataAtom == atom.Textarea {
		return strings.Trim(b.String(), "\r\n")
	}
	return oneLine(b.String())
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func writeText(b *strings.Builder, parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch n.DataAtom {
		case atom.Script, atom.Style:
		case atom.Br:
			b.WriteByte('\n')
		case atom.P, atom.Div, atom.Li, atom.Dt, atom.Dd, atom.Td, atom.Th, atom.Caption, atom.Option, atom.Pre,
			atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Blockquote, atom.Figcaption, atom.Summary,
			atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside, atom.Address:
			b.WriteByte('\n')
			writeText(b, n)
			b.WriteByte('\n')
		default:
			if n.Type == html.TextNode {
				b.WriteString(n.Data)
			}
			writeText(b, n)
		}
	}
}

// weigh counts the characters of text below n, and how many of them are in links.
func weigh(n *html.Node) (all, linked int) {
	if n.Type == html.TextNode {
		for _, c := range n.Data {
			if !unicode.IsSpace(c) {
				all++
			}
		}
	}
	for child := range n.ChildNodes() {
		a, l := weigh(child)
		all, linked = all+a, linked+l
	}
	if n.DataAtom == atom.A && attributeOf(n, "href") != "" {
		linked = all
	}
	return all, linked
}

func weight(n *html.Node) int {
	all, _ := weigh(n)
	return all
}
