package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxShownAddress is the most bytes of an invalid link that a report shows.
const maxShownAddress = 2000

// withoutSpace drops what browsers ignore in an address: the space around it, and the tabs and line breaks in it.
func withoutSpace(href string) string {
	href = strings.TrimFunc(href, func(c rune) bool { return c <= ' ' })
	return strings.Map(func(c rune) rune {
		if c == '\t' || c == '\n' || c == '\r' {
			return -1
		}
		return c
	}, href)
}

func shownAddress(href string) string {
	href = strings.ReplaceAll(withoutSpace(href), "\x00", "\uFFFD")
	return strings.ToValidUTF8(href[:min(len(href), maxShownAddress)], "")
}

// schemeOf returns the scheme of an address in lower case, or "" if the address is relative.
func schemeOf(href string) string {
	scheme, _, found := strings.Cut(href, ":")
	if !found || strings.ContainsAny(scheme, `/\?# `) {
		return ""
	}
	return strings.ToLower(scheme)
}

// whyInvalid says what is wrong with an address that gives no http or https URL. It returns "" for a scheme
// that is no likely slip, since any app may have its own.
func whyInvalid(href string) string {
	href = withoutSpace(href)
	scheme := schemeOf(href)
	switch {
	case scheme == "" && !strings.HasPrefix(href, "//"): // the page's base has another scheme
		return ""
	case scheme == "":
		return whyInvalid("https:" + href)
	case scheme == "http" || scheme == "https":
		if _, err := urls.Parse(href); err != nil {
			return err.Error()
		}
		return ""
	}
	rest := href[len(scheme)+1:]
	port, _, _ := strings.Cut(rest, "/")
	switch {
	case len(scheme) == 1 && strings.IndexAny(rest, `/\`) == 0:
		return "it is a path on a Windows drive"
	case (scheme == "localhost" || strings.Contains(scheme, ".")) && port != "" && strings.Trim(port, "0123456789") == "":
		return "it lacks http:// or https:// before its host"
	case strings.Trim(scheme, "htps") == "" && strings.Contains(scheme, "t"), isOneSlipFrom(scheme, "http"), isOneSlipFrom(scheme, "https"):
		return fmt.Sprintf("its scheme %q looks like a slip for http or https", scheme)
	case isOneSlipFrom(scheme, "mailto"):
		return fmt.Sprintf("its scheme %q looks like a slip for mailto", scheme)
	}
	return ""
}

// isOneSlipFrom reports whether typed is meant with one letter added, dropped or changed, or with two neighbours swapped.
func isOneSlipFrom(typed, meant string) bool {
	for typed != "" && meant != "" && typed[0] == meant[0] {
		typed, meant = typed[1:], meant[1:]
	}
	for typed != "" && meant != "" && typed[len(typed)-1] == meant[len(meant)-1] {
		typed, meant = typed[:len(typed)-1], meant[:len(meant)-1]
	}
	swapped := len(typed) == 2 && slices.Equal([]byte{typed[1], typed[0]}, []byte(meant))
	return swapped || typed != meant && len(typed) <= 1 && len(meant) <= 1
}
