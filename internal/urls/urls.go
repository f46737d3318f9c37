// Package urls turns text into the one form of URL that the crawler handles,
// and derives keys from it.
//
// A URL here is a string as the WHATWG URL Standard serialises it, with the
// scheme http or https, no userinfo, and no fragment but a route (see [WithRoute]);
// so it is pure ASCII. Only [Parse], [ParseTyped] and [Base] take anything else. The package does no I/O
// and knows nothing of scope. Start with [Base.Resolve].
package urls

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/internal/model"
)

// No error quotes its input, which may hold a password.
var (
	errRelative = errors.New("not a whole URL; start it with http:// or https://")
	errScheme   = errors.New("not an http or https URL")
	errHost     = errors.New("its host is missing or not valid")
	errPort     = errors.New("its port is not a number from 0 to 65535")
	errUserinfo = errors.New("it has a user name or password before an @; put username and password in a [[host]] table, not in the URL")
)

// Parse returns the absolute URL in text, without its fragment and userinfo.
func Parse(text string) (string, error) {
	var (
		none    Base
		in, out [256]byte
	)
	url, err := none.resolve(out[:0], append(in[:0], text...))
	switch {
	case err != nil:
		return "", err
	case string(url) == text:
		return text, nil
	}
	return string(url), nil
}

// ParseTyped parses a seed as a person types it. A bare name gets https://, or
// http:// if it is localhost or an IP address. Userinfo is an error, since
// dropping it would crawl as someone other than the user meant.
func ParseTyped(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.Count(text, ":") > 1 {
		if _, err := netip.ParseAddr(text); err == nil {
			text = "[" + text + "]"
		}
	}
	rest, bare := text, true
	if n := schemeLen(text); n > 0 && !isDigits(authorityOf(text[n+1:])) {
		if !strings.EqualFold(text[:n], "http") && !strings.EqualFold(text[:n], "https") {
			return "", errScheme
		}
		rest, bare = strings.TrimLeft(text[n+1:], `/\`), false
	} else {
		rest = strings.TrimPrefix(rest, "//")
		text = "https://" + rest
	}
	switch authority := authorityOf(rest); {
	case strings.Contains(authority, "@"):
		return "", errUserinfo
	case authority == "" || authority[0] == '.':
		return "", errHost
	case strings.EqualFold(strings.TrimSuffix(authority, ":"), "http"), strings.EqualFold(strings.TrimSuffix(authority, ":"), "https"):
		return "", errRelative // "http//name" or "http://http://name"
	}
	url, err := Parse(text)
	if err == nil && bare && IsAddressOrLocalhost(Split(url).Host) {
		return Parse("http://" + rest)
	}
	return url, err
}

func authorityOf(text string) string {
	for i := range len(text) {
		if classes[text[i]]&endsAuthority != 0 {
			return text[:i]
		}
	}
	return text
}

func isDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}

// Parts are the pieces of a URL.
type Parts struct {
	Scheme string
	Host   string // a name or an address, IPv6 in brackets
	Port   string // empty if it is the scheme's default
	Origin string // such as "http://example.com:81"
	Target string // the path and query, as a request line has them
	Path   string
	Query  string // without the "?"
}

// Split cuts a URL into substrings.
func Split(url string) Parts {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		return Parts{}
	}
	p := Parts{Scheme: scheme, Host: rest}
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		p.Host, p.Target = rest[:i], rest[i:]
	}
	p.Origin = url[:len(url)-len(p.Target)]
	if i := strings.LastIndexByte(p.Host, ':'); i >= 0 && !strings.HasSuffix(p.Host, "]") {
		p.Host, p.Port = p.Host[:i], p.Host[i+1:]
	}
	p.Target = WithoutRoute(p.Target)
	p.Path, p.Query, _ = strings.Cut(p.Target, "?")
	return p
}

// Domain returns the registrable domain of a URL's host, without a trailing
// dot. An address, or a name that is itself a public suffix, is its own domain.
// It searches the list of suffixes and allocates, so ask once a host, not once a link.
func Domain(host string) string {
	host = strings.TrimRight(host, ".")
	if isAddress(host) {
		return host
	}
	suffix := publicSuffix(host)
	if len(suffix) >= len(host) {
		return host
	}
	return host[strings.LastIndexByte(host[:len(host)-len(suffix)-1], '.')+1:]
}

// PartitionOf returns the partition that holds a host's URLs. Stored keys begin
// with it, so a change here is a change of the store's format.
func PartitionOf(host string) model.Partition {
	return model.Partition(xxhash.Sum64String(Domain(host)) % model.Partitions)
}

// Fingerprint is a quick hash of a URL, and part of the store's format. Anyone can make
// two URLs collide in it, so the frontier's seen set uses a keyed hash instead.
func Fingerprint(url []byte) uint64 { return xxhash.Sum64(url) }

// FingerprintString is [Fingerprint] for a string.
func FingerprintString(url string) uint64 { return xxhash.Sum64String(url) }

// IsAddressOrLocalhost reports whether a URL's host is an IP address, localhost
// or a name under localhost.
func IsAddressOrLocalhost(host string) bool {
	host = strings.TrimSuffix(host, ".")
	return isAddress(host) || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// isAddress relies on the parser, which lets no name end in a number.
func isAddress(host string) bool {
	return strings.HasPrefix(host, "[") || isDigits(host[strings.LastIndexByte(host, '.')+1:])
}
