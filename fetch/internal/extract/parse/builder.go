package parse

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/page/scan"
)

const (
	// maxDepth bounds the stack of open elements, as browsers do. Many rules search that
	// stack, and every reader of the tree recurses as deep.
	maxDepth = 512
	// impliedDepth is the most elements that one tag opens: a cell, with its row and section.
	impliedDepth = 3

	whitespace = " \t\n\f\r"
)

// mode is one of the standard's insertion modes. Those after the body are left out, since
// they only move comments.
type mode uint8

const (
	beforeHead mode = iota
	inHead
	inHeadNoscript
	afterHead
	inBody
	inTable
	inCaption
	inColumnGroup
	inTableBody
	inRow
	inCell
)

// builder is the standard's tree construction stage.
type builder struct {
	store     nodeStore
	tokenizer scan.Tokenizer
	pageState
}

// pageState is zero at the start of each page.
type pageState struct {
	token      *html.Token // a start tag has the type StartTagToken, even if selfClosed
	selfClosed bool
	isXML      bool

	mode       mode
	open       stack
	formatting formattingList
	head, form *html.Node

	standards   bool // the doctype does not ask for quirks
	fostering   bool // the token is misplaced in a table
	skipNewline bool // the last token opened a pre element
}

func (b *builder) build(page []byte, isXML bool, meter *budget.Meter) *html.Node {
	b.store.meter = meter
	b.tokenizer.Reset(page)
	b.token, b.isXML = &b.tokenizer.Token, isXML
	document := b.store.newNode(html.DocumentNode, "")
	root := b.store.newElement(&html.Token{DataAtom: atom.Html, Data: "html"})
	document.AppendChild(root)
	b.open = append(make(stack, 0, 64), openElement{root, atom.Html, categoryOf(atom.Html)})

	for meter.Err() == nil {
		b.tokenizer.CDATA = isXML || b.open.top().is(foreign)
		if !b.tokenizer.Next() {
			break
		}
		b.take()
	}
	for b.mode < inBody {
		b.advanceToBody()
	}
	b.store.flushText()
	return document
}

func (b *builder) reset() {
	b.store.reset()
	b.tokenizer.Reset(nil)
	b.pageState = pageState{}
}

// take puts the tokenizer's token into the tree.
func (b *builder) take() {
	token, skipNewline := b.token, b.skipNewline
	b.skipNewline = false
	switch token.Type {
	case html.CommentToken:
		b.insert(b.store.newNode(html.CommentNode, token.Data))
	case html.DoctypeToken:
		if b.mode == beforeHead {
			b.standards = isStandardsDoctype(token.Data)
		}
	case html.TextToken:
		if skipNewline {
			token.Data = strings.TrimPrefix(token.Data, "\n")
		}
		if token.Data != "" {
			b.dispatch()
		}
	case html.EndTagToken:
		b.dispatch()
	default:
		b.selfClosed, token.Type = token.Type == html.SelfClosingTagToken, html.StartTagToken
		b.takeStartTag()
	}
}

func (b *builder) takeStartTag() {
	token := b.token
	if len(b.open)+impliedDepth > maxDepth && !holdsRawText(token.DataAtom) && token.DataAtom != atom.Template {
		b.addEmpty()
		return
	}
	b.dispatch()
	if top := b.open.top(); b.isXML && b.selfClosed && !top.is(foreign) && top.node.Data == token.Data && top.node.FirstChild == nil {
		token.Type = html.EndTagToken
		b.dispatch()
	}
}

// dispatch gives the token to the rules of the current mode. Each returns false if it
// has changed the mode, and the token is to be taken again.
func (b *builder) dispatch() {
	if b.isForeign() && b.inForeignContent() {
		return
	}
	for done := false; !done; {
		switch b.mode {
		case inBody:
			b.inBody()
			done = true
		case inCell, inCaption:
			done = b.inCellOrCaption()
		case inRow:
			done = b.inRow()
		case inTableBody:
			done = b.inTableBody()
		case inColumnGroup:
			done = b.inColumnGroup()
		case inTable:
			done = b.inTable()
		default:
			done = b.beforeBody()
		}
	}
}

// insertionPoint returns the parent of the next node, and the sibling that is to follow it.
func (b *builder) insertionPoint(target openElement) (parent, next *html.Node) {
	if b.fostering && target.is(fostersOut) {
		if i := b.open.inScope(atom.Table, 0); i > 0 {
			return b.open[i].node.Parent, b.open[i].node
		}
	}
	return target.node, nil
}

func (b *builder) insert(n *html.Node) {
	parent, next := b.insertionPoint(b.open.top())
	parent.InsertBefore(n, next)
}

func (b *builder) addText(text string) {
	if text == "" {
		return
	}
	parent, next := b.insertionPoint(b.open.top())
	previous := parent.LastChild
	if next != nil {
		previous = next.PrevSibling
	}
	if previous != nil && previous.Type == html.TextNode {
		b.store.extendText(previous, text)
	} else {
		parent.InsertBefore(b.store.newNode(html.TextNode, text), next)
	}
}

// addEmpty adds the token's element, and does not open it.
func (b *builder) addEmpty() *html.Node {
	n := b.store.newElement(b.token)
	b.insert(n)
	return n
}

// addOpen adds and opens the token's element.
func (b *builder) addOpen() *html.Node { return b.push(b.store.newElement(b.token)) }

// addImplied adds and opens an element whose start tag the page leaves out.
func (b *builder) addImplied(tag atom.Atom) *html.Node {
	return b.push(b.store.newElement(&html.Token{DataAtom: tag, Data: tag.String()}))
}

func (b *builder) push(n *html.Node) *html.Node {
	b.insert(n)
	b.open = append(b.open, openElement{n, n.DataAtom, categoryOf(n.DataAtom)})
	return n
}

func holdsRawText(tag atom.Atom) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

// addRawText adds the token's element with all of its content, which is not markup.
func (b *builder) addRawText() {
	n := b.addEmpty()
	if b.isXML && b.selfClosed {
		return
	}
	text := b.tokenizer.RawText()
	if n.DataAtom == atom.Textarea {
		text = strings.TrimPrefix(text, "\n")
	}
	if text != "" {
		n.AppendChild(b.store.newNode(html.TextNode, text))
	}
}

// addTemplate adds a template element. Its content is skipped, since no browser shows
// it, unless it is a declarative shadow root.
func (b *builder) addTemplate() {
	inFlow := b.mode == inBody || b.mode == inCell || b.mode == inCaption
	if inFlow && len(b.open) < maxDepth && attribute(b.token.Attr, "shadowrootmode") != "" {
		b.addOpen()
		b.formatting.addMarker()
		return
	}
	b.addEmpty()
	if b.isXML && b.selfClosed {
		return
	}
	for depth := 1; depth > 0 && b.store.meter.Err() == nil && b.tokenizer.Next(); {
		switch isEnd := b.token.Type == html.EndTagToken; {
		case b.token.DataAtom == atom.Template && isEnd:
			depth--
		case b.token.DataAtom == atom.Template:
			depth++
		case b.token.Type == html.StartTagToken && holdsRawText(b.token.DataAtom):
			b.tokenizer.RawText()
		}
	}
}

// mergeAttributes gives the html or body element the token's attributes that it lacks.
func (b *builder) mergeAttributes(n *html.Node) {
	for _, a := range b.token.Attr {
		if len(n.Attr) < slabLength && attribute(n.Attr, a.Key) == "" {
			n.Attr = append(n.Attr, a)
		}
	}
}

// isStandardsDoctype knows the doctypes that pages really have. All that depends on it
// is whether a table may stand inside a paragraph.
func isStandardsDoctype(doctype string) bool {
	doctype = strings.ToLower(strings.TrimLeft(doctype, whitespace))
	for _, old := range [...]string{"//ietf//", "html 3", "html 4.0 transitional", "html 4.0 frameset"} {
		if strings.Contains(doctype, old) {
			return false
		}
	}
	if strings.Contains(doctype, "html 4.01 transitional") || strings.Contains(doctype, "html 4.01 frameset") {
		return strings.Contains(doctype, ".dtd")
	}
	return strings.HasPrefix(doctype, "html")
}
