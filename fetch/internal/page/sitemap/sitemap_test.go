package sitemap

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"

	"github.com/troupe-crawler/troupe/internal/model"
)

func read(body string) (found []string, err error) {
	err = Read(Source{URL: "http://h/feeds/all", Body: []byte(body)}, func(address []byte, kind model.Kind) {
		if kind == model.KindSitemap {
			found = append(found, "sitemap "+string(address))
		} else {
			found = append(found, string(address))
		}
	})
	return found, err
}

func zipped(body string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write([]byte(body))
	_ = w.Close()
	return b.String()
}

func wide(body string) string {
	body, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	return body
}

const one = `<urlset><url><loc>a</loc></url></urlset>`

var cases = []struct{ why, body, want string }{
	{"a mark and blanks first", "\uFEFF\n <?xml version='1.0'?><!-- c -->" + one, "a"},
	{"text in pieces", `<urlset><url><loc> <![CDATA[a&]]>b&amp;c </loc></url><url><loc>d?e&copy=1&f</loc></url></urlset>`, "a&b&c|d?e&copy=1&f"},
	{"extensions", `<urlset><url><image:image><image:loc>no</image:loc></image:image><x:loc>no</x:loc><image><loc>no</loc></image><loc>a</loc></url></urlset>`, "a"},
	{"a prefix", `<s:urlset><s:url><s:loc>a</s:loc></s:url></s:urlset>`, "a"},
	{"an entry left open", `<urlset><url><loc>a</loc><url><loc>b</loc></url></urlset>`, "a|b"},
	{"a footer", one + "\n<b>cached & served", "a"},
	{"an index", `<sitemapindex><sitemap><loc>a</loc><lastmod>no</lastmod></sitemap></sitemapindex>`, "sitemap a"},
	{"RSS", `<rss><channel><link>no</link><item><guid>http://no</guid><atom:link href="no"/><link>a</link></item>
		<item><guid>http://b</guid></item><item><guid>no-url</guid></item></channel></rss>`, "a|http://b"},
	{"RSS 1.0", `<rdf:RDF><channel><link>no</link></channel><item><link>a</link></item></rdf:RDF>`, "a"},
	{"Atom", `<feed><link href="no"/><entry><link rel="edit" href="no"/><link href="a"/></entry><entry><link rel="alternate" href="b"/></entry></feed>`, "a|b"},
	{"xml:base at each level", `<feed xml:base="/a/"><entry xml:base="b/"><link xml:base="c/" href="1"/></entry><entry><link href="2"/></entry>
		<entry xml:base="//other/"><link rel="edit" xml:base="no/" href="no"/><link href="3"/></entry></feed>`, "http://h/a/b/c/1|http://h/a/2|http://other/3"},
	{"xml:base in RSS", `<rss base="no/"><channel xml:base="a/"><item><link>1</link></item></channel></rss>`, "http://h/feeds/a/1"},
	{"a declared charset", "<?xml version='1.0' encoding='ISO-8859-1'?><urlset><url><loc>\xe9</loc></url></urlset>", "é"},
	{"UTF-16", wide(`<?xml version="1.0" encoding="UTF-16"?>` + one), "a"},
	{"gzip, with stray bytes", zipped(one) + "<!-- 12 ms -->", "a"},
	{"text", "# pages\r\nhttp://a \r\n\r\nnone\nHTTPS://b\rhttp://c", "http://a|HTTPS://b|http://c"},
	{"text in UTF-16 and gzip", zipped(wide("http://a\r\n")), "http://a"},
	{"nothing", " \n", ""},
}

func TestForms(t *testing.T) {
	for _, c := range cases {
		if got, err := read(c.body); err != nil || strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.why, got, err, c.want)
		}
	}
}

func TestOtherDocuments(t *testing.T) {
	for _, body := range []string{"<!DOCTYPE html><html><url><loc>a</loc></url>", "See\nhttp://a", "\x1f\x8bx", zipped("\x7fELF"), "<<"} {
		if got, err := read(body); len(got) > 0 || !errors.Is(err, ErrOther) {
			t.Errorf("%q: got %q, %v", body, got, err)
		}
	}
}

func TestDamageKeepsEarlierEntries(t *testing.T) {
	const start = `<urlset><url><loc>http://a</loc></url>`
	for _, body := range []string{
		start, start + "<url><loc>http://cut", start + "<<url><loc>b</loc></url></urlset>",
		zipped(start + "<url " + strings.Repeat("aa", maxToken) + "></url></urlset>"),
		strings.TrimSuffix(zipped("http://a\nhttp://cut"), "\x00"),
	} {
		got, err := read(body)
		if !slices.Equal(got, []string{"http://a"}) || err == nil || !strings.Contains(err.Error(), "after 1 entries") {
			t.Errorf("%.80q: got %q, %v", body, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	full := strings.Repeat("http://a\n", MaxEntries)
	if got, err := read(full); len(got) != MaxEntries || err != nil {
		t.Errorf("at the limit: %d entries, %v", len(got), err)
	}
	if got, err := read(full + "http://b"); len(got) != MaxEntries || !errors.Is(err, ErrLimit) {
		t.Errorf("past the limit: %d entries, %v", len(got), err)
	}
	megabyte := zipped("http://" + strings.Repeat("a", 1<<20-8) + "\n")
	if got, err := read(strings.Repeat(megabyte, 5000)); len(got) != 50 || !errors.Is(err, ErrLimit) {
		t.Errorf("past the size limit: %d entries, %v", len(got), err)
	}
}

func TestCrawlerCommons(t *testing.T) {
	const dir = "../../../../../shared/data/crawler-commons"
	table, err := os.ReadFile(filepath.Join(dir, "sitemaps-expected.tsv"))
	if err != nil {
		t.Skipf("the sitemaps of crawler-commons are not here: %v", err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		body, err := os.ReadFile(filepath.Join(dir, cells[0]))
		if err != nil {
			t.Fatal(err)
		}
		got, err := read(string(body))
		if err != nil || strconv.Itoa(len(got)) != cells[1] {
			t.Errorf("%s: %d URLs, %v; want %s", cells[0], len(got), err, cells[1])
		}
		for _, address := range got {
			if strings.HasPrefix(address, "sitemap ") != (cells[2] == "index") {
				t.Errorf("%s, of the form %s, gave %q", cells[0], cells[2], address)
			}
		}
	}
}

// FuzzRead checks that a sitemap that is cut short gives only entries of the whole.
func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		whole, err := read(body)
		if errors.Is(err, ErrOther) && len(whole) > 0 || slices.Contains(whole, "") {
			t.Fatalf("got %q, %v", whole, err)
		}
		if !strings.HasPrefix(body, "<") {
			return
		}
		if half, _ := read(body[:len(body)/2]); len(half) > len(whole) || !slices.Equal(half, whole[:len(half)]) {
			t.Fatalf("half gave %q, and the whole %q", half, whole)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	body := []byte("<urlset>" + strings.Repeat("<url><loc>https://example.com/a/page.html</loc><lastmod>2020-01-01</lastmod></url>\n", 1000) + "</urlset>")
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		if err := Read(Source{Body: body}, func([]byte, model.Kind) {}); err != nil {
			b.Fatal(err)
		}
	}
}
