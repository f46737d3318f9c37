package writer

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// A Resolver returns the absolute address for an href or src, or "" to leave it out.
type Resolver func(href string) string

// Markdown returns content as Markdown. If resolve is nil, links and images give only
// their text. It fails only if the meter does.
func Markdown(content Content, resolve Resolver, meter *budget.Meter) (string, error) {
	w := markdownWriter{source: source{omit: content.Omit, meter: meter}, resolve: resolve}
	w.paragraph.lineBreak = hardBreak
	for _, root := range content.Roots {
		w.node(root)
		w.endParagraph()
	}
	if !w.mayGoOn() {
		return "", meter.Err()
	}
	return string(bytes.TrimSuffix(w.blocks.out, []byte("\n"))), nil
}

const hardBreak = "  \n"

type markdownWriter struct {
	source
	resolve   Resolver
	paragraph paragraph
	blocks    blocks
	escaped   []byte // the last paragraph, on its way to blocks

	headingLevel int   // of the next paragraph; 0 if it is no heading
	list         *list // the innermost one; nil outside lists
	lastRule     int   // the count of blocks after the last thematic break
	inNote       bool
	inline       inlineState
}

// list is the state of an open list or definition list.
type list struct {
	number   int // of the next item; negative for bullets
	hasItems bool
	isNested bool // directly inside an item
	indent   int  // of the last item's content
	end      int  // the count of blocks at the end of the last item
}

func (w *markdownWriter) mayGoOn() bool {
	return w.withinBudget(outputCopies*cap(w.blocks.out) + 2*cap(w.paragraph.bytes) + cap(w.escaped))
}

func (w *markdownWriter) children(parent *html.Node) {
	for n := parent.FirstChild; n != nil && w.mayGoOn(); n = n.NextSibling {
		if n.Type == html.TextNode && !w.omit[n] && !w.inline.inCode {
			if text, last := linesOfFormula(n); last != nil && texCommand.MatchString(text) {
				w.text(text, n)
				n = last
				continue
			}
		}
		w.node(n)
	}
}

func (w *markdownWriter) node(n *html.Node) {
	switch role := w.roleOf(n); {
	case !role.isBlock():
		w.inlineNode(n, role)
	case w.isOnOneLine():
		w.blockOnOneLine(n, role)
	default:
		w.endParagraph()
		w.block(n, role)
		w.endParagraph()
	}
}

// isOnOneLine reports whether a heading or a cell is being written, which can hold no blocks.
func (w *markdownWriter) isOnOneLine() bool { return w.paragraph.lineBreak != hardBreak }

func (w *markdownWriter) blockOnOneLine(n *html.Node, role role) {
	w.paragraph.gap.widen(lineGap)
	switch role {
	case roleSkippedBlock:
	case roleListing:
		w.code(string(w.listing(n)))
	case roleItem:
		w.inline.bullet = w.paragraph.lineBreak != " "
		w.itemContent(n)
		w.inline.bullet = false
	default:
		w.children(n)
	}
	w.paragraph.gap.widen(lineGap)
}

func (w *markdownWriter) block(n *html.Node, role role) {
	switch role {
	case roleSkippedBlock:
	case roleHeading:
		w.heading(n, w.children)
	case roleTitle:
		w.title(n, markStrong)
	case roleCaption:
		w.title(n, markEmphasis)
	case roleRule:
		w.rule()
	case roleListing:
		w.fenced(n)
	case roleSignature:
		w.signature(n)
	case roleQuote:
		w.within(quote(), func() { w.children(n) })
	case roleNote:
		w.note(n)
	case roleTabPanel:
		w.label(w.tabLabel(n))
		w.children(n)
	case roleList, roleDefinitions:
		w.listOf(n)
	case roleItem:
		w.item(n, func() { w.itemContent(n) })
	case roleTerm:
		w.item(n, func() { w.title(n, markStrong) })
	case roleDefinition:
		w.inLastItem(func() { w.children(n) })
	case roleTable:
		w.table(n)
	default:
		if w.isUntitledPost(n) {
			w.rule()
		}
		w.children(n)
	}
}

// rule writes a thematic break, if there is something above it to set apart.
func (w *markdownWriter) rule() {
	if !w.blocks.atStart() && w.blocks.count != w.lastRule {
		w.addBlock([]byte("---"))
		w.lastRule = w.blocks.count
	}
}

func (w *markdownWriter) endParagraph() {
	if w.paragraph.isEmpty() {
		w.paragraph.gap = noGap
		return
	}
	at := inParagraph
	w.escaped = w.escaped[:0]
	if w.headingLevel > 0 {
		w.escaped = append(w.escaped, "###### "[6-w.headingLevel:]...)
		at, w.headingLevel = inHeading, 0
	}
	w.escaped = w.paragraph.take(w.escaped, at)
	w.addBlock(w.escaped)
	w.endLinkedBlock()
}

func (w *markdownWriter) addBlock(lines []byte) {
	w.blocks.beginBlock()
	w.addLines(lines)
}

func (w *markdownWriter) addLines(lines []byte) {
	for line := range bytes.SplitSeq(lines, []byte("\n")) {
		if !w.mayGoOn() {
			return
		}
		w.blocks.addLine(line)
	}
}

// within writes blocks inside a container.
func (w *markdownWriter) within(c container, write func()) {
	w.blocks.enter(c)
	write()
	w.endParagraph()
	w.blocks.leave()
}

// fitsOneLine is false for a heading or title that lacks its end tag, and so holds what follows it.
func fitsOneLine(n *html.Node) bool {
	_, whole := leadingText(n, 500)
	return whole && find(n, func(n *html.Node) bool { return roleOfTag(n.DataAtom) >= roleRule }) == nil
}

func (w *markdownWriter) heading(n *html.Node, write func(*html.Node)) {
	w.headingLevel = int(n.Data[1] - '0')
	if fitsOneLine(n) {
		w.paragraph.lineBreak = " "
	} else if first := find(n, func(n *html.Node) bool { return roleOfTag(n.DataAtom).isBlock() }); first == n.FirstChild {
		w.headingLevel = 0
	}
	w.withCardLink(func() { write(n) })
	w.endParagraph()
	w.headingLevel, w.paragraph.lineBreak = 0, hardBreak
}

// title writes a short block in one style.
func (w *markdownWriter) title(n *html.Node, mark string) {
	if fitsOneLine(n) && find(n, func(n *html.Node) bool { return roleOfTag(n.DataAtom) == roleHeading }) == nil {
		w.styled(style{mark: mark}, n)
	} else {
		w.children(n)
	}
}

// label writes a paragraph of bold text.
func (w *markdownWriter) label(text string) {
	pushed := w.paragraph.push(style{mark: markStrong})
	w.words(text)
	if pushed {
		w.paragraph.pop()
	}
	w.endParagraph()
}

func (w *markdownWriter) note(n *html.Node) {
	if w.inNote { // generators wrap a note in several elements with such classes
		w.children(n)
		return
	}
	w.inNote = true
	w.within(quote(), func() {
		w.label(missingNoteLabel(n))
		w.children(n)
	})
	w.inNote = false
}

func (w *markdownWriter) fenced(n *html.Node) {
	code := w.listing(n)
	if len(code) == 0 || w.meter.Use(cap(code)) != nil {
		return
	}
	fence := backticksFor(code, 3)
	w.addBlock([]byte(fence + languageOf(n)))
	w.addLines(code)
	w.addLines([]byte(fence))
}

// signature writes the declaration of a function or a type as code on one line.
func (w *markdownWriter) signature(n *html.Node) {
	write := func(n *html.Node) {
		outer := w.paragraph.lineBreak
		w.paragraph.lineBreak = " "
		w.codeSpan(n)
		w.paragraph.lineBreak = outer
	}
	switch roleOfTag(n.DataAtom) {
	case roleHeading:
		w.heading(n, write)
	case roleTerm:
		w.item(n, func() { write(n) })
	default:
		write(n)
	}
}

// listOf writes a list. A definition list becomes one too, with each definition inside
// the item of its term, since CommonMark has no other way to tie the two together.
func (w *markdownWriter) listOf(n *html.Node) {
	outer := w.list
	inner := &list{number: -1, isNested: n.Parent.DataAtom == atom.Li}
	if n.DataAtom == atom.Ol {
		inner.number = numberIn(n, "start", 1)
	}
	write := func() {
		w.list = inner
		w.children(n)
		w.list = outer
	}
	if roleOfTag(n.Parent.DataAtom) == roleList { // pages often nest a list beside its item, not in it
		inner.isNested = true
		w.inLastItem(write)
	} else {
		write()
	}
}

// numberIn returns the number in an attribute, if Markdown can give it to an item.
func numberIn(n *html.Node, key string, otherwise int) int {
	if value := attribute(n, key); value != "" {
		if number, err := strconv.Atoi(value); err == nil && number >= 0 && number < 1e8 {
			return number
		}
	}
	return otherwise
}

func (w *markdownWriter) item(n *html.Node, write func()) {
	l := w.list
	if l == nil {
		l = &list{number: -1}
	}
	marker := "- "
	if l.number >= 0 {
		l.number = numberIn(n, "value", l.number)
		marker = strconv.Itoa(l.number) + ". "
	}
	before := w.blocks.count
	// Only a list that starts with a bullet or with 1 may follow a paragraph at once.
	w.within(item(marker, l.hasItems && l.end == before || l.isNested && (l.number < 0 || l.number == 1)), write)
	if w.blocks.count > before {
		l.hasItems, l.indent, l.end = true, len(marker), w.blocks.count
	}
	if l.number >= 0 {
		l.number++
	}
}

func (w *markdownWriter) itemContent(n *html.Node) {
	w.inline.taskMark = taskMark(n)
	w.children(n)
	w.inline.taskMark = ""
}

// inLastItem writes more blocks into the item that has just ended, if there is one.
func (w *markdownWriter) inLastItem(write func()) {
	if w.list == nil || !w.list.hasItems || w.list.end != w.blocks.count {
		write()
		return
	}
	w.within(container{rest: strings.Repeat(" ", w.list.indent), started: true}, write)
	w.list.end = w.blocks.count
}
