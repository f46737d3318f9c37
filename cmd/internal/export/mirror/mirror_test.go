package mirror

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs/outputstest"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

type exchange = outputstest.Exchange

const host = "http://a.test"

func answer(path, contentType, body string) exchange {
	return outputstest.Answer(host+path, contentType, body)
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeInto(t *testing.T, out string, exchanges ...exchange) (warnings string, _ error) {
	crawl, err := outputs.Open(t.Context(), []string{outputstest.WriteWARC(t, "a.warc.gz", exchanges...)})
	ok(t, err)
	defer crawl.Close()
	parser, err := outputs.NewParser(settings.Default())
	ok(t, err)
	defer parser.Close()
	err = Write(t.Context(), Options{crawl, parser, out, []string{"utm_*"}, func(text string) { warnings += text + "\n" }, nil})
	return warnings, err
}

// mirrorOf returns the content of each file in the folder of the host, and the warnings.
func mirrorOf(t *testing.T, exchanges ...exchange) (files map[string]string, warnings string) {
	t.Helper()
	out, files := t.TempDir(), map[string]string{}
	warnings, err := writeInto(t, out, exchanges...)
	ok(t, err)
	folder := os.DirFS(filepath.Join(out, "a.test"))
	ok(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = strings.TrimPrefix(string(content), `<meta charset="utf-8">`)
		return err
	}))
	return files, warnings
}

func TestLinksLeadToTheCopyOrToTheLiveSite(t *testing.T) {
	cases := [][2]string{
		{`<a href="/docs/?floor=2#east">`, `<a href="../docs/index_floor_2.html#east">`},
		{`<a href="/old?utm_source=x">`, `<a href="../docs/index_floor_2.html#moved">`},
		{`<a href="/loop">`, `<a href="http://a.test/loop">`},
		{`<a href="shop?a=1&amp;b=2#top">`, `<a href="http://a.test/p/shop?a=1&amp;b=2#top">`},
		{`<a href="/gone">`, `<a href="http://a.test/gone">`},
		{`<A HREF=#top><a href='mailto:a@b'><!-- <a href="/owl"> -->`, ""},
		{`<script>x = '<a href="/owl">'</script><textarea><img src="/owl"></textarea>`, ""},
		{`<img srcset="/owl 1x,/a,b.png 2x, /owl, data:image/png;base64,AA 3x">`, `<img srcset="../owl.png 1x, http://a.test/a,b.png 2x, ../owl.png, data:image/png;base64,AA 3x">`},
		{`<noscript><img src="/owl"></noscript>`, `<noscript><img src="../owl.png"></noscript>`},
		{`<img data-src="/owl" data-bg="red">`, `<img data-src="../owl.png" data-bg="red">`},
		{`<link rel=stylesheet href="/look?v=1" integrity="x" crossorigin>`, `<link rel="stylesheet" href="../look_v_1.css">`},
		{`<p style="background: URL( '/owl' )">`, `<p style="background: URL(&#39;../owl.png&#39;)">`},
		{`<style>/* url(/owl) */ a { content: "url(/owl)"; b: url(/\6f wl); c: url(#f); d: image-set("/owl" type("x")) }</style>`,
			`<style>/* url(/owl) */ a { content: "url(/owl)"; b: url(../owl.png); c: url(#f); d: image-set("../owl.png" type("x")) }</style>`},
		{`<a href="../owl"><base href="/x/y/" target="a"><a href="../../owl">`, `<a href="http://a.test/x/owl"><base target="a"><a href="../owl.png">`},
		{`<meta http-equiv="Content-Security-Policy" content="img-src 'self'"><meta http-equiv=refresh content="0;URL='/owl'">`, `<meta http-equiv="refresh" content="0; url=../owl.png">`},
		{`<svg><style/><image href="/owl"/></svg>`, `<svg><style/><image href="../owl.png"/></svg>`},
		{`<form method=post action="/owl">`, `<form method="post" action="http://a.test/owl">`},
	}
	exchanges := []exchange{
		answer("/docs/?floor=2", "text/html", "Rooms"), answer("/owl", "image/png", "owl"), answer("/gone", "text/html", "Here"),
		answer("/look?v=1", "text/css", `@import "/look?v=1"; @namespace url(/owl); a { b: url("/absent(1).png") }`),
		{URL: host + "/old", Head: "301 Moved\nLocation: /docs/?floor=2#moved"}, {URL: host + "/loop", Head: "302 Found\nLocation: /loop"},
		{URL: host + "/gone", Second: 1, Head: "404 Not Found"},
	}
	for i, c := range cases {
		exchanges = append(exchanges, answer(fmt.Sprint("/p/", i), "text/html", c[0]))
	}
	files, _ := mirrorOf(t, exchanges...)
	for i, c := range cases {
		if got := files[fmt.Sprintf("p/%d.html", i)]; got != c[1] && (c[1] != "" || got != c[0]) {
			t.Errorf("%s\n gave %s\n want %s", c[0], got, c[1])
		}
	}
	if got, want := files["look_v_1.css"], `@import "look_v_1.css"; @namespace url(/owl); a { b: url("http://a.test/absent\28 1\29 .png") }`; got != want {
		t.Errorf("the style sheet is %s, want %s", got, want)
	}
}

func TestEachURLGetsItsLatestWholeBody(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte("%PDF\x00\xff"))
	ok(t, w.Close())
	pdf := exchange{
		URL: host + "/get.php", Head: "200 OK\nContent-Type: application/pdf\nContent-Encoding: gzip\nTransfer-Encoding: chunked",
		Body: fmt.Sprintf("2\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", zipped.Bytes()[:2], zipped.Len()-2, zipped.Bytes()[2:]),
	}
	second := exchange{URL: host + "/a.txt", Second: 1, Head: "200 OK\nContent-Type: text/plain", Body: "two"}
	files, warnings := mirrorOf(t, pdf, answer("/a.txt", "text/plain", "one"), second,
		exchange{URL: second.URL, Second: 2, Head: "304 Not Modified", Original: &second},
		exchange{URL: second.URL, Second: 3, Head: "200 OK", Body: "th", Fields: "WARC-Truncated: disconnect"},
		exchange{URL: second.URL, Second: 4, Head: "503 Busy", Body: "busy"},
		exchange{URL: second.URL, Second: 5, Head: "200 OK", Body: "posted", Request: "POST /a.txt HTTP/1.1\r\n\r\nq=1"},
		exchange{URL: host + "/copy.pdf", Head: pdf.Head, Original: &pdf},
		exchange{URL: host + "/half.zip", Head: "200 OK", Body: "PK", Fields: "WARC-Truncated: length"},
		exchange{URL: host + "/orphan", Head: "304 Not Modified", Original: &exchange{URL: host + "/orphan", Second: 9}},
		exchange{URL: host + "/untyped", Head: "200 OK", Body: "<p>Sniffed"},
		answer("/text.html", "text/plain", "<script>"),
		answer("/latin", "text/html; charset=koi8-r", "<meta charset=utf-16>\xc4\xc1"),
		answer("/meta", "text/html", `<meta http-equiv=content-type content="text/html; charset=shift_jis">`+"\x93\xfa"),
	)
	want := map[string]string{
		"a.txt": "two", "get.php.pdf": "%PDF\x00\xff", "copy.pdf": "%PDF\x00\xff", "untyped.html": "<p>Sniffed",
		"text.html.txt": "<script>", "latin.html": "да", "meta.html": "日",
	}
	if fmt.Sprint(files) != fmt.Sprint(want) {
		t.Errorf("got %q\nwant %q", files, want)
	}
	if strings.Count(warnings, "\n") != 2 || !strings.Contains(warnings, "/half.zip") || !strings.Contains(warnings, "/orphan") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestARenderedPageIsItsDOMWithoutScripts(t *testing.T) {
	home, guide := answer("/", "text/html", "<script src=app.js></script>"), answer("/", "text/html", "shell")
	home.DOM = `<script src="app.js"></script><script>a("<b>")</script><a href="#/guide?id=b" onclick="go()">G</a><a href=" java` + "\n" + `script:go()"><img data-src="owl">`
	guide.Second, guide.Route, guide.DOM = 1, "#/guide", `<a href="#/">Home</a><a href="#b">`
	files, _ := mirrorOf(t, home, guide, answer("/owl", "image/png", "owl"))
	if got, want := files["index.html"], `<a href="guide.html#b">G</a><a><img data-src="owl.png" src="owl.png">`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := files["guide.html"], `<a href="index.html">Home</a><a href="#b">`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheStartPageLeadsToASeedThatOnlyALaterVisitRendered(t *testing.T) {
	seed, other, again := answer("/", "text/html", "Shell"), answer("/other", "text/html", "Other"), answer("/", "text/html", "Shell")
	other.Second, again.Second, again.DOM = 1, 2, "<p>Home"
	out := t.TempDir()
	_, err := writeInto(t, out, seed, other, again)
	ok(t, err)
	if start, _ := os.ReadFile(filepath.Join(out, startPage)); !strings.Contains(string(start), `"a.test/index.html"`) {
		t.Errorf("the start page is %s", start)
	}
}

func TestNamesAreSafeAndDistinctOnEverySystem(t *testing.T) {
	pieces := []string{"a", "A", "a.html", "index.html", "/", "/", "?", "%2e%2e", "%2f", "%5c", "con", "NUL.txt", ".", " ", "é", "e%CC%81", ":", "%00", "*", strings.Repeat("ü", 90)}
	random, s := rand.New(rand.NewPCG(1, 2)), &site{files: map[string]*file{}}
	for range 3000 {
		text := host + "/"
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		url, err := urls.Parse(text)
		ok(t, err)
		s.files[url] = &file{url: url, mediaType: []string{htmlType, cssType, "image/png", "x/y"}[random.IntN(4)]}
	}
	unsafe := regexp.MustCompile(`(?i)[<>:"\\|?*\x00-\x20]|\.(/|$)|(^|/)(\.|(con|nul)([./]|$))`)
	isFile := map[string]bool{}
	for _, f := range s.giveNames() {
		name := strings.ToLower(f.name)
		if isFile[name] || !filepath.IsLocal(name) || unsafe.MatchString(name) || len(name) > 215 {
			t.Fatalf("%s has the name %s", f.url, f.name)
		}
		isFile[name] = true
	}
	for name := range isFile {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if isFile[dir] {
				t.Fatalf("%s is a file and a folder", dir)
			}
		}
	}
	if len(isFile) != len(s.files) {
		t.Errorf("%d names for %d URLs", len(isFile), len(s.files))
	}
}

func TestNothingOutsideTheFolderNorTheUsersStartPageIsWritten(t *testing.T) {
	out, outside := t.TempDir(), t.TempDir()
	mine := filepath.Join(outside, "mine")
	ok(t, os.WriteFile(mine, []byte("mine"), 0o600))
	ok(t, os.WriteFile(filepath.Join(out, startPage), []byte("mine"), 0o600))
	ok(t, os.Mkdir(filepath.Join(out, "a.test"), 0o700))
	if os.Symlink(mine, filepath.Join(out, "a.test", "a.txt")) != nil || os.Symlink(outside, filepath.Join(out, "a.test", "dir")) != nil {
		t.Skip("this system has no symbolic links")
	}
	warnings, err := writeInto(t, out, answer("/a.txt", "text/plain", "site"))
	ok(t, err)
	if _, err := writeInto(t, out, answer("/dir/mine", "x/y", "site")); err == nil || !strings.Contains(warnings, "no start page") {
		t.Errorf("got %v, and the warnings %q", err, warnings)
	}
	for _, path := range []string{mine, filepath.Join(out, startPage)} {
		if content, _ := os.ReadFile(path); string(content) != "mine" {
			t.Errorf("%s has become %q", path, content)
		}
	}
}
