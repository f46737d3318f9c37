package robots

import "strings"

// matchesRest matches what follows a pattern's literal start: nothing, "$", or
// a "*" and more. Each piece between stars is matched at its first place in the
// text. A later place could never match more, so the text is read only once.
//
// The last querySize bytes of the whole target are its query. A piece after a star may
// fall in the path or in the query, so its escapes are tried in both spellings.
func matchesRest(pattern, text string, querySize int) bool {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	if pattern == "" {
		return !anchored || len(text) == 0
	}
	for pattern = pattern[1:]; ; {
		piece, rest, more := strings.Cut(pattern, "*")
		query := text[max(len(text)-querySize, 0):]
		if !more && anchored {
			return strings.HasSuffix(text, piece) || query != "" && strings.HasSuffix(query, inQuery(piece))
		}
		_, after, found := strings.Cut(text, piece)
		if !found && query != "" && strings.Contains(piece, "%") {
			_, after, found = strings.Cut(query, inQuery(piece))
		}
		if !found || !more {
			return found
		}
		pattern, text = rest, after
	}
}

// inQuery spells a piece of a canonical path as canonical would in a query.
func inQuery(piece string) string {
	return strings.ReplaceAll(strings.ReplaceAll(piece, "%2F", "/"), "%3A", ":")
}

// canonical spells a target or a pattern so that equal addresses have equal
// bytes. Unreserved characters are never escaped; delimiters stay as they are,
// since "%2F" is not "/"; all else is escaped in upper case. In a query, ":"
// and "/" delimit nothing, and are never escaped (RFC 9309, section 2.2.2). So "*" and "$"
// remain only where they are a pattern's operators, and a rule's "%2A" matches a
// star in a URL.
func canonical(text string, isPattern bool) string {
	dst := make([]byte, 0, 512)
	isQuery := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		literal := isUnreserved(c)
		switch {
		case literal:
		case c == '%' && i+2 < len(text) && hexValue(text[i+1])|hexValue(text[i+2]) < 16:
			c = hexValue(text[i+1])<<4 | hexValue(text[i+2])
			literal = isUnreserved(c) || isQuery && (c == ':' || c == '/')
			i += 2
		case c == '?':
			literal, isQuery = true, true
		case c == '*':
			literal = isPattern
		case c == '$':
			literal = isPattern && i == len(text)-1
		default:
			// The apostrophe is missing because browsers escape it in a query.
			literal = strings.IndexByte("/=&:@[]!()+,;", c) >= 0
		}
		if literal {
			dst = append(dst, c)
		} else {
			const hex = "0123456789ABCDEF"
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	if string(dst) == text {
		return text
	}
	return string(dst)
}

func isUnreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

// hexValue returns 16 for a byte that is no hexadecimal digit.
func hexValue(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return c | 0x20 - 'a' + 10
	}
	return 16
}
