package export

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// A tree is the folder of a Markdown export. It is written through an os.Root, so not
// even a link in the folder leads out of it.
type tree struct {
	root  *os.Root
	dated bool // each visit gets a file, with its time in the name
	names namer
}

func openTree(dir string, dated bool) (*tree, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	t := &tree{root: root, dated: dated}
	t.names = newNamer(t.ownerOf)
	return t, nil
}

func hasFile(v *outputs.Visit) bool { return v.Markdown != "" && v.Answered() }

// nameOf gives a visit's file its path. It must be asked once for each visit.
func (t *tree) nameOf(v *outputs.Visit) string {
	var stamp string
	if t.dated {
		stamp = v.FetchedAt.UTC().Format("20060102T150405Z")
	}
	return t.names.name(idOf(v), stamp)
}

// write writes a visit's file, unless the file is there already and differs at most in its time.
func (t *tree) write(name string, v *outputs.Visit) error {
	// Go's quoting uses only escapes that YAML has too.
	head := fmt.Appendf(nil, "---\nurl: %s\n", strconv.Quote(v.URL))
	if v.Task != "" {
		head = fmt.Appendf(head, "task: %s\n", strconv.Quote(v.Task))
	}
	head = fmt.Appendf(head, "title: %s\n", strconv.Quote(v.Title))
	if v.Author != "" {
		head = fmt.Appendf(head, "author: %s\n", strconv.Quote(v.Author))
	}
	if v.Published != "" {
		head = fmt.Appendf(head, "published: %s\n", strconv.Quote(v.Published))
	}
	head = append(head, "fetched_at: "...)
	tail := "---\n\n" + strings.TrimRight(outputs.Text(v.Markdown), "\n") + "\n"

	if earlier, err := t.root.ReadFile(name); err == nil && bytes.HasPrefix(earlier, head) {
		if _, rest, _ := bytes.Cut(earlier[len(head):], []byte("\n")); string(rest) == tail {
			return nil
		}
	}
	fetchedAt := v.FetchedAt
	if !t.dated && !v.ChangedAt.IsZero() {
		fetchedAt = v.ChangedAt // so that an export into a new folder gives the same bytes
	}
	text := fmt.Appendf(head, "%s\n%s", fetchedAt.UTC().Format(time.RFC3339), tail)
	if err := cmp.Or(t.root.MkdirAll(path.Dir(name), 0o777), t.root.WriteFile(name, text, 0o666)); err != nil {
		return fmt.Errorf("writing under %s: %w", t.root.Name(), err)
	}
	return nil
}

// maxFrontMatter is enough for the longest URL and title.
const maxFrontMatter = 32 << 10

// frontMatter matches what write starts a file with, also after Git has changed its line ends.
var frontMatter = regexp.MustCompile(`^---\r?\nurl: (".*")\r?\n(?:task: (".*")\r?\n)?title: ".*"\r?\n(?:(?:author|published): ".*"\r?\n)*fetched_at: \S+\r?\n---\r?\n`)

// notExported is the owner of a file, link or folder that no export wrote. No page has this ID.
var notExported = pageID{task: "not exported"}

// ownerOf returns the page for which an export wrote the file at name, notExported, or the
// zero pageID if the name is free. An empty file, which a killed export can leave, counts as free.
func (t *tree) ownerOf(name string) (owner pageID) {
	info, err := t.root.Lstat(name)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return owner // if the folder cannot be used, write will say so
	}
	if !info.Mode().IsRegular() {
		return notExported
	}
	f, err := t.root.Open(name)
	if err != nil {
		return notExported
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, maxFrontMatter)) // what cannot be read does not match
	match := frontMatter.FindSubmatch(start)
	if match == nil {
		return notExported
	}
	owner.url, _ = strconv.Unquote(string(match[1]))
	owner.task, _ = strconv.Unquote(string(match[2]))
	return owner
}

// writeTree writes the Markdown export that e.options ask for.
func (e *exporter) writeTree() (err error) {
	t, err := openTree(e.options.Out, e.options.All)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, t.root.Close()) }()
	var links *localLinks
	if e.options.LocalLinks {
		if links, err = e.findLocalLinks(t); err != nil {
			return err
		}
	}
	err = e.visits(func(v *outputs.Visit) error {
		switch {
		case !hasFile(v):
			return nil
		case links == nil:
			return t.write(t.nameOf(v), v)
		}
		name, named := links.files[idOf(v)]
		if !named { // a running crawl has committed the page since findLocalLinks
			name = t.nameOf(v)
		}
		v.Markdown = links.rewrite(v.Markdown, v.URL, name)
		return t.write(name, v)
	})
	if err != nil || !e.options.Prune {
		return err
	}
	return e.prune(t)
}
