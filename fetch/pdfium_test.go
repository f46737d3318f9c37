//go:build pdfium

package fetch

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf/pdftest"
)

func TestPDFiumGivesTitleTextAndMarkdown(t *testing.T) {
	f := fetcher(t, withTextAndWARC)
	file := string(pdftest.File("Pier  rules", "", pdftest.Text(24, 720, "Rules")+pdftest.Text(12, 690, "No *dogs* on the pier.")))
	for _, text := range []string{
		ofType("application/pdf", file), ofType("application/octet-stream", file), reply(200, "", file),
		reply(200, "Content-Type: application/force-download\r\nContent-Encoding: gzip\r\n", encode("gzip", file)),
	} {
		r := get(t, f, serve(t, keeping(text)).url+"/download")
		got := extractedFrom(t, r)
		if r.Title != "Pier rules" || got.Text != "Rules\n\nNo *dogs* on the pier." || strings.TrimSpace(got.Markdown) != "# Rules\n\nNo \\*dogs\\* on the pier." {
			t.Errorf("%s: got %q, %+v, %s", r.ContentType, r.Title, got, r.Error)
		}
	}
}
