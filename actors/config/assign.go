package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/units"
)

// assign stores a parsed TOML value. The library's own decoder would read a bare
// number as nanoseconds, and its errors speak of Go types and offer no remedy.
func assign(to reflect.Value, value any, key string) *Error {
	switch to := to.Addr().Interface().(type) {
	case *time.Duration:
		return assignDuration(to, value, key)
	case *Size:
		if text, ok := value.(string); ok && key == "fetch.min_rate" {
			value = strings.TrimSuffix(strings.TrimSpace(text), "/s")
		}
		return assignSize(to, value, key)
	case toml.Unmarshaler:
		if err := to.UnmarshalTOML(value); err != nil {
			return &Error{Key: key, Problem: "cannot be kept as JSON", Remedy: "use finite numbers"}
		}
		return nil
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return assign(to.Elem(), value, key)
	case reflect.Struct, reflect.Map:
		return assignTable(to, value, key)
	case reflect.Slice:
		return assignList(to, value, key)
	case reflect.String:
		return assignText(to, value, key)
	case reflect.Bool:
		truth, ok := value.(bool)
		if !ok {
			return wrongType(key, value, "use true or false, without quotes")
		}
		to.SetBool(truth)
	case reflect.Float64:
		if from := reflect.ValueOf(value); from.CanInt() || from.CanFloat() {
			to.Set(from.Convert(to.Type()))
			return nil
		}
		return wrongType(key, value, "use a number, without quotes")
	default:
		number, ok := value.(int64)
		if !ok || to.OverflowInt(number) {
			return wrongType(key, value, "use a whole number, without quotes")
		}
		to.SetInt(number)
	}
	return nil
}

func assignTable(to reflect.Value, value any, key string) *Error {
	table, ok := value.(map[string]any)
	if !ok && (to.Type() == reflect.TypeFor[Source]() || to.Type() == reflect.TypeFor[NextPage]()) {
		return wrongType(key, value, `say what kind of selector it is, as in { css = "li" } or { json = "$.items" }`)
	}
	if !ok {
		return wrongType(key, value, fmt.Sprintf("make it one table, under the heading [%s]", withoutIndexes(key)))
	}
	if to.Kind() == reflect.Map {
		to.Set(reflect.MakeMap(to.Type()))
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		inner := settings.JoinKey(key, toml.Key{name}.String())
		if to.Kind() == reflect.Map {
			entry := reflect.New(to.Type().Elem()).Elem()
			if problem := assign(entry, table[name], inner); problem != nil {
				return problem
			}
			to.SetMapIndex(reflect.ValueOf(name), entry)
			continue
		}
		field, problem := fieldOf(to, key, name)
		if problem == nil {
			problem = assign(field, table[name], inner)
		}
		if problem != nil {
			return problem
		}
	}
	return nil
}

func assignList(to reflect.Value, value any, key string) *Error {
	from := reflect.ValueOf(value)
	if from.Kind() != reflect.Slice {
		if to.Type().Elem().Kind() == reflect.Struct {
			return wrongType(key, value, fmt.Sprintf("start each entry with the heading [[%s]], in double brackets", withoutIndexes(key)))
		}
		return wrongType(key, value, `use a list in brackets, as in ["one", "two"]`)
	}
	to.Set(reflect.Zero(to.Type()))
	to.Grow(from.Len())
	to.SetLen(from.Len())
	for i := range from.Len() {
		if problem := assign(to.Index(i), from.Index(i).Interface(), indexed(key, i)); problem != nil {
			noun := map[reflect.Type]string{reflect.TypeFor[Table](): "table", reflect.TypeFor[Column](): "column"}[to.Type().Elem()]
			if entry, ok := from.Index(i).Interface().(map[string]any); ok && noun != "" {
				name, _ := entry["name"].(string)
				addName(problem, noun, name)
			}
			return problem
		}
	}
	return nil
}

func assignText(to reflect.Value, value any, key string) *Error {
	text, ok := value.(string)
	if !ok {
		return wrongType(key, value, "use text in quotes")
	}
	// "C:\temp\new" and "\bword" are valid TOML, but not what was meant.
	prose := strings.HasPrefix(key, "task[") || key == "output.description"
	if !prose && strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return &Error{
			Key: key, Remedy: literalRemedy,
			Problem: `holds a control character, which a backslash such as \t or \n makes inside double quotes`,
		}
	}
	to.SetString(text)
	return nil
}

func assignDuration(to *time.Duration, value any, key string) *Error {
	switch value := value.(type) {
	case string:
		var err error
		*to, err = units.ParseDuration(value)
		if err != nil {
			return &Error{Key: key, Problem: fmt.Sprintf("is %q", value), Remedy: err.Error()}
		}
		return nil
	case int64, float64:
		return &Error{
			Key: key, Problem: fmt.Sprintf("is %v, without a unit", value),
			Remedy: fmt.Sprintf(`write "%vs" for seconds, or use ms, m, h or d`, value),
		}
	}
	return wrongType(key, value, `use a duration such as "2s"`)
}

func assignSize(to *Size, value any, key string) *Error {
	switch value := value.(type) {
	case int64:
		*to = Size(value)
		return nil
	case string:
		bytes, err := units.ParseSize(value)
		if err != nil {
			return &Error{Key: key, Problem: fmt.Sprintf("is %q", value), Remedy: err.Error()}
		}
		*to = Size(bytes)
		return nil
	}
	return wrongType(key, value, `use a whole number of bytes, or a size such as "32MB"`)
}

// wrongType names the kind of value and not the value, which may be a secret.
func wrongType(key string, value any, remedy string) *Error {
	kind := "a date or time"
	switch value := value.(type) {
	case string:
		kind = "text"
	case bool:
		kind = fmt.Sprint(value)
	case int64:
		kind = "a number"
	case float64:
		kind = "a number with a fraction or an exponent"
		if math.IsNaN(value) || math.IsInf(value, 0) {
			kind = fmt.Sprint(value)
		}
	case map[string]any:
		kind = "a table"
	case []any, []map[string]any:
		kind = "a list"
	}
	return &Error{Key: key, Problem: "is " + kind, Remedy: remedy}
}
