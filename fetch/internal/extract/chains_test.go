package extract

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

func TestAChainMatchesWhatTheLibraryMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var page strings.Builder
	for range 150 {
		page.WriteString(pick("<div>", "<div class=x>", `<span title="a > b">`, "<br>", "<br class=x>", "text", "<!---->", "</div>", "</div>", "</span>"))
	}
	root, err := html.Parse(strings.NewReader(page.String()))
	if err != nil {
		t.Fatal(err)
	}
	meter, err := extracttest.Budget().Begin(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer meter.End()
	matched := 0
	for range 300 {
		text := "*"
		for range 2 + random.IntN(3) {
			text += pick(" ", " ", ">", " + ", "~") + pick("div", "div", "br", ".x", "*", `[title="a > b"]`, ":not(div > br)", ":first-child",
				":has(br)", `div:has(* > br, [title=":has(x)"]).x`, ":not(:has(.x)):first-child", `:has(:contains("text")):not(span)`, `div:not(.a\:b)`,
				`:has(:contains("text"):not(div):not(span))`)
		}
		selector, _ := cascadia.Parse(text)
		bounded, isChain := boundBacktracking(selector).(chain)
		if !isChain {
			t.Fatalf("%s is no chain", text)
		}
		for n := range root.Descendants() {
			if n.Type != html.ElementNode {
				continue
			}
			if got := (metered{bounded, meter}).Match(n); got != selector.Match(n) {
				t.Fatalf("%s: got %v for a %s", text, got, n.Data)
			} else if got {
				matched++
			}
		}
	}
	if matched == 0 {
		t.Error("nothing matched")
	}
}

// The library alone tries every choice of seven among 500 elements, which fails the test by its timeout.
func TestLongSelectorsEndOnDeepAndWidePages(t *testing.T) {
	page := strings.Repeat("<div>", 500) + strings.Repeat("<br>", 500) + "<b>x</b>"
	rows, _ := readTable(t, `columns = [{ name = "deep", css = "main div div div div div div div b" }, { name = "wide", css = "hr~br~br~br~br~br~br~br~b" },
		{ name = "found", css = "body div div > br ~ b" }]`, page)
	if rows != `{"deep":null,"wide":null,"found":"x"}` {
		t.Errorf("got %s", rows)
	}
}
