package outline

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// Marks are what an element's tag, role and names say that it is.
type Marks uint32

// The marks. Those up to Dialog name the parts of a page that are seldom its content.
const (
	Navigation Marks = 1 << iota
	Footer
	Aside
	Comments
	Related
	Sharing
	Promotion
	Trail // breadcrumbs, page numbers and tags
	Dialog
	Header
	Form
	Filter
	Byline
	Caption
	Contents // a table of contents
	Concealed
	Button
	Main
	Article
	Prose
	Post
	Product
	Card
	Review
	Panel // of tabs or an accordion
	Note
	Hero
	List
	Table
	Quote
	Code
	Landmark // the tag or role, and not only a name, gave Navigation, Footer, Aside, Dialog or Main

	// MarkCount is the number of marks.
	MarkCount = iota

	// Boilerplate is the marks of the parts that are seldom content.
	Boilerplate = Dialog<<1 - 1
)

// Has reports whether m has all of some marks.
func (m Marks) Has(marks Marks) bool { return m&marks == marks }

// wordMarks is an open-addressed table from a word's hash to its marks. A map would take three
// times as long, and a page has thousands of words in its class names.
var wordMarks = func() (table [2048]struct {
	word  uint32
	marks Marks
}) {
	for _, group := range []struct {
		marks Marks
		words string
	}{
		{Navigation, "nav navbar navigation menu menus submenu subnav megamenu topnav sidenav navheader navfooter navbox dropdown toolbar topbar skip menubar"},
		{Footer, "footer foot colophon copyright contentinfo legal disclaimer disclosure"},
		{Aside, "sidebar aside rail complementary sidebars sphinxsidebar"},
		{Comments, "comment comments commentlist respond responses replies"},
		{Related, "related recommended recommendations recommendation recirc recirculation popular trending similar recent latest upsell upsells crosssell teaser teasers suggested readmore relatedposts"},
		{Sharing, "share sharing shares social socials follow sharebar likes reactions vote votes feedback print"},
		{Promotion, "ad ads advert advertisement advertising adslot sponsor sponsored promo promotion newsletter subscribe subscription signup cta optin paywall donate"},
		{Trail, "breadcrumb breadcrumbs crumbs pagination pager paging pagenav prev previous tags tagcloud"},
		{Dialog, "modal popup dialog alertdialog cookie cookies consent gdpr drawer offcanvas lightbox popover tooltip toast minicart"},
		{Header, "header masthead banner"},
		{Form, "form search login register contact"},
		{Filter, "filter filters facet facets refine refinement sort sorting"},
		{Byline, "author authors byline bio meta metadata date dateline time timestamp published posted updated profile avatar user username signature"},
		{Caption, "caption figcaption credit credits figure gallery photo slideshow"},
		{Contents, "toc toctree contents tableofcontents"},
		{Concealed, "hidden hide sr visually visuallyhidden invisible offscreen mobile"},
		{Button, "button btn buttons actions controls"},
		{Main, "main maincontent primary"},
		{Article, "article story entry hentry blog"},
		{Prose, "content body prose richtext rich rte wysiwyg markdown description editor articlebody postbody cooked documentation docs"},
		{Post, "post posts message thread topic forum reply discussion postbit"},
		{Product, "product products price pdp sku spec specs specifications collection"},
		{Card, "card cards item tile listing result results carousel slider slide swiper"},
		{Review, "review reviews testimonial testimonials rating ratings"},
		{Panel, "accordion faq faqs answer collapse collapsible tab tabs tabpanel tabcontent tabbed pane toggle spoiler"},
		{Note, "note admonition warning tip caution important callout footnote footnotes seealso"},
		{Hero, "hero intro lead lede standfirst subtitle dek summary excerpt headline"},
		{Quote, "quote blockquote tweet embed"},
		{Code, "code highlight codeblock programlisting synopsis sig"},
	} {
		for word := range strings.FieldsSeq(group.words) {
			slot := hash(word) % uint32(len(table))
			for table[slot].marks != 0 {
				slot = (slot + 1) % uint32(len(table))
			}
			table[slot].word, table[slot].marks = hash(word), group.marks
		}
	}
	return table
}()

func marksOf(words []uint32) (marks Marks) {
	const size = uint32(len(wordMarks))
	for _, word := range words {
		for slot := word % size; wordMarks[slot].marks != 0; slot = (slot + 1) % size {
			if wordMarks[slot].word == word {
				marks |= wordMarks[slot].marks
				break
			}
		}
	}
	return marks
}

func tagMarks(tag atom.Atom) Marks {
	switch tag {
	case atom.Nav, atom.Search:
		return Navigation | Landmark
	case atom.Footer:
		return Footer | Landmark
	case atom.Aside:
		return Aside | Landmark
	case atom.Dialog:
		return Dialog | Landmark
	case atom.Main:
		return Main | Landmark
	case atom.Header:
		return Header
	case atom.Article:
		return Article
	case atom.Form, atom.Label, atom.Fieldset:
		return Form
	case atom.Figure, atom.Figcaption:
		return Caption
	case atom.Time, atom.Address:
		return Byline
	case atom.Button:
		return Button
	case atom.Details:
		return Panel
	case atom.Ul, atom.Ol, atom.Dl:
		return List
	case atom.Table:
		return Table
	case atom.Blockquote:
		return Quote
	case atom.Pre, atom.Code:
		return Code
	}
	return 0
}

// name fills in an element's Names, Marks and Shape.
func (o *Outline) name(e *Element) {
	n, start := e.Node, len(o.Words)
	e.Marks, e.Shape = tagMarks(n.DataAtom), hash(n.Data)
	o.Words = append(o.Words, ^e.Shape) // inverted, to tell the tag from a class of the same name
	if n.DataAtom == 0 {                // a custom element is named as a class is
		o.Words = appendNames(o.Words, n.Data)
	}
	for i := range n.Attr {
		before := len(o.Words)
		switch a := &n.Attr[i]; a.Key {
		case "class":
			o.Words = appendNames(o.Words, a.Val)
			for _, word := range o.Words[before:min(before+2, len(o.Words))] {
				e.Shape = (e.Shape ^ word) * hashPrime
			}
		case "id":
			// The id of a section or a definition repeats its title, which may be "Cookies".
			if !isTitled(n.DataAtom) || isOneWord(a.Val) && n.DataAtom == atom.Section && Attribute(n, "class") != "" {
				o.Words = appendNames(o.Words, a.Val)
			}
		case "itemprop", "data-testid", "data-component":
			o.Words = appendNames(o.Words, a.Val)
		case "role":
			o.Words = appendNames(o.Words, a.Val)
			switch a.Val {
			case "navigation", "search", "contentinfo", "complementary", "dialog", "alertdialog", "main":
				e.Marks |= Landmark
			}
		case "aria-hidden":
			if a.Val == "true" {
				e.Marks |= Concealed
			}
		case "aria-modal":
			e.Marks |= Dialog
		case "href", "style":
		default: // such as x-show, onclick or data-drawer
			if i < maxNameWords {
				o.Words = append(o.Words, hash(a.Key)+1)
			}
		}
	}
	e.Names = Span{int32(start), int32(len(o.Words))}
	if n.DataAtom != atom.Body { // whose classes describe the whole page
		e.Marks |= marksOf(o.Words[start+1:])
	}
}

// IsNamed reports whether a word in lower case is among the names of a holder.
func (o *Outline) IsNamed(e *Element, word string) bool {
	return slices.Contains(o.WordsOf(e.Names), hash(word))
}

func isTitled(tag atom.Atom) bool {
	return tag == atom.Section || tag == atom.Dt || HeadingLevel(tag) > 0
}

func isOneWord(id string) bool { return !strings.ContainsAny(id, "-_.") }
