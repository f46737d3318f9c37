package scan

import "bytes"

// declaration skips what follows "<" or "</" at i and is no tag: a comment, a
// doctype, a CDATA section, or nothing at all.
func (s *Scanner) declaration(b []byte, i int, closing bool) int {
	switch {
	case closing, b[i] == '?':
	case b[i] != '!':
		return i
	case bytes.HasPrefix(b[i:], []byte("!--")):
		return commentEnd(b, i+len("!--"))
	case (s.XML || s.svg > 0) && bytes.HasPrefix(b[i:], []byte("![CDATA[")):
		_, rest, _ := bytes.Cut(b[i:], []byte("]]>"))
		return len(b) - len(rest)
	}
	return find(b, i, '>') + 1
}

// commentEnd returns the index after the comment whose text starts at start. The
// dashes that open it may also close it, as in "<!-->", but not before a "!".
func commentEnd(b []byte, start int) int {
	for i := start; ; i++ {
		i = find(b, i, '>')
		if i == len(b) {
			return i
		}
		if string(b[i-2:i]) == "--" || i-3 >= start && string(b[i-3:i]) == "--!" {
			return i + 1
		}
	}
}

// rawEnd returns the index of the end tag of a raw-text element, or len(b).
func rawEnd(b []byte, i int, name string) int {
	for ; ; i++ {
		i = find(b, i, '<')
		if i == len(b) || isEndTag(b[i:], name) {
			return i
		}
	}
}

// scriptEnd is rawEnd for a script. Between "<!--" and "-->" a script may write out
// a second script, whose end tag does not end the first.
func scriptEnd(b []byte, i int) int {
	for ; ; i++ {
		i = find(b, i, '<')
		if i == len(b) || isEndTag(b[i:], "script") {
			return i
		}
		if !bytes.HasPrefix(b[i:], []byte("<!--")) {
			continue
		}
		nested := false
		for i += len("<!--"); i < len(b) && (b[i] != '>' || string(b[i-2:i]) != "--"); i++ {
			switch {
			case b[i] != '<':
			case isName(b[i+1:], "script"):
				nested = true
			case isEndTag(b[i:], "script"):
				if !nested {
					return i
				}
				nested = false
			}
		}
		if i == len(b) {
			return i
		}
	}
}

func isEndTag(b []byte, name string) bool {
	return len(b) > 2 && b[1] == '/' && isName(b[2:], name)
}

// isName reports whether b starts with the whole tag name.
func isName(b []byte, name string) bool {
	return len(b) > len(name) && class[b[len(name)]]&endsName != 0 && hasFold(b, name)
}

// hasFold reports whether b starts with lower, in any ASCII case.
func hasFold(b []byte, lower string) bool {
	if len(b) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if toLower(b[i]) != lower[i] {
			return false
		}
	}
	return true
}

func equalFold(b []byte, lower string) bool { return len(b) == len(lower) && hasFold(b, lower) }

func toLower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}
