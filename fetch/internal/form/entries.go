package form

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// typeOf returns the type of an input or a button, and the tag of any other control.
func typeOf(n *html.Node) string {
	switch kind := strings.ToLower(attribute(n, "type")); {
	case n.Data == "input":
		return cmp.Or(kind, "text")
	case n.Data == "button" && kind != "button" && kind != "reset":
		return "submit"
	}
	return n.Data
}

func isButton(n *html.Node) bool {
	return slices.Contains([]string{"submit", "image", "button", "reset"}, typeOf(n))
}

func isDisabled(n *html.Node) bool {
	for parent := range n.Ancestors() {
		if (parent.Data == "fieldset" || parent.Data == "optgroup") && has(parent, "disabled") {
			return true
		}
	}
	return has(n, "disabled")
}

// entries returns what the form sends if nobody touches it.
func (f *form) entries(submitter *html.Node, charset string) (fields []*wire.LoginField) {
	for _, n := range f.controls {
		name, kind := attribute(n, "name"), typeOf(n)
		switch {
		case isButton(n) && n != submitter, n != submitter && isDisabled(n): // scripts often enable the button once the form is filled in
		case kind == "image":
			prefix := strings.TrimPrefix(name+".", ".")
			fields = append(fields, &wire.LoginField{Name: prefix + "x", Value: "0"}, &wire.LoginField{Name: prefix + "y", Value: "0"})
		case name == "":
		case kind == "hidden" && strings.EqualFold(name, "_charset_"):
			fields = append(fields, &wire.LoginField{Name: name, Value: strings.ToUpper(charset)})
		default:
			for _, value := range valuesOf(n) {
				fields = append(fields, &wire.LoginField{Name: name, Value: value})
			}
		}
	}
	return fields
}

func valuesOf(n *html.Node) []string {
	switch kind := typeOf(n); {
	case kind == "select":
		return selected(n)
	case kind == "textarea" && n.FirstChild != nil:
		return []string{n.FirstChild.Data}
	case kind != "checkbox" && kind != "radio":
	case !has(n, "checked"):
		return nil
	case !has(n, "value"):
		return []string{"on"}
	}
	return []string{attribute(n, "value")}
}

func selected(list *html.Node) (values []string) {
	options := cascadia.QueryAll(list, cascadia.MustCompile("option"))
	chosen := slices.DeleteFunc(slices.Clone(options), func(n *html.Node) bool { return !has(n, "selected") })
	switch first := slices.IndexFunc(options, func(n *html.Node) bool { return !isDisabled(n) }); {
	case has(list, "multiple"):
	case len(chosen) > 0:
		chosen = chosen[len(chosen)-1:]
	case first >= 0:
		chosen = options[first : first+1]
	}
	for _, n := range chosen {
		switch {
		case isDisabled(n):
		case has(n, "value"):
			values = append(values, attribute(n, "value"))
		default:
			values = append(values, textOf(n))
		}
	}
	return values
}

// fillIn gives each of values the place of the first entry of its name, or else a place at the end.
func fillIn(entries []*wire.LoginField, values map[string]string) []*wire.LoginField {
	left := maps.Clone(values)
	entries = slices.DeleteFunc(entries, func(entry *wire.LoginField) bool {
		_, given := values[entry.Name]
		value, first := left[entry.Name]
		if first {
			entry.Value = value
			delete(left, entry.Name)
		}
		return given && !first
	})
	for _, name := range slices.Sorted(maps.Keys(left)) {
		entries = append(entries, &wire.LoginField{Name: name, Value: left[name]})
	}
	return entries
}
