package fetch

import (
	"bytes"
	"strings"

	"github.com/troupe-crawler/troupe/internal/urls"
)

// linkResolver resolves the URLs that do not come from a page's body: a redirect's and a hook's.
type linkResolver struct {
	filter *urls.ParamFilter // crawl.drop_params
	base   urls.Base         // keeps its memory from one use to the next
}

// resolve reports false for a reference that is no http(s) URL.
func (l *linkResolver) resolve(base string, reference []byte) (url []byte, ok bool) {
	l.base.Reset(base, nil)
	return l.base.Resolve(nil, reference)
}

// redirectTarget returns "" for a location that is no http(s) URL.
func (l *linkResolver) redirectTarget(base string, location []byte) string {
	url, ok := l.resolve(base, location)
	if !ok {
		return ""
	}
	target := string(l.filter.Apply(url))
	if strings.Contains(base, "#") && !bytes.Contains(location, []byte("#")) {
		return urls.WithRoute(target, base) // as in a browser, the fragment outlives a redirect
	}
	return target
}
