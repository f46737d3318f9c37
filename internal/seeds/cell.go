package seeds

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"

	"github.com/troupe-crawler/troupe/internal/urls"
)

var (
	errNoURL    = errors.New("not a URL or a public host name; start a URL with http:// or https://")
	errSpace    = errors.New("not a URL: it has a space; write one URL a line, with %20 for a space and # before a comment")
	errEncoding = errors.New("it is not UTF-8; save the file as UTF-8")
	errEmail    = errors.New("an e-mail address, not a URL")
	errHost     = errors.New("its host has a character that no host name has")
)

// parseSeed is stricter than an address bar, because nobody watches a list being
// read: "12.50", "Smith" and "report.pdf" would all pass for hosts.
func parseSeed(text string) (string, error) {
	bare := !hasScheme(text)
	switch {
	case text == "":
		return "", errNoURL
	case strings.ContainsRune(text, utf8.RuneError):
		return "", errEncoding
	case strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII && unicode.IsSpace(c) }):
		return "", errSpace
	case bare && strings.Contains(text, "@") && !strings.ContainsAny(text, ":/"):
		return "", errEmail
	}
	url, err := urls.ParseTypedRoute(text)
	if err != nil {
		return "", err
	}
	parts := urls.Split(url)
	switch {
	case bare && !isKnownHost(text, parts):
		return "", errNoURL
	case strings.ContainsAny(parts.Host, "!\"$&'()*+,;=`{}~"):
		return "", errHost
	}
	return url, nil
}

func hasScheme(text string) bool {
	scheme, _, found := strings.Cut(text[:min(len(text), len("https:"))], ":")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// isKnownHost reports whether text, which has no scheme, can only be meant as a host.
func isKnownHost(text string, p urls.Parts) bool {
	host := strings.TrimSuffix(p.Host, ".")
	if urls.IsAddressOrLocalhost(host) {
		// The parser makes addresses of plain numbers too.
		return host[0] == '[' || strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "//")), host)
	}
	dot := strings.LastIndexByte(host, '.')
	if dot < 0 {
		return p.Port != "" && strings.HasPrefix(text, host) // "wiki:8443", but not "Room:12"
	}
	top := host[dot+1:]
	suffix, listed := publicsuffix.PublicSuffix(host)
	return listed || suffix != top || p.Port != "" || strings.HasPrefix(host, "www.") ||
		slices.Contains([]string{"test", "example", "local", "internal", "lan", "corp"}, top)
}

// looksLikeURL tells a mistyped URL from a title.
func looksLikeURL(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	return strings.Contains(first, "//") || hasScheme(first) || strings.HasPrefix(first, "www.")
}

// mayBeFileName reports whether a bare name ends in a top-level domain that is
// far more often a file extension.
func mayBeFileName(text string) bool {
	extension := strings.ToLower(text[strings.LastIndexByte(text, '.')+1:])
	return !hasScheme(text) && !strings.HasPrefix(text, "www.") &&
		slices.Contains([]string{"md", "py", "sh", "zip", "mov", "java"}, extension)
}

// clean drops what surrounds a cell: space, the invisible marks that come along
// with a paste, and a comment.
func clean(text string) string {
	for _, mark := range [...]string{" #", "\t#"} {
		text, _, _ = strings.Cut(text, mark)
	}
	return trim(text)
}

func trim(text string) string {
	return strings.TrimFunc(text, func(c rune) bool {
		// Old Windows programs end a file with Ctrl-Z.
		return unicode.IsSpace(c) || c == '\x1a' || c > unicode.MaxASCII && unicode.Is(unicode.Cf, c)
	})
}

// unwrap drops one pair of quotes or angle brackets.
func unwrap(text string) string {
	for _, pair := range [...][2]string{{`"`, `"`}, {"'", "'"}, {"<", ">"}, {"“", "”"}} {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok {
			if inner, ok = strings.CutSuffix(inner, pair[1]); ok {
				return trim(inner)
			}
		}
	}
	return text
}
