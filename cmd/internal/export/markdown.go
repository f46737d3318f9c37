package export

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// document is a page's Markdown under YAML front matter, or nil if it has none.
func document(v *outputs.Visit) []byte {
	if v.Markdown == "" || !v.Answered() {
		return nil
	}
	// Go's quoting uses only escapes that YAML has too.
	b := fmt.Appendf(nil, "---\nurl: %s\n", strconv.Quote(v.URL))
	if v.Task != "" {
		b = fmt.Appendf(b, "task: %s\n", strconv.Quote(v.Task))
	}
	return fmt.Appendf(b, "title: %s\nfetched_at: %s\n---\n\n%s\n", strconv.Quote(v.Title),
		v.FetchedAt.UTC().Format(time.RFC3339), strings.TrimRight(outputs.Text(v.Markdown), "\n"))
}

// writeTree goes through an os.Root, so not even a link in the folder leads out of it.
func writeTree(dir string, dated bool, visits source) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, root.Close()) }()
	names := namer{}
	return visits(func(v *outputs.Visit) error {
		text := document(v)
		if text == nil {
			return nil
		}
		var stamp string
		if dated {
			stamp = v.FetchedAt.UTC().Format("20060102T150405Z")
		}
		name := names.name(v.URL, v.Task, stamp)
		if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, text, 0o666)); err != nil {
			return fmt.Errorf("writing under %s: %w", dir, err)
		}
		return nil
	})
}
