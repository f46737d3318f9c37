package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// The writers write into a buffer whose Flush reports any error.

// fewPlaces is how many places the text lists for a finding that is only for information, or that the baseline has.
const fewPlaces = 10

func writeText(w io.Writer, a *audit) error {
	fmt.Fprintf(w, "Site:       %s\nCrawled:    %s\nUnfinished: %s\n\n", outputs.Line(a.site()), a.overview.period(), a.progress())
	for k := range kinds {
		if a.count(k) == 0 {
			continue
		}
		fmt.Fprintf(w, "%s (%d)\n", k.names().title, a.count(k))
		for r := range a.in(k) {
			writeTextRow(w, k, r, a.Baseline != nil)
		}
		fmt.Fprintln(w)
	}
	if mended := a.mended(); len(mended) > 0 {
		fmt.Fprintf(w, "Mended (%d)\n", len(mended))
		for _, id := range mended {
			fmt.Fprintln(w, " ", outputs.Line(id.URL)+detail("  ", id.Kind))
		}
		fmt.Fprintln(w)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Host\tURLs\tBroken\tRedirects\tSize\tMean time")
	for _, h := range a.overview.busiestHosts() {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%d ms\n", outputs.Line(h.Host), h.URLs, h.Broken, h.Redirects, size(h.Bytes), h.MeanMS)
	}
	err := table.Flush()
	for _, note := range a.notes() {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	fmt.Fprintf(w, "\n%s\n", a.summary())
	return cmp.Or(a.err, err)
}

func writeTextRow(w io.Writer, k Kind, r listedRow, hasBaseline bool) {
	if r.First() {
		fmt.Fprintln(w, " ", outputs.Line(r.URL)+detail("  ", r.Detail)+detail("  ", bracketed(r.Remark(k, hasBaseline))))
	}
	switch {
	case r.Number > fewPlaces && (r.Known || k > mixedContent && !r.Fault):
		if r.Last() {
			fmt.Fprintf(w, "      and %d more, which the other formats list\n", r.Rows-fewPlaces)
		}
	case r.From == "" && r.File != "":
		fmt.Fprintln(w, "      in", outputs.Line(r.FileAndLine()))
	case k == orphan:
		fmt.Fprintln(w, "      listed in", outputs.Line(r.From))
	case r.From != "":
		text := ""
		if r.Text != "" {
			text = `"` + r.Text + `"`
		}
		fmt.Fprintln(w, "      linked from", outputs.Line(cmp.Or(r.FileAndLine(), r.From))+detail(" via ", r.Via)+detail("  ", text))
	}
}

// faultLine describes a finding by its first row.
func faultLine(k Kind, r listedRow) string {
	line := k.names().single + " " + outputs.Line(r.URL) + detail(" in ", cmp.Or(r.FileAndLine(), r.From))
	if r.Rows > 1 {
		line += " and " + counted(r.Rows-1, "more place")
	}
	return line
}

// Remark says how a finding counts, where its kind does not tell.
func (v verdict) Remark(k Kind, hasBaseline bool) string {
	switch {
	case v.Fault && v.Known:
		return "known"
	case v.Fault && hasBaseline:
		return "new"
	case !v.Fault && k <= redirectLoop:
		return "no fault"
	}
	return ""
}

// FileAndLine gives the place as editors and CI logs take it, or "" outside a folder.
func (p place) FileAndLine() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "[" + text + "]"
}

func detail(before, text string) string {
	if text == "" {
		return ""
	}
	return before + outputs.Line(text)
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func writeCSV(w io.Writer, a *audit) error {
	header := []string{
		"finding", "url", "status", "detail", "linked_from", "via", "bytes", "elapsed_ms", "urls", "broken", "redirects",
		"link_text", "file", "line", "fault", "known",
	}
	table := csv.NewWriter(w)
	write := func(cells ...string) {
		row := make([]string, len(header))
		for i, cell := range cells {
			row[i] = outputs.Cell(cell)
		}
		_ = table.Write(row)
	}
	nonZero := func(n int64) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatInt(n, 10)
	}
	write(header...)
	for k := range kinds {
		for r := range a.in(k) {
			write(k.String(), r.URL, strconv.Itoa(r.Status), r.Detail, r.From, r.Via, nonZero(r.Bytes), nonZero(r.ElapsedMS), "", "", "",
				r.Text, r.File, nonZero(int64(r.Line)), strconv.FormatBool(r.Fault), strconv.FormatBool(r.Known))
		}
	}
	for _, id := range a.mended() {
		write("mended", id.URL, "", id.Kind)
	}
	for _, h := range a.overview.busiestHosts() {
		write("host", h.Host, "", "", "", "", nonZero(h.Bytes), nonZero(h.MeanMS), strconv.Itoa(h.URLs), strconv.Itoa(h.Broken), strconv.Itoa(h.Redirects))
	}
	notes := a.notes()
	if a.Queue.URLs > 0 {
		notes = append(notes, "The crawl is unfinished: "+a.progress()+".")
	}
	if len(notes) > 0 {
		write("note", "", "", strings.Join(notes, " "))
	}
	table.Flush()
	return a.err
}
