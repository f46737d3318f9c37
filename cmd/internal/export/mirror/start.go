package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
)

// startPage is the file at the top of the mirror, beside the folders of the hosts.
const startPage = "index.html"

// startPageHead begins the start page, and tells it from a file of the user's.
const startPageHead = `<!doctype html><meta charset="utf-8"><meta name="generator" content="troupe export">`

// writeStartPage links to the page of each host that was fetched first, which is its seed if it has one.
func (w *writer) writeStartPage(files []*file, warn func(string)) error {
	if earlier, err := w.root.ReadFile(startPage); !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(earlier, []byte(startPageHead)) {
		warn(fmt.Sprintf("the mirror has no start page, because %s is not from an export", filepath.Join(w.root.Name(), startPage)))
		return nil
	}
	pages := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return !captures.IsHTML(f.mediaType) })
	if len(pages) == 0 {
		pages = slices.Clone(files)
	}
	slices.SortStableFunc(pages, func(a, b *file) int { return a.firstFetched.Compare(b.firstFetched) })
	var text strings.Builder
	text.WriteString(startPageHead + "\n<title>Mirror</title>\n<h1>Mirror</h1>\n<ul>\n")
	listed := map[string]bool{}
	for _, f := range pages {
		if host, _, _ := strings.Cut(f.name, "/"); !listed[host] {
			listed[host] = true
			fmt.Fprintf(&text, "<li><a href=\"%s\">%s</a>\n", html.EscapeString(escapePath(f.name)), html.EscapeString(f.url))
		}
	}
	return w.create(startPage, func(out io.Writer) error {
		_, err := io.WriteString(out, text.String()+"</ul>\n")
		return err
	})
}
