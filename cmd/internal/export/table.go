package export

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/rows"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// rowSource yields rows, each with one value for each column. A missing value is nil.
type rowSource func(visit func(values []json.RawMessage) error) error

// table is one table of a crawl. It keeps its rows on disk, since the columns and their types
// are known only after the last row: the settings may have changed during the crawl.
type table struct {
	name    string
	match   *regexp.Regexp // the URLs that it reads; all, if its settings are not known
	columns []tableColumn
	spool   *disksort.Sorter // a counter, then the URL and the values as a JSON array
	rows    uint64

	others map[string]bool // the names of the crawl's other tables
	failed int             // the URLs that match, and whose visit failed
	// hasPages says that the crawl has an answer with a 2xx status, which --extract could read.
	hasPages bool
}

// tableColumn is a column, with what its values have been so far.
type tableColumn struct {
	name string
	seen seenValues
}

// writeTable writes the rows of the table that the options name.
func (e *exporter) writeTable() error {
	o := e.options
	declared, isDeclared := declaredTable(o.Tables, o.Table)
	match, err := regexp.Compile(declared.Match)
	if err != nil {
		return err
	}
	t := &table{name: o.Table, match: match, spool: disksort.New("", outputs.SortMemory), others: map[string]bool{}}
	defer t.spool.Close()
	if err := e.visits(t.addVisit); err != nil {
		return err
	}
	if t.rows == 0 && !isDeclared {
		return t.unknown(o)
	}
	if t.rows == 0 {
		for _, c := range declared.Columns {
			t.columns = append(t.columns, tableColumn{name: c.Name})
		}
	}
	for _, warning := range t.warnings(declared, o.Extract != nil) {
		e.warn(warning)
	}
	return e.crawl.Save(o.Out, o.Stdout, func(w io.Writer) error {
		switch o.Format {
		case CSV:
			return writeRowsAsCSV(outputs.ForExcel(w, o.Excel), t.header(), t.each)
		case Parquet:
			return writeParquet(w, t.parquetColumns(declared), t.each)
		}
		return writeRowsAsJSONL(w, t.header(), t.each)
	})
}

func declaredTable(tables []settings.Table, name string) (_ settings.Table, ok bool) {
	i := slices.IndexFunc(tables, func(t settings.Table) bool { return t.Name == name })
	if i < 0 {
		return settings.Table{}, false
	}
	return tables[i], true
}

func (t *table) addVisit(v *outputs.Visit) error {
	if isPage(v) && (v.Status >= 400 || v.ErrorKind != "") && len(v.Tables[t.name]) == 0 && t.match.MatchString(v.URL) {
		t.failed++
	}
	t.hasPages = t.hasPages || v.Status/100 == 2
	for name := range v.Tables {
		t.others[name] = true
	}
	for _, row := range v.Tables[t.name] {
		if err := t.addRow(v.URL, row); err != nil {
			return fmt.Errorf("%s: %w", outputs.Line(v.URL), err)
		}
	}
	return nil
}

func (t *table) addRow(url string, row model.Data) error {
	cells, err := rows.Cells(row)
	if err != nil {
		return err
	}
	values := make([]json.RawMessage, len(t.columns))
	for _, cell := range cells {
		i := t.indexOf(cell.Name)
		if i < 0 {
			i, t.columns, values = len(t.columns), append(t.columns, tableColumn{name: cell.Name}), append(values, nil)
		}
		values[i] = readable(cell.Value)
		t.columns[i].seen.add(cell.Value)
	}
	quotedURL, _ := marshal(url) // a string cannot fail
	record, err := marshal(spooledRow{quotedURL, values})
	if err != nil {
		return err
	}
	t.rows++
	return t.spool.Add(append(binary.BigEndian.AppendUint64(nil, t.rows), record...))
}

type spooledRow struct {
	URL    json.RawMessage
	Values []json.RawMessage
}

func (t *table) indexOf(name string) int {
	return slices.IndexFunc(t.columns, func(c tableColumn) bool { return c.name == name })
}

// each is the rowSource of the table, with the page's URL last.
func (t *table) each(visit func([]json.RawMessage) error) error {
	return t.spool.Each(func(record []byte) error {
		var row spooledRow
		if err := json.Unmarshal(record[8:], &row); err != nil {
			return err
		}
		values := make([]json.RawMessage, len(t.columns), len(t.columns)+1)
		copy(values, row.Values)
		return visit(append(values, row.URL))
	})
}

// header names the columns. The page's URL gives way to a column of the user's that is called url.
func (t *table) header() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	url := "url"
	for slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, url) }) {
		url = "page_" + url
	}
	return append(names, url)
}

func (t *table) parquetColumns(declared settings.Table) (columns []parquetColumn) {
	for _, c := range t.columns {
		var given *settings.Column
		if i := slices.IndexFunc(declared.Columns, func(d settings.Column) bool { return d.Name == c.name }); i >= 0 {
			given = &declared.Columns[i]
		}
		columns = append(columns, c.seen.column(c.name, given))
	}
	return append(columns, parquetColumn{name: t.header()[len(t.columns)], kind: textKind})
}

// unknown is the error for a table of which neither the crawl nor the settings know.
func (t *table) unknown(o Options) error {
	for _, declared := range o.Tables {
		t.others[declared.Name] = true
	}
	remedy := "to take a new table from the stored pages, add --extract -c FILE"
	if len(t.others) > 0 {
		remedy = "use --table " + outputs.Line(english.WordSeries(slices.Sorted(maps.Keys(t.others)), "or"))
	}
	return fmt.Errorf("%w: the crawl has no row of a table %q; %s", api.ErrInvalid, t.name, remedy)
}

// warnings says what the exported table lacks.
func (t *table) warnings(declared settings.Table, isExtractedAgain bool) (warnings []string) {
	const again = "; --extract applies the config file to the stored pages"
	switch {
	case t.rows == 0 && !t.hasPages:
		warnings = append(warnings, fmt.Sprintf("table %q has no rows, because no page was fetched; `troupe status` says why", t.name))
	case t.rows == 0 && isExtractedAgain:
		warnings = append(warnings, fmt.Sprintf("table %q has no rows", t.name))
	case t.rows == 0:
		warnings = append(warnings, fmt.Sprintf("table %q has no rows", t.name)+again)
	}
	for _, c := range declared.Columns {
		if t.indexOf(c.Name) < 0 {
			warnings = append(warnings, fmt.Sprintf("the crawl did not extract the column %q", c.Name)+again)
		}
	}
	if t.failed > 0 {
		warnings = append(warnings, fmt.Sprintf("rows may be missing, because %s failed; `troupe report` lists the failures", english.Plural(t.failed, "URL", "")))
	}
	return warnings
}

// readable undoes the escapes of <, > and & that a crawl's lines have.
func readable(value json.RawMessage) json.RawMessage {
	if !bytes.Contains(value, []byte(`\u00`)) {
		return value
	}
	text := jsontext.Value(bytes.Clone(value))
	if text.Format(jsontext.EscapeForHTML(false)) != nil {
		return value
	}
	return json.RawMessage(text)
}

// marshal is json.Marshal that leaves <, > and & readable.
func marshal[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func writeRowsAsJSONL(w io.Writer, names []string, each rowSource) error {
	keys := make([][]byte, len(names))
	for i, name := range names {
		keys[i], _ = marshal(name) // a string cannot fail
	}
	var line []byte
	return each(func(values []json.RawMessage) error {
		line = append(line[:0], '{')
		for i, value := range values {
			if rows.IsNull(value) {
				value = []byte("null")
			}
			line = append(append(append(append(line, keys[i]...), ':'), value...), ',')
		}
		_, err := w.Write(append(line[:len(line)-1], "}\n"...))
		return err
	})
}

func writeRowsAsCSV(w io.Writer, names []string, each rowSource) error {
	file := csv.NewWriter(w)
	defer file.Flush() // into a buffer whose own Flush reports any error
	record := make([]string, len(names))
	for i, name := range names {
		record[i] = outputs.Cell(name)
	}
	if err := file.Write(record); err != nil {
		return err
	}
	return each(func(values []json.RawMessage) error {
		for i, value := range values {
			record[i] = rows.JoinedText(value)
			if !rows.IsNumber(value) {
				record[i] = outputs.Cell(record[i])
			}
		}
		return file.Write(record)
	})
}
