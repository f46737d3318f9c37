package scan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

func entry(role Role, value string) string {
	return [...]string{
		"link", "refresh", "requisite", "base", "title", "robots", "forward", "charset", "related",
		"requisite", "requisite", "lazy", "frame", "preview", "feed", "import", "importmap", "requisite", "srcdoc",
	}[role] + " " + value
}

type record []string

func (r *record) Found(role Role, value []byte) bool {
	*r = append(*r, entry(role, string(value)))
	return true
}

func scanHTML(page []byte, o Options) []string {
	var r record
	new(Scanner).HTML(page, o, &r)
	return r
}

// addresses returns the requisites that run reports.
func addresses(run func(*Scanner, *record)) []string {
	var r record
	run(new(Scanner), &r)
	for i := range r {
		r[i] = strings.TrimPrefix(r[i], "requisite ")
	}
	return r
}

func scanCSS(css string) []string {
	return addresses(func(s *Scanner, r *record) { s.CSS([]byte(css), r) })
}

var htmlCases = []struct{ why, page, want string }{
	{"each kind of link", `<a href=a><AREA HREF='b'><frame src="c"><iframe src = d></iframe>`, "link a|link b|link c|link d"},
	{"no others", `<link href=a><img src=b><abbr href=c><a data-href=d><a xlink:href=e></a href=f>`, ""},
	{"the first of two attributes", `<a href=a HREF=b>`, "link a"},
	{"no space between attributes", `<a id="x"href="a"/><a/href=b/>`, "link a|link b/"},
	{"markup in a value", `<p title="<a href=no>" x='>'><a title=">" href=a>`, "link a"},
	{"a quote inside a bare value", `<p x=y="><a href=a>">`, "link a"},
	{"a tag that is cut short", `<a href=a><a href="b"`, "link a"},
	{"comments", `<!-- <a href=no> --><!--><a href=a><!---><a href=b><!-- --!><a href=c><!--!><a href=no>`, "link a|link b|link c"},
	{"bogus comments", `<?php <a href=no><![CDATA[><a href=a>]]></ <a href=no>`, "link a"},
	{"raw text", `<style><a href=no></style><textarea><a href=no></TEXTAREA ><xmp></xmps><a href=no></xmp><a href=a><plaintext></plaintext><a href=no>`, "link a"},
	{"a script", `<script>"<a href=no></scripts>"</script><script/><a href=no></script><a href=a>`, "link a"},
	{"a script that writes a script", `<script><!--<script></script><a href=no>--></script><a href=a>`, "link a"},
	{"the same after a comparison", `<script><!-- 1 < 2 <script></script><a href=no>--></script><a href=a>`, "link a"},
	{"an open comment in a script", `<script><!-- </script><a href=a>`, "link a"},
	{"noscript", `<noscript><a href=a></noscript>`, "link a"},
	{"templates", `<template><base href=no><template></template><a href=no></template><template shadowrootmode=open><a href=a></template>`, "link a"},
	{"SVG", `<svg><title>no</title><script/><a xlink:href=a /><a xlink:href=no href=b><![CDATA[><a href=no>]]></svg><title>t</title>`, "link a|link b|title t"},
	{"a slash in a bare value", `<svg><script src=a src=/><a href=no></script><a href=a>`, "link a"},
	{"an empty SVG", `<svg/><title>t</title>`, "title t"},
	{"entities", `<a href="?a&amp;b&copy=1&copy;=&reg&region&notit;&#x41&#66;&uuml;&semi;&">`, "link ?a&b&copy=1©=®&region&notit;ABü;&"},
	{"a title", `<title>a <b> &copyb &lt;</title>`, "title a <b> ©b <"},
	{"bytes that are not UTF-8", "<a href=\"\xe9\">", "link \uFFFD"},
	{"base", `<base target=x><base href=/b/>`, "base /b/"},
	{"refresh", `<meta content="0;URL=a&amp;b" HTTP-EQUIV=Refresh><meta http-equiv=refresh content=5><meta name=refresh content="0;no">`, "forward a&b"},
	{"a late refresh", `<meta http-equiv=refresh content="30.9;a"><meta http-equiv=refresh content="31;b">`, "forward a|refresh b"},
	{"the next page", `<li><link rel=next href=a><LINK href=b REL="prefetch NEXT"><link href=no><link rel=nexts href=no><li rel=next href=no>` +
		strings.Repeat("<li>", 40) + `<Link rel=next href=c>` + strings.Repeat("<li>", 40), "link a|link b|link c"},
	{"robots", `<meta name=ROBOTS content=a><meta name=Troupe content=b><meta name=other content=no><meta content=no>`, "robots a|robots b"},
}

func TestHTML(t *testing.T) {
	for _, c := range htmlCases {
		if got := strings.Join(scanHTML([]byte(c.page), Options{Token: "troupe"}), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestOptions(t *testing.T) {
	got := scanHTML([]byte("<script src=x /><a href='\xe9&euro;'/>"), Options{XML: true, Decoder: charmap.Windows1252.NewDecoder()})
	if !slices.Equal(got, []string{"link é€"}) {
		t.Errorf("got %q", got)
	}
}

var requisiteCases = []struct{ page, want string }{
	{`<img src=a srcset="b 1x, c,d 2x,e, f (g, h) 3x,,i">`, "a|b|c,d|e|f|i"},
	{`<video src=a poster=b><source src=c srcset=d><track src=e></video><audio src=f>`, "a|b|c|d|e|f"},
	{`<script src=a></script><embed src=b><object data=c><input type=IMAGE src=d><input src=no><td background=e>`, "a|b|c|d|e"},
	{`<link rel="shortcut ICON" href=a><link href=b rel=stylesheet><link rel=preload imagesrcset="c 1x"><link rel=apple-touch-icon-precomposed href=d><link rel=prev href=no>`, "a|b|c|d"},
	{`<p style="background:url(&quot;a&quot;)"><style>@import "b&amp;";</style>`, "a|b&amp;"},
	{`<svg><image xlink:href=a /><use href=b /></svg><use href=no>`, "a|b"},
}

func TestRequisites(t *testing.T) {
	for _, c := range requisiteCases {
		got := addresses(func(s *Scanner, r *record) { s.HTML([]byte(c.page), Options{Requisites: true}, r) })
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", c.page, got, c.want)
		}
		if got := scanHTML([]byte(c.page), Options{}); len(got) > 0 {
			t.Errorf("%s: got %q unasked", c.page, got)
		}
	}
}

var cssCases = []struct{ css, want string }{
	{`a{b:url(a) URL( "b c" ) url( 'c)' ) url( d )}`, "a|b c|c)|d"},
	{`@import"a";@IMPORT /* x */ 'b' print;@import url(c);a{content:"no"}`, "a|b|c"},
	{`/* url(no) */a{content:"url(no)";b:myurl(no);c:url(#no);d:url()}`, ""},
	{`a{b:url(a\)b) url("c\"d") url(\65 f\67)}`, `a)b|c"d|efg`},
	{"a{b:url(no no) url(n'o) url(\"no\n);c:url(a)}", "a"},
	{`a{b:image-set("a" 1x, url(b) 2x, "c" type("no")) "no"}`, "a|b|c"},
	{`@namespace svg url(no);@font-face{src:url(a) format("no")}`, "a"},
	{`.a\"b{c:url(a)}`, "a"},
}

func TestCSS(t *testing.T) {
	for _, c := range cssCases {
		if got := strings.Join(scanCSS(c.css), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.css, got, c.want)
		}
	}
}

// FuzzCSS reads any text as a style sheet, then as an address with every character escaped.
func FuzzCSS(f *testing.F) {
	for _, c := range cssCases {
		f.Add(c.css)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, address := range scanCSS(text) {
			if address == "" || !strings.Contains(text, `\`) && !strings.Contains(text, address) {
				t.Fatalf("%q gave %q", text, address)
			}
		}
		if !utf8.ValidString(text) {
			return
		}
		var escaped strings.Builder
		for _, c := range text {
			fmt.Fprintf(&escaped, `\%x `, c)
		}
		got := scanCSS(fmt.Sprintf(`@import "/%s";a{b:url(/%[1]s)}`, &escaped))
		if !slices.Equal(got, []string{"/" + text, "/" + text}) {
			t.Fatalf("%q came back as %q", text, got)
		}
	})
}

var refreshCases = []struct{ content, want string }{
	{"0;url=a", "a"}, {" 1.5 , URL = \n a ", "a "}, {"0 a", "a"}, {".5;'a'b", "a"}, {`0; url="a`, "a"},
	{"0;url.html", "url.html"}, {"0; url=a;b", "a;b"}, {"5", ""}, {"5;", ""}, {"0;url=", ""}, {"url=a", ""}, {"5s;url=a", ""},
}

func TestRefreshTarget(t *testing.T) {
	for _, c := range refreshCases {
		if got, _, ok := RefreshTarget([]byte(c.content)); string(got) != c.want || ok != (c.want != "") {
			t.Errorf("%q: got %q, %v; want %q", c.content, got, ok, c.want)
		}
	}
}

func FuzzSrcsetAndRefresh(f *testing.F) {
	for _, c := range refreshCases {
		f.Add([]byte(c.content))
	}
	f.Add([]byte("a 1x, b,c 2x,d, e (f, g) 3x,,h"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if target, _, ok := RefreshTarget(text); ok != (len(target) > 0) || !bytes.Contains(text, target) {
			t.Fatalf("refresh %q gave %q, %v", text, target, ok)
		}
		for _, a := range addresses(func(s *Scanner, r *record) { s.sink = r; s.srcset(Requisite, text) }) {
			if a == "" || strings.ContainsAny(a, " \t\n\f\r") || strings.Trim(a, ",") != a || !bytes.Contains(text, []byte(a)) {
				t.Fatalf("srcset %q gave %q", text, a)
			}
		}
	})
}

// TestSkipStaysInBounds puts a tag at every place in buffers of every length up to
// three blocks, with another just past the end.
func TestSkipStaysInBounds(t *testing.T) {
	for size := range 200 {
		for at := range size + 1 {
			b := bytes.Repeat([]byte("</a<p> "), 40)
			copy(b[size:], "<a <a ")
			copy(b[at:], "<TI")
			want := size
			for i := size - 3; i >= 0; i-- {
				if s := string(b[i : i+3]); s == "<TI" || s[:2] == "<a" {
					want = i
				}
			}
			if got := linkTags.next(b[:size], 0); got != want {
				t.Fatalf("%q: got %d, want %d", b[:size], got, want)
			}
		}
	}
}
