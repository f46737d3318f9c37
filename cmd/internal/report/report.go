// Package report audits a site from the output of its crawl: broken links and fragments,
// redirects, slow and large pages, titles, orphans, and totals for each host.
//
// Package outputs finds the visits; this package checks them and writes the findings.
// It makes no request. Start with [Run].
package report

import (
	"context"
	"io"
	"regexp"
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
	JSON Format = "json"
)

// The thresholds that hold where Options give none.
const (
	DefaultSlow        = 2 * time.Second
	DefaultLarge int64 = 2_000_000
)

// DefaultBase is the URL of a folder for which the user gives none.
const DefaultBase = "http://localhost/"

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

	Ignore []*regexp.Regexp // findings whose URL matches are left out
	Accept []int            // these statuses are not broken
	// FailOn has the kinds that are faults. If it is nil, they are the broken URLs and
	// redirect loops, except those to which only optional links lead.
	FailOn   []Kind
	Baseline *Baseline // its faults do not count; may be nil

	// The rest is what the caller knows of the crawl, beyond its output.
	Site        string // for a crawl whose output names no seed
	Queue       Queue
	DropParams  []string     // crawl.drop_params
	Fresh       bool         // it was made for this report, and did not read large downloads to their end
	Offline     bool         // it requested nothing outside the site or the folder
	Partial     bool         // patterns or limits may have kept pages of the site out of it
	Credentials bool         // its settings have credentials
	Waiting     WaitingHosts // set if it ended because all that is queued is for failing hosts
	Notes       []string     // sentences on what it left out
}

// Queue is what a crawl has still to fetch.
type Queue struct {
	URLs  int64
	Exact bool // otherwise there may be more
}

// Result is what decides a command's exit code.
type Result struct {
	Faults    int   // without those of the baseline
	Queued    int64 // with Options.Waiting, only those of the site itself
	Requested bool  // a request was made for a page or a task
	// NothingRead is the reason and the remedy if no HTML page was read, and otherwise "".
	NothingRead string
	// FirstFaults has a line on each of the first few of Faults.
	FirstFaults []string
}

// Run reports on the latest outcome of each URL.
func Run(ctx context.Context, o Options) (Result, error) {
	crawl, err := outputs.Open(ctx, o.Dirs)
	if err != nil {
		return Result{}, err
	}
	defer crawl.Close()
	crawl.Warn(o.Warn)
	parser, err := outputs.NewParser(settings.Default())
	if err != nil {
		return Result{}, err
	}
	defer parser.Close()
	a := newAudit(o, crawl, parser)
	defer a.close()
	err = crawl.Save(o.Out, o.Stdout, func(w io.Writer) error {
		switch err := a.run(ctx); {
		case err != nil:
			return err
		case o.Format == CSV:
			return writeCSV(outputs.ForExcel(w, o.Excel), a)
		case o.Format == HTML:
			return writeHTML(w, a)
		case o.Format == JSON:
			return writeJSON(w, a)
		default:
			return writeText(w, a)
		}
	})
	return Result{
		Faults: a.faults, FirstFaults: a.firstFaults, Queued: a.Queue.URLs,
		Requested: a.overview.requested, NothingRead: a.overview.whyNothingRead(),
	}, err
}
