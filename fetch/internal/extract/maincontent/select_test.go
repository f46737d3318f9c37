package maincontent

import (
	"errors"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
)

// site puts content in a page with all the parts of a real one, so that the model decides on it.
func site(head, content string) string {
	return `<title>The old bridge reopens | Valley News</title>` + head +
		`<div class="cookie-notice"><div class="inner"><p>DROP We use cookies to improve your experience. By using this site you accept our privacy policy.</p><button>Accept</button></div></div>` +
		`<header class="masthead"><div class="logo"><a href="/">Valley News</a></div><nav><ul class="menu">` +
		repeated(12, `<li><a href="/s%d"><span>DROP Section</span></a><ul class="sub"><li><a href="/t%d">Topic</a></li></ul></li>`) + `</ul></nav></header>` +
		`<div class="page"><div class="row"><div class="col">` + content + `</div><aside class="sidebar"><div class="widget"><h3>Most read</h3><ul>` +
		repeated(6, `<li><a href="/m%d">DROP Another story that people read</a></li>`) + `</ul></div></aside></div></div>` +
		`<footer><div class="links"><ul>` + repeated(8, `<li><a href="/f%d">About us</a></li>`) + `</ul></div><p>DROP Copyright 2024. All rights reserved.</p></footer>`
}

func expectText(t *testing.T, why, got string, wanted ...string) {
	t.Helper()
	if _, after, found := strings.Cut(got, "DROP"); found {
		t.Errorf("%s: kept DROP%.50s", why, after)
	}
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%s: lost %q", why, want)
		}
	}
}

func TestArticleDropsCommentsAndTeasers(t *testing.T) {
	got := textOf(t, site(`<meta property="og:type" content="article">`,
		`<header class="story-head"><h1>The old bridge reopens</h1></header><article><div class="entry-content">`+
			prose("the arches")+prose("the lamps")+`<figure><img src="a.jpg"><figcaption>The north arch</figcaption></figure>`+prose("the road")+
			`<h2>Costs</h2><table><tr><th>Part<th>Euros<tr><td>Arch<td>900<tr><td>Lamp<td>40</table>`+prose("the railings")+`</div></article>`+
			`<div class="related-posts"><h3>Related</h3>`+repeated(4, `<div class="card"><h4><a href="/r%d">DROP A new school for the valley</a></h4><p>The plans were shown last week, and more…</p></div>`)+`</div>`+
			`<div id="comments"><h3>5 Comments</h3>`+repeated(5, `<div class="comment"><b>Ann</b> says:`+prose("DROP %d")+`<a href="#r">Reply</a></div>`)+`</div>`), Options{})
	expectText(t, "article", got, "The old bridge reopens", "the arches", "The north arch", "Costs Part Euros Arch 900 Lamp 40", "the railings")
}

func TestRepeatedBlocksAreTheContentOfForumsAndShops(t *testing.T) {
	forum := textOf(t, site(`<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>`, `<h1>The old bridge reopens</h1><div class="thread">`+
		repeated(6, `<div class="post"><div class="user"><a class="username" href="/u">member%d</a></div><div class="message">`+prose("topic %d")+`</div></div>`)+`</div>`), Options{})
	expectText(t, "forum", forum, "topic 0", "topic 3", "topic 5")
	if names := strings.Count(forum, "member"); names != 0 && names != 6 {
		t.Errorf("%d of 6 posts have their author", names)
	}
	shop := textOf(t, site("", `<main><h1>Teapots</h1><ul class="product-grid">`+
		repeated(20, `<li class="product-card"><img src="p.jpg"><h3 class="product-title"><a href="/p%d">Blue stoneware teapot number %d</a></h3><div class="price">$1%d.00</div></li>`)+`</ul></main>`), Options{})
	expectText(t, "shop", shop, "Teapots", "number 0 $10.00", "number 19 $119.00")
}

func TestPageWithoutContentGivesNoText(t *testing.T) {
	if got := textOf(t, site("", `<div id="app"></div>`), Options{}); strings.Contains(got, "DROP") {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsHidden(t *testing.T) {
	for why, c := range map[string]struct{ page, want string }{
		"attributes":       {`<p>a<span hidden>DROP</span><p style="color: red; DISPLAY : none">DROP<p style="display: block; float: none">b`, "a b"},
		"one click away":   {`<div role=tabpanel hidden>a</div><div class=accordion-body style="display:none">b</div><p hidden=until-found>c`, "a b c"},
		"controls":         {`<p>a<select><option>DROP</select><textarea>DROP</textarea><video>DROP</video>`, "a"},
		"data":             {`<p>a</p><div>{"DROP": "` + strings.Repeat("x", 200) + `"}</div>`, "a"},
		"the whole page":   {`<p>Loading</p><div style="display:none">` + prose("a") + prose("b") + prose("c") + `</div>`, "about c"},
		"nothing, in code": {`<pre>a<span hidden>b</span></pre>`, "ab"},
	} {
		expectText(t, why, textOf(t, c.page, Options{WholePage: true}), c.want)
	}
}

func TestTinyResultFallsBackToMore(t *testing.T) {
	page := `<main>Loading</main><div>` + prose("a") + prose("b") + prose("c") + `</div><footer>DROP</footer>`
	expectText(t, "an empty main element", textOf(t, page, Options{}), "about a", "about c")
}

func TestStreamedSegmentsTakeTheirPlaces(t *testing.T) {
	for page, want := range map[string]string{
		`<main>a <!--$?--><template id="B:0"></template>DROP<!--$-->DROP<!--/$-->DROP<!--/$--> e</main>
			<div hidden id="S:1">c</div><div hidden id="S:0">b <template id="P:1"></template> d</div>`: "a b c d e",
		`<table><tr><td>a</tr><template id="x-P:1f"></template></table>c<table hidden><tbody id="x-S:1f"><tr><td>b</table>`: "a b c",
		`a<div hidden id="S:0">b<template id="B:0"></template></div>`:                                                       "a b",
		`a<div hidden id="S0">DROP</div>`: "a",
	} {
		if got := textOf(t, page, Options{WholePage: true}); got != want {
			t.Errorf("%s: got %q, want %q", page, got, want)
		}
	}
}

func TestSelectorsOverrule(t *testing.T) {
	const page = `<nav>a<p class=x>b</p></nav><main><p class=x>c <i class=x>d</i></p><p>e<b hidden>f</b></p></main><div class=x hidden>g</div>`
	for _, c := range []struct{ content, remove, want string }{
		{".x", "", "b c d g"},
		{".x", "nav, i", "c g"},
		{"main", "", "c d e"},
		{"h6", "", ""},
		{"", ".x", "e"},
		{"", "body", ""},
		{"html", "p", "a"},
	} {
		var options Options
		if c.content != "" {
			options.Content = cascadia.MustCompile(c.content)
		}
		if c.remove != "" {
			options.Remove = cascadia.MustCompile(c.remove)
		}
		if got := textOf(t, page, options); got != c.want {
			t.Errorf("content %q, remove %q: got %q, want %q", c.content, c.remove, got, c.want)
		}
	}
}

func TestHugePageIsNotScored(t *testing.T) {
	page := `<nav>DROP</nav><table>` + strings.Repeat("<tr><td>a<td>b", maxScoredBlocks/2) + `<tr><td>last</table>`
	spent := 0
	doc := parsed(t, page)
	selection, err := new(Selector).Select(doc, Options{}, func(bytes int) error { spent += bytes; return nil })
	if err != nil || selection.Roots[0].Data != "table" || len(selection.Omit) > 0 || spent > 300*maxScoredBlocks {
		t.Errorf("got %v, %v, for %d bytes", selection, err, spent)
	}

	tooMuch, calls := errors.New("too much"), 0
	if _, err := new(Selector).Select(doc, Options{}, func(int) error { calls++; return tooMuch }); !errors.Is(err, tooMuch) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
