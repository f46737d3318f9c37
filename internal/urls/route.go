package urls

import (
	"net/url"
	"slices"
	"strings"
)

// WithRoute returns page, which has no fragment, with the route that href has, if any.
//
// A route is a fragment that begins with "/" or "!/". Scripts show another page for each,
// so with rendering it is part of the URL. The route "/" is the page itself. A route's
// parameter "id" is dropped, since docsify gives each heading one.
func WithRoute(page, href string) string {
	_, fragment, _ := strings.Cut(strings.TrimSpace(href), "#")
	if !strings.HasPrefix(fragment, "/") && !strings.HasPrefix(fragment, "!/") {
		return page
	}
	fragment, _, _ = strings.Cut(fragment, "#") // a place within the route's page
	route, query, _ := strings.Cut(fragment, "?")
	params := slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return p == "" || strings.HasPrefix(p, "id=") })
	if len(params) > 0 {
		route += "?" + strings.Join(params, "&")
	}
	if route == "/" || route == "!/" {
		return page
	}
	var out strings.Builder
	out.WriteString(page + "#")
	for i := range len(route) {
		switch c := route[i]; {
		case c == '\t' || c == '\n' || c == '\r':
		case c <= ' ' || c > '~' || strings.IndexByte("\"<>`", c) >= 0:
			out.WriteString(url.PathEscape(route[i : i+1]))
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// WithoutRoute returns the URL that is requested for a page.
func WithoutRoute(url string) string {
	url, _, _ = strings.Cut(url, "#")
	return url
}

// ParseTypedRoute is [ParseTyped], but keeps a route.
func ParseTypedRoute(text string) (string, error) {
	url, err := ParseTyped(text)
	if err != nil {
		return "", err
	}
	return WithRoute(url, text), nil
}

// SameDomain reports whether two URLs have one registrable domain.
func SameDomain(a, b string) bool { return Domain(Split(a).Host) == Domain(Split(b).Host) }
