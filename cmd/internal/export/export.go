// Package export turns the output folders of a crawl into one JSONL, CSV or Parquet file, or
// a tree of Markdown files.
//
// Package outputs finds the visits; this one decides how they are written. It makes
// no request. Start with [Run].
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Format is the form of an export.
type Format string

// The formats. The zero Format is JSONL.
const (
	JSONL    Format = "jsonl"
	CSV      Format = "csv"
	Markdown Format = "markdown"
	Parquet  Format = "parquet"
)

// Options say what [Run] exports, and where to.
type Options struct {
	Dirs   []string // crawls' folders, or their output folders
	Format Format
	Out    string // a file, or "" for Stdout; for Markdown, a folder
	Stdout io.Writer
	Warn   func(string) // if set, is told of outcomes that are missing from Dirs
	All    bool         // every visit, not only the latest
	Excel  bool         // start CSV with a byte order mark
	// Extract, if set, has extraction settings to run over the WARC files.
	Extract *settings.Config

	Table  string           // if set, only the rows of this table are exported; not as Markdown
	Tables []settings.Table // those of the config file, if there is one: they give the columns' types

	ChangedSince time.Time // if not zero, only the pages that are new, changed or gone since then
	Unique       bool      // one page for each distinct text; not with All

	// For Markdown, and not with All:
	Prune      bool     // remove the files of pages that are gone
	LocalLinks bool     // point links at the exported files
	DropParams []string // crawl.drop_params, which the links in Markdown still have
}

// source yields the visits to export.
type source func(visit func(*outputs.Visit) error) error

// exporter is one run of an export.
type exporter struct {
	ctx      context.Context
	options  Options
	crawl    *outputs.Crawl
	settings settings.Config // of parser
	parser   *outputs.Parser
	reparses bool // content comes from the WARC files, not from the lines
	// duplicates has each page that Unique leaves out, with the URL of the page that is kept for it.
	duplicates map[pageKey]string
	selectors  []status.SelectorCounts // of the pages that the latest call of each has parsed
}

// Run exports the visits in o.Dirs, in order of URL.
func Run(ctx context.Context, o Options) error {
	crawl, err := outputs.Open(ctx, o.Dirs)
	if err != nil {
		return err
	}
	defer crawl.Close()
	crawl.Warn(o.Warn)
	cfg, reparse, err := extraction(o, crawl)
	if err != nil {
		return err
	}
	parser, err := outputs.NewParser(cfg)
	if err != nil {
		return err
	}
	defer parser.Close()
	e := &exporter{ctx: ctx, options: o, crawl: crawl, settings: cfg, parser: parser, reparses: reparse}
	if o.Unique {
		if err := e.findDuplicates(); err != nil {
			return err
		}
	}
	if err := e.write(); err != nil {
		return err
	}
	e.warnOfSelectors()
	return nil
}

func (e *exporter) warn(text string) {
	if e.options.Warn != nil {
		e.options.Warn(text)
	}
}

// warnOfSelectors says what new extraction settings did not find, as the summary of a crawl does.
func (e *exporter) warnOfSelectors() {
	o := e.options
	if o.Extract == nil {
		return
	}
	counts, tables := e.selectors, o.Extract.Extract.Tables
	if o.Table != "" {
		counts = slices.DeleteFunc(counts, func(s status.SelectorCounts) bool { return s.Table != o.Table })
		tables = slices.DeleteFunc(slices.Clone(tables), func(t settings.Table) bool { return t.Name != o.Table })
	}
	for _, note := range slices.Concat(explain.SelectorNotes(counts, tables), explain.UnusedTableNotes(counts, tables)) {
		e.warn(outputs.Line(note.Problem))
	}
}

func (e *exporter) write() error {
	o, crawl := e.options, e.crawl
	if o.Table != "" {
		return e.writeTable()
	}
	switch o.Format {
	case Markdown:
		return e.writeTree()
	case Mirror:
		return e.writeMirror()
	case WACZ:
		return e.writeWACZ()
	case Parquet:
		return crawl.Save(o.Out, o.Stdout, func(w io.Writer) error { return writeOutcomesAsParquet(w, e.visits) })
	case CSV:
		return crawl.Save(o.Out, o.Stdout, func(w io.Writer) error { return writeCSV(outputs.ForExcel(w, o.Excel), e.visits) })
	default:
		return crawl.Save(o.Out, o.Stdout, func(w io.Writer) error { return writeJSONL(w, e.visits) })
	}
}

func (e *exporter) selection() outputs.Selection {
	switch {
	case e.options.All:
		return outputs.All
	case !e.options.ChangedSince.IsZero():
		return outputs.LatestKnown
	}
	return outputs.Latest
}

// visits is the source of what the options ask for.
func (e *exporter) visits(visit func(*outputs.Visit) error) error {
	since := e.options.ChangedSince
	if since.IsZero() {
		return e.each(e.selection(), e.isUnique, visit)
	}
	isWanted := func(v *outputs.Visit) bool {
		isRepeat := e.options.All && !v.FetchedAt.Equal(v.ChangedAt)
		return v.LastChange != "" && !v.ChangedAt.Before(since) && !isRepeat && e.isUnique(v)
	}
	return e.each(e.selection(), isWanted, func(v *outputs.Visit) error {
		v.Change = v.LastChange // the reader has not seen the visit that said so
		return visit(v)
	})
}

func (e *exporter) isUnique(v *outputs.Visit) bool {
	return len(e.duplicates) == 0 || e.duplicates[idOf(v).key()] == ""
}

// each yields the selected visits with their content. It skips, without parsing them, those
// that isWanted rejects, unless isWanted is nil.
func (e *exporter) each(selection outputs.Selection, isWanted func(*outputs.Visit) bool, visit func(*outputs.Visit) error) error {
	e.selectors = nil
	return e.crawl.EachOf(e.ctx, e.parser, selection, func(v *outputs.Visit) error {
		if isWanted != nil && !isWanted(v) {
			return nil
		}
		if e.reparses && v.Answered() && isPage(v) {
			if err := e.extract(v); errors.Is(err, outputs.ErrTorn) {
				return nil // not committed yet
			} else if err != nil {
				return err
			}
		}
		return visit(v)
	})
}

// isPage reports whether a visit is of a kind that content is extracted from.
func isPage(v *outputs.Visit) bool { return v.Kind == "" || v.Kind == model.KindTask.String() }

// extraction returns the settings to parse with, and whether pages are to be parsed
// again. Markdown is taken from the WARC files if the crawl kept none.
func extraction(o Options, crawl *outputs.Crawl) (cfg settings.Config, reparse bool, err error) {
	cfg, hasMarkdown := settings.Default(), crawl.Has.Markdown
	if o.Extract != nil {
		cfg, reparse = *o.Extract, true
		hasMarkdown = slices.ContainsFunc(cfg.Extract.Rules, func(r settings.Rule) bool { return r.Markdown != nil && *r.Markdown })
	}
	if o.Format == Markdown && !hasMarkdown {
		cfg.Extract.Markdown, reparse = true, true
	}
	if o.Format == WACZ && !crawl.Has.Text && crawl.HasWARC() { // for the search in a replay tool
		cfg.Extract.Text, reparse = true, true
	}
	switch {
	case !reparse || crawl.HasWARC():
		return cfg, reparse, nil
	case o.Extract != nil:
		return cfg, reparse, errors.New(`there is no WARC file to extract from; crawl with "warc" in output.formats`)
	default:
		return cfg, reparse, errors.New(`the crawl kept no Markdown and no WARC file; crawl with extract.markdown = true, or "warc" in output.formats`)
	}
}

// extract parses a visit's page again. A visit that is not archived gets an error, so
// that what older settings extracted is not taken for the result of the new ones.
func (e *exporter) extract(v *outputs.Visit) error {
	crawl := e.crawl
	if !crawl.Archived(v) {
		if v.Response.File != "" && !crawl.Listing().IsAbsent(v.Response.File) { // Run has warned of a sealed one
			return fmt.Errorf("%s, which holds %s, is in none of the folders; name the folder that it was moved to as well",
				outputs.Line(v.Response.File), outputs.Line(v.URL))
		}
		v.Content = model.Content{Body: v.Body}
		if v.ErrorKind == "" {
			v.ErrorKind, v.Error = model.ErrExtract, "no WARC file holds the page"
		}
		return nil
	}
	result, err := crawl.Parse(e.parser, v)
	if err != nil {
		return err
	}
	e.selectors = status.AddSelectors(e.selectors, result.GetSelectors().Counts()...)
	return v.SetParsed(result)
}

func writeJSONL(w io.Writer, visits source) error {
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	return visits(func(v *outputs.Visit) error { return lines.Encode(&v.Outcome) })
}
