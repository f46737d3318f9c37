package inspect

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/rows"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// printTables prints the rows of each table in aligned columns.
func printTables(out *strings.Builder, tables map[string][]model.Data) error {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		fmt.Fprintf(out, "\nTable %s, %s:\n\n", name, english.Plural(len(tables[name]), "row", ""))
		aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for i, row := range tables[name] {
			cells, err := rows.Cells(row)
			if err != nil {
				return err
			}
			var names, texts []string
			for _, cell := range cells {
				names, texts = append(names, outputs.Line(cell.Name)), append(texts, shown(cell))
			}
			if i == 0 {
				fmt.Fprintln(aligned, "  "+strings.Join(names, "\t"))
			}
			fmt.Fprintln(aligned, "  "+strings.Join(texts, "\t"))
		}
		if err := aligned.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// shown returns a cell on one short line. A long one loses its middle, since URLs differ at their ends.
func shown(cell rows.Cell) string {
	const half = 24
	if rows.IsNull(cell.Value) {
		return "null"
	}
	text := []rune(outputs.Line(rows.Text(cell.Value)))
	if len(text) > 2*half+1 {
		return string(text[:half]) + "…" + string(text[len(text)-half:])
	}
	return string(text)
}

// printSelectors prints the next pages of a result, and what its selectors did not find.
func printSelectors(out *strings.Builder, page *wire.Result, tables []settings.Table) {
	for _, request := range page.NextPages {
		var next model.Task
		if json.Unmarshal(request, &next) == nil {
			fmt.Fprintf(out, "\nNext page: %s\n", next.URL)
		}
	}
	counts := page.Selectors.Counts()
	if notes := slices.Concat(explain.SelectorNotes(counts, tables), explain.UnusedTableNotes(counts, tables)); len(notes) > 0 {
		out.WriteString("\nOn this page:\n")
		for _, note := range notes {
			fmt.Fprintf(out, "  %s\n", note.Problem)
		}
	}
}
