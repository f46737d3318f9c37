package urls

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding"
)

// Base resolves the links of one page. Reset readies it for the next page and
// keeps its memory. It is not safe for concurrent use.
type Base struct {
	url []byte // empty if relative links lead nowhere
	// Offsets into url: of the host, of the path, past the path's last slash, and past the path.
	host, path, folder, end int

	query encoding.Encoding
}

// Reset starts a page. Its queries are encoded in the given encoding, which must
// leave ASCII as it is; nil means UTF-8.
func (b *Base) Reset(url string, query encoding.Encoding) {
	b.query = query
	b.url = append(b.url[:0], WithoutRoute(url)...)
	b.index()
}

// Rebase applies a page's first <base href>.
func (b *Base) Rebase(href []byte) {
	old := len(b.url)
	switch both, err := b.resolve(b.url, href); {
	case err == nil:
		b.url = append(both[:0], both[old:]...)
		b.index()
	case errors.Is(err, errScheme):
		// Browsers ignore these two; under any other scheme, relative links have that scheme.
		href = trim(href)
		if scheme := href[:schemeLen(href)]; !equalFold(scheme, "data") && !equalFold(scheme, "javascript") {
			b.url = b.url[:0]
		}
	}
}

func (b *Base) index() {
	b.host = bytes.IndexByte(b.url, ':') + len("://")
	slash := bytes.IndexByte(b.url[min(b.host, len(b.url)):], '/')
	if slash < 0 {
		b.url = b.url[:0]
		return
	}
	b.path = b.host + slash
	b.end = bytes.IndexByte(b.url[b.path:], '?') + b.path
	if b.end < b.path {
		b.end = len(b.url)
	}
	b.folder = b.path + bytes.LastIndexByte(b.url[b.path:b.end], '/') + 1
}

// Resolve appends the URL that href leads to. It returns dst and false if that
// is no http or https URL.
//
// Entities in href must already be decoded. Bytes that are not UTF-8, as in some
// Location headers, are escaped as they stand. Only an unusual host, a query in
// a legacy encoding, or a line break inside href allocates.
func (b *Base) Resolve(dst, href []byte) ([]byte, bool) {
	url, err := b.resolve(dst, href)
	if err != nil {
		return dst, false
	}
	return url, true
}

// resolve is the basic URL parser of the URL Standard, for http and https alone.
func (b *Base) resolve(dst, href []byte) ([]byte, error) {
	if len(href) > 0 && href[0] != '#' {
		href = trim(href)
	}
	secure := b.host == len("https://")
	absolute := false
	if n := schemeLen(href); n > 0 {
		https := equalFold(href[:n], "https")
		if !https && !equalFold(href[:n], "http") {
			return nil, errScheme
		}
		// "http:page" is relative on an http page.
		absolute = len(b.url) == 0 || https != secure
		href, secure = href[n+1:], https
	} else if len(b.url) == 0 {
		return nil, errRelative
	}

	root := len(dst) + b.path
	switch {
	case absolute || len(href) > 1 && isSlash(href[0]) && isSlash(href[1]):
		var err error
		if dst, href, err = b.appendOrigin(dst, href, secure); err != nil {
			return nil, err
		}
		if len(href) > 0 && isSlash(href[0]) {
			href = href[1:]
		}
		root = len(dst)
		dst = append(dst, '/')
	case len(href) == 0 || href[0] == '#':
		return append(dst, b.url...), nil
	case href[0] == '?':
		return b.appendQuery(append(dst, b.url[:b.end]...), href), nil
	case isSlash(href[0]):
		dst, href = append(dst, b.url[:b.path+1]...), href[1:]
	default:
		dst = append(dst, b.url[:b.folder]...)
	}
	dst, href = appendPath(dst, root, href)
	if len(href) > 0 && href[0] == '?' {
		dst = b.appendQuery(dst, href)
	}
	return dst, nil
}

// trim drops the spaces and control characters around href, and the tabs and
// line breaks in it.
func trim(href []byte) []byte {
	for len(href) > 0 && href[0] <= ' ' {
		href = href[1:]
	}
	for len(href) > 0 && href[len(href)-1] <= ' ' {
		href = href[:len(href)-1]
	}
	if !hasControl(href) {
		return href
	}
	kept := make([]byte, 0, len(href))
	for _, c := range href {
		if c != '\t' && c != '\n' && c != '\r' {
			kept = append(kept, c)
		}
	}
	return kept
}

// schemeLen returns the length of the scheme that starts text, or 0.
func schemeLen[T string | []byte](text T) int {
	if len(text) == 0 || !isLetter(text[0]) {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if c := text[i]; c == ':' {
			return i
		} else if classes[c]&inScheme == 0 {
			break
		}
	}
	return 0
}

// appendPath appends the segments of href to dst, which ends in a slash and
// whose path starts at root. It also returns what follows the path in href.
func appendPath(dst []byte, root int, href []byte) (url, rest []byte) {
	for {
		segment := len(dst)
		for {
			n := span(href, plainInPath)
			dst, href = append(dst, href[:n]...), href[n:]
			if len(href) == 0 || classes[href[0]]&endsAuthority != 0 {
				break
			}
			dst, href = appendEscape(dst, href[0]), href[1:]
		}
		more := len(href) > 0 && isSlash(href[0])
		switch dots(dst[segment:]) {
		case 1:
			dst = dst[:segment]
		case 2:
			dst = dst[:root+1+bytes.LastIndexByte(dst[root+1:max(segment-1, root+1)], '/')+1]
		default:
			if more {
				dst = append(dst, '/')
			}
		}
		if !more {
			return dst, href
		}
		href = href[1:]
	}
}

// dots counts the dots of a segment that has nothing else; "%2e" is a dot too.
func dots(segment []byte) int {
	n := 0
	for ; len(segment) > 0; n++ {
		switch {
		case segment[0] == '.':
			segment = segment[1:]
		case segment[0] == '%' && len(segment) > 2 && equalFold(segment[1:3], "2e"):
			segment = segment[3:]
		default:
			return 0
		}
	}
	return n
}

// appendQuery appends href, which starts with "?", up to its fragment.
func (b *Base) appendQuery(dst, href []byte) []byte {
	for {
		n := span(href, plainInQuery)
		dst, href = append(dst, href[:n]...), href[n:]
		switch {
		case len(href) == 0 || href[0] == '#':
			return dst
		case href[0] >= 0x80 && b.query != nil:
			n = span(href, notASCII)
			dst, href = appendEncoded(dst, bytes.Clone(href[:n]), b.query), href[n:]
		default:
			dst, href = appendEscape(dst, href[0]), href[1:]
		}
	}
}

// appendEncoded appends text, none of which is ASCII, in a page's encoding. A
// character that the encoding lacks becomes an escaped "&#NNN;".
func appendEncoded(dst, text []byte, page encoding.Encoding) []byte {
	if encoded, err := encoding.HTMLEscapeUnsupported(page.NewEncoder()).Bytes(text); err == nil {
		text = encoded
	}
	for len(text) > 0 {
		if number, ok := bytes.CutPrefix(text, []byte("&#")); ok {
			if n := span(number, digit); n > 0 && n < len(number) && number[n] == ';' {
				dst = append(append(append(dst, "%26%23"...), number[:n]...), "%3B"...)
				text = number[n+1:]
				continue
			}
		}
		if classes[text[0]]&plainInQuery != 0 {
			dst = append(dst, text[0])
		} else {
			dst = appendEscape(dst, text[0])
		}
		text = text[1:]
	}
	return dst
}
