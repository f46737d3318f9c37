package shell

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

func TestIs(t *testing.T) {
	const script = `<script src="/app.js"></script>`
	words := func(n int) string { return strings.Repeat("word ", n) }
	for name, c := range map[string]struct {
		html string
		want bool
	}{
		"an empty app":          {`<div id="app"></div>` + script, true},
		"a module":              {`<p>Loading…</p><script type="module">start()</script>`, true},
		"only menus":            {`<nav><nav>` + words(300) + `</nav>` + words(300) + `</nav><footer>` + words(300) + `</footer>` + script, true},
		"a notice without it":   {`<noscript><p>` + words(60) + `</p></noscript>` + script, true},
		"content without it":    {`<noscript><p>` + words(300) + `</p></noscript>` + script, false},
		"a cookie notice":       {`<div id="root"> </div><div>` + words(100) + `</div>` + script, true},
		"a long script":         {`<script>` + words(1000) + `</script>`, true},
		"no script":             {`<div id="app"></div>`, false},
		"data, and no program":  {`<script type="application/ld+json">{}</script>`, false},
		"a short article":       {`<p>` + words(50) + `</p>` + script, false},
		"an app from a server":  {`<div id="app"><p>` + words(50) + `</p></div>` + script, false},
		"an article and an app": {`<div id="app"></div><p>` + words(300) + `</p>` + script, false},
	} {
		if got := Is([]byte(c.html)); got != c.want {
			t.Errorf("%s: Is = %v, want %v", name, got, c.want)
		}
	}
}

func TestHasOwnAnchors(t *testing.T) {
	const heading = `<h1 id="api">API</h1>`
	for name, c := range map[string]struct {
		html string
		want bool
	}{
		"a heading with an id":     {`<main>` + heading + `<span id="old"></span><div class="overlay"></div></main>`, true},
		"a heading with its link":  {`<section id="api"><h1>API<a class="headerlink" href="#api">¶</a></h1></section>`, true},
		"a plain heading":          {`<h1><a href="#">API</a></h1><a href="#main">Skip</a>`, false},
		"an element to fill":       {heading + `<div id="results"> </div>`, false},
		"an empty main element":    {heading + `<main></main>`, false},
		"a custom element":         {heading + `<rapi-doc spec-url="api.json"></rapi-doc>`, false},
		"Redoc's element":          {heading + `<redoc spec-url="api.json"></redoc>`, false},
		"an app that still starts": {`<div id="app"><h1 id="wait">Loading</h1></div>`, false},
	} {
		if got := HasOwnAnchors([]byte(c.html)); got != c.want {
			t.Errorf("%s: HasOwnAnchors = %v, want %v", name, got, c.want)
		}
	}
}

func TestFewRealPagesAreShells(t *testing.T) {
	pages := append(extracttest.Pages(t, "articles", 10), extracttest.Pages(t, "mixed", 10)...)
	var shells []string
	for _, page := range pages {
		if Is(append(page.HTML, "<script></script>"...)) { // a third of these pages have had their scripts removed
			shells = append(shells, page.Name)
		}
	}
	t.Logf("%d of %d pages are shells: %v", len(shells), len(pages), shells)
	if 20*len(shells) >= len(pages) {
		t.Error("that is 5% or more")
	}
}
