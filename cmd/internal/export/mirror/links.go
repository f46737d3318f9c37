package mirror

import (
	"net/url"
	"path"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/troupe-crawler/troupe/cmd/internal/export/filename"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// links turns the references in one file into those of its copy.
type links struct {
	site    *site
	from    *file
	base    urls.Base
	rebased bool // the page has a <base href>, so "#top" may lead to another page
	// legacyCharset is that of the file as it was served, or "". The scripts and style sheets that it loads inherit it.
	legacyCharset string
}

// newLinks is given the file's own encoding, in which browsers send queries; nil means UTF-8.
func newLinks(s *site, from *file, queries encoding.Encoding) *links {
	l := &links{site: s, from: from}
	l.base.Reset(from.url, queries)
	return l
}

// to returns the relative path of the file that a reference leads to, with that file, or else the URL on the live site.
func (l *links) to(reference string) (string, *file) {
	trimmed := strings.TrimSpace(reference)
	if trimmed == "" || trimmed[0] == '#' && !l.rebased && (!l.from.isDOM || !isRoute(trimmed)) {
		return reference, nil
	}
	resolved, ok := l.base.Resolve(nil, []byte(trimmed))
	if !ok {
		return reference, nil
	}
	target, fragment := l.site.find(string(resolved), fragmentOf(trimmed))
	if target == nil {
		return string(resolved) + fragmentOf(trimmed), nil
	}
	return escapePath(filename.Relative(path.Dir(l.from.name), target.name)) + fragment, target
}

// live returns the URL that a reference has on the live site.
func (l *links) live(reference string) string {
	if resolved, ok := l.base.Resolve(nil, []byte(reference)); ok {
		return string(resolved)
	}
	return reference
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

const spaces = " \t\n\f\r"

// srcset rewrites a list of image candidates, and reports whether the mirror has any of them.
func (l *links) srcset(list string) (_ string, anyLocal bool) {
	var all []string
	for {
		list = strings.TrimLeft(list, spaces+",")
		if list == "" {
			break
		}
		// A URL runs to white space, so it may hold commas.
		end := strings.IndexAny(list+" ", spaces)
		reference, descriptor := list[:end], ""
		if list = list[end:]; !strings.HasSuffix(reference, ",") {
			descriptor, list, _ = strings.Cut(list, ",")
		}
		rewritten, target := l.to(strings.TrimRight(reference, ","))
		all = append(all, strings.TrimSpace(rewritten+" "+strings.TrimSpace(descriptor)))
		anyLocal = anyLocal || target != nil
	}
	return strings.Join(all, ", "), anyLocal
}

// refresh rewrites the content of <meta http-equiv="refresh">, such as "0; url=/next".
func (l *links) refresh(content string) string {
	content = strings.TrimSpace(content)
	end := strings.IndexAny(content, ";,"+spaces)
	if end < 0 {
		return content
	}
	reference := strings.TrimLeft(content[end:], ";,"+spaces)
	if name, value, ok := strings.Cut(reference, "="); ok && strings.EqualFold(strings.TrimSpace(name), "url") {
		reference = strings.TrimSpace(value)
	}
	rewritten, _ := l.to(strings.Trim(reference, `"'`))
	return content[:end] + "; url=" + rewritten
}
