package maincontent

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// decided returns the text that Decide keeps, if the model is sure of the blocks that begin with "The",
// doubts those that begin with "Maybe", and is sure that the others are no content.
func decided(t *testing.T, content string, kind score.Kind) string {
	t.Helper()
	var o outline.Outline
	if err := o.Read(outline.Body(parsed(t, site("", content))), outline.Options{}, unlimited); err != nil {
		t.Fatal(err)
	}
	var page score.Page
	page.Measure(&o)
	page.Kinds[kind], page.Probability = 1, make([]float32, len(o.Blocks))
	page.Paths = maxSimplePaths + 1
	for _, text := range o.Texts {
		switch first, _, _ := strings.Cut(text.Node.Data, " "); first {
		case "The":
			page.Probability[text.Block] = 0.99
		case "Maybe":
			page.Probability[text.Block] = 0.22
		}
	}
	keep := Decide(&o, &page)
	var kept []string
	for _, text := range o.Texts {
		if keep[text.Block] {
			kept = append(kept, text.Node.Data)
		}
	}
	return strings.Join(kept, " ")
}

func TestRulesAddWhatTheModelMisses(t *testing.T) {
	among := func(part string) string { return "<h1>Bridge</h1>" + prose("a") + part + prose("b") + "<p>DROP" }
	for why, c := range map[string]struct {
		content string
		kind    score.Kind
		want    string
	}{
		"headline":  {among("<p>DROP"), score.Article, "Bridge"},
		"listing":   {among("<pre>make</pre>"), score.Article, "make"},
		"heading":   {among("<h2>Costs</h2><p>DROP</p>"), score.Article, "Costs"},
		"caption":   {among("<figure><figcaption>Arch</figure>"), score.Article, "Arch"},
		"note":      {among("<aside class=note>Careful</aside>"), score.Article, "Careful"},
		"table":     {among("<p>Table 1</p><table><tr><th>Part<tr><td>The north arch</table>"), score.Article, "Table 1 Part The north arch"},
		"list":      {among("<ul><li>The north arch<li>Lamps</ul>"), score.Article, "Lamps"},
		"button":    {among("<div><button>The DROP</button></div>"), score.Article, "about b"},
		"accordion": {among("<div><button aria-expanded=false>The list of all pets</button></div>"), score.Article, "all pets"},
		"section":   {among("<h2>The DROP</h2><p>a<p>b<p>c<h2>More</h2>"), score.Article, "More"},
		"price":     {among(`<div class="price">$5</div>`), score.Product, "$5"},
		"manual":    {"<h1>Bridge</h1>" + prose("a") + "<p>Or:</p><aside>Aside</aside>" + prose("b") + "<p>Done.", score.Documentation, "Done."},
		"a section named for its subject": {
			`<h1>Bridge</h1><div id="sql-comments">` + prose("a") + "<p>Or:</p>" + prose("b") + prose("c") + "</div>" + repeated(9, prose("d")), score.Documentation, "Or:",
		},
		"a missed post":      {"<h1>Bridge</h1><div class=message>Any news?</div>" + repeated(3, "<div class=message itemprop=text>"+prose("%d")+"</div>"), score.Forum, "Any news?"},
		"an attribution":     {among("<blockquote><div>The DROP said:</div><p>No.</blockquote>"), score.Forum, "about b"},
		"a plea for scripts": {among("<noscript><p>The DROP has no JavaScript.</p>" + prose("DROP") + "</noscript>"), score.Forum, "about b"},
		"a tiny result":      {"<h1>Bridge</h1>" + strings.ReplaceAll(repeated(3, prose("%d")), "The", "A"), score.Article, "about 2"},
		"doubtful entries":   {"<h1>Pots</h1><p>The pots</p>" + repeated(40, `<div><a href="/">Maybe a teapot, %d</a></div>`), score.Collection, "teapot, 39"},
	} {
		expectText(t, why, decided(t, c.content, c.kind), c.want)
	}
}
