package export

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// visit is an outcome on the host a, at a second after 1970.
func visit(path string, second int64, status int, change model.Change, markdown string) model.Outcome {
	o := model.Outcome{URL: "http://a" + path, FetchedAt: time.Unix(second, 0), Status: status, Change: change}
	o.Markdown = markdown
	return o
}

func redirect(path string, second int64, status int, to string) model.Outcome {
	o := visit(path, second, status, "", "")
	o.Location = "http://a" + to
	return o
}

// expectLines compares the URL, change and Markdown of each exported line.
func expectLines(t *testing.T, c *outputstest.Crawl, o Options, want ...string) {
	t.Helper()
	text, err := export(t, c, o)
	ok(t, err)
	var got []string
	for line := range strings.Lines(text) {
		var o model.Outcome
		ok(t, json.Unmarshal([]byte(line), &o))
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(strings.TrimPrefix(o.URL, "http://a"), o.Change, o.Markdown)), " "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// exportTree exports Markdown into dir, and returns the files that are then there.
func exportTree(t *testing.T, c *outputstest.Crawl, dir string, o Options) map[string]string {
	t.Helper()
	o.Format, o.Out = Markdown, dir
	_, err := export(t, c, o)
	ok(t, err)
	files := map[string]string{}
	ok(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

func TestChangedSince(t *testing.T) {
	c := outputstest.New(t, nil)
	for _, path := range []string{"/changed", "/down", "/gone", "/long-gone", "/moved", "/same", "/settled"} {
		c.Add(visit(path, 10, 200, "", "old"))
	}
	c.Add(
		visit("/changed", 20, 200, model.Changed, "fresh"),
		visit("/down", 21, 200, model.Changed, "fresh"), visit("/down", 30, 503, "", ""),
		visit("/gone", 21, 404, model.Gone, ""),
		visit("/long-gone", 15, 404, model.Gone, ""), visit("/long-gone", 25, 404, model.Gone, ""),
		redirect("/moved", 21, 301, "/new"),
		visit("/never", 21, 404, "", ""),
		visit("/new", 21, 200, model.New, "old"), visit("/new", 22, 200, model.Changed, "fresh"),
		visit("/same", 21, 304, model.Unchanged, ""),
		visit("/settled", 21, 200, model.Changed, "fresh"), visit("/settled", 30, 200, model.Unchanged, ""),
	)
	expectLines(t, c, Options{ChangedSince: time.Unix(20, 0)},
		"/changed changed fresh", "/down changed fresh", "/gone gone", "/moved changed", "/new changed fresh", "/settled changed fresh")
	expectLines(t, c, Options{ChangedSince: time.Unix(21, 0), All: true},
		"/down changed fresh", "/gone gone", "/moved changed", "/new new old", "/new changed fresh", "/settled changed fresh")
	expectLines(t, c, Options{ChangedSince: time.Unix(23, 0)})
}

func TestExtractingAgainReadsTheLatestBytesOfAnUnchangedPage(t *testing.T) {
	c := outputstest.New(t, func(c *settings.Config) {
		c.Extract.Fields, c.Recrawl.Compare = map[string]string{"price": "b"}, settings.CompareContent
	})
	for _, token := range []string{"first", "second", "second"} {
		c.Visit("/", outputstest.Page{Body: "<b>five</b><i>" + token + "</i>"})
	}
	anew := settings.Default()
	anew.Extract.Fields = map[string]string{"token": "i"}
	for want, cfg := range map[string]*settings.Config{`"price":["five"]`: nil, `"token":["second"]`: &anew} {
		if text, err := export(t, c, Options{Extract: cfg}); err != nil || !strings.Contains(text, want) || !strings.Contains(text, `"unchanged"`) {
			t.Errorf("want %s, got %s, %v", want, text, err)
		}
	}
}

func TestUnique(t *testing.T) {
	const body, canonical = `<main><p>The <a href="?more">same</a> text.</p></main>`, `<link rel=canonical href="/the-long-name">`
	for why, change := range map[string]func(*settings.Config){
		"from the WARC files": nil,
		"from text and the canonical fact": func(c *settings.Config) {
			c.Output.Formats, c.Extract.Text, c.Extract.Facts = []settings.Format{settings.JSONL}, true, []settings.Fact{settings.FactCanonical}
		},
		"from Markdown, with links that differ": func(c *settings.Config) { c.Extract.Markdown = true },
	} {
		c := outputstest.New(t, change)
		for path, page := range map[string]outputstest.Page{
			"/a": {Body: canonical + body}, "/the-long-name": {Body: body}, "/z": {Body: body},
			"/other?print": {Body: "<p>Other"}, "/other": {Body: "<p>Other"},
			"/lost1": {Status: 404, Body: body}, "/lost2": {Status: 404, Body: body},
		} {
			c.Visit(path, page)
		}
		text, err := export(t, c, Options{Unique: true, Format: CSV})
		var got []string
		for line := range strings.Lines(text) {
			got = append(got, line[:strings.IndexByte(line, ',')])
		}
		if want := []string{"url", "/lost1", "/lost2", "/other", "/the-long-name"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", why, got, err)
		}
	}
}

func TestUnchangedFilesStayAsTheyAre(t *testing.T) {
	c, dir := outputstest.New(t, nil), t.TempDir()
	c.Add(visit("/same", 10, 200, "", "text"), visit("/token", 10, 200, "", "text"), visit("/x.html", 10, 200, "", "first"))
	before := exportTree(t, c, dir, Options{})
	long := time.Unix(1000, 0)
	ok(t, os.Chtimes(filepath.Join(dir, "a", "same.md"), long, long))

	c.Add(visit("/same", 20, 304, model.Unchanged, ""), visit("/token", 20, 200, model.Changed, "text"),
		visit("/x", 20, 200, model.New, "it sorts first, and wants the same path"))
	after := exportTree(t, c, dir, Options{})
	for name, text := range before {
		if after[name] != text {
			t.Errorf("%s became %q", name, after[name])
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "a", "same.md")); err != nil || !info.ModTime().Equal(long) || len(after) != 4 {
		t.Errorf("an unchanged file was written again, or a new one was not: %v, %q", err, after)
	}
	if fresh := exportTree(t, c, t.TempDir(), Options{}); fresh["a/same.md"] != before["a/same.md"] {
		t.Errorf("a new folder got %q", fresh["a/same.md"])
	}
}

func TestPrune(t *testing.T) {
	earlier, c, dir := outputstest.New(t, nil), outputstest.New(t, nil), t.TempDir()
	for _, path := range []string{"/copy", "/deep/er/gone", "/down", "/login", "/moved", "/same", "/unlinked", ".other/page"} {
		earlier.Add(visit(path, 10, 200, "", path))
	}
	files := exportTree(t, earlier, dir, Options{})
	ok(t, os.WriteFile(filepath.Join(dir, "a", "my-copy.md"), []byte(files["a/moved.md"]), 0o600))
	ok(t, os.WriteFile(filepath.Join(dir, "a", "notes.md"), []byte("mine"), 0o600))
	c.Add(visit("/copy", 20, 200, "", "text"), visit("/deep/er/gone", 20, 404, "", ""), visit("/deep/er/gone", 30, 500, "", ""),
		visit("/down", 20, 503, "", ""), redirect("/login", 20, 302, "/"), redirect("/moved", 20, 301, "/"),
		visit("/s", 20, 200, "", "text"), visit("/same", 20, 200, "", "/same"))

	if got := exportTree(t, c, dir, Options{}); len(got) != len(files)+3 {
		t.Errorf("without pruning: %q", slices.Sorted(maps.Keys(got)))
	}
	got := slices.Sorted(maps.Keys(exportTree(t, c, dir, Options{Prune: true, Unique: true, ChangedSince: time.Unix(40, 0)})))
	if want := strings.Fields("a.other/page.md a/down.md a/login.md a/my-copy.md a/notes.md a/s.md a/same.md"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "a", "deep")); err == nil {
		t.Error("an empty folder is left")
	}
}

func TestLocalLinks(t *testing.T) {
	var links, want string
	for _, pair := range [][2]string{
		{"[x](http://a/docs/b.html#part)", "[x](b.md#part)"},
		{`[x](http://a/?utm_x=1 "title")`, `[x](../index.md "title")`},
		{"[x](http://a/old) [x](http://a/docs/b.html?copy)", "[x](b.md) [x](b.md)"},
		{"[![x](http://a/i.png)](http://a.b/caf%C3%A9_(1))", "[![x](http://a/i.png)](../../a.b/caf%C3%A9__1_.md)"},
		{"[x](b.html) [x](#top) it`s", "[x](b.md) [x](#top) it`s"},
		{"[x](http://a/lost) [x](http://a/loop) [x](mailto:a@b)", ""},
		{"`[x](http://a/)` \\[x\\](http://a/)", ""},
		{"````\n```\n\n[x](http://a/)\n````", ""},
	} {
		if pair[1] == "" {
			pair[1] = pair[0]
		}
		links, want = links+"\n\n"+pair[0], want+"\n\n"+pair[1]
	}
	c := outputstest.New(t, nil)
	c.Add(visit("/", 1, 200, "", "home"), visit("/docs/a", 1, 200, "", links), visit("/docs/b.html", 1, 200, "", "b"),
		visit("/docs/b.html?copy", 1, 200, "", "b"), visit(".b/caf%C3%A9_(1)", 1, 200, "", "café"), visit("/lost", 1, 404, "", ""),
		redirect("/old", 1, 301, "/docs/b.html"), redirect("/loop", 1, 302, "/loop"))
	files := exportTree(t, c, t.TempDir(), Options{LocalLinks: true, Unique: true, DropParams: []string{"utm_*"}})
	if got := files["a/docs/a.md"]; !strings.HasSuffix(got, want+"\n") || files["a.b/café__1_.md"] == "" {
		t.Errorf("got%s\nwant%s\nin %q", got, want, slices.Collect(maps.Keys(files)))
	}
}

func FuzzReplaceDestinations(f *testing.F) {
	for _, seed := range []string{"[a](b\\", "``a`](", "~~~\n](a(b)c)\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, markdown string) {
		if got := replaceDestinations(markdown, func(same string) (string, bool) { return same, true }); got != markdown {
			t.Errorf("%q became %q", markdown, got)
		}
	})
}

func TestFrontMatterHasAuthorAndDate(t *testing.T) {
	earlier, c, dir := outputstest.New(t, nil), outputstest.New(t, nil), t.TempDir()
	credited := visit("/a", 10, 200, "", "text")
	credited.Author, credited.Published = `Ann "A" Lee`, "2024-05-03"
	earlier.Add(credited)
	if got := exportTree(t, earlier, dir, Options{})["a/a.md"]; !strings.Contains(got, "\nauthor: \"Ann \\\"A\\\" Lee\"\npublished: \"2024-05-03\"\n") {
		t.Errorf("got %q", got)
	}
	c.Add(visit("/a", 20, 404, "", ""), visit("/b", 20, 200, "", "text"))
	if got, left := exportTree(t, c, dir, Options{Prune: true})["a/a.md"]; left {
		t.Errorf("the file was not known as an export's: %q", got)
	}
}

func TestAnUnchangedPageKeepsTheReasonWhyItHasNoText(t *testing.T) {
	c := outputstest.New(t, nil)
	scanned := visit("/scan.pdf", 10, 200, model.New, "")
	scanned.ErrorKind, scanned.Error = model.ErrExtract, "it is scanned"
	c.Add(scanned, visit("/scan.pdf", 20, 304, model.Unchanged, ""))
	text, err := export(t, c, Options{})
	if err != nil || !strings.Contains(text, `"error_kind":"extract"`) || !strings.Contains(text, "it is scanned") {
		t.Errorf("got %s, %v", text, err)
	}
}
