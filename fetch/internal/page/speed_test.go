package page

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// article returns a page of 30 KB with 60 links, in several spellings.
func article(rng *rand.Rand) []byte {
	words := func(n int) (text string) {
		for range n {
			text += "lorem ipsum"[:2+rng.IntN(4)] + " "
		}
		return text
	}
	b := fmt.Appendf(nil, `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>An article</title>
<meta name="viewport" content="width=device-width"><style>%s</style><script>%s</script></head><body><ul>`,
		strings.Repeat(".card > .title{margin:0 auto;padding:4px 8px;color:#223}\n", 12),
		strings.Repeat("for (let i = 0; i < rows.length; i++) { total += rows[i].size; }\n", 12))
	for range 60 {
		prefix := [...]string{"", "", "", "", "", "", "..", "..", "http://site.test", "http://other.test"}[rng.IntN(10)]
		b = fmt.Appendf(b, `<li class="item"><a class="link" href="%s/topic-%d/article-%d.html">Read the article</a></li>`+"\n", prefix, rng.IntN(7), rng.IntN(1000))
	}
	for len(b) < 30_000 {
		b = fmt.Appendf(b, `<div class="card %s" data-id="%d"><h3 class="title">%s</h3><p>%s<em>%s</em> &amp; <span class="note">%s</span>.</p></div>`+"\n",
			words(1), rng.IntN(1e5), words(4), words(33), words(2), words(13))
	}
	return b
}

func TestAllocations(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools at random")
	}
	p := parser(t, nil)
	for _, contentType := range []string{"text/html; charset=utf-8", "text/html"} {
		in := Input{URL: here, ContentType: contentType, Body: article(rand.New(rand.NewPCG(1, 1))), WantText: true}
		if n := testing.AllocsPerRun(100, func() { p.Parse(t.Context(), in) }); n > 2 {
			t.Errorf("%s: %v allocations; want the title and the links", contentType, n)
		}
	}
	index := html("<title>An index</title>")
	for i := range 2000 {
		index.Body = fmt.Appendf(index.Body, "<a href=/%d>", i)
	}
	if n := testing.AllocsPerRun(20, func() { p.Parse(t.Context(), index) }); n > 2 {
		t.Errorf("many links: %v allocations; want the title and the links", n)
	}
}

func BenchmarkParse(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var pages [64][]byte
	for i := range pages {
		pages[i] = article(rng)
	}
	for _, c := range []struct {
		name, contentType string
		change            func(*config)
	}{
		{"links", "text/html; charset=utf-8", nil},
		{"meta-charset", "text/html", nil},
		{"latin-1", "text/html; charset=iso-8859-1", nil},
		{"requisites", "text/html", func(c *config) { c.Crawl.Requisites = true }},
		{"fields", "text/html", func(c *config) { c.Extract.Fields = map[string]string{"headings": "h3"} }},
		{"markdown", "text/html", func(c *config) { c.Extract.Markdown = true }},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := parser(b, c.change)
			b.SetBytes(int64(len(pages[0])))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				p.Parse(b.Context(), Input{URL: here, ContentType: c.contentType, Body: pages[i%len(pages)]})
			}
		})
	}
}
