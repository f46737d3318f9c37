package report

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"fmt"
	"html/template"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
)

// The writers write into a buffer whose Flush reports any error.

func (a *audit) busiestHosts() []*totals {
	return slices.SortedFunc(maps.Values(a.hosts), func(x, y *totals) int {
		return cmp.Or(cmp.Compare(y.URLs, x.URLs), cmp.Compare(x.Host, y.Host))
	})
}

func (a *audit) summary() string {
	urls := 0
	for _, host := range a.hosts {
		urls += host.URLs
	}
	return fmt.Sprintf("%s on %s: %s, %s.", english.Plural(urls, "URL", "URLs"), english.Plural(len(a.hosts), "host", ""),
		english.Plural(a.count[broken], "broken link", ""), english.Plural(a.count[loops], "redirect loop", ""))
}

// notes says what the report leaves out.
func (a *audit) notes() string {
	var sentences []string
	for _, missing := range a.crawl.Missing() {
		sentences = append(sentences, "This report is incomplete: "+missing+".")
	}
	return strings.TrimSpace(strings.Join(append(sentences, a.note()), " "))
}

func writeText(w io.Writer, a *audit) error {
	for s := range sections {
		if a.count[s] == 0 {
			continue
		}
		fmt.Fprintf(w, "%s (%d)\n", s.title(), a.count[s])
		for row := range a.in(s) {
			if row.First {
				fmt.Fprintln(w, " ", outputs.Line(row.URL)+detail("  ", row.Detail))
			}
			if row.From != "" {
				fmt.Fprintln(w, "      linked from", outputs.Line(row.From)+detail(" via ", row.Via))
			}
		}
		fmt.Fprintln(w)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Host\tURLs\tBroken\tRedirects\tSize\tMean time")
	for _, h := range a.busiestHosts() {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%d ms\n", outputs.Line(h.Host), h.URLs, h.Broken, h.Redirects, size(h.Bytes), h.MeanMS())
	}
	err := table.Flush()
	if note := a.notes(); note != "" {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	fmt.Fprintf(w, "\n%s\n", a.summary())
	return cmp.Or(a.err, err)
}

func detail(before, text string) string {
	if text == "" {
		return ""
	}
	return before + outputs.Line(text)
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func writeCSV(w io.Writer, a *audit) error {
	header := []string{"finding", "url", "status", "detail", "linked_from", "via", "bytes", "elapsed_ms", "urls", "broken", "redirects"}
	table := csv.NewWriter(w)
	write := func(cells ...string) {
		row := make([]string, len(header))
		for i, cell := range cells {
			row[i] = outputs.Cell(cell)
		}
		_ = table.Write(row)
	}
	known := func(n int64) string {
		if n == 0 {
			return ""
		}
		return strconv.FormatInt(n, 10)
	}
	write(header...)
	for s := range sections {
		for row := range a.in(s) {
			write(s.name(), row.URL, strconv.Itoa(row.Status), row.Detail, row.From, row.Via, known(row.Bytes), known(row.ElapsedMS))
		}
	}
	for _, h := range a.busiestHosts() {
		write("host", h.Host, "", "", "", "", known(h.Bytes), known(h.MeanMS()), strconv.Itoa(h.URLs), strconv.Itoa(h.Broken), strconv.Itoa(h.Redirects))
	}
	if note := a.notes(); note != "" {
		write("note", "", "", note)
	}
	table.Flush()
	return a.err
}

//go:embed report.html
var page string

func writeHTML(w io.Writer, a *audit) error {
	type part struct {
		ID, Title string
		Count     int
		Fault     bool
		Rows      iter.Seq[finding]
	}
	view := struct {
		Summary, Note string
		Parts         []part
		Hosts         []*totals
	}{Summary: a.summary(), Note: a.notes(), Hosts: a.busiestHosts()}
	for s := range sections {
		if a.count[s] > 0 {
			view.Parts = append(view.Parts, part{s.name(), s.title(), a.count[s], s <= loops, a.in(s)})
		}
	}
	t, err := template.New("report").Funcs(template.FuncMap{"line": outputs.Line, "size": size}).Parse(page)
	if err == nil {
		err = t.Execute(w, view)
	}
	return cmp.Or(a.err, err)
}
