package urls

import (
	"bytes"
	"strconv"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// maxHostText bounds the work of Punycode, which is quadratic. It has room for
// the longest name in the DNS with every character escaped.
const maxHostText = 3 << 10

// appendOrigin appends the scheme and the authority that starts href, after any
// slashes. It also returns what follows the authority.
func (b *Base) appendOrigin(dst, href []byte, secure bool) (url, rest []byte, err error) {
	for len(href) > 0 && isSlash(href[0]) {
		href = href[1:]
	}
	// Most absolute links stay on their site, whose authority is known to be in form.
	if len(b.url) > 0 && secure == (b.host == len("https://")) && bytes.HasPrefix(href, b.url[b.host:b.path+1]) {
		return append(dst, b.url[:b.path]...), href[b.path-b.host:], nil
	}

	start, end := 0, 0
	for ; end < len(href) && classes[href[end]]&endsAuthority == 0; end++ {
		if href[end] == '@' {
			start = end + 1
		}
	}
	host, port := href[start:end], []byte(nil)
	if i := bytes.LastIndexByte(host, ':'); i >= 0 && host[len(host)-1] != ']' {
		host, port = host[:i], host[i+1:]
	}

	scheme, usual := "http://", 80
	if secure {
		scheme, usual = "https://", 443
	}
	if dst, err = appendHost(append(dst, scheme...), host); err != nil {
		return nil, nil, err
	}
	number := 0
	for _, c := range port {
		if number = number*10 + int(c-'0'); !isDigit(c) || number > 65535 {
			return nil, nil, errPort
		}
	}
	if len(port) > 0 && number != usual {
		dst = strconv.AppendInt(append(dst, ':'), int64(number), 10)
	}
	return dst, href[end:], nil
}

func appendHost(dst, host []byte) ([]byte, error) {
	if len(host) == 0 || len(host) > maxHostText {
		return nil, errHost
	}
	if isPlainHost(host) {
		for _, c := range host {
			dst = append(dst, lower(c))
		}
		return dst, nil
	}
	// The library would take a colon for a port, and it forgives doubled brackets.
	if host[0] != '[' && bytes.IndexByte(host, ':') >= 0 || bytes.Count(host, []byte("[")) > 1 || bytes.Count(host, []byte("]")) > 1 ||
		host[0] == '[' && host[len(host)-1] != ']' {
		return nil, errHost
	}
	parsed, err := whatwg.Parse("http://" + string(host) + "/")
	if err != nil || parsed.Hostname() == "" {
		return nil, errHost
	}
	return append(dst, parsed.Hostname()...), nil
}

// isPlainHost reports whether host needs nothing but lower case: it is an ASCII
// name, whose Punycode the standard takes unchecked, or an IPv4 address in its
// usual form.
func isPlainHost(host []byte) bool {
	if span(host, inName) < len(host) {
		return false
	}
	name := bytes.TrimSuffix(host, []byte("."))
	if last := bytes.LastIndexByte(name, '.') + 1; last < len(name) && isDigit(name[last]) {
		return isDottedDecimal(host)
	}
	return true
}

func isDottedDecimal(host []byte) bool {
	for part := 1; ; part++ {
		n := span(host, digit)
		if n == 0 || n > 3 || n > 1 && host[0] == '0' || n == 3 && string(host[:3]) > "255" {
			return false
		}
		if n == len(host) || host[n] != '.' {
			return n == len(host) && part == 4
		}
		host = host[n+1:]
	}
}
