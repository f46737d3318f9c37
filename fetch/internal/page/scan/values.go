package scan

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// isPlain reports that b needs no decoding: it is ASCII without "&". It reads whole
// words, and so returns false for fewer than eight bytes.
func isPlain(b []byte) bool {
	if len(b) < 8 {
		return false
	}
	var odd uint64
	for i := 0; i < len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[min(i, len(b)-8):])
		odd |= word | matches(word, '&')
	}
	return odd&0x8080808080808080 == 0
}

// recode turns a part of the document into UTF-8.
func (s *Scanner) recode(b []byte) []byte {
	decoder := s.Decoder
	if decoder == nil {
		if utf8.Valid(b) {
			return b
		}
		decoder = unicode.UTF8.NewDecoder()
	}
	// A decoder replaces what it cannot read, so it has no error to give.
	s.recoded, _, _ = transform.Append(decoder, s.recoded[:0], b)
	return s.recoded
}

// unescape decodes the character references in b.
func (s *Scanner) unescape(b []byte, inAttribute bool) []byte {
	amp := bytes.IndexByte(b, '&')
	if amp < 0 {
		return b
	}
	out := s.unescaped[:0]
	for ; amp >= 0; amp = bytes.IndexByte(b, '&') {
		out, b = append(out, b[:amp]...), b[amp:]
		n := 1
		if len(b) > 1 && b[1] == '#' {
			n++
		}
		for n < len(b) && (class[b[n]]&letter != 0 || isDigit(b[n])) {
			n++
		}
		assigned := n < len(b) && b[n] == '='
		if n < len(b) && b[n] == ';' {
			n++
		}
		out, b = appendReference(out, b[:n], inAttribute, assigned), b[n:]
	}
	s.unescaped = append(out, b...)
	return s.unescaped
}

// appendReference decodes one reference. In an attribute a name counts only if all
// of it matches and no "=" follows, which keeps "?a=1&copy=2" and "&region" whole.
func appendReference(out, ref []byte, inAttribute, assigned bool) []byte {
	if string(ref) == "&amp;" {
		return append(out, '&')
	}
	strict := inAttribute && len(ref) > 1 && ref[1] != '#'
	if strict && assigned {
		return append(out, ref...)
	}
	text := html.UnescapeString(string(ref))
	partial := utf8.RuneCountInString(text) > 1 && (ref[len(ref)-1] != ';' || strings.HasSuffix(text, ";"))
	if strict && partial {
		return append(out, ref...)
	}
	return append(out, text...)
}

func isDigit(c byte) bool { return c-'0' < 10 }

// maxForwardDelay is the longest delay, in seconds, of a refresh that forwards the
// visitor. A longer delay belongs to a page that is meant to be read, such as one that
// leads to a login form when its session ends.
const maxForwardDelay = 30

// RefreshTarget returns the address in a Refresh header or meta element, by the
// HTML standard's declarative refresh steps. Without one, the page reloads itself.
// The role is Forward or Refresh, by the delay.
func RefreshTarget(b []byte) (target []byte, role Role, ok bool) {
	start := skipSpace(b, 0)
	i, delay := start, 0
	for ; i < len(b) && isDigit(b[i]); i++ {
		delay = min(10*delay+int(b[i]-'0'), maxForwardDelay+1)
	}
	role = Forward
	if delay > maxForwardDelay {
		role = Refresh
	}
	for i < len(b) && (isDigit(b[i]) || b[i] == '.') {
		i++
	}
	if i == start || i == len(b) || b[i] != ';' && b[i] != ',' && class[b[i]]&space == 0 {
		return nil, role, false
	}
	if i = skipSpace(b, i); i < len(b) && (b[i] == ';' || b[i] == ',') {
		i = skipSpace(b, i+1)
	}
	if hasFold(b[i:], "url") {
		if eq := skipSpace(b, i+len("url")); eq < len(b) && b[eq] == '=' {
			i = skipSpace(b, eq+1)
		}
	}
	target = b[i:]
	if i < len(b) && (b[i] == '"' || b[i] == '\'') {
		target = b[i+1 : find(b, i+1, b[i])]
	}
	return target, role, len(target) > 0
}

// srcset reports each candidate's address, which ends only at white space and so
// may hold commas.
func (s *Scanner) srcset(role Role, b []byte) {
	for i := 0; i < len(b); {
		if b[i] == ',' || class[b[i]]&space != 0 {
			i++
			continue
		}
		start := i
		i = until(b, i, space)
		s.emit(role, bytes.TrimRight(b[start:i], ","))
		if b[i-1] == ',' {
			continue
		}
		for ; i < len(b) && b[i] != ','; i++ {
			if b[i] == '(' {
				i = find(b, i, ')')
			}
		}
	}
}
