package extract

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const here = "http://h/dir/page"

func run(t *testing.T, cfg settings.Extract, page Page) (Result, error) {
	t.Helper()
	e, err := New(cfg, extracttest.Budget())
	if err != nil {
		t.Fatal(err)
	}
	page.Base = new(urls.Base)
	page.Base.Reset(page.URL, nil)
	return e.Extract(t.Context(), page)
}

func content(t *testing.T, cfg settings.Extract, page string) *model.Content {
	t.Helper()
	result, err := run(t, cfg, Page{URL: here, HTML: []byte(page)})
	if err != nil {
		t.Fatalf("%q: %v", page, err)
	}
	return result.Content
}

func sameJSON(t *testing.T, got *model.Content, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	var a, b any
	if err := errors.Join(err, json.Unmarshal(text, &a), json.Unmarshal([]byte(want), &b)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got %s\nwant %s", text, want)
	}
}

func TestOffByDefault(t *testing.T) {
	if e, err := New(settings.Default().Extract, nil); e != nil || err != nil {
		t.Errorf("got %v, %v", e, err)
	}
}

func TestBadSettingsNameTheirKey(t *testing.T) {
	for key, cfg := range map[string]settings.Extract{
		"extract.follow":         {Follow: "a["},
		"extract.fields.x":       {Fields: map[string]string{"x": "@href"}},
		"extract.items.selector": {Items: settings.Items{Selector: ">"}},
		"extract.rule[1].match":  {Rules: []settings.Rule{{Match: "("}}},
		"extract.rule[2].follow": {Rules: []settings.Rule{{}, {Follow: ":x"}}},
	} {
		if _, err := New(cfg, extracttest.Budget()); err == nil || !strings.HasPrefix(err.Error(), key+":") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestFieldsAndItems(t *testing.T) {
	got := content(t, settings.Extract{
		Fields: map[string]string{"title": "title", "menu": "nav", "none": "h6", "code": "pre", "mail": `a[href*="@"] @HREF`},
		Items:  settings.Items{Selector: "li", Fields: map[string]string{"id": "@data-id", "name": "b", "url": "a @href", "image": "img@src"}},
	}, `<title>T</title><nav><p>one</p><p>t<i>w</i>o<script>no</script></nav><pre>a
 b</pre><a href="mailto:a@b"></a><template><h6>no</h6></template>
		<li data-id=1><b> A &amp;
		B </b><a href="a#top"></a><a></a><img src=/i></li><li></li>`)
	sameJSON(t, got, `{"fields": {"title": ["T"], "menu": ["one two"], "none": [], "code": ["a\n b"], "mail": ["mailto:a@b"]},
		"items": [{"id": ["1"], "name": ["A & B"], "url": ["http://h/dir/a#top"], "image": ["http://h/i"]},
			{"id": [], "name": [], "url": [], "image": []}]}`)
}

func TestFirstRuleReplacesWhatItSets(t *testing.T) {
	cfg := settings.Extract{Text: true, Fields: map[string]string{"a": "p"}, Rules: []settings.Rule{
		{Match: "/shop/", Fields: map[string]string{"b": "p"}},
		{Match: "/shop/|/off/", Text: new(false), Fields: map[string]string{}},
	}}
	for url, want := range map[string]string{
		"http://h/":      `{"text": "x", "fields": {"a": ["x"]}}`,
		"http://h/shop/": `{"text": "x", "fields": {"b": ["x"]}}`,
		"http://h/off/":  `null`,
	} {
		result, err := run(t, cfg, Page{URL: url, HTML: []byte("<p>x")})
		if err != nil {
			t.Fatal(err)
		}
		sameJSON(t, result.Content, want)
	}
}

func TestFacts(t *testing.T) {
	got := content(t, settings.Extract{Facts: []settings.Fact{
		settings.FactDescription, settings.FactLanguage, settings.FactCanonical, settings.FactJSONLD, settings.FactLinks,
	}}, `<html lang=de><meta property=og:description content=no><meta name=Description content=" A  page "><link rel=Canonical href=/c>
		<script type="application/ld+json">{"a":
			"b  c"}</script><script type="application/ld+json">{broken</script>
		<a href=a>One</a><a href="a#x">One</a><a href=b><img alt=Two></a><a href=#top>no</a><a href="javascript:f()">no</a>`)
	sameJSON(t, got, `{"description": "A page", "language": "de", "canonical": "http://h/c", "json_ld": [{"a": "b  c"}],
		"links": [{"url": "http://h/dir/a", "text": "One"}, {"url": "http://h/dir/b", "text": "Two"}]}`)
}

func TestAuthorAndDate(t *testing.T) {
	got := content(t, settings.Extract{Facts: []settings.Fact{settings.FactAuthor, settings.FactPublished}}, `<h1>Tides</h1><p>By Ann Lee on 3 May 2024`)
	sameJSON(t, got, `{"author": "Ann Lee", "published": "2024-05-03"}`)
}

func TestRuleReplacesContentAndKeepsRemove(t *testing.T) {
	cfg := settings.Extract{Text: true, Content: "#a", Remove: "i", Rules: []settings.Rule{{Match: "/shop/", Content: "#b"}}}
	for url, want := range map[string]string{"http://h/": "one", "http://h/shop/": "two"} {
		result, err := run(t, cfg, Page{URL: url, HTML: []byte("<p id=a>one<i>no</i><p id=b>two<i>no</i>")})
		if err != nil || result.Content.Text != want {
			t.Errorf("%s: got %+v, %v", url, result.Content, err)
		}
	}
}

func TestMainContent(t *testing.T) {
	prose := "<p>" + strings.Repeat("Keep this sentence, which is as long as one in an article. ", 12) + "</p>"
	menu := strings.Repeat(`<a href="/x">Drop</a> `, 8)
	for why, page := range map[string]string{
		"article":    `<div>Drop</div><article><h1>Head</h1>` + prose + `</article>`,
		"no marks":   `<title>Head - Site</title><div>` + menu + `</div><div><h1>Head</h1><div>` + prose + prose + `</div></div><div>Drop</div>`,
		"flat":       `<ul><li>` + menu + `</ul><h1>Head</h1>` + prose + prose,
		"noscript":   `<noscript>Drop</noscript><noscript><h1>Head</h1>` + prose + `</noscript>`,
		"a table":    `<table><tr><td>` + menu + `<td><h1>Head</h1>` + prose + prose + `</table>`,
		"streamed":   `<main><!--$?--><template id="B:0"></template>Drop<!--/$--></main><div hidden id="S:0"><h1>Head</h1>Keep</div>`,
		"main":       `<p>Drop</p><main><nav>Drop</nav><h1>Head</h1>Keep<p hidden>Drop</p><script>Drop</script></main><p>Drop`,
		"role":       `<main></main><div role=main><h1>Head</h1><div role=tabpanel hidden>Keep</div></div>Drop`,
		"articles":   `<article>` + prose + `</article><article><h2>Head</h2>Short</article><footer>Drop</footer>`,
		"a wrapper":  `<div class=sidebar><h1>Head</h1>` + prose + `<div id=menu>Drop</div></div>`,
		"a list":     `<div class=navbar>Drop</div><div><h1>Head</h1><p>A few words, to open the list with.</p></div><div>` + strings.Repeat(`<a href=/k>Keep</a> `, 50),
		"a tiny one": `<h1>Head</h1>Keep`,
	} {
		c := content(t, settings.Extract{Text: true, Markdown: true}, page)
		for _, got := range []string{c.Text, c.Markdown} {
			if !strings.Contains(got, "Head") || !strings.Contains(got, "Keep") || strings.Contains(got, "Drop") {
				t.Errorf("%s: got %q", why, got)
			}
		}
	}
	if got := content(t, settings.Extract{Text: true, WholePage: true}, `<nav>a</nav><main>b</main><style>no</style>`).Text; got != "a\nb" {
		t.Errorf("the whole page: got %q", got)
	}
}

func TestMarkdownAddresses(t *testing.T) {
	const page = `<a href="a?/b+c&amp;d#e">x</a> <a href="javascript:f()">y</a> <a href="#">z</a> <a href=mailto:a@b>m</a> <img src=/i alt=i>`
	for links, want := range map[bool]string{
		true:  "[x](http://h/dir/a?/b+c&d#e) y z [m](mailto:a@b) ![i](http://h/i)",
		false: "x y z m i",
	} {
		if got := content(t, settings.Extract{Markdown: true, MarkdownLinks: links, WholePage: true}, page).Markdown; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestXHTML(t *testing.T) {
	result, err := run(t, settings.Extract{Text: true}, Page{URL: here, XML: true, HTML: []byte(`<title/><script src="s"/><p>a</p>`)})
	if err != nil || result.Content.Text != "a" {
		t.Errorf("got %+v, %v", result.Content, err)
	}
}

func TestNestedMatchesAreBounded(t *testing.T) {
	page := strings.Repeat("<div>", 400) + strings.Repeat("a", 1<<20)
	if _, err := run(t, settings.Extract{Fields: map[string]string{"a": "div"}}, Page{URL: here, HTML: []byte(page)}); !errors.Is(err, budget.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

// TestTagSoup checks that no nesting of the elements that are treated specially loses text.
func TestTagSoup(t *testing.T) {
	tags := strings.Fields("main article div p table tr td th caption ul li pre code h1 a span dl dd blockquote")
	rng := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		var page strings.Builder
		for range rng.IntN(15) {
			page.WriteString([]string{"<", "<", "</"}[rng.IntN(3)] + tags[rng.IntN(len(tags))] + ">")
		}
		page.WriteString("word")
		c := content(t, settings.Extract{Text: true, Markdown: true}, page.String())
		if c.Text != "word" || !strings.Contains(c.Markdown, "word") {
			t.Errorf("%s: got %q, %q", &page, c.Text, c.Markdown)
		}
	}
}

func BenchmarkArticles(b *testing.B) {
	pages := extracttest.Pages(b, "articles", 1)
	var base urls.Base
	base.Reset(here, nil)
	for name, cfg := range map[string]settings.Extract{"text": {Text: true}, "markdown": {Markdown: true, MarkdownLinks: true}} {
		e, err := New(cfg, extracttest.Budget())
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := e.Extract(b.Context(), Page{URL: here, HTML: pages[i%len(pages)].HTML, Base: &base}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
