package writer

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// inlineState is what the Markdown writer knows of the elements around a text.
type inlineState struct {
	inCode      bool
	codeHasText bool   // the open code element has written some
	bullet      bool   // is due before the next text, in a cell
	taskMark    string // is due before the next text

	// A link around several blocks, as on a product's card, is given to the first block
	// with text and to headings. Its address would otherwise be most of the page.
	cardLink    string // its destination, once it has been set aside
	linkHasText bool

	lastImage string // its address, until text follows

	knowsTeX, setsTeX bool // of the page; learnt when a text first needs it
}

func (w *markdownWriter) inlineNode(n *html.Node, role role) {
	if role != roleText && role != roleEnclosed && role != roleCode && role != roleSkipped && !w.inline.inCode && standsApart(n) {
		w.paragraph.gap.widen(spaceGap)
	}
	switch role {
	case roleText:
		w.text(n.Data, n)
	case roleSkipped:
	case roleBreak:
		w.paragraph.gap.addBreak()
		if (w.paragraph.gap == paragraphGap || w.headingLevel > 0) && !w.isOnOneLine() {
			w.endParagraph()
		}
	case roleSpaced:
		w.paragraph.gap.widen(spaceGap)
		w.children(n)
		w.paragraph.gap.widen(gapAfter(n))
	case roleEmphasis:
		w.styled(style{mark: markEmphasis}, n)
	case roleStrong:
		w.styled(style{mark: markStrong}, n)
	case roleStruck:
		w.styled(style{mark: markStruck}, n)
	case roleCode:
		w.codeElement(n)
	case roleLink:
		w.link(n, w.children)
	case roleImage:
		w.image(n)
	case roleEnclosed:
		writeEnclosed(n, w.words, w.children)
	case roleFormula:
		w.formula(w.formulaOf(n))
	default:
		w.children(n)
	}
}

// text writes a text of the page of n, with the formulas that are left in it.
func (w *markdownWriter) text(text string, n *html.Node) {
	for !w.inline.inCode && w.mayGoOn() {
		before, f, after, found := cutFormula(text, func() bool {
			if !w.inline.knowsTeX {
				w.inline.knowsTeX, w.inline.setsTeX = true, setsTeX(n)
			}
			return w.inline.setsTeX
		})
		if !found {
			break
		}
		w.words(before)
		w.formula(f)
		text = after
	}
	w.words(text)
}

func (w *markdownWriter) words(text string) {
	words, before, after := trim(text)
	if before {
		w.paragraph.gap.widen(spaceGap)
	}
	if words != "" {
		w.begin()
		k := w.paragraph.textKind()
		if w.inline.inCode {
			k, w.inline.codeHasText = kindCode, true
		}
		w.paragraph.addWords(words, k)
		w.inline.lastImage, w.inline.linkHasText = "", true
	}
	if after {
		w.paragraph.gap.widen(spaceGap)
	}
}

// begin prepares the paragraph for more content.
func (w *markdownWriter) begin() {
	if mark := w.inline.taskMark; mark != "" {
		w.paragraph.addBeforeStyles(mark)
		w.inline.taskMark = ""
	}
	w.paragraph.begin(w.inline.inCode && w.inline.codeHasText)
	if w.inline.bullet {
		w.paragraph.add("• ", w.paragraph.textKind())
		w.inline.bullet = false
	}
}

func (w *markdownWriter) styled(s style, n *html.Node) {
	isNeeded := !w.inline.inCode && (s.mark != markStrong || w.headingLevel == 0)
	pushed := isNeeded && w.paragraph.push(s)
	w.children(n)
	if pushed {
		w.paragraph.pop()
	}
}

// codeElement keeps a link inside code only if it covers all of the code. Others would
// cut the code into pieces.
func (w *markdownWriter) codeElement(n *html.Node) {
	if only := n.FirstChild; only != nil && only == n.LastChild && w.roleOf(only) == roleLink {
		w.link(only, w.codeSpan)
	} else {
		w.codeSpan(n)
	}
}

func (w *markdownWriter) codeSpan(n *html.Node) { w.asCode(func() { w.children(n) }) }

func (w *markdownWriter) code(text string) { w.asCode(func() { w.words(text) }) }

func (w *markdownWriter) asCode(write func()) {
	if w.inline.inCode {
		write()
		return
	}
	w.inline.inCode, w.inline.codeHasText = true, false
	write()
	w.inline.inCode = false
}

func (w *markdownWriter) destination(href string) string {
	if w.resolve == nil || href == "" {
		return ""
	}
	return destinationOf(w.resolve(href))
}

func (w *markdownWriter) link(a *html.Node, write func(*html.Node)) {
	var destination string
	href := attribute(a, "href")
	isHeadingsOwn := w.headingLevel > 0 && isAnchor(href) || isRouteToParent(a) // manuals link each heading to itself
	if !w.inline.inCode && !isHeadingsOwn {
		destination = w.destination(href)
	}
	if destination == "" || !w.paragraph.push(style{markLink, destination}) {
		write(a)
		return
	}
	w.inline.linkHasText = false
	write(a)
	w.paragraph.pop()
	w.inline.cardLink = ""
}

// isRouteToParent reports whether a link leads to the element that it is in, as that in each of docsify's headings does.
func isRouteToParent(a *html.Node) bool {
	route, id, ok := strings.Cut(attribute(a, "href"), "?id=")
	if !ok || !strings.HasPrefix(route, "#/") {
		return false
	}
	id, _ = url.PathUnescape(id)
	return id != "" && id == attribute(a.Parent, "id")
}

// isAnchor reports whether href names a place on its own page, and not a route of a script.
func isAnchor(href string) bool {
	return strings.HasPrefix(href, "#") && !strings.HasPrefix(href, "#/") && !strings.HasPrefix(href, "#!")
}

// endLinkedBlock sets an open link aside once a block with text has had it.
func (w *markdownWriter) endLinkedBlock() {
	if i := slices.IndexFunc(w.paragraph.styles, func(s style) bool { return s.mark == markLink }); i >= 0 && w.inline.linkHasText {
		w.inline.cardLink, w.paragraph.styles[i] = w.paragraph.styles[i].destination, style{}
	}
}

// withCardLink writes a heading with the link that was set aside, if there is one.
func (w *markdownWriter) withCardLink(write func()) {
	pushed := w.inline.cardLink != "" && w.paragraph.push(style{markLink, w.inline.cardLink})
	write()
	if pushed {
		w.paragraph.pop()
	}
}

func (w *markdownWriter) image(img *html.Node) {
	if emoji := emojiOf(img); emoji != "" {
		w.words(emoji)
		return
	}
	source, alt := ImageSource(img), oneLine(attribute(img, "alt"))
	if w.inline.inCode || isForDarkTheme(img) || isSpacer(img) && source == attribute(img, "src") || alt == "" && img.Parent.DataAtom == atom.Button {
		return
	}
	// A page that loads an image late repeats it for readers without scripts.
	if source != "" && source == w.inline.lastImage || img.Parent.DataAtom == atom.Noscript && w.inline.lastImage != "" {
		return
	}
	if destination := w.destination(source); destination != "" {
		w.begin()
		w.paragraph.add("![", kindMarkup)
		w.paragraph.add(alt, kindLinkText)
		w.paragraph.add("]("+destination+")", kindMarkup)
	} else if alt != "" && source != "" { // an image without an address is nearly always an icon
		w.words(" " + alt + " ")
	}
	w.inline.lastImage = source
}

func (w *markdownWriter) formula(f formula) {
	ownsParagraph := f.displayed && !w.isOnOneLine()
	f.displayed = ownsParagraph
	tex := f.String()
	if tex == "" {
		return
	}
	if w.inline.inCode {
		w.words(tex)
		return
	}
	if ownsParagraph {
		w.endParagraph()
	}
	w.begin()
	w.paragraph.add(tex, kindMarkup)
	if ownsParagraph {
		w.endParagraph()
	}
}
