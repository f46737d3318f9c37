package parse

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxFormatting bounds the formatting elements that are opened again in each new block.
// The standard bounds only equal ones, so a page of unclosed font tags would be quadratic.
const maxFormatting = 32

// formattingList is the standard's list of active formatting elements: those, such as b
// and a, that go on in the next block if the page does not close them. A marker is nil.
type formattingList []*html.Node

func (l *formattingList) addMarker() { *l = append(*l, nil) }

func (l *formattingList) clearToMarker() { *l = (*l)[:max(l.start()-1, 0)] }

// start returns the index after the last marker.
func (l formattingList) start() int {
	i := len(l)
	for i > 0 && l[i-1] != nil {
		i--
	}
	return i
}

// add appends n, and forgets the first of four equal elements.
func (l *formattingList) add(n *html.Node) {
	start, equal := l.start(), 0
	for i := len(*l) - 1; i >= start; i-- {
		if other := (*l)[i]; other.DataAtom == n.DataAtom && slices.Equal(other.Attr, n.Attr) {
			equal++
		}
		if equal == 3 || len(*l)-i == maxFormatting {
			*l = slices.Delete(*l, i, i+1)
			break
		}
	}
	*l = append(*l, n)
}

// last returns the last element of a tag after the last marker, or nil.
func (l formattingList) last(tag atom.Atom) *html.Node {
	for i := len(l) - 1; i >= 0 && l[i] != nil; i-- {
		if l[i].DataAtom == tag {
			return l[i]
		}
	}
	return nil
}

// index returns where n stands after the last marker, or -1.
func (l formattingList) index(n *html.Node) int {
	for i := len(l) - 1; i >= 0 && l[i] != nil; i-- {
		if l[i] == n {
			return i
		}
	}
	return -1
}

func (l *formattingList) remove(n *html.Node) {
	if i := l.index(n); i >= 0 {
		*l = slices.Delete(*l, i, i+1)
	}
}

// reopenFormatting opens copies of the formatting elements that the end of a block has closed.
func (b *builder) reopenFormatting() {
	i := len(b.formatting)
	for i > 0 && b.formatting[i-1] != nil && b.open.index(b.formatting[i-1]) < 0 {
		i--
	}
	for ; i < len(b.formatting) && len(b.open)+1 < maxDepth; i++ {
		b.formatting[i] = b.push(b.store.clone(b.formatting[i]))
	}
}

func (b *builder) openFormatting(tag atom.Atom) {
	switch tag {
	case atom.A: // links do not nest
		if outer := b.formatting.last(tag); outer != nil {
			b.closeFormatting(tag)
			b.formatting.remove(outer)
			b.open.remove(outer)
		}
	case atom.Nobr:
		b.reopenFormatting()
		if b.open.inScope(tag, scope) > 0 {
			b.closeFormatting(tag)
		}
	}
	b.formatting.add(b.addInline())
}

// closeFormatting is the standard's adoption agency algorithm, which mends markup such
// as <b>1<p>2</b>3</p>.
func (b *builder) closeFormatting(tag atom.Atom) {
	if top := b.open.top(); top.tag == tag && b.formatting.index(top.node) < 0 {
		b.open.pop()
		return
	}
	for range 8 {
		element := b.formatting.last(tag)
		if element == nil {
			b.closeInline()
			return
		}
		at := b.open.index(element)
		if at < 0 {
			b.formatting.remove(element)
			return
		}
		inside := b.open[at+1:]
		if slices.ContainsFunc(inside, func(e openElement) bool { return e.is(scope) }) {
			return
		}
		block := slices.IndexFunc(inside, func(e openElement) bool { return e.is(special) })
		if block < 0 {
			b.open = b.open[:at]
			b.formatting.remove(element)
			return
		}
		b.moveBlockOut(at, at+1+block)
	}
}

// moveBlockOut takes the open block at blockAt out of the formatting element at elementAt,
// and wraps the block's content in a copy of that element.
func (b *builder) moveBlockOut(elementAt, blockAt int) {
	element, block := b.open[elementAt], b.open[blockAt].node
	bookmark := element.node // the copy will follow this one in the formatting list
	moved := block
	for i := blockAt - 1; i > elementAt; i-- {
		between := b.open[i].node
		if blockAt-i > 3 {
			b.formatting.remove(between)
		}
		listed := b.formatting.index(between)
		if listed < 0 {
			b.open = slices.Delete(b.open, i, i+1)
			continue
		}
		between = b.store.clone(between)
		b.formatting[listed], b.open[i].node = between, between
		if moved == block {
			bookmark = between
		}
		detach(moved)
		between.AppendChild(moved)
		moved = between
	}
	detach(moved)
	parent, next := b.insertionPoint(b.open[elementAt-1])
	parent.InsertBefore(moved, next)

	wrapper := b.store.clone(element.node)
	for child := block.FirstChild; child != nil; child = block.FirstChild {
		block.RemoveChild(child)
		wrapper.AppendChild(child)
	}
	block.AppendChild(wrapper)
	b.formatting = slices.Insert(b.formatting, b.formatting.index(bookmark)+1, wrapper)
	b.formatting.remove(element.node)
	b.open.remove(element.node)
	element.node = wrapper
	b.open = slices.Insert(b.open, b.open.index(block)+1, element)
}

func detach(n *html.Node) {
	if n.Parent != nil {
		n.Parent.RemoveChild(n)
	}
}
