package extract

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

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

// textOf returns an element's text on one line; preformatted text keeps its lines.
func textOf(n *html.Node) string {
	var b strings.Builder
	writeText(&b, n)
	if n.DataAtom == atom.Pre || n.DataAtom == atom.Script || n.DataAtom == atom.Textarea {
		return strings.Trim(b.String(), "\r\n")
	}
	return oneLine(b.String())
}

func oneLine(text string) string {
	var line strings.Builder
	for word := range strings.FieldsSeq(text) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(word)
	}
	return line.String()
}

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
