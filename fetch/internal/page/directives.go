package page

import (
	"slices"
	"strings"
)

// maxDirectives bounds a page's list, which is searched for each addition.
const maxDirectives = 32

// appendDirectives adds, in lower case and once each, the robots directives of a meta
// element or X-Robots-Tag header. A "name:" addresses the directives after it to one
// crawler, and they count only if the name is token.
func appendDirectives(list []string, text, token string) []string {
	add := func(directive string) {
		if !slices.Contains(list, directive) && (len(list) < maxDirectives || forbidsFollowing([]string{directive})) {
			list = append(list, directive)
		}
	}
	ours := true
	for part := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return c == ',' || c == ';' }) {
		name, rest, colon := strings.Cut(part, ":")
		if name = strings.TrimSpace(name); colon && isAgent(name) {
			ours, part = name == token || name == "*" || name == "robots", rest
		}
		switch {
		case !ours:
		case strings.Contains(part, ":"): // "max-image-preview: none" is one directive
			add(strings.TrimSpace(part))
		default:
			for word := range strings.FieldsSeq(part) {
				add(word)
			}
		}
	}
	return list
}

// isAgent tells a crawler's name from a directive that takes a value, and from a
// piece of the date after unavailable_after.
func isAgent(name string) bool {
	return !strings.HasPrefix(name, "max-") && name != "unavailable_after" && !strings.Contains(name, " ")
}
