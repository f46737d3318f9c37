package extract

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// The parts of a manual must come through both the choice of the main content and the writer,
// though many of them are short, hidden or repeated.
func TestPartsOfAManualSurvive(t *testing.T) {
	const prose = "<p>The kiln warms slowly, so that the water leaves the clay before the glaze begins to melt.</p>"
	for part, want := range map[string]string{
		`<p>So <span class=katex><span class=katex-mathml><math><semantics><mi>x</mi><annotation encoding=application/x-tex>x^2</annotation></semantics></math></span>` +
			`<span class=katex-html aria-hidden=true>x2</span></span> grows.</p>`: "So $x^2$ grows.",
		`<dl><dd><span class=mwe-math-element><span style="display: none"><math alttext="a+b"></math></span><img aria-hidden=true src=i alt="a+b"></span></dd></dl>`:                "\n\n$a+b$\n\n",
		`<div><script type="math/tex; mode=display">e=mc^2</script></div>`:                                                                                                          "\n\n$$e=mc^2$$\n\n",
		`<div class="math notranslate">\[a_1 * b_2 * c\]</div>`:                                                                                                                     "\n\n$$a_1 * b_2 * c$$\n\n",
		`<math display=block><mfrac><mn>3</mn><mn>8</mn></mfrac></math>`:                                                                                                            "\n\n$$\\frac{3}{8}$$\n\n",
		`<div><ul role=tablist><li role=tab>npm<li role=tab>yarn</ul><div><div role=tabpanel><pre>npm i</pre></div><div role=tabpanel hidden><pre>yarn add</pre></div></div></div>`: "**npm**\n\n```\nnpm i\n```\n\n**yarn**\n\n```\nyarn add\n```",
		`<div class=highlight-sh><table class=highlighttable><tr><td class=linenos><pre>1</pre><td class=code><pre>ls</pre><button class=copy>Copy</button></table></div>`:          ".\n\n```sh\nls\n```\n\nThe",
		`<aside class="admonition warning"><p class=admonition-title>Warning</p><p>Wear gloves.</p></aside>`:                                                                        "> **Warning**\n>\n> Wear gloves.",
		`<dl><dt>Cone<dd>A gauge.<dt>Slip<dd>Wet clay.</dl>`:                                                                                                                        "- **Cone**\n\n  A gauge.\n\n- **Slip**\n\n  Wet clay.",
		`<figure><img src="data:,x" data-src=/k.jpg alt=Kiln><figcaption>Figure 1: the kiln</figcaption></figure>`:                                                                  "![Kiln](http://h/k.jpg)\n\n*Figure 1: the kiln*",
		`<table><caption>Heats</caption><tr><th>Cone<th>°C<tr><td>6<td>1222</table>`:                                                                                                "*Heats*\n\n| Cone | °C |\n| --- | --- |\n| 6 | 1222 |",
		`<div class=sd-tab-set><input type=radio id=a><label class=sd-tab-label for=a>C</label><div class=sd-tab-content><pre>a()</pre></div>` +
			`<input type=radio id=b><label class=sd-tab-label for=b>Go</label><div class=sd-tab-content><pre>b()</pre></div></div>`: "**C**\n\n```\na()\n```\n\n**Go**\n\n```\nb()\n```",
		`<div class=tabbed-set><input type=radio><input type=radio><div class=tabbed-labels><label>C</label><label>Go</label></div>` +
			`<div class=tabbed-content><div class=tabbed-block><pre>a()</pre></div><div class=tabbed-block><pre>b()</pre></div></div></div>`: "**C**\n\n```\na()\n```\n\n**Go**\n\n```\nb()\n```",
		`<details><summary>Why?</summary><p>It cracks.</p></details>`: "**Why?**\n\nIt cracks.",
	} {
		page := "<title>Firing</title><nav><a href=/>Home</a></nav><main><h1>Firing</h1>" + prose + part + strings.ReplaceAll(prose, "kiln", "oven") + "</main>"
		if got := content(t, settings.Extract{Markdown: true, MarkdownLinks: true}, page).Markdown; !strings.Contains(got, want) {
			t.Errorf("%s:\n got %q\nwant %q in it", part, got, want)
		}
	}
}
