package export

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/internal/disksort"
	"github.com/troupe-crawler/troupe/internal/model"
)

// maxColumns is what spreadsheets can open.
const maxColumns = 16_384

// cells is text by column name.
type cells map[string]string

// page is a visit, as the rows that it becomes.
type page struct {
	Own, Fields cells
	Items       []cells
}

// columns are the names that any page has used.
type columns struct{ own, fields, items cells }

// writeCSV keeps the pages on disk until it knows the columns of the header.
func writeCSV(w io.Writer, visits source) error {
	pages := disksort.New("", outputs.SortMemory)
	defer pages.Close()
	used := columns{cells{"url": "", "status": ""}, cells{}, cells{}}
	var count uint64
	err := visits(func(v *outputs.Visit) error {
		p, err := pageOf(v.Outcome)
		if err != nil {
			return err
		}
		if used.add(p) > maxColumns {
			return fmt.Errorf("the items and fields have over %d different names, too many for CSV; export JSONL", maxColumns)
		}
		text, err := json.Marshal(p)
		if err != nil {
			return err
		}
		count++
		return pages.Add(append(binary.BigEndian.AppendUint64(nil, count), text...))
	})
	if err != nil {
		return err
	}

	isUnused := func(name string) bool { _, ok := used.own[name]; return !ok }
	last := slices.DeleteFunc(lastNames(), isUnused)
	own := slices.DeleteFunc(outcomeNames(), func(name string) bool { return isUnused(name) || slices.Contains(last, name) })
	fields, items := slices.Sorted(maps.Keys(used.fields)), slices.Sorted(maps.Keys(used.items))
	table := csv.NewWriter(w)
	defer table.Flush() // into a buffer whose own Flush reports any error
	if err := table.Write(header(own, fields, items, last)); err != nil {
		return err
	}
	return pages.Each(func(record []byte) error {
		var p page
		if err := json.Unmarshal(record[8:], &p); err != nil {
			return err
		}
		// In a table of items, a page that gave nothing would be a blank among them.
		if len(p.Items) == 0 && (len(items) == 0 || p.Fields.filled()) {
			p.Items = []cells{nil}
		}
		for _, item := range p.Items {
			if err := table.Write(slices.Concat(p.Own.in(own), p.Fields.in(fields), item.in(items), p.Own.in(last))); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c columns) add(p page) (count int) {
	note := func(names, row cells) {
		for name := range row {
			names[name] = ""
		}
	}
	note(c.own, p.Own)
	note(c.fields, p.Fields)
	for _, item := range p.Items {
		note(c.items, item)
	}
	return len(c.own) + len(c.fields) + len(c.items)
}

func (c cells) in(names []string) []string {
	row := make([]string, len(names))
	for i, name := range names {
		row[i] = outputs.Cell(c[name])
	}
	return row
}

func (c cells) filled() bool {
	for _, text := range c {
		if text != "" {
			return true
		}
	}
	return false
}

// outcomeNames lists the members of a JSONL line, in order.
func outcomeNames() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[model.Outcome]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// lastNames lists the members of a JSONL line whose columns follow the fields and items. A new
// member is appended here, so that it moves no column that a program reads by its number.
func lastNames() []string {
	return []string{"author", "published", "rendered", "subrequests_refused", "subrequests_failed", "subrequest_problem", "tables"}
}

// header renames a field or an item's member whose name is taken.
func header(own, fields, items, last []string) []string {
	var names []string
	taken := map[string]bool{}
	for _, name := range last {
		taken[name] = true
	}
	add := func(prefix string, wanted []string) {
		for _, name := range wanted {
			for taken[outputs.Cell(name)] {
				name = prefix + name
			}
			name = outputs.Cell(name)
			names, taken[name] = append(names, name), true
		}
	}
	add("", own)
	add("field_", fields)
	add("item_", items)
	return append(names, last...)
}

func pageOf(o model.Outcome) (page, error) {
	p := page{Fields: cells{}}
	for name, values := range o.Fields {
		p.Fields[name] = strings.Join(values, listSeparator)
	}
	for _, item := range o.Items {
		p.Items = append(p.Items, cellsOf(item))
	}
	o.Fields, o.Items = nil, nil
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(&o)
	p.Own = cellsOf(text.Bytes())
	return p, err
}

// cellsOf gives each member of an object a cell, and any other value the cell "item".
func cellsOf(value []byte) cells {
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) != nil {
		return cells{"item": cellOf(value)}
	}
	c := make(cells, len(members))
	for name, member := range members {
		c[name] = cellOf(member)
	}
	return c
}

const listSeparator = " | "

// cellOf gives strings and lists of them as text, and leaves the rest as JSON.
func cellOf(value []byte) string {
	var text string
	var list []string
	switch {
	case value[0] == '[' && json.Unmarshal(value, &list) == nil:
		return strings.Join(list, listSeparator)
	case (value[0] == '"' || value[0] == 'n') && json.Unmarshal(value, &text) == nil:
		return text
	}
	return string(value)
}
