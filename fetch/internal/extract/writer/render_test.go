package writer

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

// These tests render the Markdown with a CommonMark library, and compare what a reader
// then sees with the page.

func render(t *testing.T, markdown string) *html.Node {
	t.Helper()
	var page bytes.Buffer
	library := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(renderer.WithUnsafe()))
	if err := library.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return treeOf(t, page.String())
}

func treeOf(t *testing.T, page string) *html.Node {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// printed returns the characters of a text that leave ink, but for the bullets in cells.
func printed(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer("•", "", "\u00ad", "", "\u200b", "", "\ufeff", "").Replace(text)), "")
}

func sameText(t *testing.T, name, got, want string) {
	t.Helper()
	got, want = printed(got), printed(want)
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if from := max(same-40, 0); got != want {
		t.Errorf("%q:\n got %.100q\nwant %.100q", name, got[from:], want[from:])
	}
}

func TestRenderedSoupHasThePagesText(t *testing.T) {
	tags := strings.Fields(`p div h2 ul ol li dl dt dd blockquote pre code b b i i del br hr table tr td th figcaption span`)
	pieces := slices.Concat(strings.Fields(`a b word 1 1. 2) é * ** _ __ ~ ~~ ~~~ `+"` `` ```"+` \ [ ] ( ) ]( ]: [x] ! &lt; > &lt;b> &lt;/ a@b.c
		&amp; &amp;amp; #1; # ## - --- + = | : . " © &nbsp; &emsp;`), []string{" ", " ", " ", " ", "\n", "\t",
		`<a href="u(|_*">`, "<a href=v>", "</a>", "<img src=i>", `<img src=j alt="*a] &lt;b>">`, "<ol start=7>", "<table><tr><th>h<th>k<tr><td>"})
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var soup strings.Builder
		for range rng.IntN(25) {
			if rng.IntN(3) == 0 {
				soup.WriteString([]string{"<", "<", "</"}[rng.IntN(3)] + tags[rng.IntN(len(tags))] + ">")
			} else {
				soup.WriteString(pieces[rng.IntN(len(pieces))])
			}
		}
		page := soup.String()
		if strings.Contains(page, `\(`) || strings.Contains(page, `\[`) { // may be a formula
			continue
		}
		if strings.Contains(page, "<pre>") && strings.Contains(page, "<th>") { // a header may be moved to its cells
			continue
		}
		text, markdown := write(t, page)
		want, rendered := wholeText(treeOf(t, page)), render(t, markdown)
		sameText(t, "the text of "+page, text, want)
		sameText(t, page+"\n"+markdown, wholeText(rendered), want)
		for n := range rendered.Descendants() {
			if address := attribute(n, "href"); n.DataAtom == atom.A && address != "v" && address != "u(%7C_*" {
				t.Errorf("%s: a link to %q in\n%s", page, address, markdown)
			}
		}
	}
}

// noteLabels are the words that Markdown may add to a note, and that text has not.
var noteLabels = regexp.MustCompile(`Note|Tip|Warning|Caution|Important|Danger`)

func TestRenderedRealPagesHaveTheirText(t *testing.T) {
	for _, page := range slices.Concat(extracttest.Pages(t, "articles", 45), extracttest.Pages(t, "mixed", 150)) {
		text, markdown := write(t, string(page.HTML))
		got, want := printed(wholeText(render(t, markdown))), printed(text)
		sameText(t, page.Name, noteLabels.ReplaceAllString(got, ""), noteLabels.ReplaceAllString(want, ""))
	}
}
