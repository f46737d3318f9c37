package outline

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Attribute returns the value of one of n's attributes, or "".
func Attribute(n *html.Node, key string) string {
	for i := range n.Attr {
		if n.Attr[i].Key == key {
			return n.Attr[i].Val
		}
	}
	return ""
}

// HeadingLevel returns 1 to 6 for h1 to h6, and 0 for any other tag.
func HeadingLevel(tag atom.Atom) int {
	switch tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(tag.String()[1] - '0')
	}
	return 0
}

// breaksText reports whether the text in n is a block apart from the text around it.
func breaksText(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Div, atom.P, atom.Li, atom.Ul, atom.Ol, atom.Dl, atom.Dt, atom.Dd, atom.Menu,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Hgroup, atom.Hr,
		atom.Table, atom.Caption, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th,
		atom.Body, atom.Main, atom.Article, atom.Section, atom.Header, atom.Footer, atom.Nav, atom.Aside,
		atom.Blockquote, atom.Pre, atom.Figure, atom.Figcaption, atom.Address, atom.Center,
		atom.Details, atom.Summary, atom.Dialog, atom.Search, atom.Form, atom.Fieldset, atom.Legend:
		return true
	}
	return false
}

// holdsNoText reports whether n's children are code or data, and not text to read.
func holdsNoText(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Svg:
		return true
	case atom.Template:
		return Attribute(n, "shadowrootmode") == ""
	}
	return false
}

func isControl(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Select, atom.Textarea, atom.Datalist:
		return true
	case atom.Input: // a check box in a list item says whether a task is done
		return n.Parent.DataAtom != atom.Li || Attribute(n, "type") != "checkbox"
	}
	return false
}

// minNoscript is the length, in bytes or nodes, from which a noscript element is the page itself, and not a plea
// to turn scripts on. One that starts by naming JavaScript is a plea up to maxPlea bytes.
const minNoscript, maxPlea = 200, 500

// isFallback reports whether n's text is only for browsers that lack a feature.
func isFallback(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Iframe, atom.Noembed, atom.Noframes, atom.Title, atom.Audio, atom.Video, atom.Canvas:
		return true
	case atom.Noscript:
		length, nodes, isPlea := 0, 0, false
		for below := range n.Descendants() {
			nodes++
			if below.Type == html.TextNode && !holdsNoText(below.Parent) {
				length += len(trimSpace(below.Data))
			}
			if below.Type == html.TextNode && length < maxPlea && !isPlea {
				isPlea = !holdsNoText(below.Parent) && strings.Contains(below.Data, "JavaScript")
			}
			if length >= maxPlea || length >= minNoscript && !isPlea || nodes >= minNoscript {
				return false
			}
		}
		return length > 0 // without text, it holds the true address of a lazy image
	}
	return false
}

// isData reports whether an element's text is JSON for a script, which a style sheet hides.
func isData(n *html.Node) bool {
	const minData = 200
	text := n.FirstChild
	if n.DataAtom != atom.Div && n.DataAtom != atom.Span || text == nil || text != n.LastChild || text.Type != html.TextNode || len(text.Data) < minData {
		return false
	}
	start := strings.TrimPrefix(trimSpace(text.Data), "[")
	return strings.HasPrefix(start, `{"`)
}

// isHidden reports whether n is hidden for good, as far as its own attributes tell.
func isHidden(n *html.Node) bool {
	hidden := false
	for i := range n.Attr {
		switch a := &n.Attr[i]; a.Key {
		case "hidden":
			hidden = hidden || a.Val != "until-found"
		case "style":
			hidden = hidden || displaysNone(a.Val)
		}
	}
	return hidden && !isOneClickAway(n) && !wrapsFormula(n)
}

func displaysNone(style string) bool {
	if !strings.Contains(style, "none") && !strings.Contains(style, "NONE") {
		return false
	}
	for declaration := range strings.SplitSeq(strings.ToLower(style), ";") {
		property, value, _ := strings.Cut(declaration, ":")
		if strings.TrimSpace(property) == "display" && strings.HasPrefix(strings.TrimSpace(value), "none") {
			return true
		}
	}
	return false
}

// isOneClickAway reports whether n is a closed tab, or a closed section of an accordion.
func isOneClickAway(n *html.Node) bool {
	if role := Attribute(n, "role"); role == "tabpanel" || role == "region" && Attribute(n, "aria-labelledby") != "" {
		return true
	}
	var room [maxNameWords]uint32
	return marksOf(appendNames(room[:0], Attribute(n, "class")))&(Panel|Navigation|Dialog) == Panel
}

// wrapsFormula reports whether n holds the MathML of a formula that is shown as a picture.
func wrapsFormula(n *html.Node) bool {
	child := n.FirstChild
	if child != nil && child.Type == html.TextNode && trimSpace(child.Data) == "" {
		child = child.NextSibling
	}
	return child != nil && child.DataAtom == atom.Math
}
