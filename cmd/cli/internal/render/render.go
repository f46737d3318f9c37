// Package render turns a crawl's status and answers into text for a person.
// It does no I/O. Whatever came from a site loses its control characters.
package render

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/cli/internal/console"
	"github.com/troupe-crawler/troupe/internal/units"
)

// Count writes a number with its noun: "1 URL", "1,200 URLs".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(int64(n)) + " " + noun
}

func number(n int64) string { return humanize.Comma(n) }

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// span rounds a duration to what a person cares about.
func span(d time.Duration) string {
	switch {
	case d >= 72*time.Hour:
		return english.Plural(int(d.Round(24*time.Hour).Hours()/24), "day", "")
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= 10*time.Second:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	default:
		d = d.Round(time.Millisecond)
	}
	return units.Duration(d)
}

func millis(ms int64) string { return span(time.Duration(ms) * time.Millisecond) }

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// page builds text in aligned columns. Every cell is cleaned on its way in.
type page struct {
	text  strings.Builder
	table *tabwriter.Writer
}

func newPage() *page {
	p := new(page)
	p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	return p
}

// row adds a line. One of a single cell ends the columns above it.
func (p *page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = console.Clean(cell)
	}
	fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

// field adds a labelled line for each value that is not empty.
func (p *page) field(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			p.row("  "+label, value)
			label = ""
		}
	}
}

func (p *page) heading(text string) {
	p.row()
	p.row(text)
}

func (p *page) String() string {
	p.table.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(p.text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// tally is a count with what it counts.
type tally struct {
	n    int64
	what string
}

// listed joins the tallies that are not zero.
func listed(tallies ...tally) string {
	var parts []string
	for _, t := range tallies {
		if t.n != 0 {
			parts = append(parts, number(t.n)+" "+t.what)
		}
	}
	return strings.Join(parts, ", ")
}
