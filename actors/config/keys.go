package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// field is one key of a table.
type field struct {
	name, doc string
	index     int
	typ       reflect.Type
}

func fieldsOf(table reflect.Type) []field {
	var fields []field
	for i := range table.NumField() {
		if f := table.Field(i); f.Tag.Get("toml") != "-" {
			fields = append(fields, field{f.Tag.Get("toml"), f.Tag.Get("doc"), i, f.Type})
		}
	}
	return fields
}

// table returns the type of the table that f holds, or holds a list of, or else nil.
func (f field) table() reflect.Type {
	typ := f.typ
	if typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct {
		return nil
	}
	return typ
}

// heading is the line that opens f's table.
func (f field) heading(key string) string {
	if f.typ.Kind() == reflect.Slice {
		return "[[" + key + "]]"
	}
	return "[" + key + "]"
}

// place is where a key belongs.
type place struct {
	field
	parent, under string // the enclosing table's key and heading
}

func places(table reflect.Type, parent, under string) []place {
	var all []place
	for _, f := range fieldsOf(table) {
		all = append(all, place{f, parent, under})
		if inner := f.table(); inner != nil {
			key := joinKey(parent, f.name)
			all = append(all, places(inner, key, f.heading(key))...)
		}
	}
	return all
}

// nearestKey is the remedy for an unknown name in the table parent.
func nearestKey(parent, name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	var nearest []place
	var siblings []string
	least := 2*max(1, len(name)/3) + 1
	for _, p := range places(reflect.TypeFor[Config](), "", "") {
		// A key of the same table wins a tie.
		cost := 2 * distance(name, p.name)
		if p.parent == parent {
			siblings = append(siblings, p.name)
		} else {
			cost++
		}
		if cost < least {
			nearest, least = nil, cost
		}
		if cost == least {
			nearest = append(nearest, p)
		}
	}
	if len(nearest) == 0 {
		return "use one of " + strings.Join(siblings, ", ")
	}
	var keys, headings []string
	for _, p := range nearest {
		key := joinKey(p.parent, p.name)
		if p.table() != nil {
			key = p.heading(key)
		} else if p.parent != parent {
			headings = append(headings, p.under)
		}
		keys = append(keys, key)
	}
	remedy := "did you mean " + strings.Join(keys, " or ") + "?"
	if len(headings) > 0 {
		remedy += " It goes under " + strings.Join(headings, " or ")
	}
	return remedy
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	if len(a) > 2*len(b)+2 {
		return len(a)
	}
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			change := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			d[i][j] = min(change, d[i-1][j]+1, d[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func joinKey(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// indexed names a list's entry, counting from one as a reader of the file does.
func indexed(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i+1) }

func withoutIndexes(key string) string {
	return regexp.MustCompile(`\[\d+\]`).ReplaceAllString(key, "")
}
