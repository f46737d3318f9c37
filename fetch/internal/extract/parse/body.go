package parse

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func (b *builder) inBody() {
	switch b.token.Type {
	case html.TextToken:
		b.reopenFormatting()
		b.addText(b.token.Data)
	case html.StartTagToken:
		b.startTagInBody(b.token.DataAtom)
	default:
		b.endTagInBody(b.token.DataAtom)
	}
}

func (b *builder) startTagInBody(tag atom.Atom) {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Center, atom.Details, atom.Dialog, atom.Dir,
		atom.Div, atom.Dl, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Header, atom.Hgroup,
		atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P, atom.Search, atom.Section, atom.Summary, atom.Ul:
		b.open.closeParagraph()
		b.addOpen()
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		b.open.closeParagraph()
		if b.open.top().is(heading) {
			b.open.pop()
		}
		b.addOpen()
	case atom.Pre, atom.Listing:
		b.open.closeParagraph()
		b.addOpen()
		b.skipNewline = true
	case atom.Li, atom.Dd, atom.Dt:
		b.closeListItem(tag)
		b.open.closeParagraph()
		b.addOpen()
	case atom.Table:
		if b.standards {
			b.open.closeParagraph()
		}
		b.addOpen()
		b.mode = inTable
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike,
		atom.Strong, atom.Tt, atom.U:
		b.openFormatting(tag)
	case atom.Applet, atom.Marquee, atom.Object:
		b.addInline()
		b.formatting.addMarker()
	case atom.Area, atom.Br, atom.Embed, atom.Img, atom.Keygen, atom.Wbr:
		b.reopenFormatting()
		b.addEmpty()
	case atom.Image:
		b.token.DataAtom, b.token.Data = atom.Img, "img"
		b.startTagInBody(atom.Img)
	case atom.Param, atom.Source, atom.Track, atom.Frame:
		b.addEmpty()
	case atom.Hr:
		b.open.closeParagraph()
		if b.open.inScope(atom.Select, scope) > 0 {
			b.open.closeImplied(0)
		}
		b.addEmpty()
	case atom.Xmp, atom.Plaintext:
		b.open.closeParagraph()
		b.reopenFormatting()
		b.addRawText()
	case atom.Textarea, atom.Iframe, atom.Noembed:
		b.addRawText()
	case atom.Form, atom.Button, atom.Input, atom.Select, atom.Option, atom.Optgroup:
		b.startControl(tag)
	case atom.Rb, atom.Rtc, atom.Rp, atom.Rt:
		b.startRubyPart(tag)
	case atom.Math, atom.Svg:
		b.reopenFormatting()
		b.addForeign(b.token.Data)
	case atom.Html:
		b.mergeAttributes(b.open[0].node)
	case atom.Body:
		if len(b.open) > 1 && b.open[1].tag == atom.Body {
			b.mergeAttributes(b.open[1].node)
		}
	case atom.Caption, atom.Col, atom.Colgroup, atom.Head, atom.Tbody, atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr:
	default:
		if !b.addMetadata() {
			b.addInline()
		}
	}
}

func (b *builder) addInline() *html.Node {
	b.reopenFormatting()
	return b.addOpen()
}

// closeListItem ends the item that a new one follows.
func (b *builder) closeListItem(next atom.Atom) {
	for i := len(b.open) - 1; i > 0; i-- {
		switch e := b.open[i]; {
		case e.tag == next, next != atom.Li && (e.tag == atom.Dd || e.tag == atom.Dt):
			b.open = b.open[:i]
			return
		case e.is(special) && e.tag != atom.Address && e.tag != atom.Div && e.tag != atom.P:
			return
		}
	}
}

// startControl takes the start tag of a form, or of one of its controls.
func (b *builder) startControl(tag atom.Atom) {
	switch tag {
	case atom.Form:
		if b.form == nil {
			b.open.closeParagraph()
			b.form = b.addOpen()
		}
	case atom.Button:
		b.open.close(atom.Button, scope)
		b.addInline()
	case atom.Input:
		b.open.close(atom.Select, scope)
		b.reopenFormatting()
		b.addEmpty()
	case atom.Select:
		if !b.open.close(atom.Select, scope) {
			b.addInline()
		}
	default:
		switch inSelect := b.open.inScope(atom.Select, scope) > 0; {
		case inSelect && tag == atom.Option:
			b.open.closeImplied(atom.Optgroup)
		case inSelect:
			b.open.closeImplied(0)
		case b.open.top().tag == atom.Option:
			b.open.pop()
		}
		b.addInline()
	}
}

func (b *builder) startRubyPart(tag atom.Atom) {
	switch {
	case b.open.inScope(atom.Ruby, scope) < 0:
	case tag == atom.Rp || tag == atom.Rt:
		b.open.closeImplied(atom.Rtc)
	default:
		b.open.closeImplied(0)
	}
	b.addOpen()
}

func (b *builder) endTagInBody(tag atom.Atom) {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Button, atom.Center, atom.Dd, atom.Details,
		atom.Dialog, atom.Dir, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer,
		atom.Header, atom.Hgroup, atom.Listing, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.Pre, atom.Search,
		atom.Section, atom.Select, atom.Summary, atom.Ul:
		b.open.close(tag, scope)
	case atom.Li:
		b.open.close(tag, scope|listScope)
	case atom.P:
		if !b.open.closeParagraph() {
			b.addEmpty()
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		for i := len(b.open) - 1; !b.open[i].is(scope); i-- {
			if b.open[i].is(heading) {
				b.open = b.open[:i]
				break
			}
		}
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike,
		atom.Strong, atom.Tt, atom.U:
		b.closeFormatting(tag)
	case atom.Applet, atom.Marquee, atom.Object:
		if b.open.close(tag, scope) {
			b.formatting.clearToMarker()
		}
	case atom.Template:
		if b.open.close(tag, 0) {
			b.formatting.clearToMarker()
			b.resetMode()
		}
	case atom.Form:
		if i := b.open.inScope(atom.Form, scope); i > 0 && b.open[i].node == b.form {
			b.open.closeImplied(0)
			b.open.remove(b.form)
		}
		b.form = nil
	case atom.Br:
		b.startTagInBody(atom.Br)
	case atom.Body, atom.Html:
	default:
		b.closeInline()
	}
}

// closeInline ends the element that the token names, unless a special one is open inside it.
func (b *builder) closeInline() {
	for i := len(b.open) - 1; i > 0; i-- {
		if e := b.open[i]; e.node.Data == b.token.Data && !e.is(foreign) {
			b.open = b.open[:i]
			return
		} else if e.is(special) {
			return
		}
	}
}
