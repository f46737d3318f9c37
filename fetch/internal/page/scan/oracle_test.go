package scan

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/unicode"
)

// oracle finds links, bases, titles and robots directives with x/net/html's tokenizer,
// telling it what a tree builder would.
func oracle(page []byte) (found []string) {
	page, _ = unicode.UTF8.NewDecoder().Bytes(page)
	z := html.NewTokenizer(bytes.NewReader(page))
	svg, inert := 0, 0
	add := func(role Role, value string) {
		if inert == 0 {
			found = append(found, entry(role, value))
		}
	}
	for title := false; ; {
		z.AllowCDATA(svg > 0)
		kind := z.Next()
		t := z.Token()
		if title {
			if title = false; kind != html.TextToken {
				add(Title, "")
			} else {
				add(Title, t.Data)
			}
		}
		switch {
		case kind == html.ErrorToken:
			return found
		case kind == html.EndTagToken && t.Data == "svg":
			svg = max(svg-1, 0)
		case kind == html.EndTagToken && t.Data == "template":
			inert = max(inert-1, 0)
		}
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		attrs := map[string]string{}
		for _, a := range t.Attr {
			attrs[a.Key] = a.Val
		}
		report := func(role Role, key string) bool {
			value, ok := attrs[key]
			if ok {
				add(role, value)
			}
			return ok
		}
		closed := kind == html.SelfClosingTagToken && (svg > 0 || t.Data == "svg")
		if closed || t.Data == "noscript" || t.Data == "title" && svg > 0 {
			z.NextIsNotRawText()
		}
		switch t.Data {
		case "a":
			if !report(Link, "href") && svg > 0 {
				report(Link, "xlink:href")
			}
		case "area":
			report(Link, "href")
		case "frame", "iframe":
			report(Link, "src")
		case "link":
			if slices.Contains(strings.Fields(strings.ToLower(attrs["rel"])), "next") {
				report(Link, "href")
			}
		case "base":
			report(Base, "href")
		case "title":
			title = svg == 0
		case "meta":
			if equalFold([]byte(strings.TrimSpace(attrs["name"])), "robots") {
				report(Robots, "content")
			}
		case "svg":
			if !closed {
				svg++
			}
		case "template":
			if _, shown := attrs["shadowrootmode"]; !closed && (inert > 0 || !shown) {
				inert++
			}
		}
	}
}

var (
	// The tokenizer departs from the standard twice; TestHTML has both cases. Inside a
	// script's "<!--", it leaves that state at a "<" that opens no tag. And it takes a
	// slash that ends a repeated attribute's bare value for one that closes the element.
	oracleErrs = regexp.MustCompile(`(?is)<script.*<!--.*<[^a-z/].*<script|<svg.*=\s*([^\s"'>][^\s>]*)?/>`)
	// The tokenizer rewrites these characters, which URLs and titles then drop or escape.
	rewritten = strings.NewReplacer("\r", "", "\n", "", "\x00", "\uFFFD")
)

func isRefresh(entry string) bool {
	return strings.HasPrefix(entry, "refresh ") || strings.HasPrefix(entry, "forward ")
}

func compare(t *testing.T, name string, page []byte) int {
	t.Helper()
	before := bytes.Clone(page)
	got := slices.DeleteFunc(scanHTML(page, Options{}), isRefresh)
	want := oracle(page)
	same := slices.EqualFunc(got, want, func(a, b string) bool { return rewritten.Replace(a) == rewritten.Replace(b) })
	if !same && !oracleErrs.Match(page) {
		t.Fatalf("%.300q:\n got %.100q\nwant %.100q", name, got, want)
	}
	all := slices.DeleteFunc(scanHTML(page, Options{Requisites: true}), func(e string) bool {
		role, _, _ := strings.Cut(e, " ")
		return !slices.Contains([]string{"link", "base", "title", "robots"}, role)
	})
	if !slices.Equal(all, got) {
		t.Fatalf("%.300q: asking for requisites turned %.100q into %.100q", name, got, all)
	}
	if !bytes.Equal(page, before) {
		t.Fatalf("%.300q was modified", name)
	}
	return len(got)
}

var pieces = []string{
	"<", ">", "</", "/>", "/", "=", `"`, "'", " ", "\n", "\r", "\x00", "\xff", "é", "-", "--", "!", "?", "x", ";", "#",
	"<!--", "-->", "--!>", "<!", "<![CDATA[", "]]>", "<!DOCTYPE", "<a ", "<A\t", "<a href=", `<a href="/l">`, `<a href="`,
	" href", " HREF=", " xlink:href=", " src=", "<area ", "<base ", "<frame ", "<iframe ", "</iframe>", "<p ", "</p ", ` id="`,
	"<script>", "<script", "</script>", "</SCRIPT", "<style>", "</style>", "<title>", "<title", "</title>", "<textarea>",
	"</textarea>", "<svg>", "<svg", "</svg>", "<noscript>", "<template>", "</template>", "<xmp>", "</xmp>",
	"<meta name=robots content=", "&", "&amp;", "&amp", "&copy", "&not", "in;", "&#", "&#x", "41", "&semi;", "&nGt;",
	` class="`, ` href="`, "<li>", "<link rel=next ", "<p>", "</p>", `<p id='`, "<p id = ", "<?", strings.Repeat("long ", 9),
}

func TestAgreesWithTokenizerOnTagSoup(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := 0
	for range 20_000 {
		var page []byte
		for range rng.IntN(30) {
			page = append(page, pieces[rng.IntN(len(pieces))]...)
		}
		values += compare(t, string(page), page)
	}
	if values < 2000 {
		t.Fatalf("the pages held only %d values", values)
	}
}

// TestAgreesWithTokenizerOnFolders reads the pages in the folders that TROUPE_TEST_PAGES lists.
func TestAgreesWithTokenizerOnFolders(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("TROUPE_TEST_PAGES"))
	if len(folders) == 0 {
		t.Skip("TROUPE_TEST_PAGES names no folder of HTML files")
	}
	pages, values := 0, 0
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".html" {
				return err
			}
			page, err := os.ReadFile(path)
			pages, values = pages+1, values+compare(t, path, page)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if values == 0 {
		t.Fatal("found nothing to compare")
	}
	t.Logf("%d values on %d pages", values, pages)
}

func FuzzHTML(f *testing.F) {
	for _, c := range htmlCases {
		f.Add([]byte(c.page))
	}
	for _, c := range requisiteCases {
		f.Add([]byte(c.page))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		if len(page) < maxTitle/3 {
			compare(t, string(page), page)
		}
		scanHTML(page, Options{XML: true, Requisites: true})
	})
}
