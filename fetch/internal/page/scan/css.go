package scan

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// CSS reports the requisites of a style sheet in UTF-8: url(), @import and the
// strings of image-set().
func (s *Scanner) CSS(b []byte, sink Sink) {
	s.document = document{sink: sink}
	s.css(b)
	s.document = document{}
}

func (s *Scanner) css(b []byte) {
	var (
		importing bool // the next string is an address
		namespace bool // the next url() is only a name
		imageSet  int  // parentheses open since image-set, its own included
	)
	for i := 0; i < len(b) && !s.stopped; {
		switch c := b[i]; {
		case c == '/' && i+1 < len(b) && b[i+1] == '*':
			_, rest, _ := bytes.Cut(b[i+2:], []byte("*/"))
			i = len(b) - len(rest)
		case c == '"' || c == '\'':
			var ok bool
			if i, ok = s.cssString(b, i); ok && (importing || imageSet == 1) {
				s.emitAddress()
			}
			importing = false
		case c == '@' || isWord(c):
			start := i
			for i++; i < len(b) && isWord(b[i]); {
				i++
			}
			word, call := b[start:i], i < len(b) && b[i] == '('
			importing = equalFold(word, "@import")
			switch {
			case call && equalFold(word, "url"):
				var ok bool
				if i, ok = s.cssURL(b, i+1); ok && !namespace {
					s.emitAddress()
				}
			case call && (equalFold(word, "image-set") || equalFold(word, "-webkit-image-set")):
				imageSet = 1
				i++
			case equalFold(word, "@namespace"):
				namespace = true
			}
		default:
			switch {
			case c == '\\':
				i++
			case c == ';' || c == '{' || c == '}':
				importing, namespace, imageSet = false, false, 0
			case c == '(' && imageSet > 0:
				imageSet++
			case c == ')' && imageSet > 0:
				imageSet--
			}
			i++
		}
	}
}

func isWord(c byte) bool {
	return class[c]&letter != 0 || isDigit(c) || c == '-' || c == '_' || c >= utf8.RuneSelf
}

// emitAddress leaves out url(#id), which points into the page whatever the base.
func (s *Scanner) emitAddress() {
	if len(s.address) > 0 && s.address[0] != '#' {
		s.emit(Requisite, s.address)
	}
}

// cssString reads the string that opens at i into s.address. A line break makes the string invalid.
func (s *Scanner) cssString(b []byte, i int) (next int, ok bool) {
	quote := b[i]
	s.address = s.address[:0]
	for i++; i < len(b); {
		switch c := b[i]; c {
		case quote:
			return i + 1, true
		case '\n', '\r', '\f':
			return i, false
		case '\\':
			i = s.cssEscape(b, i+1)
		default:
			s.address = append(s.address, c)
			i++
		}
	}
	return i, true
}

// cssURL reads the argument of url(, which starts at i, into s.address.
func (s *Scanner) cssURL(b []byte, i int) (next int, ok bool) {
	i = skipSpace(b, i)
	if i < len(b) && (b[i] == '"' || b[i] == '\'') {
		i, ok = s.cssString(b, i)
		if end := skipSpace(b, i); end < len(b) && b[end] == ')' {
			i = end + 1
		}
		return i, ok
	}
	s.address, ok = s.address[:0], true
	for i < len(b) && b[i] != ')' {
		switch c := b[i]; {
		case c == '\\':
			i = s.cssEscape(b, i+1)
		case class[c]&space != 0:
			i = skipSpace(b, i)
			ok = ok && (i == len(b) || b[i] == ')')
		default:
			ok = ok && c != '"' && c != '\'' && c != '('
			s.address = append(s.address, c)
			i++
		}
	}
	return i + 1, ok
}

// cssEscape appends what the backslash before i stands for.
func (s *Scanner) cssEscape(b []byte, i int) int {
	end := i
	for end < min(i+6, len(b)) && (isDigit(b[end]) || toLower(b[end])-'a' < 6) {
		end++
	}
	if end > i {
		code, _ := strconv.ParseInt(string(b[i:end]), 16, 32) // six hex digits always fit
		s.address = utf8.AppendRune(s.address, rune(code))
	}
	switch {
	case end == len(b):
		return end
	case bytes.HasPrefix(b[end:], []byte("\r\n")):
		return end + 2
	case end > i && class[b[end]]&space == 0:
		return end
	case end == i && b[i] != '\n' && b[i] != '\r' && b[i] != '\f':
		s.address = append(s.address, b[i])
	}
	return end + 1
}
