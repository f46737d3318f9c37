package maincontent

import (
	"testing"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/extracttest"
)

// BenchmarkSelect times one real article, without its parse.
func BenchmarkSelect(b *testing.B) {
	var docs []*html.Node
	for _, page := range extracttest.Pages(b, "articles", 1) {
		docs = append(docs, parsed(b, string(page.HTML)))
	}
	var s Selector
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := s.Select(docs[i%len(docs)], Options{}, unlimited); err != nil {
			b.Fatal(err)
		}
	}
}
