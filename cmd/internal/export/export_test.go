package export

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func export(t *testing.T, c *outputstest.Crawl, o Options) (string, error) {
	var out bytes.Buffer
	o.Dirs, o.Stdout = []string{c.Dir}, &out
	err := Run(t.Context(), o)
	return c.Paths(out.String()), err
}

func article(heading string) outputstest.Page {
	return outputstest.Page{Body: `<title>A "page"</title><main><h1>` + heading + `</h1><p>Some <b>text</b>.</p></main>`}
}

func TestJSONLHasTheLatestContentAndCanExtractAnew(t *testing.T) {
	c := outputstest.New(t, func(c *settings.Config) { c.Extract.Fields = map[string]string{"old": "h1"} })
	for _, page := range []outputstest.Page{article("One"), article("Two"), {Status: 304}} {
		c.Visit("/a?x=1&y=2", page)
	}
	anew := settings.Default()
	anew.Extract.Fields = map[string]string{"new": "h1"}
	anew.Hosts = []settings.Host{{Match: "*", Token: "env:TROUPE_TEST_UNSET"}}
	for field, cfg := range map[string]*settings.Config{"old": nil, "new": &anew} {
		text, err := export(t, c, Options{Extract: cfg})
		ok(t, err)
		var o model.Outcome
		ok(t, json.Unmarshal([]byte(text), &o))
		if !strings.Contains(text, "1&y") || o.Change != model.Unchanged || len(o.Fields) != 1 || !slices.Equal(o.Fields[field], []string{"Two"}) {
			t.Errorf("%s: got %s", field, text)
		}
	}
	if text, err := export(t, c, Options{All: true}); err != nil || strings.Count(text, "\n") != 3 {
		t.Errorf("all visits are %s, %v", text, err)
	}
}

func TestCSV(t *testing.T) {
	const at = "0001-01-01T00:00:00Z,0,,"
	c := outputstest.New(t, nil)
	c.Add(
		model.Outcome{URL: "http://a/1", Status: 200, Title: "=A1", Content: model.Content{Fields: map[string][]string{"title": {"x", "y"}}}},
		model.Outcome{URL: "http://a/2", Status: 404},
	)
	check := func(want ...string) {
		t.Helper()
		if got, err := export(t, c, Options{Format: CSV}); err != nil || got != strings.Join(want, "\n")+"\n" {
			t.Errorf("got %v and\n%s", err, got)
		}
	}
	check("url,status,fetched_at,depth,seed,node,title,field_title", "http://a/1,200,"+at+",'=A1,x | y", "http://a/2,404,"+at+",,")

	c.Add(model.Outcome{URL: "http://a/3", Status: 200, Content: model.Content{Items: []model.Data{
		model.Data(`{"url":["/p"],"price":-1.50,"=x":null}`), model.Data(`{"price":"@9, \"net\"","tags":{"a":1}}`), model.Data(`"plain"`),
	}}})
	check("url,status,fetched_at,depth,seed,node,title,field_title,'=x,item,price,tags,item_url",
		"http://a/1,200,"+at+",'=A1,x | y,,,,,",
		"http://a/3,200,"+at+",,,,,-1.50,,/p",
		"http://a/3,200,"+at+`,,,,,"'@9, ""net""","{""a"":1}",`,
		"http://a/3,200,"+at+",,,,plain,,,")
}

func TestNewerColumnsComeLast(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Add(model.Outcome{URL: "http://a/", Status: 200, Rendered: true, Content: model.Content{
		Author: "Ann", Published: "2024-05-03", Language: "en", Fields: map[string][]string{"author": {"Bob"}},
	}})
	got, err := export(t, c, Options{Format: CSV})
	if err != nil || !strings.Contains(got, ",language,field_author,author,published,rendered\n") || !strings.HasSuffix(got, ",en,Bob,Ann,2024-05-03,true\n") {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestWhatNoExportWroteStays(t *testing.T) {
	c, dir := outputstest.New(t, nil), t.TempDir()
	ok(t, os.Mkdir(filepath.Join(dir, "a"), 0o700))
	for name, text := range map[string]string{"a/notes.md": "mine", "target.md": "mine", "a/killed.md": ""} {
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err := os.Symlink("../target.md", filepath.Join(dir, "a", "link.md")); err != nil {
		t.Skip(err)
	}
	c.Add(visit("/notes", 1, 200, "", "page"), visit("/link", 1, 200, "", "page"), visit("/killed", 1, 200, "", "[x](http://a/notes)"))
	for range 2 {
		files := exportTree(t, c, dir, Options{Prune: true, LocalLinks: true})
		if files["a/notes.md"] != "mine" || files["target.md"] != "mine" || !strings.Contains(files["a/killed.md"], "[x](notes~") || len(files) != 6 {
			t.Fatalf("got %q", files)
		}
	}

	// Pruning removes empty folders, but no link to a folder.
	ok(t, os.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "moved")))
	ok(t, os.Symlink("moved", filepath.Join(dir, "a")))
	c.Add(visit("/killed", 2, 404, model.Gone, ""))
	_, err := export(t, c, Options{Format: Markdown, Out: dir, Prune: true})
	ok(t, err)
	if left, err := os.ReadDir(filepath.Join(dir, "a")); err != nil || len(left) != 4 {
		t.Errorf("got %v, %v", left, err)
	}
}

func TestMarkdownComesFromTheWARCFilesIfNeedBe(t *testing.T) {
	c := outputstest.New(t, nil)
	c.Visit("/docs/", article("Index"))
	c.Visit("/docs/intro.html", article("Intro"))
	c.Visit("/docs/lost", outputstest.Page{Status: 404, Body: "<p>Not here"})
	out := t.TempDir()
	for range 2 { // the second export replaces the first
		_, err := export(t, c, Options{Format: Markdown, Out: out})
		ok(t, err)
	}
	paths, _ := fs.Glob(os.DirFS(out), "*/*/*")
	host := strings.ReplaceAll(strings.TrimPrefix(c.URL, "http://"), ":", "_")
	if !slices.Equal(paths, []string{host + "/docs/index.md", host + "/docs/intro.md"}) {
		t.Fatalf("got %q", paths)
	}
	data, err := os.ReadFile(filepath.Join(out, paths[1]))
	ok(t, err)
	text := c.Paths(string(data))
	if !strings.HasPrefix(text, "---\nurl: \"/docs/intro.html\"\ntitle: \"A \\\"page\\\"\"\n") || !strings.HasSuffix(text, "Some **text**.\n") {
		t.Errorf("got %s", text)
	}

	linked, elsewhere := t.TempDir(), t.TempDir()
	if os.Symlink(elsewhere, filepath.Join(linked, host)) == nil {
		_, err := export(t, c, Options{Format: Markdown, Out: linked})
		if left, _ := os.ReadDir(elsewhere); err == nil || len(left) > 0 {
			t.Errorf("a link out of the folder gave %v and %v", err, left)
		}
	}
}

func TestRefusals(t *testing.T) {
	c := outputstest.New(t, func(c *settings.Config) { c.Output.Formats = []settings.Format{settings.JSONL} })
	c.Visit("/", article("One"))
	own, _ := filepath.Glob(filepath.Join(c.Dir, "output", "*.jsonl"))
	for want, o := range map[string]Options{
		"extract.markdown = true": {Format: Markdown},
		"output.formats":          {Extract: new(settings.Default())},
		"extract.text = true":     {Unique: true},
		"is being read":           {Out: own[0]},
	} {
		if _, err := export(t, c, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func noOwner(string) pageID { return pageID{} }

func TestPaths(t *testing.T) {
	for url, want := range map[string]string{
		"http://a.test/":                     "a.test/index.md",
		"http://a.test/b/c.html?p=2":         "a.test/b/c_p_2.md",
		"http://[::1]:81/caf%C3%A9/":         "___1__81/café/index.md",
		"http://a.test/x.md/..%2F..%2Fy":     "a.test/x.md_/_.._.._y.md",
		"http://a.test/CON/nul.txt/com1.htm": "a.test/_CON/_nul.txt/_com1.md",
	} {
		if got := newNamer(noOwner).name(pageID{url: url}, ""); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestPathsStayInsideAndApart(t *testing.T) {
	pieces := []string{"/", "/", "a", "A", ".", "..", "%2e", "%2F", "%5C", "%00", "%FF", ".md", ".html", "index", "?", "~", ":", strings.Repeat("%C3%A9", 90)}
	r := rand.New(rand.NewPCG(1, 2))
	names, given := newNamer(noOwner), map[string]bool{}
	for range 5000 {
		url := "http://a/"
		for range r.IntN(12) {
			url += pieces[r.IntN(len(pieces))]
		}
		name := names.name(pageID{url: url}, "")
		lower := strings.ToLower(name)
		long := slices.ContainsFunc(strings.Split(name, "/"), func(s string) bool { return len(s) > 255 })
		if !fs.ValidPath(name) || strings.ContainsAny(name, "\\:\x00") || strings.Contains(lower, ".md/") || long || given[lower] {
			t.Fatalf("%s gives %s", url, name)
		}
		given[lower] = true
	}
}
