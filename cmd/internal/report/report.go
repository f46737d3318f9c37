// Package report audits a site from the output of its crawl: broken links, redirects,
// slow and large pages, titles, and totals for each host.
//
// Package outputs finds the visits; this package checks them and writes the findings.
// It makes no request. Start with [Run].
package report

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Format is the form of a report.
type Format string

// The formats. The zero Format is Text.
const (
	Text Format = "text"
	CSV  Format = "csv"
	HTML Format = "html"
)

// The thresholds that hold where Options give none.
const (
	DefaultSlow        = 2 * time.Second
	DefaultLarge int64 = 2_000_000
)

// Options say what [Run] reports on, and how.
type Options struct {
	Dirs   []string // crawls' folders, or their output folders
	Format Format
	Out    string // a file, or "" for Stdout
	Stdout io.Writer
	Warn   func(string)  // if set, is told of outcomes that are missing from Dirs
	Excel  bool          // start CSV with a byte order mark
	Slow   time.Duration // an answer that took at least this long is listed
	Large  int64         // so is a body of at least this many bytes
}

// Run reports on the latest outcome of each URL, and returns the number of faults:
// broken URLs and redirect loops.
func Run(ctx context.Context, o Options) (faults int, err error) {
	crawl, err := outputs.Open(ctx, o.Dirs)
	if err != nil {
		return 0, err
	}
	defer crawl.Close()
	crawl.Warn(o.Warn)
	parser, err := outputs.NewParser(settings.Default())
	if err != nil {
		return 0, err
	}
	defer parser.Close()
	a := newAudit(crawl, parser, cmp.Or(o.Slow, DefaultSlow), cmp.Or(o.Large, DefaultLarge))
	defer a.close()
	err = crawl.Save(o.Out, o.Stdout, func(w io.Writer) error {
		switch err := a.run(ctx); {
		case err != nil:
			return err
		case o.Format == CSV:
			return writeCSV(outputs.ForExcel(w, o.Excel), a)
		case o.Format == HTML:
			return writeHTML(w, a)
		default:
			return writeText(w, a)
		}
	})
	return a.faults(), err
}
