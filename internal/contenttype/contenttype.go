// Package contenttype reads a Content-Type header as the Fetch and MIME Sniffing
// standards do.
//
// mime.ParseMediaType does not serve: it rejects the whole header for one stray word
// or repeated parameter, which browsers skip.
package contenttype

import "strings"

const blanks = " \t\r\n"

// Choose returns the type that counts among the comma-separated types of a header: the
// last valid one. If that type has no charset, it gets the charset of the same type just
// before it. A header without a valid type is returned as it is.
func Choose(header string) string {
	var chosen, essence, charset string
	for rest := header; rest != ""; {
		var value string
		value, rest = cutOutsideQuotes(rest, ',')
		value = strings.Trim(value, blanks)
		next, _, _ := strings.Cut(value, ";")
		next = strings.TrimRight(next, blanks)
		if !isEssence(next) {
			continue
		}
		chosen = value
		if !strings.EqualFold(next, essence) {
			essence, charset = next, Charset(value)
		} else if charset != "" && Charset(value) == "" {
			chosen += "; charset=" + charset
		}
	}
	if chosen == "" {
		return header
	}
	return chosen
}

// Charset returns the first charset parameter of one type, or "".
func Charset(contentType string) string {
	_, rest, _ := strings.Cut(contentType, ";")
	for rest != "" {
		var parameter string
		parameter, rest = cutOutsideQuotes(rest, ';')
		name, value, _ := strings.Cut(strings.Trim(parameter, blanks), "=")
		if !strings.EqualFold(name, "charset") || value == "" {
			continue
		}
		if quoted, ok := strings.CutPrefix(value, `"`); ok {
			value, _, _ = strings.Cut(quoted, `"`)
		}
		return value
	}
	return ""
}

func isEssence(text string) bool {
	kind, subtype, _ := strings.Cut(text, "/")
	return kind != "" && subtype != "" && text != "*/*" && !strings.ContainsAny(text, ` "=,`)
}

// cutOutsideQuotes cuts text at the first separator that is not in a quoted string.
func cutOutsideQuotes(text string, separator byte) (before, after string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == separator && !quoted:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
