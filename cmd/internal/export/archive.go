package export

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/captures"
	"github.com/troupe-crawler/troupe/cmd/internal/export/mirror"
	"github.com/troupe-crawler/troupe/cmd/internal/export/wacz"
	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/model"
)

// The formats that are made of the WARC files, not of the visits.
const (
	Mirror Format = "mirror"
	WACZ   Format = "wacz"
)

// findChecks returns the places of the answers to links that were only checked. Their records look like those of pages.
func (e *exporter) findChecks() (map[outputs.Place]bool, error) {
	if !e.crawl.Has.Checks {
		return nil, nil
	}
	places := map[outputs.Place]bool{}
	return places, e.crawl.EachOf(e.ctx, e.parser, outputs.All, func(v *outputs.Visit) error {
		if v.Kind == model.KindCheck.String() {
			places[outputs.Place{File: v.WARCFile, Offset: v.WARCOffset, Length: v.WARCLength}] = true
		}
		return nil
	})
}

func (e *exporter) writeMirror() error {
	checks, err := e.findChecks()
	if err != nil {
		return err
	}
	o := mirror.Options{Crawl: e.crawl, Parser: e.parser, Checks: checks, Out: e.options.Out, DropParams: e.options.DropParams, Warn: e.options.Warn}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	return mirror.Write(e.ctx, o)
}

// writeWACZ keeps a file that lacks originals, since they may be lost for good, but does not call that success.
func (e *exporter) writeWACZ() error {
	checks, err := e.findChecks()
	if err != nil {
		return err
	}
	var orphans wacz.Orphans
	err = e.crawl.Save(e.options.Out, e.options.Stdout, func(w io.Writer) (err error) {
		orphans, err = wacz.Write(e.ctx, w, e.crawl.Listing(), checks, e.eachPage)
		return err
	})
	if err != nil || orphans.Count == 0 {
		return err
	}
	return fmt.Errorf("the WACZ is written, but is not whole: it lacks the original of %s, the first of which is of %s; "+
		"name the folders of all the crawl's WARC files", english.Plural(orphans.Count, "revisit", ""), outputs.Line(orphans.FirstURL))
}

// eachPage yields each version of each page that the WARC files hold.
func (e *exporter) eachPage(visit func(wacz.Page) error) error {
	isVersion := func(v *outputs.Visit) bool {
		mediaType, _, _ := strings.Cut(strings.ToLower(v.ContentType), ";")
		return v.Answered() && v.Kind == "" && v.Task == "" && v.Change != model.Unchanged && !model.Retryable(v.ErrorKind) &&
			(captures.IsHTML(strings.TrimSpace(mediaType)) || v.Title != "" || v.Text != "") && e.crawl.Archived(v)
	}
	return e.each(outputs.All, isVersion, func(v *outputs.Visit) error {
		return visit(wacz.Page{URL: v.URL, Time: v.FetchedAt, Title: v.Title, Text: v.Text, Seed: v.Seed != "" && v.Depth == 0})
	})
}
