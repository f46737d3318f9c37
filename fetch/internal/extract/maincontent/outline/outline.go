// Package outline flattens a page's tree into blocks of text and the elements around them.
//
// It measures the blocks and reads what tags and class names say about them. Which blocks
// are the main content is left to package maincontent. Start with [Outline.Read].
package outline

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An Outline is the visible text of a page, in document order. Its zero value is ready to
// use, and reading another page into it reuses its memory.
type Outline struct {
	Elements []Element // the first is the root; a parent comes before its children
	Blocks   []Block
	Texts    []Text
	Words    []uint32 // hashes, which elements and blocks refer to by a Span
	Head     Head

	Skipped     []*html.Node // hidden elements, form controls, and what the user removes
	HiddenChars int          // roughly, the text in the hidden elements
}

// A Span is a range of indexes, without End.
type Span struct{ Start, End int32 }

// Len is the number of indexes in the range.
func (s Span) Len() int32 { return s.End - s.Start }

// Has reports whether i is in the range.
func (s Span) Has(i int32) bool { return s.Start <= i && i < s.End }

// An Element is an HTML element that is not skipped.
type Element struct {
	Node   *html.Node
	Parent int32 // the root is its own parent
	Next   int32 // the first element that is not below this one
	Blocks Span  // the blocks that it overlaps
	Images int32 // at or below it
	Inputs int32 // form controls and buttons at or below it

	// Holder is true if a whole block lies in the element. Only holders have the fields below.
	Holder bool
	Marks  Marks
	Names  Span   // the tag, and the words of class, id, role and itemprop
	Shape  uint32 // a hash of the tag and first class, which repeated siblings share
}

// A Block is a run of text that no block-level element interrupts: a paragraph, a heading, a
// list item, a cell, or a whole code listing.
type Block struct {
	Element int32     // the lowest element that holds all of it
	Tag     atom.Atom // of the nearest block-level element
	Words   Span      // its first words
	Counts
	Linked int32 // characters in links
	InPage int32 // characters in links to a place on the page
	Bold   int32 // characters in b and strong
	Italic int32 // characters in i, em and small
	Links  int32
	Last   byte // of its text
}

// IsProse reports whether the block is as long as a sentence, and not mostly links.
func (b *Block) IsProse() bool { return b.Chars >= 60 && 2*b.Linked <= b.Chars }

// Text is a text node that is more than white space.
type Text struct {
	Node           *html.Node
	Block, Element int32
}

// Options say what Read skips.
type Options struct {
	ShowHidden bool
	Remove     func(*html.Node) bool // may be nil
}

// Read outlines the tree below root. It reports the memory that it needs to spend as it goes,
// and stops at spend's first error.
func (o *Outline) Read(root *html.Node, options Options, spend func(bytes int) error) error {
	o.Reset()
	r := reader{Outline: o, options: options, spend: spend}
	r.element(root, 0, style{tag: atom.Div})
	if r.err != nil {
		return r.err
	}
	o.nameHolders()
	o.Head.read(root)
	return spend(r.unspent * nodeBytes)
}

// Reset empties the outline, so that it keeps no tree in memory.
func (o *Outline) Reset() {
	clear(o.Elements)
	clear(o.Texts)
	*o = Outline{Elements: o.Elements[:0], Blocks: o.Blocks[:0], Texts: o.Texts[:0], Words: o.Words[:0]}
}

// WordsOf returns the hashes in a span of Words.
func (o *Outline) WordsOf(s Span) []uint32 { return o.Words[s.Start:s.End] }

func (o *Outline) nameHolders() {
	for i := range o.Blocks {
		for e := &o.Elements[o.Blocks[i].Element]; !e.Holder; e = &o.Elements[e.Parent] {
			e.Holder = true
			o.name(e)
		}
	}
}

// style is what a text node takes from the elements around it.
type style struct {
	tag                        atom.Atom
	link, inPage, bold, italic bool
	verbatim                   bool // in a listing or a formula, of which no part is skipped
}

const (
	spendEvery = 256 // nodes are visited between two calls of spend
	nodeBytes  = 80  // is about what the outline needs for each node
)

// unclosed is the Next of an element whose children are still being read.
const unclosed = -1

type reader struct {
	*Outline
	options Options
	spend   func(bytes int) error
	unspent int
	err     error

	inBlock   bool // the last block takes more text
	afterBr   bool // no text has come since a br
	freshLink bool // no text has come since a link began
}

func (r *reader) element(n *html.Node, parent int32, s style) {
	breaks := !s.verbatim && breaksText(n)
	if breaks {
		r.inBlock, s.tag = false, n.DataAtom
	}
	index, start := int32(len(r.Elements)), int32(len(r.Blocks))
	if r.inBlock {
		start--
	}
	r.Elements = append(r.Elements, Element{Node: n, Parent: parent, Next: unclosed})
	r.enter(n, &r.Elements[index], &s)
	if !holdsNoText(n) {
		r.children(n, index, s)
	}
	e := &r.Elements[index]
	e.Next, e.Blocks = int32(len(r.Elements)), Span{start, int32(len(r.Blocks))}
	if index != parent {
		r.Elements[parent].Images += e.Images
		r.Elements[parent].Inputs += e.Inputs
	}
	if breaks {
		r.inBlock = false
	}
}

// enter notes what an element's tag means for itself and for the text in it.
func (r *reader) enter(n *html.Node, e *Element, s *style) {
	switch n.DataAtom {
	case atom.A:
		if href := Attribute(n, "href"); href != "" {
			s.link, s.inPage, r.freshLink = true, href[0] == '#', true
		}
	case atom.B, atom.Strong:
		s.bold = true
	case atom.I, atom.Em, atom.Small:
		s.italic = true
	case atom.Pre, atom.Math:
		s.verbatim = true
	case atom.Img:
		e.Images = 1
	case atom.Button:
		e.Inputs = 1
	case atom.Br:
		if r.afterBr && !s.verbatim { // an empty line parts paragraphs
			r.inBlock = false
		}
		r.afterBr = true
	}
}

func (r *reader) children(n *html.Node, index int32, s style) {
	for child := n.FirstChild; child != nil && r.err == nil; child = child.NextSibling {
		r.count()
		switch {
		case child.Type == html.TextNode:
			r.text(child, index, s)
		case child.Type != html.ElementNode:
		case r.options.Remove != nil && r.options.Remove(child):
			r.Skipped = append(r.Skipped, child)
		case s.verbatim:
			r.element(child, index, s)
		case isControl(child):
			r.Elements[index].Inputs++
			r.Skipped = append(r.Skipped, child)
		case isFallback(child), isData(child):
			r.Skipped = append(r.Skipped, child)
		case !r.options.ShowHidden && isHidden(child):
			r.HiddenChars += r.textLength(child)
			r.Skipped = append(r.Skipped, child)
		default:
			r.element(child, index, s)
		}
	}
}

func (r *reader) count() {
	r.unspent++
	if r.unspent >= spendEvery && r.err == nil {
		r.err, r.unspent = r.spend(r.unspent*nodeBytes), 0
	}
}

func (r *reader) textLength(n *html.Node) (length int) {
	for child := n.FirstChild; child != nil && r.err == nil; child = child.NextSibling {
		r.count()
		if child.Type == html.TextNode {
			length += len(trimSpace(child.Data))
		} else if !holdsNoText(child) && child.DataAtom != atom.A {
			length += r.textLength(child)
		}
	}
	return length
}

// maxBlockWords is how many of a block's words are hashed. The first few tell a notice or a
// byline from prose, and hashing all would double the cost of a page.
const maxBlockWords = 16

func (r *reader) text(n *html.Node, parent int32, s style) {
	text := trimSpace(n.Data)
	if text == "" {
		return
	}
	if !r.inBlock {
		at := int32(len(r.Words))
		r.Blocks = append(r.Blocks, Block{Element: parent, Tag: s.tag, Words: Span{at, at}})
		r.inBlock = true
	}
	b := &r.Blocks[len(r.Blocks)-1]
	for r.Elements[b.Element].Next != unclosed {
		b.Element = r.Elements[b.Element].Parent
	}
	chars := b.add(text)
	if s.link {
		b.Linked += chars
		if r.freshLink {
			b.Links++
		}
	}
	if s.inPage {
		b.InPage += chars
	}
	if s.bold {
		b.Bold += chars
	}
	if s.italic {
		b.Italic += chars
	}
	b.Last, r.afterBr, r.freshLink = text[len(text)-1], false, false
	r.Words = appendWords(r.Words, text, maxBlockWords-int(b.Words.Len()))
	b.Words.End = int32(len(r.Words))
	r.Texts = append(r.Texts, Text{Node: n, Block: int32(len(r.Blocks) - 1), Element: parent})
}
