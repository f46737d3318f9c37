package parse

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// beforeBody holds the rules of the four modes that come before the body.
func (b *builder) beforeBody() bool {
	switch tag := b.token.DataAtom; b.token.Type {
	case html.TextToken:
		if b.takeLeadingSpace() {
			return true
		}
	case html.StartTagToken:
		if b.startTagBeforeBody(tag) {
			return true
		}
	default:
		switch {
		case tag == atom.Head && b.mode == inHead, tag == atom.Noscript && b.mode == inHeadNoscript:
			b.advanceToBody()
			return true
		case tag == atom.Br, tag == atom.Head && b.mode == beforeHead:
		case tag != atom.Body && tag != atom.Html, b.mode == inHeadNoscript:
			return true
		}
	}
	b.advanceToBody()
	return false
}

// takeLeadingSpace adds the white space that starts a text, and reports whether that was all.
func (b *builder) takeLeadingSpace() bool {
	text := b.token.Data
	b.token.Data = strings.TrimLeft(text, whitespace)
	if b.mode != beforeHead {
		b.addText(text[:len(text)-len(b.token.Data)])
	}
	return b.token.Data == ""
}

func (b *builder) startTagBeforeBody(tag atom.Atom) bool {
	switch {
	case tag == atom.Html:
		b.mergeAttributes(b.open[0].node)
	case tag == atom.Head:
		if b.mode == beforeHead {
			b.head, b.mode = b.addOpen(), inHead
		}
	case b.mode == beforeHead:
		return false
	case b.mode == inHeadNoscript:
		switch tag {
		case atom.Basefont, atom.Bgsound, atom.Link, atom.Meta, atom.Noframes, atom.Style:
			return b.addMetadata()
		}
		return tag == atom.Noscript
	case b.mode == inHead && tag == atom.Noscript:
		b.addOpen()
		b.mode = inHeadNoscript
	case b.mode == inHead:
		return b.addMetadata()
	case tag == atom.Body, tag == atom.Frameset:
		b.addOpen()
		b.mode = inBody
	default: // metadata between the head and the body goes into the head
		b.open = append(b.open, openElement{node: b.head})
		defer b.open.pop()
		return b.addMetadata()
	}
	return true
}

// addMetadata adds the token's element if it is one that a head may hold.
func (b *builder) addMetadata() bool {
	switch b.token.DataAtom {
	case atom.Base, atom.Basefont, atom.Bgsound, atom.Link, atom.Meta:
		b.addEmpty()
	case atom.Title, atom.Noframes, atom.Style, atom.Script:
		b.addRawText()
	case atom.Template:
		b.addTemplate()
	default:
		return false
	}
	return true
}

// advanceToBody moves one mode nearer to the body, with the tag that this implies.
func (b *builder) advanceToBody() {
	switch b.mode {
	case beforeHead:
		b.head, b.mode = b.addImplied(atom.Head), inHead
	case inHeadNoscript:
		b.open.pop()
		b.mode = inHead
	case inHead:
		b.open.pop()
		b.mode = afterHead
	default:
		b.addImplied(atom.Body)
		b.mode = inBody
	}
}
