package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// place is a key, with the table that it belongs to.
type place struct {
	settings.Key
	parent, under string // the enclosing table's key and heading
}

func places(table reflect.Type, parent, under string) []place {
	var all []place
	for _, f := range settings.Keys(table) {
		all = append(all, place{f, parent, under})
		if inner := f.Table(); inner != nil {
			key := settings.JoinKey(parent, f.Name)
			all = append(all, places(inner, key, f.Heading(key))...)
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
		cost := 2 * distance(name, p.Name)
		if p.parent == parent {
			siblings = append(siblings, p.Name)
		} else if strings.HasPrefix(parent, "extract.table.") && !strings.HasPrefix(p.parent, "extract.table") {
			continue // inside a column's braces, a key has not slipped under the wrong heading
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
		key := settings.JoinKey(p.parent, p.Name)
		if p.Table() != nil {
			key = p.Heading(key)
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

// indexed names a list's entry, counting from one as a reader of the file does.
func indexed(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i+1) }

func withoutIndexes(key string) string {
	return regexp.MustCompile(`\[\d+\]`).ReplaceAllString(key, "")
}
