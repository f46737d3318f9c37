package page

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

type config = settings.Config

const here = "http://site.test/dir/page"

func parser(t testing.TB, change func(*config)) *Parser {
	t.Helper()
	cfg := settings.Default()
	if change != nil {
		change(&cfg)
	}
	p, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func html(body string) Input {
	return Input{URL: here, ContentType: "text/html; charset=utf-8", Body: []byte(body)}
}

// listed checks each link's hashes, and spells the links without the page's origin.
func listed(t *testing.T, out Output) string {
	t.Helper()
	var list []string
	for link := range out.Links.All() {
		if link.Requisite == model.GuessedFavicon {
			continue
		}
		url := string(link.URL)
		if link.Fingerprint != urls.FingerprintString(url) || link.Partition != urls.PartitionOf(urls.Split(url).Host) {
			t.Errorf("%s has the wrong hashes", url)
		}
		if url = strings.TrimPrefix(url, "http://site.test"); link.Kind != model.KindPage {
			url = link.Kind.String() + ":" + url
		}
		list = append(list, url)
	}
	return strings.Join(list, " ")
}

func TestLinks(t *testing.T) {
	p := parser(t, func(c *config) { c.Crawl.Requisites, c.Crawl.DropParams = true, []string{"utm_*"} })
	const sitemap = `<?xml version="1.0"?><urlset><url><loc>http://site.test/a</loc></url></urlset>`
	for _, c := range []struct {
		why, body string
		in        Input
		want      string
	}{
		{"each once, without the page itself", `<a href=a><a href="./a#x"><a href=#y><a href=""><a href=page><a href=mailto:a@b><a href="http://[">`, Input{}, "/dir/a"},
		{"other hosts", `<a href=//a><a href=https://b/x><a href=//site.test.example/><a href=//site.test:81/>`, Input{}, "http://a/ https://b/x .example/ :81/"},
		{"dropped parameters", `<a href="a?utm_x=1&b"><a href="a?b"><a href="?utm_y">`, Input{}, "/dir/a?b"},
		{"the first base, for the whole page", `<a href=a><base href=/one/><base href=/two/><a href=#b><img src="">`, Input{}, "/one/a /one/"},
		{"the Refresh header knows no base", `<base href=/b/><meta http-equiv=refresh content="0;m">`, Input{Refresh: "0; url=h"}, "/dir/h /b/m"},
		{"a link that is also a requisite", `<a href=/i><img src=/i><img src=/i>`, Input{}, "/i requisite:/i"},
		{"a page fetched as a requisite", `<a href=/a><img src=/i>`, Input{Kind: model.KindRequisite}, ""},
		{"a style sheet", `@import "a";b{c:url(é)}`, Input{Kind: model.KindRequisite, ContentType: "text/css"}, "requisite:/dir/a requisite:/dir/%C3%A9"},
		{"XHTML", `<script src="/s"/><a href="/a"/>`, Input{ContentType: "application/xhtml+xml"}, "requisite:/s /a"},
		{"SVG", `<svg><a xlink:href="/a"/></svg>`, Input{ContentType: "image/svg+xml"}, "/a"},
		{"a checked link", `<a href=/a>`, Input{Kind: model.KindCheck}, ""},
		{"a sitemap of any type", sitemap, Input{Kind: model.KindSitemap, ContentType: "image/png", RobotsTags: []string{"none"}}, "/a"},
		{"an index", `<sitemapindex><sitemap><loc>/s</loc></sitemap></sitemapindex>`, Input{Kind: model.KindSitemap}, "sitemap:/s"},
		{"a seed that is a sitemap", sitemap, Input{Seed: true, ContentType: "text/xml"}, "/a"},
		{"one that is served as HTML", sitemap, Input{Seed: true}, "/a"},
		{"a seed that is a list", "http://site.test/a\n", Input{Seed: true, ContentType: "text/plain"}, "/a"},
		{"a seed that is prose", "See\nhttp://site.test/a <a href=b>", Input{Seed: true, ContentType: "text/plain"}, ""},
		{"a seed that is XHTML", `<?xml version="1.0"?><html><a href="/a">`, Input{Seed: true}, "/a"},
		{"a feed that is no seed", sitemap, Input{ContentType: "text/xml"}, ""},
	} {
		c.in.URL, c.in.Body = here, []byte(c.body)
		if c.in.ContentType == "" {
			c.in.ContentType = "Text/HTML ;charset=utf-8"
		}
		out := p.Parse(t.Context(), c.in)
		if got := listed(t, out); got != c.want || out.Problem != nil || out.Truncated || out.Content != nil {
			t.Errorf("%s: got %q and %+v; want %q", c.why, got, out, c.want)
		}
	}
}

func TestWants(t *testing.T) {
	p := parser(t, nil)
	for contentType, want := range map[string]bool{"text/html, text/html": true, "text/css": false, "text/plain": false, "image/png": false} {
		if p.Wants(model.KindPage, false, contentType) != want {
			t.Errorf("%s: want %v", contentType, want)
		}
	}
}

func TestDamagedSitemapKeepsItsLinks(t *testing.T) {
	out := parser(t, nil).Parse(t.Context(), Input{URL: here, Kind: model.KindSitemap, Body: []byte("<urlset><url><loc>/a</loc></url><url>")})
	if got := listed(t, out); got != "/a" || out.Problem == nil {
		t.Errorf("got %q, %v", got, out.Problem)
	}
}

func TestNofollow(t *testing.T) {
	p := parser(t, func(c *config) { c.Crawl.Requisites, c.Fetch.UserAgent = true, "Mozilla/5.0 (compatible; MyBot/1.0)" })
	for _, c := range []struct {
		meta, header string
		want         bool
	}{
		{`name=robots content="NOINDEX,NOFOLLOW"`, "", true},
		{`name=robots content="noindex nofollow"`, "", true},
		{`name=mybot content=none`, "", true},
		{`name=otherbot content=nofollow`, "", false},
		{`name=robots content="noindex, max-image-preview: none"`, "", false},
		{"", "noarchive, nofollow", true},
		{"", "MYBOT: noindex, nofollow", true},
		{"", "otherbot: noindex, nofollow", false},
		{"", "otherbot: noindex, mybot: none", true},
		{"", "unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, nofollow", true},
	} {
		in := html("<a href=/a><meta " + c.meta + "><img src=/i>")
		in.RobotsTags = []string{c.header}
		want := "/a requisite:/i"
		in.IgnoreNofollow = true
		if listed(t, p.Parse(t.Context(), in)) != want {
			t.Errorf("%+v was not ignored", c)
		}
		in.IgnoreNofollow = false
		if c.want {
			want = "requisite:/i"
		}
		if out := p.Parse(t.Context(), in); out.Nofollow != c.want || listed(t, out) != want {
			t.Errorf("%+v: got %v, %q", c, out.Nofollow, listed(t, out))
		}
	}
}

func TestLinkLimits(t *testing.T) {
	var body strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&body, "<a href=%d><a href=%d>", i, i/2)
	}
	for limit, truncated := range map[int]bool{2000: false, 1999: true} {
		out := parser(t, func(c *config) { c.Limits.LinksPerPage = limit }).Parse(t.Context(), html(body.String()+"<title>t</title>"))
		if n := len(slices.Collect(out.Links.All())); n != limit || out.Truncated != truncated || out.Title != "t" {
			t.Errorf("limit %d: %d links, truncated %v, title %q", limit, n, out.Truncated, out.Title)
		}
	}
	out := parser(t, nil).Parse(t.Context(), html("<base href=/"+strings.Repeat("a", 1<<20)+"/>"+strings.Repeat("<a href=a>", 100_000)))
	if !out.Truncated {
		t.Error("a huge base was resolved for every link")
	}
}

func TestTitle(t *testing.T) {
	p := parser(t, nil)
	if got := p.Parse(t.Context(), html("<svg><title>no</title></svg><title>\n a &amp;\t\x1b b\xff </title><title>no</title>")).Title; got != "a & b\uFFFD" {
		t.Errorf("got %q", got)
	}
	if got := p.Parse(t.Context(), html("<title>"+strings.Repeat("天", 10_000))).Title; len(got) != maxTitle/3*3 || !utf8.ValidString(got) {
		t.Errorf("a long title has %d bytes", len(got))
	}
}

func TestCharsets(t *testing.T) {
	p := parser(t, nil)
	for _, c := range []struct{ why, contentType, forced, opening, letter, title, link string }{
		{"the header", "text/html; charset=latin1", "", "", "\xe9", "é", "/%C3%A9?%E9"},
		{"a meta element", "text/html", "", "<meta charset=gbk>", "\xcc\xec", "天", "/%E5%A4%A9?%CC%EC"},
		{"a second byte in ASCII's range", "text/html; charset=shift_jis", "", "", "\x83\x41", "ア", "/%E3%82%A2?%83A"},
		{"a mark beats the header", "text/html; charset=latin1", "", bom, "é", "é", "/%C3%A9?%C3%A9"},
		{"the host's setting beats both", "text/html; charset=utf-8", "koi8-r", "<meta charset=gbk>", "\xc1", "а", "/%D0%B0?%C1"},
	} {
		body := c.opening + strings.ReplaceAll("<title>*</title><a href='/*?*'>", "*", c.letter)
		for _, wantText := range []bool{false, true} {
			out := p.Parse(t.Context(), Input{URL: here, ContentType: c.contentType, Charset: c.forced, Body: []byte(body), WantText: wantText})
			if out.Title != c.title || listed(t, out) != c.link || bytes.Contains(out.Text, []byte(c.title)) != wantText {
				t.Errorf("%s: got %q, %q, %q", c.why, out.Title, listed(t, out), out.Text)
			}
		}
	}
	wide := []byte("\xff\xfe")
	for _, c := range []byte("<a href=?\xe9>") {
		wide = append(wide, c, 0)
	}
	out := p.Parse(t.Context(), Input{URL: here, ContentType: "text/html", Body: wide, WantText: true})
	if listed(t, out) != "/dir/page?%C3%A9" || string(out.Text) != "<a href=?é>" {
		t.Errorf("UTF-16: got %q, %q", listed(t, out), out.Text)
	}
}

func TestDeclarationsOfACharset(t *testing.T) {
	const koi, other = "\xc1", "\xe9" // "а" in KOI8-R, and "é" in windows-1252
	long := "<script>" + strings.Repeat(`"<meta charset=gbk>";`, 100) + "</script>"
	p := parser(t, nil)
	for _, c := range []struct{ why, contentType, body, want string }{
		{"an untidy header", `text/html;; charset="koi8-r"; secure; charset=gbk`, koi, "а"},
		{"an unknown label in the header", "text/html; charset=none", "<meta charset=koi8-r>" + koi, "а"},
		{"a meta element late in the head", "text/html", long + "<meta charset=none><META CHARSET=KOI8-R><meta charset=gbk>" + koi, "а"},
		{"it beats bytes that are valid UTF-8", "text/html", long + "<meta charset=latin1>é", "Ã©"},
		{"a meta element in the body", "text/html", long + "<a href=a></a><meta charset=koi8-r>" + koi, "а"},
		{"http-equiv", "text/html", `<meta content="text/html; charset = 'koi8-r'" http-equiv=Content-Type>` + koi, "а"},
		{"content alone", "text/html", `<meta content="charset=koi8-r"><!-- <meta charset=koi8-r> -->` + other + " ", "é "},
		{"a meta element cannot mean UTF-16", "text/html", "<meta charset=utf-16>é", "é"},
		{"x-user-defined", "text/html", "<meta charset=x-user-defined>" + other, "é"},
		{"undeclared UTF-8", "text/html", long + "é", "é"},
		{"the same, cut in a character", "text/html", long + "é\xe5\xa4", "é\xe5\xa4"},
		{"undeclared and not UTF-8", "text/html", long + "caf" + other, "café"},
		{"an XML declaration in HTML", "text/html", `<?xml version="1.0" encoding="koi8-r"?>` + koi, "а"},
		{"in HTML a meta element beats it", "text/html", `<?xml version="1.0" encoding="gbk"?><meta charset=koi8-r>` + koi, "а"},
		{"in XHTML it beats a meta element", "application/xhtml+xml", `<?xml version='1.0' encoding='koi8-r'?><meta charset="gbk"/>` + koi, "а"},
		{"XHTML is UTF-8 by default", "application/xhtml+xml", `<meta charset="gbk"/>é`, "é"},
		{"SVG", "image/svg+xml", `<?xml version="1.0" encoding="koi8-r"?>` + koi, "а"},
		{"the header beats it", "text/xml; charset=koi8-r", `<?xml version="1.0" encoding="gbk"?>` + koi, "а"},
		{"UTF-16 without a mark", "text/xml", "<\x00?\x00\xe9\x00", "<?é"},
		{"a style sheet", "text/css", `@charset "koi8-r";` + koi, "а"},
		{"plain text has no markup", "text/plain", "<meta charset=koi8-r>" + other + " ", "é "},
	} {
		if got := p.Text(Input{ContentType: c.contentType, Body: []byte(c.body)}); !bytes.HasSuffix(got, []byte(c.want)) {
			t.Errorf("%s: got %q, want it to end in %q", c.why, got[max(0, len(got)-20):], c.want)
		}
	}
}

func TestAFeedHasTheCharsetOfItsHeader(t *testing.T) {
	for _, declaration := range []string{"", `<?xml version="1.0" encoding="gbk"?>`} {
		body := declaration + "<rss><item><link>/\xc1</link></item></rss>"
		out := parser(t, nil).Parse(t.Context(), Input{URL: here, Seed: true, ContentType: "application/rss+xml; charset=koi8-r", Body: []byte(body)})
		if got := listed(t, out); got != "/%D0%B0" || out.Problem != nil || !out.Sitemap {
			t.Errorf("after %q: got %q, %+v", declaration, got, out)
		}
	}
}

func TestForward(t *testing.T) {
	p := parser(t, nil)
	for _, c := range []struct{ header, body, want string }{
		{"", `<meta http-equiv=refresh content="5; url=a"><meta http-equiv=refresh content="0; url=b"><base href=/new/>`, "http://site.test/new/a"},
		{"0; url=/h", `<meta http-equiv=refresh content="0; url=/a">`, "http://site.test/h"},
		{"", `<meta http-equiv=refresh content="0; url=page#top">`, ""},
		{"", `<meta http-equiv=refresh content="1800; url=/login">`, ""},
	} {
		in := html(c.body)
		in.Refresh = c.header
		if got := p.Parse(t.Context(), in).Forward; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestFollow(t *testing.T) {
	p := parser(t, func(c *config) {
		c.Limits.ExtractMemory = 1e6
		c.Crawl.Requisites, c.Extract.Follow, c.Extract.Facts = true, ".in, link[rel=next]", []settings.Fact{settings.FactRobots}
	})
	const body = `<base href=/b/><link rel=next href=n><a href=out></a><img src=i><p class=in><a href=a></a></p><a class=in href=b>`
	if got := listed(t, p.Parse(t.Context(), html(body))); got != "requisite:/b/i /b/n /b/a /b/b" {
		t.Errorf("got %q", got)
	}
	out := p.Parse(t.Context(), html("<meta name=robots content='NoIndex, nofollow'>"+body))
	if got := listed(t, out); got != "requisite:/b/i" || !slices.Equal(out.Content.Robots, []string{"noindex", "nofollow"}) {
		t.Errorf("with nofollow: got %q, %q", got, out.Content.Robots)
	}
	out = p.Parse(t.Context(), html("<title>t</title><a href=/out></a>"+strings.Repeat("<br>", 10_000)))
	if got := listed(t, out); got != "/out" || out.Problem == nil || out.Title != "t" {
		t.Errorf("a refused page: got %q, %+v", got, out)
	}
}

func TestConcurrentUse(t *testing.T) {
	p := parser(t, func(c *config) { c.Extract.Markdown = true })
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			url := fmt.Sprintf("http://h%d.test/", i)
			for range 20 {
				out := p.Parse(t.Context(), html("<a href="+url+">x</a>"))
				if listed(t, out) != url || out.Content.Markdown != "[x]("+url+")" {
					t.Errorf("%s: got %q, %q", url, listed(t, out), out.Content.Markdown)
				}
			}
		})
	}
	wg.Wait()
}
