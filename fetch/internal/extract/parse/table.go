package parse

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func isSection(tag atom.Atom) bool {
	return tag == atom.Tbody || tag == atom.Thead || tag == atom.Tfoot
}

func isCell(tag atom.Atom) bool { return tag == atom.Td || tag == atom.Th }

// isTableChild reports whether the start tag of an element ends the open section of a table.
func isTableChild(tag atom.Atom) bool {
	return isSection(tag) || tag == atom.Caption || tag == atom.Col || tag == atom.Colgroup
}

// startTag returns the token's tag if it is a start tag, or else 0.
func (b *builder) startTag() atom.Atom {
	if b.token.Type == html.StartTagToken {
		return b.token.DataAtom
	}
	return 0
}

// endsOpenPart reports whether the token is the end tag of the table, or of an open part of it.
func (b *builder) endsOpenPart() bool {
	tag := b.token.DataAtom
	isPart := tag == atom.Table || tag == atom.Caption || tag == atom.Tr || isSection(tag) || isCell(tag)
	return isPart && b.token.Type == html.EndTagToken && b.open.inScope(tag, tableScope) > 0
}

// closePart pops the innermost open element of the given tags. It reports whether the
// token was that element's own end tag, and so is used up.
func (b *builder) closePart(tags ...atom.Atom) bool {
	b.open.popTo(tags...)
	closed := b.open.top()
	if closed.is(tableScope) { // the part lies outside a shadow root, which no tag of a table may close
		return true
	}
	b.open.pop()
	if b.mode == inCell || b.mode == inCaption {
		b.formatting.clearToMarker()
	}
	b.resetMode()
	return b.token.Type == html.EndTagToken && b.token.DataAtom == closed.tag
}

func (b *builder) resetMode() {
	for i := len(b.open) - 1; i > 0; i-- {
		switch tag := b.open[i].tag; {
		case isCell(tag):
			b.mode = inCell
		case tag == atom.Tr:
			b.mode = inRow
		case isSection(tag):
			b.mode = inTableBody
		case tag == atom.Caption:
			b.mode = inCaption
		case tag == atom.Table:
			b.mode = inTable
		default:
			continue
		}
		return
	}
	b.mode = inBody
}

func (b *builder) inCellOrCaption() bool {
	if tag := b.startTag(); isTableChild(tag) || isCell(tag) || tag == atom.Tr || b.endsOpenPart() {
		return b.closePart(atom.Td, atom.Th, atom.Caption)
	}
	b.inBody()
	return true
}

func (b *builder) inRow() bool {
	switch tag := b.startTag(); {
	case isCell(tag):
		b.open.popTo(atom.Tr)
		b.addOpen()
		b.formatting.addMarker()
		b.mode = inCell
		return true
	case isTableChild(tag), tag == atom.Tr, b.endsOpenPart():
		return b.closePart(atom.Tr)
	}
	return b.inTable()
}

func (b *builder) inTableBody() bool {
	switch tag := b.startTag(); {
	case tag == atom.Tr, isCell(tag):
		b.open.popTo(atom.Tbody, atom.Thead, atom.Tfoot)
		return b.openPart(atom.Tr, inRow)
	case isTableChild(tag), b.endsOpenPart():
		return b.closePart(atom.Tbody, atom.Thead, atom.Tfoot)
	}
	return b.inTable()
}

// openPart opens a part of a table. It reports whether the token was that part's own
// start tag, and did not just imply it.
func (b *builder) openPart(tag atom.Atom, inside mode) bool {
	b.mode = inside
	if b.token.DataAtom != tag {
		b.addImplied(tag)
		return false
	}
	b.addOpen()
	return true
}

func (b *builder) inColumnGroup() bool {
	switch tag := b.token.DataAtom; {
	case b.token.Type == html.TextToken && b.takeLeadingSpace():
	case b.startTag() == atom.Col:
		b.addEmpty()
	case b.startTag() == atom.Template:
		b.addTemplate()
	case tag == atom.Col:
	default:
		return b.closePart(atom.Colgroup)
	}
	return true
}

func (b *builder) inTable() bool {
	switch tag := b.startTag(); {
	case b.token.DataAtom == atom.Table: // a start tag too ends the open table
		closed := b.open.close(atom.Table, tableScope)
		b.resetMode()
		return !closed || b.token.Type == html.EndTagToken
	case isTableChild(tag), isCell(tag), tag == atom.Tr:
		return b.openTableChild(tag)
	case tag == atom.Script, tag == atom.Style, tag == atom.Template:
		b.addMetadata()
	case tag == atom.Input && strings.EqualFold(attribute(b.token.Attr, "type"), "hidden"):
		b.addEmpty()
	case tag == atom.Form:
		if b.form == nil {
			b.form = b.addEmpty()
		}
	case b.token.Type == html.TextToken && b.open.top().is(fostersOut) && strings.Trim(b.token.Data, whitespace) == "":
		b.addText(b.token.Data)
	default:
		b.fostering = true
		b.inBody()
		b.fostering = false
	}
	return true
}

func (b *builder) openTableChild(tag atom.Atom) bool {
	b.open.popTo(atom.Table)
	switch {
	case tag == atom.Caption:
		b.formatting.addMarker()
		return b.openPart(tag, inCaption)
	case tag == atom.Col, tag == atom.Colgroup:
		return b.openPart(atom.Colgroup, inColumnGroup)
	case isSection(tag):
		return b.openPart(tag, inTableBody)
	}
	return b.openPart(atom.Tbody, inTableBody)
}
