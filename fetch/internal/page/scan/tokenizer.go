package scan

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxAttributes is the most attributes that are read from a tag, repeated ones included. Without a
// limit, one tag could take 24 times the memory of its page, and seconds that cannot be cancelled.
const maxAttributes = 256

// A Tokenizer splits a page into all of its tokens, for a caller that builds a tree. It
// follows the same rules as a [Scanner]. The strings of tokens are parts of one copy of
// the page, so only those with character references or capitals are allocated.
type Tokenizer struct {
	// Token is the last one that Next read. Its Attr is valid until the next call.
	Token html.Token
	// CDATA makes a CDATA section count as text, as it does in XML and SVG.
	CDATA bool

	page    []byte
	text    string // a copy of page
	at      int
	decoder Scanner // for its buffers
}

// Reset starts on a page of UTF-8, which must stay unchanged until the last token is read.
func (t *Tokenizer) Reset(page []byte) {
	attributes := t.Token.Attr[:cap(t.Token.Attr)]
	clear(attributes)
	*t = Tokenizer{page: page, text: string(page), Token: html.Token{Attr: attributes[:0]}}
}

// Next reads a token, and reports whether there was one. An end tag has no attributes.
func (t *Tokenizer) Next() bool {
	b := t.page
	for t.at < len(b) {
		start := t.at
		t.Token.DataAtom, t.Token.Attr = 0, t.Token.Attr[:0]
		switch {
		case !opensMarkup(b, start):
			t.at = find(b, start+1, '<')
			for t.at < len(b) && !opensMarkup(b, t.at) {
				t.at = find(b, t.at+1, '<')
			}
			t.Token.Type, t.Token.Data = html.TextToken, t.decoded(start, t.at, false)
			return true
		case class[b[start+1]]&letter != 0:
			t.Token.Type = html.StartTagToken
			return t.readTag(start + 1)
		case b[start+1] == '/' && class[b[start+2]]&letter != 0:
			whole := t.readTag(start + 2)
			t.Token.Type, t.Token.Attr = html.EndTagToken, t.Token.Attr[:0]
			return whole
		case strings.HasPrefix(t.text[start:], "</>"):
			t.at += len("</>")
		default:
			t.readDeclaration(start)
			return true
		}
	}
	return false
}

// opensMarkup reports whether a tag, comment or doctype starts at i.
func opensMarkup(b []byte, i int) bool {
	if b[i] != '<' || i+1 == len(b) {
		return false
	}
	c := b[i+1]
	return class[c]&letter != 0 || c == '/' && i+2 < len(b) || c == '!' || c == '?'
}

// readTag reads the tag whose name starts at i, and reports whether it is whole.
func (t *Tokenizer) readTag(i int) bool {
	b, token := t.page, &t.Token
	end := until(b, i+1, endsName)
	token.Data = t.lowered(i, end)
	token.DataAtom = atom.Lookup(b[i:end])
	if token.DataAtom == 0 {
		token.DataAtom = atom.Lookup([]byte(token.Data))
	}
	slash, attributes := -1, 0
	for i = end; i < len(b); {
		switch c := b[i]; {
		case c == '>':
			if slash == i-1 {
				token.Type = html.SelfClosingTagToken
			}
			t.at = i + 1
			return true
		case c == '/':
			slash = i
			i++
		case class[c]&space != 0:
			i++
		default:
			end = until(b, i+1, endsKey)
			from, to, next := attributeValue(b, end)
			if attributes < maxAttributes {
				t.addAttribute(t.lowered(i, end), from, to)
				attributes++
			}
			i = next
		}
	}
	t.at = len(b)
	return false
}

// addAttribute keeps the first of two attributes with one name.
func (t *Tokenizer) addAttribute(key string, from, to int) {
	attributes := t.Token.Attr
	for i := range attributes {
		if attributes[i].Key == key {
			return
		}
	}
	t.Token.Attr = append(attributes, html.Attribute{Key: key, Val: t.decoded(from, to, true)})
}

// readDeclaration reads the comment, doctype or CDATA section whose "<" is at start.
func (t *Tokenizer) readDeclaration(start int) {
	rest := t.text[start:]
	t.Token.Type = html.CommentToken
	switch {
	case strings.HasPrefix(rest, "<!--"):
		t.at = commentEnd(t.page, start+len("<!--"))
		t.Token.Data = strings.TrimSuffix(t.text[start+len("<!--"):t.at], "-->")
	case t.CDATA && strings.HasPrefix(rest, "<![CDATA["):
		t.Token.Type = html.TextToken
		t.Token.Data, rest, _ = strings.Cut(rest[len("<![CDATA["):], "]]>")
		t.at = len(t.text) - len(rest)
	default:
		end := find(t.page, start+2, '>')
		t.Token.Data, t.at = t.text[start+2:end], end+1
		if hasFold(t.page[start:], "<!doctype") {
			t.Token.Type, t.Token.Data = html.DoctypeToken, t.Token.Data[len("doctype"):]
		}
	}
}

// RawText reads the content and the end tag of an element that holds no markup, such as
// script or title, whose start tag was the last token.
func (t *Tokenizer) RawText() string {
	start, end := t.at, len(t.page)
	switch t.Token.DataAtom {
	case atom.Plaintext:
	case atom.Script:
		end = scriptEnd(t.page, start)
	default:
		end = rawEnd(t.page, start, t.Token.Data)
	}
	t.at = skipTag(t.page, min(end+len("</")+len(t.Token.Data), len(t.page)))
	if t.Token.DataAtom == atom.Title || t.Token.DataAtom == atom.Textarea {
		return t.decoded(start, end, false)
	}
	return t.text[start:end]
}

// decoded returns a part of the page with its character references replaced.
func (t *Tokenizer) decoded(from, to int, inAttribute bool) string {
	if bytes.IndexByte(t.page[from:to], '&') < 0 {
		return t.text[from:to]
	}
	return string(t.decoder.unescape(t.page[from:to], inAttribute))
}

// lowered returns a name with its ASCII letters in lower case.
func (t *Tokenizer) lowered(from, to int) string {
	for _, c := range t.page[from:to] {
		if toLower(c) != c {
			name := t.decoder.recoded[:0]
			for _, c := range t.page[from:to] {
				name = append(name, toLower(c))
			}
			t.decoder.recoded = name
			return atom.String(name)
		}
	}
	return t.text[from:to]
}
