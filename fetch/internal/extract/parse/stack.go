package parse

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// category is a set of the standard's categories of elements.
type category uint16

const (
	special       category = 1 << iota
	scope                  // ends the default scope
	listScope              // also ends the scope of list items
	buttonScope            // also ends the scope of paragraphs
	tableScope             // ends the scope of a table's parts
	impliedEnd             // its end tag may be left out
	heading                // h1 to h6
	fostersOut             // content that is misplaced in it goes before the table
	foreign                // of SVG or MathML
	holdsHTML              // an HTML integration point
	holdsMathText          // a MathML text integration point
)

func categoryOf(tag atom.Atom) category {
	switch tag {
	case atom.Html, atom.Template:
		return special | scope | tableScope
	case atom.Table:
		return special | scope | tableScope | fostersOut
	case atom.Applet, atom.Caption, atom.Td, atom.Th, atom.Marquee, atom.Object, atom.Select:
		return special | scope
	case atom.Tbody, atom.Tfoot, atom.Thead, atom.Tr:
		return special | fostersOut
	case atom.Ol, atom.Ul:
		return special | listScope
	case atom.Button:
		return special | buttonScope
	case atom.Dd, atom.Dt, atom.Li, atom.P:
		return special | impliedEnd
	case atom.Optgroup, atom.Option, atom.Rb, atom.Rp, atom.Rt, atom.Rtc:
		return impliedEnd
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return special | heading
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Center, atom.Colgroup, atom.Details,
		atom.Dir, atom.Div, atom.Dl, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Frameset,
		atom.Head, atom.Header, atom.Hgroup, atom.Listing, atom.Main, atom.Menu, atom.Nav, atom.Noscript, atom.Pre,
		atom.Search, atom.Section, atom.Summary:
		return special
	}
	return 0
}

func foreignCategoryOf(n *html.Node) category {
	const boundary = foreign | special | scope
	if n.Namespace == "svg" {
		if n.Data == "foreignobject" || n.Data == "desc" || n.Data == "title" {
			return boundary | holdsHTML
		}
		return foreign
	}
	switch n.DataAtom {
	case atom.Mi, atom.Mo, atom.Mn, atom.Ms, atom.Mtext:
		return boundary | holdsMathText
	case atom.AnnotationXml:
		if encoding := strings.ToLower(attribute(n.Attr, "encoding")); encoding == "text/html" || encoding == "application/xhtml+xml" {
			return boundary | holdsHTML
		}
		return boundary
	}
	return foreign
}

func attribute(attributes []html.Attribute, key string) string {
	for i := range attributes {
		if attributes[i].Key == key {
			return attributes[i].Val
		}
	}
	return ""
}

// openElement is an element whose end has not been met.
type openElement struct {
	node     *html.Node
	tag      atom.Atom // 0 for a foreign element, which no rule for HTML tags may match
	category category
}

func (e openElement) is(c category) bool { return e.category&c != 0 }

// stack is the standard's stack of open elements. Invariant: the html element is at
// the bottom, and is never popped.
type stack []openElement

func (s stack) top() openElement { return s[len(s)-1] }

func (s *stack) pop() { *s = (*s)[:len(*s)-1] }

// inScope returns the index of the innermost open tag, or -1 if there is none or an
// element of the category boundary is open inside it.
func (s stack) inScope(tag atom.Atom, boundary category) int {
	for i := len(s) - 1; i > 0; i-- {
		if s[i].tag == tag {
			return i
		}
		if s[i].is(boundary) {
			break
		}
	}
	return -1
}

// close pops tag and all that is open inside it, if tag is in scope.
func (s *stack) close(tag atom.Atom, boundary category) bool {
	i := s.inScope(tag, boundary)
	if i > 0 {
		*s = (*s)[:i]
	}
	return i > 0
}

func (s *stack) closeParagraph() bool { return s.close(atom.P, scope|buttonScope) }

// closeImplied pops the elements whose end tags may be left out, up to one of the tag except.
func (s *stack) closeImplied(except atom.Atom) {
	for s.top().is(impliedEnd) && s.top().tag != except {
		s.pop()
	}
}

// popTo pops until the top is one of tags, or ends the scope of a table.
func (s *stack) popTo(tags ...atom.Atom) {
	for !s.top().is(tableScope) && !slices.Contains(tags, s.top().tag) {
		s.pop()
	}
}

func (s stack) index(n *html.Node) int {
	for i := len(s) - 1; i >= 0; i-- {
		if s[i].node == n {
			return i
		}
	}
	return -1
}

func (s *stack) remove(n *html.Node) {
	if i := s.index(n); i > 0 {
		*s = slices.Delete(*s, i, i+1)
	}
}
