package urls

import (
	"bytes"
	"slices"
	"strings"
)

// ParamFilter drops tracking and session parameters from URLs. It is safe for
// concurrent use.
type ParamFilter struct {
	globs [][]string // each name in lower case, split at its stars
}

// NewParamFilter returns a filter for the names, or nil if there are none.
// Letter case does not count, and "*" stands for any run of characters.
func NewParamFilter(names []string) *ParamFilter {
	if len(names) == 0 {
		return nil
	}
	f := &ParamFilter{}
	for _, name := range names {
		f.globs = append(f.globs, strings.Split(strings.ToLower(name), "*"))
	}
	return f
}

// Apply drops the named parameters, in place, from the query and from the path
// (as in "/cart;jsessionid=1"). The rest keeps its order and spelling.
func (f *ParamFilter) Apply(url []byte) []byte {
	if f == nil {
		return url
	}
	path, query, hasQuery := bytes.Cut(url, []byte("?"))
	out := f.applyToPath(path)
	if !hasQuery {
		return out
	}
	// Writing never overtakes reading, since nothing grows.
	separator := byte('?')
	for more := true; more; {
		var pair []byte
		pair, query, more = bytes.Cut(query, []byte("&"))
		if name, _, _ := bytes.Cut(pair, []byte("=")); !f.names(name) {
			out, separator = append(append(out, separator), pair...), '&'
		}
	}
	return out
}

func (f *ParamFilter) applyToPath(url []byte) []byte {
	first := bytes.IndexByte(url, ';')
	root := bytes.IndexByte(url[min(len("https://"), len(url)):], '/') + len("https://")
	if first < 0 {
		return url
	}
	first = min(max(first, root), len(url)) // a host may hold a semicolon
	out, rest := url[:first], url[first:]
	for len(rest) > 0 {
		end := bytes.IndexAny(rest[1:], ";/") + 1
		if end == 0 {
			end = len(rest)
		}
		name, _, hasValue := bytes.Cut(rest[1:end], []byte("="))
		// Without its parameter, "/..;a=1" would become a step upwards.
		drop := rest[0] == ';' && hasValue && f.names(name) && !endsInDotSegment(out)
		if !drop {
			out = append(out, rest[:end]...)
		}
		rest = rest[end:]
	}
	return out
}

func endsInDotSegment(url []byte) bool {
	tail := url[max(0, len(url)-len("/%2e%2e")):]
	slash := bytes.LastIndexByte(tail, '/')
	return slash >= 0 && dots(tail[slash+1:]) > 0
}

func (f *ParamFilter) names(name []byte) bool {
	return len(name) > 0 && slices.ContainsFunc(f.globs, func(glob []string) bool { return matches(glob, name) })
}

func matches(glob []string, name []byte) bool {
	first, last := glob[0], glob[len(glob)-1]
	if len(glob) == 1 {
		return equalFold(name, first)
	}
	end := len(name) - len(last)
	if end < len(first) || !equalFold(name[:len(first)], first) || !equalFold(name[end:], last) {
		return false
	}
	name = name[len(first):end]
	for _, piece := range glob[1 : len(glob)-1] {
		for len(name) >= len(piece) && !equalFold(name[:len(piece)], piece) {
			name = name[1:]
		}
		if len(name) < len(piece) {
			return false
		}
		name = name[len(piece):]
	}
	return true
}
