package writer

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/parse"
)

func asWritten(href string) string { return href }

// contentOf returns a whole page but for its elements with the attribute "omit".
func contentOf(tb testing.TB, page string, meter *budget.Meter) Content {
	tree, err := parse.HTML([]byte(page), false, meter)
	if err != nil {
		tb.Fatal(err)
	}
	content := Content{Roots: []*html.Node{tree.Root}, Omit: map[*html.Node]bool{}}
	for _, n := range cascadia.QueryAll(tree.Root, cascadia.MustCompile("[omit]")) {
		content.Omit[n] = true
	}
	return content
}

func write(t *testing.T, page string) (text, markdown string) {
	t.Helper()
	meter := extracttest.Meter(t)
	defer meter.End()
	content := contentOf(t, page, meter)
	text, textErr := Text(content, meter)
	markdown, markdownErr := Markdown(content, asWritten, meter)
	if err := errors.Join(textErr, markdownErr); err != nil {
		t.Fatal(err)
	}
	return text, markdown
}

// A sample gives a page's Markdown, with ´ for each backtick, and its text if that is of interest.
type sample struct{ page, markdown, text string }

func check(t *testing.T, samples []sample) {
	t.Helper()
	ticks := strings.NewReplacer("´", "`")
	for _, s := range samples {
		text, markdown := write(t, ticks.Replace(s.page))
		if want := ticks.Replace(s.markdown); markdown != want {
			t.Errorf("%s:\n got %q\nwant %q", s.page, markdown, want)
		}
		if s.text != "" && text != s.text {
			t.Errorf("the text of %s:\n got %q\nwant %q", s.page, text, s.text)
		}
	}
}

func TestBlocks(t *testing.T) {
	check(t, []sample{
		{`<h2><b>A</b><br>b<a href=#a>¶</a></h2><p>b &amp; <em>c </em><br>d<br> <br>e`, "## A b\n\nb & *c*  \nd\n\ne", "A\nb\n\nb & c\nd\n\ne"},
		{"<hr><div>a&nbsp; b&shy;c</div><div>d</div><hr><hr>e<p omit>no</p>f<i omit>no</i>g", "a bc\n\nd\n\n---\n\ne\n\nfg", "a bc\nd\n\ne\nfg"},
		{`<ol start=9><li>a<ul><li>b</ul><li>c<pre>d</pre><li>e</ol>`, "9. a\n   - b\n10. c\n\n    ´´´\n    d\n    ´´´\n\n11. e", "a\nb\nc\n\nd\n\ne"},
		{`<ul><li>a</li><ul><li>b</ul></ul>`, "- a\n  - b", ""},
		{`<blockquote>a<blockquote>b</blockquote>c</blockquote>`, "> a\n>\n> > b\n>\n> c", ""},
		{`<h1>Unclosed<p>a</p><pre>b</pre>`, "# Unclosed\n\na\n\n´´´\nb\n´´´", ""},
		{`<dl><dt>Kiln<dd>An oven.<dd>Hot.<dt>Clay<dd>Earth.</dl>`, "- **Kiln**\n\n  An oven.\n\n  Hot.\n\n- **Clay**\n\n  Earth.", "Kiln\nAn oven.\nHot.\nClay\nEarth."},
		{`<figure><img src=a alt="A [b"><figcaption>Dawn</figcaption></figure>`, "![A \\[b](a)\n\n*Dawn*", "Dawn"},
		{`<details><summary>Why?</summary>So.</details>`, "**Why?**\n\nSo.", ""},
		{`<a href=p><img src=i><div>New</div><div>$5</div><h3>Stool</h3>Oak</a>`, "[![](i)](p)\n\n[New](p)\n\n$5\n\n### [Stool](p)\n\nOak", ""},
		{`<a href=a>one</a><a href=b>two</a> <span>Price</span><span>$5</span> <span>H</span><span>ello</span>`, "[one](a) [two](b) Price $5 Hello", "one two Price $5 Hello"},
		{`<span>2026</span><span>1h</span> <b><a href=a>x</a></b><a href=b>y</a> a<button>b</button>, c`, "2026 1h **[x](a)** [y](b) a b, c", "2026 1h x y a b, c"},
		{`<code><span>get</span><span>Name</span></code><button>Copy item path</button>`, "´getName´", "getName"},
		{`<article>a</article> <article><h2 omit>no</h2>b</article><article><h2>c</h2></article>`, "a\n\n---\n\nb\n\n## c", "a\nb\n\nc"},
	})
}

func TestNotesAndTabs(t *testing.T) {
	check(t, []sample{
		{`<div class="admonition warning"><p class=admonition-title>Warning<p>Hot.</div>`, "> **Warning**\n>\n> Hot.", ""},
		{`<div class="alert alert-danger">Hot.</div>`, "> **Danger**\n>\n> Hot.", "Hot."},
		{`<div class=TIP>Cool it.</div>`, "> **Tip**\n>\n> Cool it.", ""},
		{`<ul role=tablist><li role=tab>A<li role=tab>B</ul><div role=tabpanel><h2>A</h2>a</div><div role=tabpanel></div>`, "## A\n\na", ""},
		{`<p class=note>Note: hot.`, "> Note: hot.", ""},
		{`<ul role=tablist><li role=tab>npm<li role=tab>yarn</ul><div><div role=tabpanel>a</div><div role=tabpanel>b</div></div>`,
			"**npm**\n\na\n\n**yarn**\n\nb", "npm\n\na\n\nyarn\n\nb"},
		{`<div omit><div role=tablist><button role=tab>A</button><button role=tab id=b>B</button></div></div><div role=tabpanel aria-labelledby=b>b</div>`, "**B**\n\nb", ""},
		{`<div class=tabbed-labels><label>C</label><label>Go</label></div><div><div class=tabbed-block>a</div><div class=tabbed-block>b</div></div>`, "**C**\n\na\n\n**Go**\n\nb", ""},
		{`<ul role=tablist><li role=tab>A<li role=tab>B<li role=tab id=c>C</ul>`, "- A\n- B\n- C", ""},
	})
}

func TestOnlyWhatWouldBeMisreadIsEscaped(t *testing.T) {
	for _, text := range []string{
		`max_heat and _private`, `f(*args, **kwargs)`, `2 * 3 * 4`, `a[i] [1]`, `C:\dir\file`, `AT&T a < b > c`, `C# #1 a|b`,
		`-5 and +5`, `3.14 is near`, `~5 to ~10`, "a ´ b", `It costs $5 or $10!`, `$HOME/a_b:$PATH`,
	} {
		check(t, []sample{{page: html.EscapeString(text), markdown: text}})
	}
	for text, markdown := range map[string]string{
		`__init__`: `\_\_init\_\_`, `a*b*c`: `a\*b\*c`, `a[i](x)`: `a[i]\(x)`, `<script>`: `\<script>`, `&copy;`: `\&copy;`, `\*`: `\\*`,
		`# a`: `\# a`, `1984. A year`: `1984\. A year`, `- a`: `\- a`, `> a`: `\> a`, `[a]: b`: `\[a]: b`, "´a´": `\´a\´`,
	} {
		check(t, []sample{{page: html.EscapeString(text), markdown: markdown}})
	}
	check(t, []sample{
		{`<b>Note:</b>text <b>a</b><b>b</b> <del>c</del>`, "Note:text **ab** ~~c~~", ""},
		{`Go!<a href="a b(&amp;amp;">c</a>`, `Go\![c](a%20b\(&amp;amp;)`, ""},
	})
}

func TestCode(t *testing.T) {
	const ab = "´´´\na\n\n  b\n´´´"
	check(t, []sample{
		{`<code>--host=<em>name</em></code> <code>´a</code> <code><a href=t>T</a></code> <code>Vec&lt;<a href=t>T</a>></code>`,
			"´--host=name´ ´´ ´a ´´ [´T´](t) ´Vec<T>´", ""},
		{"<div class=highlight-go><div><pre>\n\n\t--host=<em>name</em> \n´´´\n</pre></div></div>", "´´´´go\n\t--host=name \n´´´\n´´´´", ""},
		{"<pre><code class='hljs language-c++'>a</code></pre>", "´´´c++\na\n´´´", "a"},
		{"<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>\n<span class=linenos>3</span>  b<button>⧉</button></pre>", ab, "a\n\n  b"},
		{"<button class=copy-btn>Kopieren</button><pre class=line-numbers><code class=line-numbers>a<br><br>  b</code></pre><div class=copy>Copy</div>", ab, ""},
		{"<pre><div class=line>a</div><div class=line></div><div class=line>  b</div></pre>", ab, ""},
		{"<pre><span class=line>a</span>\n<span class=line></span>\n<span class=line>  b</span></pre>", ab, ""},
		{"<pre><span class=line>a\n</span><span class=line>\n</span><span class=line>  b\n</span></pre>", ab, ""},
		{"<pre><span class=token-line>a<br></span><span class=token-line><br></span><span class=token-line>  b<br></span></pre>", ab, ""},
		{"<table><tr><td><pre>1\n2\n3</pre><td><pre>a\n\n  b</pre></table>", ab, "a\n\n  b"},
		{"<table> <tr> <td class=blob-num> <td>a</td> <tr><td class=blob-num></td><td>\n</td><tr><td class=blob-num></td><td>  b</table>", ab, ""},
		{"<div><pre class=gutter>1\n2\n3</pre><pre>a\n\n  b</pre></div>", ab, ""},
		{"<pre><span style='user-select: none'>1 </span>a\n\n<span style=user-select:none>3</span>  b</pre>", ab, ""},
		{"<div class=fragment><div class=line><span class=lineno>1</span>a</div>\n<div class=line></div>\n<div class=line>  b</div>\n</div>", ab, ""},
		{"<code>a<br><br>  b</code>", ab, ""},
		{`<dl><dt class="sig sig-object"><b>fire</b>(<em>max_heat=900</em>, <em>*args</em>)<a class=headerlink href=#f>¶</a><dd>Stops.</dl>`,
			"- ´fire(max_heat=900, *args)´\n\n  Stops.", "fire(max_heat=900, *args)\nStops."},
	})
}

func TestSuperscriptsAndFormulas(t *testing.T) {
	for page, want := range map[string]string{
		`2<sup>31</sup>-1, 2<sup>n+1</sup>, x<sup>2</sup>y, 10<sup>-6</sup>`:                                                              "2^31-1, 2^(n+1), x^(2)y, 10^-6",
		`H<sub>2</sub>O, x<sub>i</sub>, 1<sup>st</sup>, Acme<sup>®</sup>, so<sup>[1]</sup>`:                                               "H₂O, x_i, 1st, Acme®, so[1]",
		`<math><semantics><mn>3</mn><annotation encoding=application/x-tex>\frac{a_1}{b*c*d}</annotation></semantics></math>`:             `$\frac{a_1}{b*c*d}$`,
		`<math><mfrac><mn>3</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac><mo>+</mo><msqrt><mi>sin</mi><mi>y</mi></msqrt></math>`:          `$\frac{3}{x^{2}}+\sqrt{\mathrm{sin}y}$`,
		`<span class=katex><span omit><math alttext=x^2></math></span><span class=katex-html>x2</span></span>`:                            "$x^2$",
		`<span class=mwe-math-element><math alttext="{\displaystyle x}"></math><img src=i alt=x></span>`:                                  "$x$",
		`a<span class=MathJax_Preview>x</span><div class=MathJax_Display>x</div><script omit type="math/tex; mode=display">x<y</script>b`: "a\n\n$$x< y$$\n\nb",
		`<span class="math notranslate">\(x\)</span> <img class=latex src=i alt=y>`:                                                       "$x$ $y$",
	} {
		check(t, []sample{{page, want, want}})
	}
	check(t, []sample{
		{`so<sup><a href=#n>1</a></sup>`, "so[[1](#n)]", "so[1]"},
		{`Let \(a_1 * \{b\}*c\) and $\alpha_{*}*$ in \[ x^2 \] so`, "Let $a_1 * \\{b\\}*c$ and $\\alpha_{*}*$ in\n\n$$x^2$$\n\nso", ""},
		{"\\begin{align}a &= b \\\\\nc\\end{align}", `$$\begin{align}a &= b \\ c\end{align}$$`, ""},
		{`<script src=/MathJax.js></script>\(x\) <code>\(x^2\)</code>`, `$x$ ´\(x^2\)´`, ""},
		{`<p>$$<br>a_1 \\<br>b<br>$$ so<p>$$<br>5<br>$$`, "$$a_1 \\\\ b$$\n\nso\n\n$$  \n5  \n$$", ""},
		{`<span class="math inline">a*b*c</span> <span class="math inline"><em>x</em></span>`, "$a*b*c$ *x*", ""},
		{`\(group\)`, `\\(group\\)`, ""},
	})
}

func TestImages(t *testing.T) {
	for _, page := range []string{
		`<img src=blank.gif data-src=a>`,
		`<img src="data:,x" data-srcset="s 1x, a 2x"><noscript><img src=other></noscript>`,
		`<img src="data:,x"><noscript><img src=a></noscript>`,
		`<picture><source srcset=a><img></picture><img src=pixel width=14 height=1><button><img src=icon></button>`,
	} {
		check(t, []sample{{page: page, markdown: "![](a)"}})
	}
	check(t, []sample{{`Hi <img class=emoji src=e alt=🙂>`, "Hi 🙂", "Hi 🙂"}})
}

func TestTables(t *testing.T) {
	check(t, []sample{
		{`<table><caption>C</caption><tr><th><p>A</th> <th>B<tr><td><p><code>a|b</code><td>c|d</table>`,
			"*C*\n\n| A | B |\n| --- | --- |\n| ´a\\|b´ | c\\|d |", "C\n\nA\tB\na|b\tc|d"},
		{`<table><tr><th>a<td><td><ul><li>b<li>c</ul><tr><td><tr><th>d<td><td>e</table>`,
			"|  |  |\n| --- | --- |\n| a | • b<br>• c |\n| d | e |", "a\tb c\nd\te"},
		{`<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>a<td>b<td>c<tr><td>d<td>e</table>`,
			"| A |  | B |\n| --- | --- | --- |\n| a | b | c |\n|  | d | e |", "A\t\tB\na\tb\tc\n\td\te"},
		{"<table><tr><th>Old<th>New<tr><td>a<td><pre>b\n c</pre></table>", "**Old**\n\na\n\n**New**\n\n´´´\nb\n c\n´´´", ""},
		{`<table><tr><td><h1>a</h1><td>b<tr><td>c</table>`, "# a\n\nb\n\nc", ""},
		{`<table><tr><td>a<td>b<tr><td>c<td><p>1<p>2<p>3<p>4<p>5<p>6</table>`, "a\n\nb\n\nc\n\n1\n\n2\n\n3\n\n4\n\n5\n\n6", ""},
		{`<table><tr><th colspan=2000000000 rowspan=2000000000>a<th>b</table>`, "a\n\nb", "a\nb"},
	})
}

func TestUnclosedQuotesStaySmall(t *testing.T) {
	page := strings.Repeat("<blockquote>"+strings.Repeat("<p>Some words, in a paragraph of a post.</p>", 5), 600)
	text, markdown := write(t, page)
	if n := strings.Count(markdown, "Some words"); n != 3000 || len(markdown) > 3*len(text) {
		t.Errorf("%d paragraphs in %d bytes of Markdown, and %d of text", n, len(markdown), len(text))
	}
}

func TestOutputCountsAgainstTheBudget(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for why, page := range map[string]string{
		"prefixes":     strings.Repeat("<blockquote>", 12) + "<pre>" + strings.Repeat("a\n", 30_000),
		"links":        "<a href=" + long + ">" + strings.Repeat("<img src=a><h2>a</h2>", 100),
		"filled spans": "<table><tr>" + strings.Repeat("<th>a", 200) + strings.Repeat("<tr><td>a", 500),
	} {
		meter, err := budget.New(2e6, time.Minute).Begin(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Markdown(contentOf(t, page, meter), asWritten, meter); !errors.Is(err, budget.ErrExceeded) {
			t.Errorf("%s: got %v", why, err)
		}
		meter.End()
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	meter, err := extracttest.Budget().Begin(ctx, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer meter.End()
	content, resolved := contentOf(t, strings.Repeat("<a href=a>a</a>", 10), meter), 0
	_, err = Markdown(content, func(string) string { resolved++; cancel(); return "" }, meter)
	if !errors.Is(err, context.Canceled) || resolved != 1 {
		t.Errorf("got %v after %d links", err, resolved)
	}
	if _, err := Text(content, meter); !errors.Is(err, context.Canceled) {
		t.Errorf("text: got %v", err)
	}
}

func TestTaskListsKeepTheirState(t *testing.T) {
	check(t, []sample{
		{`<ul><li><input type=checkbox checked> done<li><input type=checkbox omit> <b>open</b><li>plain <input type=checkbox></ul>`,
			"- [x] done\n- [ ] **open**\n- plain", "[x] done\n[ ] open\nplain"},
		{`<ol><li><p><label><input type=checkbox checked omit><a href=u>done</a></label><p>more</ol>`, "1. [x] [done](u)\n\n   more", "[x] done\n\nmore"},
		{`<ul><li><ul><li><input type=checkbox>inner</ul><li><input type=checkbox></ul><p>after`, "- - [ ] inner\n\nafter", "[ ] inner\n\nafter"},
		{`<ul><li><input type=checkbox class=nav-toggle>Menu</ul>`, "- Menu", "Menu"},
	})
}

func TestWhatOnlyAStyleSheetShowsOrHides(t *testing.T) {
	const marked = `<span class="gatsby-highlight-code-line">`
	check(t, []sample{
		{"<pre>a\n" + marked + "b // c</span>" + marked + "d</span>\ne</pre>", "´´´\na\nb // c\nd\n\ne\n´´´", ""},
		{`<pre><code class="lang-auto">a</code></pre>`, "´´´\na\n´´´", ""},
		{`<p>$<b>169</b><sup>.99</sup><p>2<sup>.25</sup>`, "$**169**.99\n\n2^(.25)", "$169.99\n\n2^(.25)"},
		{`<span>Windproof</span><span>6/6</span> <span>utf</span><span>8</span>`, "Windproof 6/6 utf8", "Windproof 6/6 utf8"},
		{`<h2 id=use><a href="#use">Use</a></h2><h2><a href="#/pots">Pots</a></h2><a href="#use">up</a>`, "## Use\n\n## [Pots](#/pots)\n\n[up](#use)", ""},
		{`<div class=dark-image><img src=d alt=Tree></div><img src=l alt=Tree><img src="d#only-dark">`, "![Tree](l)", ""},
		{`<a class=mw-jump-link href="#nav">Jump to navigation</a><p>Text`, "Text", "Text"},
	})
}
