package urls

import (
	"strings"
	"testing"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
)

func TestResolve(t *testing.T) {
	const base = "http://h.example/a/b?q"
	for href, want := range map[string]string{
		"":                         base,
		"#top":                     base,
		"?":                        "http://h.example/a/b?",
		" /x ":                     "http://h.example/x",
		"c\n/d":                    "http://h.example/a/c/d",
		"/100%":                    "http://h.example/100%",
		"1:2.html":                 "http://h.example/a/1:2.html",
		`\x\y?d=a\b`:               `http://h.example/x/y?d=a\b`,
		"/%2e%2E/x/y/..":           "http://h.example/x/",
		"?z=1&a=%7e&&b;c d":        "http://h.example/a/b?z=1&a=%7e&&b;c%20d",
		"/caf\xe9":                 "http://h.example/caf%E9",
		"HTTP://u:p@EX.example:80": "http://ex.example/",
		"//Bücher.example":         "http://xn--bcher-kva.example/",
		"//0x7f.1":                 "http://127.0.0.1/",
		"//a.-1/":                  "http://a.-1/",
		"//[[::1]]/":               "",
		"//h.example:65536":        "",
		"mailto:a@h.example":       "",
		"java\nscript:go()":        "",
	} {
		if got := resolve(base, href); got != want {
			t.Errorf("%q: got %q, want %q", href, got, want)
		}
	}
	if got := resolve(base, "//"+strings.Repeat("é", maxHostText)); got != "" {
		t.Errorf("a huge host gave %d bytes", len(got))
	}
}

func TestResolveKeepsWhatIsInDst(t *testing.T) {
	var b Base
	b.Reset("http://h.example/a/", nil)
	dst := []byte("x/y/")
	dst, _ = b.Resolve(dst, []byte("../../../c"))
	dst, ok := b.Resolve(dst, []byte("http://bad host/"))
	if want := "x/y/http://h.example/c"; ok || string(dst) != want {
		t.Errorf("got %q, %v; want %q, false", dst, ok, want)
	}
}

func TestRebase(t *testing.T) {
	var b Base
	for href, want := range map[string]string{
		"../z/":                      "http://h.example/z/x",
		"https://cdn.example/v1/i?q": "https://cdn.example/v1/x",
		"":                           "http://h.example/a/x",
		"http://bad host/":           "http://h.example/a/x",
		" JavaScript:void(0)":        "http://h.example/a/x",
		"ftp://h.example/":           "",
	} {
		b.Reset("http://h.example/a/b", nil)
		b.Rebase([]byte(href))
		if got, _ := b.Resolve(nil, []byte("x")); string(got) != want {
			t.Errorf("base %q: got %q, want %q", href, got, want)
		}
		if got, _ := b.Resolve(nil, []byte("http://o.example")); string(got) != "http://o.example/" {
			t.Errorf("base %q: an absolute link gave %q", href, got)
		}
	}
}

func TestPageEncodingAppliesToQueryOnly(t *testing.T) {
	var b Base
	for _, c := range []struct{ charset, href, want string }{
		{"gbk", "/天?c=北京", "/%E5%A4%A9?c=%B1%B1%BE%A9"},
		{"windows-1252", "/é?é€ &#x", "/%C3%A9?%E9%80%20&"},
		{"windows-1252", "/?é天é", "/?%E9%26%2322825%3B%E9"},
		{"shift_jis", "/?表", `/?%95\`},
		{"iso-2022-jp", "/?aあb", "/?a%1B$B$%22%1B(Bb"},
		{"utf-8", "/?é", "/?%C3%A9"},
	} {
		page, _ := charset.Lookup(c.charset)
		b.Reset("http://h/", page)
		if got, _ := b.Resolve(nil, []byte(c.href)); string(got) != "http://h"+c.want {
			t.Errorf("%s %q: got %q, want %q", c.charset, c.href, got, c.want)
		}
	}
	b.Reset("http://h/", charmap.KOI8R)
	if got, _ := b.Resolve(nil, []byte("?я天")); string(got) != "http://h/?%D1%26%2322825%3B" {
		t.Errorf("an encoder that fails on what it lacks: got %q", got)
	}
}

var commonLinks = []string{
	"#section-2", "", "functions.html#len", "/docs/3/library/index.html", "../reference/datamodel.html#objects", "./a/../b",
	"?page=2&sort=new", "/search?q=a%20b", "/été/my notes", "//cdn.example.net/app.js", "https://docs.example.org/3/faq/",
	"http://127.0.0.2:8080/p/1", "HTTPS://WWW.Example.COM:443/", "mailto:a@example.org", " /padded ",
}

func commonWork() func() {
	var b Base
	var hrefs [][]byte
	for _, href := range commonLinks {
		hrefs = append(hrefs, []byte(href))
	}
	dst := make([]byte, 0, 256)
	return func() {
		b.Reset("https://docs.example.org/3/library/os.html?v=1", nil)
		for _, href := range hrefs {
			dst, _ = b.Resolve(dst[:0], href)
		}
	}
}

type hotCase struct {
	name        string
	work        func()
	allocations float64
}

func hotCases() []hotCase {
	const url = "https://www.example.co.uk:81/docs/3/library/index.html?b"
	filter, buffer := NewParamFilter([]string{"utm_*"}), make([]byte, 0, 64)
	return []hotCase{
		{"Resolve", commonWork(), 0},
		{"Parse", func() { _, _ = Parse(url) }, 0},
		{"Split", func() { FingerprintString(Split(url).Host) }, 0},
		{"Apply", func() { filter.Apply(append(buffer, "http://h/a;b=1?utm_x=1&c"...)) }, 0},
		{"SURT", func() { SURT(url) }, 1},
	}
}

func TestAllocations(t *testing.T) {
	for _, c := range hotCases() {
		if n := testing.AllocsPerRun(20, c.work); n > c.allocations {
			t.Errorf("%s allocates %v times, want %v", c.name, n, c.allocations)
		}
	}
}

func BenchmarkHotPath(b *testing.B) {
	for _, c := range hotCases() {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.work()
			}
		})
	}
}
