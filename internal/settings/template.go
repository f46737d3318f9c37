package settings

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/units"
)

// Template returns a TOML file with every key, its default and its description.
// Loading the file unchanged gives the defaults.
func Template() string {
	var b strings.Builder
	b.WriteString("## Troupe's settings, at their defaults. Paths are relative to this file.\n" +
		"## A line with one # is an example. To use it, remove the #, and also any # before its [heading].\n" +
		"## Check this file with `troupe check FILE`, and use it with `troupe run -c FILE`.\n")
	writeTable(&b, reflect.ValueOf(Default()), "", false)
	return b.String()
}

// writeTable writes a table's keys, and then the tables inside it.
func writeTable(b *strings.Builder, table reflect.Value, parent string, off bool) {
	fields := Keys(table.Type())
	for _, f := range fields {
		if f.Table() != nil || isSection(parent, f) {
			continue
		}
		key := JoinKey(parent, f.Name)
		value, example := literal(table.Field(f.Index)), exampleOf(key)
		if example != "" {
			value = example
		}
		fmt.Fprintf(b, "## %s\n%s%s = %s\n", f.Doc, mark(off || example != "" || mattersIfSet(key)), f.Name, value)
	}
	for _, f := range fields {
		key := JoinKey(parent, f.Name)
		switch inner := table.Field(f.Index); {
		case isSection(parent, f):
			fmt.Fprintf(b, "\n[%s]\n## %s\n# %s\n", key, f.Doc, exampleOf(key))
		case f.Table() != nil:
			if inner.Kind() == reflect.Slice {
				inner = reflect.Zero(f.Table())
			}
			optional := off || inner.IsZero() || key == "cluster"
			fmt.Fprintf(b, "\n%s%s\n", mark(optional), f.Heading(key))
			writeTable(b, inner, key, optional)
		}
	}
}

// isSection reports whether f is a map whose keys the user chooses, written under its own heading.
func isSection(parent string, f Key) bool { return parent == "extract" && f.Name == "fields" }

// mattersIfSet reports whether writing a key's default into the file would change the behaviour:
// the default depends on the machine or the release, or another key's default depends on the key being set.
func mattersIfSet(key string) bool {
	return key == "admin.listen" || key == "workers.count" || key == "fetch.user_agent" || key == "fetch.timeout"
}

func mark(comment bool) string {
	if comment {
		return "# "
	}
	return ""
}

// exampleOf gives a value for the keys whose default does not show how to write them.
func exampleOf(key string) string {
	return map[string]string{
		"fetch.min_rate":              `"50kB"`,
		"limits.by_type":              `{ "video/*" = 0, "application/pdf" = "50MB" }`,
		"extract.fields":              `heading = "h1"`,
		"extract.items.selector":      `".product"`,
		"extract.items.fields":        `{ name = "h2", link = "a @href" }`,
		"extract.rule.match":          `'/blog/'`,
		"extract.rule.fields":         `{ author = ".byline" }`,
		"extract.rule.items.selector": `".comment"`,
		"extract.rule.items.fields":   `{ text = "p" }`,
		"extract.table.name":          `"products"`,
		"extract.table.rows.css":      `"li.product"`,
		"extract.table.next.css":      `"a.next"`,
		"extract.table.columns.name":  `"price"`,
		"extract.table.columns.css":   `".price"`,
		"extract.table.columns.type":  `"number"`,
		"render.rule.match":           `'/app/'`,
		"render.rule.mode":            `"always"`,
		"host.match":                  `"*.example.org"`,
		"host.delay":                  `"5s"`,
		"host.headers":                `{ Accept-Language = "en" }`,
		"host.secret_headers":         `{ X-Api-Key = "env:API_KEY" }`,
		"login.url":                   `"https://example.org/login"`,
		"login.fields":                `{ user = "ann" }`,
		"login.secret_fields":         `{ password = "env:SITE_PASSWORD" }`,
		"login.logged_in":             `"a.logout"`,
		"task.url":                    `"https://example.org/api/search"`,
		"task.data":                   `{ row = 1 }`,
	}[key]
}

// literal writes a value as TOML.
func literal(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case time.Duration:
		return strconv.Quote(units.Duration(value))
	case Size:
		if value == 0 {
			return "0"
		}
		return strconv.Quote(units.Size(int64(value)))
	case float64:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return literal(reflect.Zero(v.Type().Elem()))
	case reflect.Map:
		return "{}"
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = literal(v.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprintf("%#v", v.Interface())
}
