package fetch

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/fetch/internal/browser"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestPageThatCannotBeRenderedKeepsWhatItsHTMLHas(t *testing.T) {
	job := &wire.RenderJob{
		Lease: &wire.Lease{Url: "http://a.test/"}, ContentType: "text/html", GiveUp: "it kills the browser",
		Response: &wire.Response{Status: 200, Body: []byte(`<title>Served</title><a href="/next">next</a>`)},
	}
	r, err := (&renderer{fetcher: fetcher(t, nil)}).Render(t.Context(), job, nil)
	if err != nil {
		t.Fatal(err)
	}
	if r.ErrorKind != string(model.ErrRender) || r.Rendering.Rendered || r.Title != "Served" || !strings.Contains(string(r.Links), "/next") {
		t.Errorf("the result is %v", r)
	}
}

func TestScreenshotIsIndexedUnderBrowsertrixsName(t *testing.T) {
	result := &wire.Result{Rendering: new(wire.Rendering)}
	err := (&renderer{fetcher: fetcher(t, withWARC)}).archive("http://a.test/", &browser.Result{DOM: []byte("<p>"), Screenshot: []byte("PNG")}, result)
	if records := result.Rendering.Records; err != nil || len(result.Warc) == 0 || len(records) != 1 {
		t.Fatalf("%v, with %d bytes for the DOM and %d other records", err, len(result.Warc), len(records))
	}
	expectText(t, string(result.Rendering.Records[0].Cdxj), "urn:view:http://a.test/", "image/png")
}

func TestOnlyRefusedAndFailedSubrequestsAreProblems(t *testing.T) {
	got := countSubrequests([]browser.Subrequest{
		{URL: "http://a.test/a.png", Fate: browser.Skipped}, {URL: "http://a.test/app.js", Fate: browser.Cached},
		{URL: "http://a.test/api", Fate: browser.Refused, Reason: "robots.txt forbids it"}, {Fate: browser.Failed}, {Fate: browser.Failed},
	}, false)
	if got.Refused != 1 || got.Failed != 2 || got.FirstProblem != "http://a.test/api: robots.txt forbids it" {
		t.Error(got)
	}
}
