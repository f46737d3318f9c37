package fetch

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/page/pdf"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func withTextAndWARC(o *Options) {
	withWARC(o)
	o.Config.Extract.Text, o.Config.Extract.Markdown = true, true
}

func extractedFrom(t *testing.T, r *wire.Result) (c model.Content) {
	t.Helper()
	if len(r.Extracted) > 0 {
		if err := json.Unmarshal(r.Extracted, &c); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func ofType(contentType, body string) string {
	return reply(200, "Content-Type: "+contentType+"\r\n", body)
}

func TestTextFiles(t *testing.T) {
	f := fetcher(t, func(o *Options) {
		withTextAndWARC(o)
		o.Config.Extract.Rules = []settings.Rule{{Match: "/skip", Text: new(false), Markdown: new(false)}}
	})
	for _, c := range []struct{ path, contentType, body, text, markdown string }{
		{"/a", "text/plain", "# Tides\r\n\r\nf\xfcr *Mai*\r\n\r\nday   height\r\n1     2 m\r\n",
			"# Tides\n\nfür *Mai*\n\nday   height\n1     2 m", "\\# Tides\n\nfür \\*Mai\\*\n\n```\nday   height\n1     2 m\n```"},
		{"/a", "text/markdown; charset=koi8-r", "# \xc1\n", "# а", "# а"},
		{"/README.MD", "text/plain", "\uFEFF# é\n", "# é", "# é"},
		{"/a.md", "application/octet-stream", "# a", "# a", "# a"},
		{"/a.bin", "application/octet-stream", "words", "", ""},
		{"/a.csv", "text/csv", "a,b", "", ""},
		{"/skip", "text/plain", "words", "", ""},
	} {
		text := ofType(c.contentType, c.body)
		url := serve(t, keeping(text)).url + c.path
		for how, r := range map[string]*wire.Result{
			"fetched": get(t, f, url), "replayed": f.Replay(url, strings.NewReader(text)),
			"as a seed": f.Fetch(t.Context(), &wire.Lease{Url: url, Seed: true}, nil),
		} {
			if got := extractedFrom(t, r); got.Text != c.text || strings.TrimSpace(got.Markdown) != c.markdown || r.Error != "" {
				t.Errorf("%s as %s, %s: got %q, %q, %s", c.path, c.contentType, how, got.Text, got.Markdown, r.Error)
			}
		}
	}
	list := serve(t, keeping(ofType("text/plain", "http://a.test/\n")))
	if r := f.Fetch(t.Context(), &wire.Lease{Url: list.url + "/", Seed: true}, nil); len(links(r)) != 1 || len(r.Extracted) > 0 {
		t.Errorf("a seed that is a list of URLs gave %q and %s", links(r), r.Extracted)
	}
}

func TestADocumentThatIsTooLargeIsStillArchivedWhole(t *testing.T) {
	f := fetcher(t, func(o *Options) {
		withTextAndWARC(o)
		o.Config.Limits.PageSize = 1000
	})
	body := "%PDF-1.4\n" + strings.Repeat("x", 5000)
	for _, text := range []string{ofType("application/pdf", body), chunked("Content-Type: application/octet-stream\r\n", body, 300)} {
		r := get(t, f, serve(t, keeping(text)).url+"/")
		expect(t, r, 200, model.ErrExtract)
		if expectText(t, r.Error, "limits.page_size"); r.Truncated || r.Visit.Digest != digestOf(body) {
			t.Errorf("truncated: %v, size %d", r.Truncated, r.Size)
		}
	}
}

func TestAPageThatIsServedAsPDFIsDamaged(t *testing.T) {
	r := get(t, fetcher(t, withTextAndWARC), serve(t, keeping(ofType("application/pdf", "<p>Log in"))).url+"/")
	expect(t, r, 200, model.ErrExtract)
	expectText(t, r.Error, "damaged")
}

func TestAReaderOfPDFsThatCannotStartIsAnOwnFault(t *testing.T) {
	if got := ownFault(fmt.Errorf("%w: no memory", pdf.ErrCannotStart)); got != model.FaultPDFium {
		t.Errorf("got %q", got)
	}
	if got := ownFault(pdf.ErrDamaged); got != "" {
		t.Errorf("a damaged file is the fault %q", got)
	}
}

func TestAMarkdownFileHasItsHeadingAsTitle(t *testing.T) {
	f := fetcher(t, withTextAndWARC)
	for file, want := range map[string]string{
		"\ufeff# Pier rules\r\n\r\nText": "Pier rules", "---\ntags: a\n---\n\n# Guide\n": "Guide", "Run:\n\n```\n# a comment\n```": "",
	} {
		if r := get(t, f, serve(t, keeping(ofType("text/markdown", file))).url+"/"); r.Title != want {
			t.Errorf("%q has the title %q", file, r.Title)
		}
	}
}

func TestComparingByContent(t *testing.T) {
	f, answers := fetcher(t, func(o *Options) {
		withTextAndWARC(o)
		o.Config.Recrawl.Compare = settings.CompareContent
	}), make(chan string, 1)
	s := serve(t, func(conn net.Conn, _ *http.Request) bool { return say(conn, <-answers) })
	var last *wire.Visit
	for _, c := range []struct {
		why, body, record string
		unchanged         bool
	}{
		{"the first visit", "<p>Five<a href=/1></a>", "response", false},
		{"other bytes", "<p>Five<a href=/2></a>", "response", true},
		{"the same bytes", "<p>Five<a href=/2></a>", "revisit", true},
		{"other bytes again", "<p>Five<a href=/3></a>", "response", true},
		{"other text", "<p>Six<a href=/3></a>", "response", false},
		{"another title", "<title>New</title><p>Six<a href=/3></a>", "response", false},
		{"nothing is extracted", "<a href=/4></a>", "response", false},
		{"so bytes count", "<a href=/5></a>", "response", false},
	} {
		answers <- ofType("text/html", c.body)
		r := f.Fetch(t.Context(), &wire.Lease{Url: s.url + "/", Last: last}, nil)
		record, _ := records(t, r)
		isWhole := c.record == "response"
		if r.Unchanged != c.unchanged || record.fields.Get("WARC-Type") != c.record || r.Visit.Digest != digestOf(c.body) ||
			(len(links(r)) == 1) != isWhole || c.unchanged && len(r.Extracted) > 0 {
			t.Errorf("%s: unchanged %v, a %s record, links %q, content %s", c.why, r.Unchanged, record.fields.Get("WARC-Type"), links(r), r.Extracted)
		}
		last = r.Visit
	}
}
