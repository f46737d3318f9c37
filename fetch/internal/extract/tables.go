package extract

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/jsondoc"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/values"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// A table is the compiled settings of an [[extract.table]].
type table struct {
	name      string
	match     *regexp.Regexp // nil for all URLs
	readsJSON bool           // answers, and not HTML pages
	rows      *source        // nil if the page is the one row
	columns   []column
	next      *column // nil if the table names no next page
	param     string
}

// A Next is the page that follows one with rows.
type Next struct {
	Param string // the query parameter that takes Value; "" if Value is a URL
	Value string
}

func compileTables(all []settings.Table) ([]table, error) {
	tables := make([]table, len(all))
	for i, given := range all {
		if err := tables[i].compile(given); err != nil {
			return nil, fmt.Errorf("table %q: %w", given.Name, err)
		}
	}
	return tables, nil
}

func (t *table) compile(given settings.Table) (err error) {
	*t = table{name: given.Name, readsJSON: settings.ReadsJSON(given), param: given.Next.Param}
	if given.Match != "" {
		t.match, err = regexp.Compile(given.Match)
		if err != nil {
			return fmt.Errorf("match: %w", err)
		}
	}
	if given.Rows != (settings.Source{}) {
		rows, err := compileSource("rows", given.Rows, "")
		if err != nil {
			return err
		}
		t.rows = &rows
	}
	for _, c := range given.Columns {
		c.Decimal = cmp.Or(c.Decimal, given.Decimal)
		compiled, err := compileColumn(fmt.Sprintf("column %q", c.Name), c)
		if err != nil {
			return err
		}
		t.columns = append(t.columns, compiled)
	}
	if n := given.Next; n != (settings.NextPage{}) {
		next, err := compileColumn("next", settings.Column{CSS: n.CSS, XPath: n.XPath, JSON: n.JSON, JSONLD: n.JSONLD})
		if n.Param == "" {
			next.Type = settings.TypeURL
		}
		t.next = &next
		return err
	}
	return nil
}

// tablesFor returns the tables that read a URL's JSON answer, or else its HTML page.
func (e *Extractor) tablesFor(url string, isJSON bool) (tables []*table) {
	for i := range e.tables {
		if t := &e.tables[i]; t.readsJSON == isJSON && (t.match == nil || t.match.MatchString(url)) {
			tables = append(tables, t)
		}
	}
	return tables
}

// readTables puts the rows that the tables find in a whole page or answer into the result, with the next pages.
func (d *document) readTables(tables []*table, whole match, result *Result) {
	for _, t := range tables {
		found := []match{whole}
		if t.rows != nil {
			found = slices.Collect(d.rowsOf(t, whole))
		}
		rows, columns := d.readRows(t, found)
		isError := t.readsObjectAsList(whole) && !slices.ContainsFunc(columns, func(c status.SelectorCounts) bool { return c.Matched > 0 })
		if isError {
			found, rows = nil, nil
		}
		counts := status.SelectorCounts{Part: status.PartRows, Table: t.name, Tried: 1, Matched: int64(min(1, len(found))), Rows: int64(len(rows))}
		// An answer that several tables read may be meant for another of them.
		if len(found) == 0 && (isError || t.lacksList(whole)) && (len(tables) == 1 || t.expects(d.URL)) {
			counts.EndedEarly, counts.EndedEarlyExample = 1, d.example(string(d.HTML))
		}
		d.counts = append(d.counts, counts)
		if len(found) == 0 { // this ends the paging too
			d.countUnusedNext(t, whole)
			continue
		}
		d.counts = append(d.counts, columns...)
		if len(rows) > 0 {
			if result.Content.Tables == nil {
				result.Content.Tables = map[string][]model.Data{}
			}
			result.Content.Tables[t.name] = rows
		}
		result.HasJSONRows = result.HasJSONRows || t.readsJSON
		if t.next == nil {
			continue
		}
		next, nextCounts := d.nextPage(t, whole)
		d.counts = append(d.counts, nextCounts)
		if next.Value != "" && !slices.Contains(result.Next, next) {
			result.Next = append(result.Next, next)
		}
	}
}

// countUnusedNext counts a JSON answer that has no rows and yet names another page. Some APIs filter a page after
// they have cut it, so more rows may follow.
func (d *document) countUnusedNext(t *table, whole match) {
	if t.next == nil || !t.readsJSON {
		return
	}
	if next, counts := d.nextPage(t, whole); next.Value != "" && next.Value != d.URL && counts.EndedEarly == 0 {
		counts.Ambiguous, counts.AmbiguousExample = 1, fmt.Sprintf("%.200q at %s", next.Value, d.URL)
		d.counts = append(d.counts, counts)
	}
}

// rowsOf yields a table's rows. A path to one array, such as $.items, means its elements.
func (d *document) rowsOf(t *table, whole match) iter.Seq[match] {
	return func(yield func(match) bool) {
		for row := range d.findSpread(t.rows, whole, t.rows.namesOneValue()) {
			row.isFromJSONLD = t.rows.jsonLD
			isRow := row.kind == elementMatch || row.kind == jsonMatch && !row.json.IsNull()
			if isRow && (!d.keep(0) || !yield(row)) {
				return
			}
		}
	}
}

// readRows returns each row as a JSON object with the columns in their order, and the counts of the columns.
func (d *document) readRows(t *table, found []match) (rows []model.Data, counts []status.SelectorCounts) {
	for _, c := range t.columns {
		counts = append(counts, status.SelectorCounts{Part: status.PartColumn, Table: t.name, Name: c.Name})
	}
	for _, scope := range found {
		members, isDropped := make([]string, len(t.columns)), false
		for i := range t.columns {
			c := &t.columns[i]
			value := d.cell(c, scope, &counts[i])
			if c.Required && (value == null || value == `""` || value == "[]") && !isDropped {
				isDropped = true
				counts[i].Dropped++
			}
			members[i] = quote(c.Name) + ":" + value
		}
		row := model.Data("{" + strings.Join(members, ",") + "}")
		if !d.keep(len(row)) {
			break
		}
		if !isDropped {
			rows = append(rows, row)
		}
	}
	return rows, counts
}

// nextPage applies a table's next. It returns the zero Next if the URL or cursor is missing or empty.
func (d *document) nextPage(t *table, whole match) (Next, status.SelectorCounts) {
	counts := status.SelectorCounts{Part: status.PartNext, Table: t.name, Tried: 1}
	for m := range d.find(&t.next.source, whole) {
		counts.Matched = 1
		text, kind, _ := d.textFor(t.next, m)
		if kind == jsondoc.Null || strings.TrimSpace(text) == "" || kind == jsondoc.Bool && text == "false" {
			break
		}
		if t.param != "" && (kind == jsondoc.String || kind == jsondoc.Number) {
			if queryOf(d.URL).Get(t.param) == text {
				counts.EndedEarly, counts.EndedEarlyExample = 1, d.URL
			}
			return Next{Param: t.param, Value: text}, counts
		}
		if url, isWeb := d.resolve(text); t.param == "" && kind == jsondoc.String && isWeb {
			return Next{Value: url}, counts
		}
		d.countBadValue(&counts, values.ErrUnreadable, text)
		break
	}
	return Next{}, counts
}
