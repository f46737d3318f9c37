package fetch

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// slowPage takes minutes with the fields of withSlowFields.
var slowPage = linked + strings.Repeat("<div>", 400) + strings.Repeat("<br>", 100_000)

func withSlowFields(o *Options) { o.Config.Extract.Fields = map[string]string{"a": ".none div div br"} }

func TestCostlyPageIsRefusedAndItsLinksAreFollowed(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, slowPage)))
	for key, limit := range map[string]func(*Options){
		"limits.extract_memory": func(o *Options) { o.Config.Limits.ExtractMemory = 4e6 },
		"limits.extract_time":   func(o *Options) { o.Config.Limits.ExtractTime = 20 * time.Millisecond },
	} {
		r := get(t, fetcher(t, func(o *Options) { withSlowFields(o); limit(o) }), s.url+"/")
		expect(t, r, 200, model.ErrExtract)
		expectText(t, r.Error, key)
		expectLink(t, r, s.url+"/found")
	}
}

func TestStopDuringExtractionIsNotChargedToThePage(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, slowPage)))
	f := fetcher(t, func(o *Options) { withSlowFields(o); o.Config.Limits.ExtractTime = time.Hour })
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if r := f.Fetch(ctx, &wire.Lease{Url: s.url + "/"}, nil); !r.Cancelled || r.ErrorKind != "" {
		t.Errorf("got cancelled %v, %q (%s)", r.Cancelled, r.ErrorKind, r.Error)
	}
}

func TestProcessGetsTheExtractedTextAndMarkdown(t *testing.T) {
	s := serve(t, keeping(reply(200, htmlType, "<h1>Tides</h1>")))
	var got model.Page
	f := fetcher(t, func(o *Options) {
		o.Config.Extract.Text, o.Config.Extract.Markdown = true, true
		o.Hooks.Process = func(_ context.Context, page *model.Page) ([]model.Data, []model.Task, error) {
			got = *page
			return nil, nil, nil
		}
	})
	expect(t, get(t, f, s.url+"/"), 200, "")
	if got.Text != "Tides" || got.Markdown != "# Tides" {
		t.Errorf("got %q and %q", got.Text, got.Markdown)
	}
}

func TestPageWithoutTextIsReported(t *testing.T) {
	for _, c := range []struct {
		page          string
		asked, noText bool
	}{
		{`<div id="app"></div>`, true, true},
		{`<div id="app"></div>`, false, false},
		{`<p>Tides`, true, false},
		{`<meta http-equiv="refresh" content="0; url=/new">`, true, false},
	} {
		s := serve(t, keeping(reply(200, htmlType, c.page)))
		f := fetcher(t, func(o *Options) {
			o.Config.Extract.Markdown, o.Config.Extract.Fields = c.asked, map[string]string{"a": "a"}
		})
		if r := get(t, f, s.url+"/"); r.NoText != c.noText {
			t.Errorf("%+v: got %v", c, r.NoText)
		}
	}
}
