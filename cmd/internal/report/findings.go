package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
)

// section is a kind of finding. Reports have them in this order.
type section uint8

const (
	broken section = iota
	loops
	chains
	slow
	large
	duplicates
	untitled
	unchecked
	incomplete
	sections // their number
)

func (s section) name() string {
	return [sections]string{"broken", "redirect_loop", "redirect", "slow", "large", "duplicate_title", "missing_title", "not_checked", "incomplete"}[s]
}

func (s section) title() string {
	return [sections]string{
		"Broken links", "Redirect loops", "Redirects", "Slow pages", "Large pages", "Duplicate titles", "Missing titles", "Not checked", "Incomplete pages",
	}[s]
}

// finding is one row of a report. A fault has one for each page that links to it.
type finding struct {
	URL       string
	Status    int
	Detail    string `json:",omitempty"`
	From      string `json:",omitempty"` // a page that links to URL
	Via       string `json:",omitempty"` // what it links to, if that redirects to URL
	Bytes     int64  `json:",omitempty"`
	ElapsedMS int64  `json:",omitempty"`
	First     bool   `json:"-"` // the row before it is of another URL
}

// findings keeps rows sorted on disk: one dead link in a footer makes a row for
// every page of the site. It keeps the first error in err.
type findings struct {
	rows  [sections]*disksort.Sorter
	count [sections]int // of URLs, not rows
	err   error
}

func newFindings() *findings {
	f := &findings{}
	for s := range f.rows {
		f.rows[s] = disksort.New("", outputs.SortMemory/4)
	}
	return f
}

// add counts a URL and gives it one row.
func (f *findings) add(s section, order string, row finding) {
	f.count[s]++
	f.addRow(s, order, row)
}

func (f *findings) addRow(s section, order string, row finding) {
	if f.err == nil {
		f.err = f.rows[s].Add(encode(order, row))
	}
}

// descending returns a sort key that puts the largest n first.
func descending(n int64) string { return fmt.Sprintf("%016x", math.MaxInt64-max(n, 0)) }

func encode(order string, row finding) []byte {
	text, _ := json.Marshal(row) // numbers and strings cannot fail
	return append(append([]byte(order), 0), text...)
}

func decode(record []byte) (row finding, err error) {
	err = json.Unmarshal(record[bytes.LastIndexByte(record, 0)+1:], &row)
	return row, err
}

// in yields a section's rows in order.
func (f *findings) in(s section) iter.Seq[finding] {
	return func(yield func(finding) bool) {
		stop := errors.New("stop")
		var last string
		err := f.rows[s].Each(func(record []byte) error {
			row, err := decode(record)
			row.First, last = row.URL != last, row.URL
			if err == nil && !yield(row) {
				return stop
			}
			return err
		})
		if f.err == nil && !errors.Is(err, stop) {
			f.err = err
		}
	}
}

func (f *findings) close() {
	for _, rows := range f.rows {
		rows.Close()
	}
}
