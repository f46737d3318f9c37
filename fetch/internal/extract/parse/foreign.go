package parse

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// isForeign reports whether the token falls under the rules for SVG and MathML.
func (b *builder) isForeign() bool {
	top := b.open.top()
	switch tag := b.token.DataAtom; {
	case !top.is(foreign):
		return false
	case b.token.Type == html.EndTagToken:
		return true
	case top.is(holdsMathText):
		return tag == atom.Mglyph || tag == atom.Malignmark
	case tag == atom.Svg && top.node.DataAtom == atom.AnnotationXml:
		return false
	}
	return !top.is(holdsHTML)
}

// inForeignContent returns false if the token is left to the rules for HTML.
func (b *builder) inForeignContent() bool {
	switch {
	case b.token.Type == html.TextToken:
		b.addText(b.token.Data)
		return true
	case endsForeignContent(b.token):
		for b.open.top().is(foreign) && !b.open.top().is(holdsHTML|holdsMathText) {
			b.open.pop()
		}
		return false
	case b.token.Type == html.StartTagToken:
		b.addForeign(b.open.top().node.Namespace)
		return true
	}
	for i := len(b.open) - 1; b.open[i].is(foreign); i-- {
		if b.open[i].node.Data == b.token.Data {
			b.open = b.open[:i]
			return true
		}
	}
	return false
}

// endsForeignContent reports whether a tag can only be HTML.
func endsForeignContent(token *html.Token) bool {
	if token.Type == html.EndTagToken {
		return token.DataAtom == atom.Br || token.DataAtom == atom.P
	}
	switch token.DataAtom {
	case atom.B, atom.Big, atom.Blockquote, atom.Body, atom.Br, atom.Center, atom.Code, atom.Dd, atom.Div, atom.Dl,
		atom.Dt, atom.Em, atom.Embed, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Head, atom.Hr, atom.I,
		atom.Img, atom.Li, atom.Listing, atom.Menu, atom.Meta, atom.Nobr, atom.Ol, atom.P, atom.Pre, atom.Ruby, atom.S,
		atom.Small, atom.Span, atom.Strong, atom.Strike, atom.Sub, atom.Sup, atom.Table, atom.Tt, atom.U, atom.Ul, atom.Var:
		return true
	case atom.Font:
		return slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
			return a.Key == "color" || a.Key == "face" || a.Key == "size"
		})
	}
	return false
}

func (b *builder) addForeign(namespace string) {
	n := b.addEmpty()
	n.Namespace = namespace
	for i := range n.Attr {
		a := &n.Attr[i]
		if prefix, key, ok := strings.Cut(a.Key, ":"); ok && (prefix == "xlink" || prefix == "xml" || a.Key == "xmlns:xlink") {
			a.Namespace, a.Key = prefix, key
		}
	}
	if !b.selfClosed && len(b.open) < maxDepth {
		b.open = append(b.open, openElement{node: n, category: foreignCategoryOf(n)})
	}
}
