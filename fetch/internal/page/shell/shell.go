// Package shell recognises a shell: a page that is empty until its scripts have run.
package shell

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The bytes of text below which a page has next to no content. The second applies if the
// page also has an empty element for an app to fill, since the text is then often a cookie notice.
const (
	littleText       = 200
	littleTextForApp = 1000
)

// Is reports whether HTML has scripts and next to no content, so that only a browser will show the page.
// It stops reading once it has seen enough text.
func Is(body []byte) bool {
	if !bytes.Contains(body, []byte("<script")) && !bytes.Contains(body, []byte("<SCRIPT")) {
		return false
	}
	var s findings
	for z := html.NewTokenizer(bytes.NewReader(body)); s.text+s.fallbackText < littleTextForApp; {
		switch z.Next() {
		case html.ErrorToken:
			return s.hasScript && (s.text < littleText || s.hasEmptyApp)
		case html.StartTagToken:
			s.open(z)
		case html.EndTagToken:
			name, _ := z.TagName()
			s.close(atom.Lookup(name))
		case html.TextToken:
			s.addText(z.Raw())
		}
	}
	return false
}

// findings are what Is has seen of a page.
type findings struct {
	text         int
	fallbackText int // in <noscript>: a little is a notice, and much is the content, as in a Discourse forum
	hasScript    bool
	hasEmptyApp  bool

	inApp      bool // the last tag opened an element for an app
	inNoscript bool
	skipping   atom.Atom // the element whose text does not count, or 0
	depth      int       // of such elements within each other
}

func (s *findings) open(z *html.Tokenizer) {
	name, hasAttributes := z.TagName()
	tag := atom.Lookup(name)
	s.inApp = tag == atom.Main || string(name) == "app-root"
	switch tag {
	case atom.Div:
		s.inApp = isAppID(attribute(z, hasAttributes, "id"))
	case atom.Noscript:
		z.NextIsNotRawText()
		s.inNoscript = true
	case atom.Script:
		kind := strings.ToLower(attribute(z, hasAttributes, "type"))
		s.hasScript = s.hasScript || kind == "" || kind == "module" || strings.Contains(kind, "javascript")
	}
	if s.skipping == 0 && holdsNoContent(tag) {
		s.skipping = tag
	}
	if tag != 0 && tag == s.skipping {
		s.depth++
	}
}

func (s *findings) close(tag atom.Atom) {
	s.hasEmptyApp, s.inApp = s.hasEmptyApp || s.inApp, false
	s.inNoscript = s.inNoscript && tag != atom.Noscript
	if tag == 0 || tag != s.skipping {
		return
	}
	s.depth--
	if s.depth == 0 {
		s.skipping = 0
	}
}

func (s *findings) addText(raw []byte) {
	if s.skipping != 0 {
		return
	}
	for word := range bytes.FieldsSeq(raw) {
		if s.inNoscript {
			s.fallbackText += len(word) + 1
		} else {
			s.text, s.inApp = s.text+len(word)+1, false
		}
	}
}

// isAppID reports whether a common framework gives this id to the element that it fills.
func isAppID(id string) bool {
	return slices.Contains([]string{"app", "root", "__next", "__nuxt", "___gatsby", "svelte", "swagger-ui"}, id)
}

func holdsNoContent(tag atom.Atom) bool {
	switch tag {
	case atom.Title, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Select, atom.Button,
		atom.Nav, atom.Header, atom.Footer, atom.Aside, atom.Dialog:
		return true
	}
	return false
}

func attribute(z *html.Tokenizer, more bool, name string) string {
	for more {
		var key, value []byte
		if key, value, more = z.TagAttr(); string(key) == name {
			return string(value)
		}
	}
	return ""
}
