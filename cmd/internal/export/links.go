package export

import (
	"html"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/export/filename"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxRedirects is how many redirects a link is followed through, as by a browser.
const maxRedirects = 20

// localLinks points links at the files of an export.
type localLinks struct {
	files      map[pageID]string // the path of each page's file
	redirects  map[string]string
	duplicates map[pageKey]string
	filter     *urls.ParamFilter
	base       urls.Base
}

// findLocalLinks gives every page its path, before any file is written.
func (e *exporter) findLocalLinks(t *tree) (*localLinks, error) {
	l := &localLinks{
		files: map[pageID]string{}, redirects: map[string]string{}, duplicates: e.duplicates,
		filter: urls.NewParamFilter(e.options.DropParams),
	}
	return l, e.each(outputs.LatestKnown, e.isUnique, func(v *outputs.Visit) error {
		if hasFile(v) {
			l.files[idOf(v)] = t.nameOf(v)
		} else if v.Location != "" && v.Task == "" {
			l.redirects[v.URL] = v.Location
		}
		return nil
	})
}

// rewrite returns the Markdown of the page at pageURL, whose file has the path name,
// with each link to an exported page as a relative path.
func (l *localLinks) rewrite(markdown, pageURL, name string) string {
	l.base.Reset(urls.WithoutRoute(pageURL), nil)
	return replaceDestinations(markdown, func(destination string) (string, bool) {
		href := unescapeDestination(destination)
		target, ok := l.base.Resolve(nil, []byte(href))
		if !ok || strings.HasPrefix(href, "#") {
			return "", false
		}
		page := string(l.filter.Apply(target))
		file, ok := l.fileOf(urls.WithRoute(page, href))
		_, fragment, hasFragment := strings.Cut(destination, "#")
		switch {
		case !ok:
			return "", false
		case strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!/"): // a route, in which docsify names a heading as ?id=
			_, fragment, hasFragment = strings.Cut(fragment, "?id=")
		}
		local := (&url.URL{Path: filename.Relative(path.Dir(name), file)}).EscapedPath()
		if hasFragment {
			local += "#" + fragment
		}
		return local, true
	})
}

func (l *localLinks) fileOf(url string) (name string, ok bool) {
	for range maxRedirects {
		if kept, ok := l.duplicates[pageID{url: url}.key()]; ok {
			url = kept
		}
		if name, ok = l.files[pageID{url: url}]; ok {
			return name, true
		}
		if url, ok = l.redirects[url]; !ok {
			break
		}
	}
	return "", false
}

var escapeOrReference = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

func unescapeDestination(destination string) string {
	return escapeOrReference.ReplaceAllStringFunc(destination, func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return html.UnescapeString(match)
	})
}

// replaceDestinations calls replace with the destination of each inline link and image
// outside code, as it is written, and puts in the result if ok is true. All other bytes
// stay, which is why no CommonMark parser is used: none writes back what it read.
func replaceDestinations(markdown string, replace func(destination string) (_ string, ok bool)) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(markdown); {
		switch rest := markdown[i:]; {
		case rest[0] == '\\':
			i += 2
		case rest[0] == '`' || strings.HasPrefix(rest, "~~~"):
			i += codeLength(rest)
		case strings.HasPrefix(rest, "]("):
			i += len("](")
			end := i + destinationLength(markdown[i:])
			if replacement, ok := replace(markdown[i:end]); ok && end > i {
				out.WriteString(markdown[copied:i])
				out.WriteString(replacement)
				copied = end
			}
			i = end
		default:
			i++
		}
	}
	return out.String() + markdown[copied:]
}

// codeLength returns the length of the code span or fenced block that text starts with.
// A run of marks that nothing closes is plain text.
func codeLength(text string) int {
	mark := text[:1]
	opening := len(text) - len(strings.TrimLeft(text, mark))
	for i := opening; i < len(text); {
		run := len(text[i:]) - len(strings.TrimLeft(text[i:], mark))
		switch {
		case run == opening:
			return i + run
		case opening < 3 && strings.HasPrefix(text[i:], "\n\n"): // a span ends with its paragraph
			return opening
		}
		i += max(run, 1)
	}
	return opening
}

// destinationLength returns the length of the destination that text starts with. It ends
// at white space, or at a closing parenthesis that it has not opened.
func destinationLength(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c <= ' ', c == ')' && depth == 0:
			return i
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return len(text)
}
