package fetch

import "github.com/troupe-crawler/troupe/internal/urls"

// maxReferer is the longest URL that browsers send whole as a Referer.
const maxReferer = 4096

// referer returns the Referer of a request for target that page led to, or "" for none. It follows
// the browsers' default policy, strict-origin-when-cross-origin.
func referer(page string, target *urls.Parts) string {
	page = urls.WithoutRoute(page)
	switch from := urls.Split(page); {
	case from.Scheme == "https" && target.Scheme != "https":
		return ""
	case from.Origin != target.Origin || len(page) > maxReferer:
		return from.Origin + "/"
	}
	return page
}
