package urls

import (
	"encoding/binary"
	"strings"
)

// class is a set of roles that a byte can have in a URL.
type class uint8

const (
	plainInPath   class = 1 << iota // stands for itself within a segment
	plainInQuery                    // stands for itself in a query
	endsAuthority                   // and ends a segment too
	inScheme
	inName
	digit
	notASCII
)

// classes is never written after it is built.
var classes = func() (table [256]class) {
	for i := range table {
		c := byte(i)
		among := func(set string) bool { return strings.IndexByte(set, c) >= 0 }
		add := func(role class, has bool) {
			if has {
				table[c] |= role
			}
		}
		visible, alphanumeric := ' ' < c && c < 0x7f, isLetter(c) || isDigit(c)
		add(plainInPath, visible && !among("\"#<>?^`{}/\\"))
		add(plainInQuery, visible && !among(`"#<>'`))
		add(endsAuthority, among(`/\?#`))
		add(inScheme, alphanumeric || among("+-."))
		add(inName, alphanumeric || among("-._"))
		add(digit, isDigit(c))
		add(notASCII, c >= 0x80)
	}
	return table
}()

// span counts the bytes at the start of text that have the role.
func span(text []byte, role class) int {
	for i, c := range text {
		if classes[c]&role == 0 {
			return i
		}
	}
	return len(text)
}

// hasControl reports whether text has a byte below the space, eight at a time.
func hasControl(text []byte) bool {
	const ones = 0x0101010101010101
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); (word-ones*' ')&^word&(ones*0x80) != 0 {
			return true
		}
	}
	for _, c := range text {
		if c < ' ' {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isSlash(c byte) bool  { return c == '/' || c == '\\' }

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c | 0x20
	}
	return c
}

// equalFold compares text, in any ASCII case, with a word in lower case.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if lower(c) != word[i] {
			return false
		}
	}
	return true
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '%', hex[c>>4], hex[c&15])
}
