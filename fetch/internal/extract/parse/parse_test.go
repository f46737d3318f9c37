package parse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

// outline writes a tree without what the package's comment lists as differences.
func outline(root *html.Node) string {
	var out strings.Builder
	var write func(*html.Node)
	write = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			switch n.Type {
			case html.TextNode:
				out.WriteString(n.Data)
			case html.ElementNode:
				var attributes []string
				for _, a := range n.Attr {
					attributes = append(attributes, " "+a.Namespace+strings.ToLower(a.Key)+"="+a.Val)
				}
				slices.Sort(attributes)
				out.WriteString("<" + n.Namespace + strings.ToLower(n.Data) + strings.Join(attributes, "") + ">")
				if n.DataAtom != atom.Template || attribute(n.Attr, "shadowrootmode") != "" {
					write(n)
				}
				out.WriteString("</>")
			}
		}
	}
	write(root)
	return out.String()
}

func parsed(t *testing.T, page string, isXML bool) string {
	t.Helper()
	tree, err := HTML([]byte(page), isXML, extracttest.Meter(t))
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Release()
	return outline(tree.Root)
}

func compareWithLibrary(t *testing.T, name, page string) {
	t.Helper()
	root, err := html.ParseWithOptions(strings.NewReader(strings.ToValidUTF8(page, "\uFFFD")), html.ParseOptionEnableScripting(false))
	if err != nil {
		return // too deep for the library
	}
	got, want := parsed(t, page, false), outline(root)
	if got == want {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-100, 0)
	t.Errorf("%s:\n got %.200q\nwant %.200q", name, got[from:], want[from:])
}

func TestRealPagesGiveTheLibrarysTree(t *testing.T) {
	for _, page := range slices.Concat(extracttest.Pages(t, "articles", 30), extracttest.Pages(t, "mixed", 200)) {
		compareWithLibrary(t, page.Name, string(page.HTML))
	}
}

func soup(rng *rand.Rand, tags, others []string) string {
	var page strings.Builder
	for range rng.IntN(30) {
		if tag := tags[rng.IntN(len(tags))]; rng.IntN(4) == 0 {
			page.WriteString(others[rng.IntN(len(others))])
		} else {
			page.WriteString([]string{"<", "<", "</"}[rng.IntN(3)] + tag + ">")
		}
	}
	return page.String()
}

var (
	flowTags = strings.Fields(`html head body title meta noscript p div span h1 h2 ul li dl dt dd pre a b i nobr br hr img
		table caption colgroup col thead tbody tr td th form button input select option optgroup object ruby rt rb x-y`)
	oddments = []string{
		"x", "y z", "a&amp;b&notit;", "1 < 2", "<!--c-->", "<!x>", "</>", "z\r\n", `<A HREF="?a&copy=1" href=2>`,
		"<script><!--<script></script>--></script>", "<textarea>\n&lt;<b></TEXTAREA >", "<template><p><template></template>t</template>",
		`<svg viewBox=1><path/><use xlink:href=u></use><title>t</title><![CDATA[<c>]]></svg>`, "<math><mi>m</mi></math>",
	}
)

func TestTagSoupGivesTheLibrarysTree(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		page := []string{"", "<!DOCTYPE html>"}[rng.IntN(2)] + soup(rng, flowTags, oddments)
		if _, after, _ := strings.Cut(page, "<caption>"); !strings.Contains(after, "<th>") { // the library drops such a cell
			compareWithLibrary(t, page, page)
		}
	}
}

// In this soup the library strays from the standard, or this package does on purpose.
func TestAnySoupKeepsItsText(t *testing.T) {
	tags := slices.Concat(flowTags, strings.Fields("svg math mi desc foreignObject annotation-xml frameset frame td/ a/ div/"))
	others := slices.Concat(oddments, []string{"<template shadowrootmode=open>", "</template>", "</title>"})
	rng := rand.New(rand.NewPCG(2, 2))
	for i := range 3000 {
		page := soup(rng, tags, others) + "</title></template>word"
		if got := parsed(t, page, i%2 == 0); !strings.Contains(got, "word") && !strings.Contains(page, "shadowrootmode") {
			t.Errorf("%s: got %s", page, got)
		}
	}
}

func TestDifferencesFromTheLibrary(t *testing.T) {
	for _, c := range []struct {
		page  string
		isXML bool
		want  string
	}{
		{"<p/>a<b/>b<script/>c<![CDATA[<d>]]>", true, "<p></>a<b></>b<script></>c<d>"},
		{"<template><p>a</template>b\x00c", false, "<template></>bc"},
		{"<template shadowrootmode=open><p>a</template>b", false, "<template shadowrootmode=open><p>a</></>b"},
		{"<p" + strings.Repeat(" a", slabLength) + " b>", false, "<p a=></>"},
		// The standard drops a line break only right after the start tag; the library, after ignored tags too.
		{"<pre>\r\na</pre><pre></li>\nb", false, "<pre>a</><pre>\nb</>"},
		{"a<frameset><frame src=x><frame></frameset>", false, "a<frameset><frame src=x></><frame></></>"},
		{strings.Repeat("<q>", 508) + "<p>a<p>b", false, strings.Repeat("<q>", 508) + "<p></>a<p></>b" + strings.Repeat("</>", 508)},
	} {
		if got, want := parsed(t, "<body>"+c.page, c.isXML), "<html><head></><body>"+c.want+"</></>"; got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.page, got, want)
		}
	}
}

func TestSmallPagesWithHugeTreesAreRefused(t *testing.T) {
	var fonts string
	for i := range maxFormatting {
		fonts += fmt.Sprintf("<font size=%d>", i)
	}
	for why, page := range map[string]string{
		"cells":                       "<table>" + strings.Repeat("<td>", 20_000),
		"formatting opened again":     "<p>" + fonts + strings.Repeat("<p>x", 1000),
		"two texts that grow in turn": "<table>" + strings.Repeat("x</i> </i>", 5000),
	} {
		meter, err := budget.New(2e6, time.Minute).Begin(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := HTML([]byte(page), false, meter); !errors.Is(err, budget.ErrExceeded) {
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
	cancel()
	if _, err := HTML([]byte("<p>"), false, meter); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestChargedSizesAreNoLessThanTheReal(t *testing.T) {
	if n, a := unsafe.Sizeof(html.Node{}), unsafe.Sizeof(html.Attribute{}); n > nodeBytes || a > attributeBytes {
		t.Errorf("a node takes %d bytes, and an attribute %d", n, a)
	}
}

func BenchmarkArticles(b *testing.B) {
	pages := extracttest.Pages(b, "articles", 1)
	b.Run("own", func(b *testing.B) {
		shared := extracttest.Budget()
		for i := 0; b.Loop(); i++ {
			page := pages[i%len(pages)].HTML
			meter, _ := shared.Begin(b.Context(), ExpectedMemory(len(page)))
			tree, err := HTML(page, false, meter)
			if err != nil {
				b.Fatal(err)
			}
			tree.Release()
			meter.End()
		}
	})
	b.Run("library", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, err := html.Parse(bytes.NewReader(pages[i%len(pages)].HTML)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
