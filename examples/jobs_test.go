package examples

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/cli"
)

// asTroupe makes the test binary the troupe command.
const asTroupe = "TROUPE_TEST_EXAMPLE"

func TestMain(m *testing.M) {
	if os.Getenv(asTroupe) != "" {
		cli.Main(actors.Options{})
	}
	os.Exit(m.Run())
}

// folder is where a user has copied an example to.
type folder struct {
	t            *testing.T
	dir, program string
}

func newFolder(t *testing.T) folder {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return folder{t, t.TempDir(), program}
}

// copy brings a file in, with some of its text replaced.
func (f folder) copy(name string, replacements ...string) {
	f.t.Helper()
	text, err := os.ReadFile(name)
	if err == nil {
		err = os.WriteFile(filepath.Join(f.dir, filepath.Base(name)), []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o600)
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f folder) run(args ...string) string {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*time.Minute)
	defer cancel()
	var log bytes.Buffer
	if args[0] == "run" {
		args = append(args, "--delay", "0s", "--admin", "")
	}
	command := exec.CommandContext(ctx, f.program, args...)
	command.Dir, command.Stderr = f.dir, &log
	command.Env = append(os.Environ(), asTroupe+"=1", "API_TOKEN=sesame", "SHOP_PASSWORD=sesame", "GORACE=atexit_sleep_ms=0")
	out, err := command.Output()
	if err != nil {
		f.t.Errorf("%v: %v\n%s", args, err, &log)
	}
	return string(out)
}

// read returns all the files that match, unpacked.
func (f folder) read(pattern string) (all string) {
	f.t.Helper()
	names, _ := filepath.Glob(filepath.Join(f.dir, pattern))
	for _, name := range names {
		data, err := os.ReadFile(name)
		if unpacked, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
			data, err = io.ReadAll(unpacked)
		}
		if all += string(data); err != nil {
			f.t.Fatal(err)
		}
	}
	return all
}

func (f folder) export(args ...string) (all []actors.Outcome) {
	f.t.Helper()
	for line := range strings.Lines(f.run(append([]string{"export"}, args...)...)) {
		all = append(all, actors.Outcome{})
		if err := json.Unmarshal([]byte(line), &all[len(all)-1]); err != nil {
			f.t.Fatal(err)
		}
	}
	return all
}

// job copies an example's files, pointed at a local site.
func job(t *testing.T, site http.Handler, files ...string) (_ folder, url string) {
	t.Parallel()
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	f := newFolder(t)
	for _, name := range files {
		f.copy(name, "https://example.org", server.URL, "example.org", "127.0.0.1", `"1h"`, `"1ms"`)
	}
	return f, server.URL
}

// pages serves bodies by target, and tells their type from the ending.
type pages map[string]string

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, found := p[r.RequestURI]
	if !found {
		http.NotFound(w, r)
		return
	}
	if filepath.Ext(r.URL.Path) == "" {
		body = "<!DOCTYPE html>" + body
	}
	http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader(body))
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestMarkdown(t *testing.T) {
	f, url := job(t, pages{
		"/docs/": `<nav><a href=start.html>Side bar</a> <a href=all.pdf>PDF</a> <a href=/blog/>Blog</a></nav><main><h1>Manual</h1></main>`,
		"/docs/start.html": `<nav>Side bar</nav><main><h1>Start</h1><pre><code>make tea</code></pre><a href=./>Up</a>` +
			`<table><tr><th>Key</th></tr><tr><td>milk</td></tr></table></main>`,
	}, "markdown.toml")
	f.run("run", "-c", "markdown.toml")
	f.run("export", "-c", "markdown.toml", "--format", "markdown", "--out", "pages")
	text := f.read("pages/*/docs/*.md")
	mentions(t, text, "# Manual", "# Start", "```\nmake tea\n```", "| milk", "[Up]("+url+"/docs/)")
	if n := len(f.export("-c", "markdown.toml")); n != 2 || strings.Contains(text, "Side bar") {
		t.Errorf("%d pages gave:\n%s", n, text)
	}
}

func TestArchive(t *testing.T) {
	site := pages{
		"/":          `<link rel=stylesheet href=/style.css><img src=/logo.png>`,
		"/style.css": `body { background: url(paper.png) }`, "/logo.png": "the logo", "/paper.png": "the paper", "/orphan": "unlinked",
	}
	f, url := job(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sitemap.xml" {
			pages{r.URL.Path: `<urlset><url><loc>http://` + r.Host + `/orphan</loc></url></urlset>`}.ServeHTTP(w, r)
		} else {
			site.ServeHTTP(w, r)
		}
	}), "archive.toml")
	f.run("run", "-c", "archive.toml")
	warc, index := f.read("crawl-archive/output/*.warc.gz"), f.read("crawl-archive/output/*.cdxj")
	for path, body := range site {
		mentions(t, warc, "WARC-Target-URI: "+url+path+"\r\n", body)
		mentions(t, index, `"`+url+path+`"`)
	}
}

func TestMonitor(t *testing.T) {
	var site atomic.Pointer[pages]
	site.Store(&pages{"/news/": `<a href=a>a</a> <a href=b>b</a> <a href=c>c</a>`, "/news/a": "same", "/news/b": "before", "/news/c": "soon gone"})
	f, url := job(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { site.Load().ServeHTTP(w, r) }), "monitor.toml")
	f.run("run", "-c", "monitor.toml", "--once")
	site.Store(&pages{"/news/": `<a href=d>d</a>`, "/news/a": "same", "/news/b": "after", "/news/d": "fresh"})
	f.run("run", "-c", "monitor.toml", "--once")
	var got []string
	for _, o := range f.export("-c", "monitor.toml") {
		got = append(got, fmt.Sprint(strings.TrimPrefix(o.URL, url), " ", o.Change, " ", o.Text))
	}
	if want := []string{"/news/ changed d", "/news/a unchanged same", "/news/b changed after", "/news/c gone ", "/news/d new fresh"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
