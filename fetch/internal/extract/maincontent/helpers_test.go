package maincontent

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
)

func unlimited(int) error { return nil }

func parsed(tb testing.TB, page string) *html.Node {
	tb.Helper()
	doc, err := html.ParseWithOptions(strings.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil {
		tb.Fatal(err)
	}
	PlaceStreamed(doc)
	return doc
}

func selected(t *testing.T, doc *html.Node, options Options) writer.Content {
	t.Helper()
	selection, err := new(Selector).Select(doc, options, unlimited)
	if err != nil {
		t.Fatal(err)
	}
	return writer.Content{Roots: selection.Roots, Omit: selection.Omit}
}

// textOf returns a page's selected text on one line.
func textOf(t *testing.T, page string, options Options) string {
	t.Helper()
	meter, err := extracttest.Budget().Begin(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer meter.End()
	text, err := writer.Text(selected(t, parsed(t, page), options), meter)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text), " ")
}

// prose returns a paragraph about a subject.
func prose(subject string) string {
	return fmt.Sprintf("<p>The council spoke about %s on Monday, and the meeting ran for most of the evening. "+
		"Several people, some of whom had come a long way, asked what it would cost. "+
		"Nobody could say, but a report has been promised for the spring.</p>", subject)
}

// repeated joins copies of a format, each with its number.
func repeated(count int, format string) (text string) {
	for i := range count {
		text += strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return text
}
