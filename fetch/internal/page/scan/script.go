package scan

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Script reports the specifiers of a module's static imports, in the role [Import].
func (s *Scanner) Script(b []byte, sink Sink) {
	s.document = document{sink: sink}
	s.imports(b)
	s.document = document{}
}

// imports finds the string that follows the word import or from. Only an import or export
// declaration has one there, so it is enough to tell code from comments, strings, templates
// and regular expressions.
func (s *Scanner) imports(b []byte) {
	var (
		last   []byte // the last token, of which a literal leaves only its first byte
		braces int    // that are open
		resume []int  // for each open ${ of a template, the braces that were open before it
	)
	for i := skipSpace(b, 0); i < len(b) && !s.stopped; i = skipSpace(b, i) {
		start, c := i, b[i]
		i++
		switch {
		case startsWith(b[start:], "//"):
			i = find(b, i, '\n')
			continue
		case startsWith(b[start:], "/*"):
			_, rest, _ := bytes.Cut(b[i+1:], []byte("*/"))
			i = len(b) - len(rest)
			continue
		case c == '"' || c == '\'':
			end := literalEnd(b, i, c)
			if (string(last) == "import" || string(last) == "from") && end < len(b) && b[end] == c {
				s.emit(Import, bytes.ReplaceAll(b[i:end], []byte(`\/`), []byte("/")))
			}
			i = min(end+1, len(b))
		case c == '/' && expectsValue(last):
			i = min(literalEnd(b, i, c)+1, len(b))
			last = []byte{'"'}
			continue
		case c == '`' || c == '}' && len(resume) > 0 && resume[len(resume)-1] == braces:
			if c == '}' {
				resume = resume[:len(resume)-1]
			}
			var open bool
			i, open = templateEnd(b, i)
			last = []byte{'"'}
			if open {
				resume, last = append(resume, braces), b[i-1:i]
			}
			continue
		case c == '{':
			braces++
		case c == '}':
			braces--
		case isIdentifier(c):
			for i < len(b) && isIdentifier(b[i]) {
				i++
			}
			if string(last) != "." { // a property's name is no keyword
				last = b[start:i]
				continue
			}
		}
		last = b[start : start+1]
	}
}

func isIdentifier(c byte) bool {
	return class[c]&letter != 0 || isDigit(c) || c == '$' || c == '_' || c >= utf8.RuneSelf
}

// expectsValue reports whether a slash after this token opens a regular expression, and is no division.
func expectsValue(last []byte) bool {
	switch string(last) {
	case "", "return", "typeof", "case", "in", "of", "void", "delete", "throw", "else", "do", "yield", "await":
		return true
	}
	return !isIdentifier(last[0]) && strings.IndexByte(`)]"'`, last[0]) < 0
}

// literalEnd returns the index of the byte that closes a string or a regular expression, or else
// of the line's end. So a slash that was taken for the wrong thing spoils no more than its line.
func literalEnd(b []byte, i int, closer byte) int {
	for inClass := false; i < len(b); i++ {
		switch c := b[i]; {
		case c == '\\':
			i++
		case c == '\n' || c == closer && !inClass:
			return i
		case closer == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		}
	}
	return len(b)
}

// templateEnd returns the index after a template's text, and whether that ends with "${".
func templateEnd(b []byte, i int) (next int, open bool) {
	for ; i < len(b); i++ {
		switch {
		case b[i] == '\\':
			i++
		case b[i] == '`':
			return i + 1, false
		case startsWith(b[i:], "${"):
			return i + 2, true
		}
	}
	return len(b), false
}
