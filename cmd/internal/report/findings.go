package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// A finding is a kind and a URL. It has one row for each place that links to the URL, or else a single row.
type row struct {
	URL       string
	Status    int    `json:",omitempty"`
	Detail    string `json:",omitempty"`
	Bytes     int64  `json:",omitempty"`
	ElapsedMS int64  `json:",omitempty"`
	place
}

// place is where to edit. For a finding about a page itself, it has only the page's file and line.
type place struct {
	From string `json:",omitempty"` // a page that links to the finding's URL
	Via  string `json:",omitempty"` // what it links to, if that redirects to the URL
	Text string `json:",omitempty"`
	File string `json:",omitempty"`
	Line int    `json:",omitempty"`
	// Optional says that visitors do not depend on this link: it is a canonical link, a lazy image or the like.
	Optional bool `json:",omitempty"`
}

// verdict is what holds for all rows of one finding.
type verdict struct {
	Rows  int
	Fault bool // it is of a kind that fails, whether or not the baseline has it
	Known bool // the baseline has it
}

func (v verdict) isNewFault() bool { return v.Fault && !v.Known }

// listedRow is a row as the writers get it.
type listedRow struct {
	row
	verdict
	Number int // among the rows of its finding, from 1
}

// First reports whether the row begins a finding.
func (r listedRow) First() bool { return r.Number == 1 }

// Last reports whether the row ends a finding.
func (r listedRow) Last() bool { return r.Number == r.Rows }

// findings keeps rows sorted on disk: one dead link in a footer makes a row for
// every page of the site. It keeps the first error in err.
type findings struct {
	ignore   []*regexp.Regexp
	baseline *Baseline
	rows     [kinds]*disksort.Sorter
	err      error

	// These are set by judge.
	verdicts            [kinds][]verdict
	faults, knownFaults int      // the first leaves out the second
	firstFaults         []string // a line on each of the first few that the baseline lacks
}

func newFindings(ignore []*regexp.Regexp, baseline *Baseline) *findings {
	f := &findings{ignore: ignore, baseline: baseline}
	for k := range f.rows {
		f.rows[k] = disksort.New("", outputs.SortMemory/4)
	}
	return f
}

func (f *findings) ignores(url string) bool {
	return url != "" && slices.ContainsFunc(f.ignore, func(pattern *regexp.Regexp) bool { return pattern.MatchString(url) })
}

// add gives a finding a row. Findings are listed by rank, and then by URL. All rows of a finding must have one rank.
// In the kinds that are usually faults, the findings that the baseline has come last.
func (f *findings) add(k Kind, rank string, r row) {
	f.baseline.keep(k, r.URL)
	if k <= mixedContent && f.baseline.has(k, r.URL) {
		rank = "known"
	}
	if f.err == nil && !f.ignores(r.URL) && !f.ignores(r.Via) {
		order := fmt.Sprintf("%s\x00%s\x00%s\x00%010d%s", rank, r.URL, r.From, r.Line, r.Via)
		f.err = f.rows[k].Add(encode(order, r))
	}
}

// descending returns a rank that puts the largest n first.
func descending(n int64) string { return fmt.Sprintf("%016x", math.MaxInt64-max(n, 0)) }

func encode(order string, r row) []byte {
	text, _ := json.Marshal(r) // numbers and strings cannot fail
	return append(append([]byte(order), 0), text...)
}

func decode(record []byte) (r row, err error) {
	err = json.Unmarshal(record[bytes.LastIndexByte(record, 0)+1:], &r)
	return r, err
}

// judge decides which findings are faults, once all rows are added. Without failOn they are the broken
// URLs and the loops, except those to which only optional links lead.
func (f *findings) judge(failOn []Kind) {
	for k := range kinds {
		for r, first := range f.sorted(k) {
			if first {
				f.verdicts[k] = append(f.verdicts[k], verdict{Known: f.baseline.has(k, r.URL)})
			}
			v := &f.verdicts[k][len(f.verdicts[k])-1]
			v.Rows++
			v.Fault = v.Fault || slices.Contains(failOn, k) || failOn == nil && k <= redirectLoop && !r.Optional
		}
		for _, v := range f.verdicts[k] {
			if v.Fault && v.Known {
				f.knownFaults++
			} else if v.Fault {
				f.faults++
			}
		}
		f.noteFirstFaults(k)
	}
}

// fewFaults is how many faults a command names in its last message.
const fewFaults = 10

func (f *findings) noteFirstFaults(k Kind) {
	if !f.hasNewFault(k) {
		return
	}
	for r := range f.in(k) {
		if len(f.firstFaults) == fewFaults {
			return
		}
		if r.First() && r.isNewFault() {
			f.firstFaults = append(f.firstFaults, faultLine(k, r))
		}
	}
}

func (f *findings) hasNewFault(k Kind) bool {
	return slices.ContainsFunc(f.verdicts[k], verdict.isNewFault)
}

func (f *findings) count(k Kind) int { return len(f.verdicts[k]) }

// sorted yields a kind's rows in order, and whether each begins a finding.
func (f *findings) sorted(k Kind) iter.Seq2[row, bool] {
	return func(yield func(row, bool) bool) {
		stop := errors.New("stop")
		var last *string
		err := f.rows[k].Each(func(record []byte) error {
			r, err := decode(record)
			if err == nil && !yield(r, last == nil || r.URL != *last) {
				return stop
			}
			last = &r.URL
			return err
		})
		if f.err == nil && !errors.Is(err, stop) {
			f.err = err
		}
	}
}

// in yields a kind's rows in order, after judge.
func (f *findings) in(k Kind) iter.Seq[listedRow] {
	return func(yield func(listedRow) bool) {
		finding, number := -1, 0
		for r, first := range f.sorted(k) {
			if first {
				finding, number = finding+1, 0
			}
			number++
			if finding == f.count(k) || !yield(listedRow{r, f.verdicts[k][finding], number}) { // judge has met an error
				return
			}
		}
	}
}

func (f *findings) close() {
	for _, rows := range f.rows {
		rows.Close()
	}
}
