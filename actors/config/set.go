package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/troupe-crawler/troupe/internal/settings"
)

// Set gives one key of c a value, as `troupe run --set KEY=VALUE` does. The key is
// written as in an [Error]: "politeness.delay", "extract.fields.price", "host[2].delay".
// The value is read as TOML if that fits the key, and otherwise as text.
// Its error is an [*Error]. Like [Read], it leaves the other checks to [Check].
func Set(c *Config, key, value string) error {
	if problem := setIn(reflect.ValueOf(c).Elem(), "", key, value); problem != nil {
		return problem
	}
	if key == "admin.listen" || key == "admin" && c.Admin.Listen != Default().Admin.Listen {
		settings.LetMove(&c.Admin, false)
	}
	if key == "fetch.timeout" {
		settings.ChooseTimeout(&c.Fetch)
	}
	if key == "cluster.permit" {
		settings.ChoosePermit(&c.Cluster)
	}
	settings.FitPermit(&c.Cluster)
	normalizeHosts(c.Hosts)
	return nil
}

// setIn sets the key at path inside table. parent is the table's own key.
func setIn(table reflect.Value, parent, path, value string) *Error {
	if table.Kind() == reflect.Map { // the rest of the path is one name, which may contain dots
		name, entry := strings.Trim(path, `"'`), reflect.New(table.Type().Elem()).Elem()
		if problem := assignTyped(entry, value, settings.JoinKey(parent, toml.Key{name}.String())); problem != nil {
			return problem
		}
		if table.IsNil() {
			table.Set(reflect.MakeMap(table.Type()))
		}
		table.SetMapIndex(reflect.ValueOf(name), entry)
		return nil
	}
	step, rest, nested := strings.Cut(path, ".")
	field, problem := lookUp(table, parent, step)
	switch key := settings.JoinKey(parent, step); {
	case problem != nil:
		return problem
	case !nested:
		return assignTyped(field, value, key)
	case field.Kind() == reflect.Struct, field.Kind() == reflect.Map:
		return setIn(field, key, rest, value)
	case field.Kind() == reflect.Slice && field.Type().Elem().Kind() == reflect.Struct:
		return &Error{Key: key, Problem: "is a list of tables", Remedy: fmt.Sprintf("say which one, as in %s.%s", indexed(key, 0), rest)}
	default:
		return &Error{Key: settings.JoinKey(key, rest), Problem: "is not a setting", Remedy: "did you mean " + key + "?"}
	}
}

// lookUp returns the field that a step such as "delay" or "host[2]" names.
// The index after the last one adds an entry to the list.
func lookUp(table reflect.Value, parent, step string) (field reflect.Value, _ *Error) {
	name, index := step, ""
	if parts := regexp.MustCompile(`^(.*)\[(\d+)\]$`).FindStringSubmatch(step); parts != nil {
		name, index = parts[1], parts[2]
	}
	field, problem := fieldOf(table, parent, name)
	if problem != nil || index == "" {
		return field, problem
	}
	key := settings.JoinKey(parent, name)
	if field.Kind() != reflect.Slice {
		return field, &Error{Key: key, Problem: "is not a list", Remedy: "remove [" + index + "]"}
	}
	number, _ := strconv.Atoi(index) // one that overflows is out of range too
	if number < 1 || number > field.Len()+1 {
		return field, &Error{Key: key, Problem: "has no entry " + index, Remedy: fmt.Sprintf("entries count from 1, and %s adds one", indexed(key, field.Len()))}
	}
	if number > field.Len() {
		field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
	}
	return field.Index(number - 1), nil
}

// fieldOf returns the field of table that has the TOML name.
func fieldOf(table reflect.Value, parent, name string) (reflect.Value, *Error) {
	keys := settings.Keys(table.Type())
	at := slices.IndexFunc(keys, func(k settings.Key) bool { return k.Name == name })
	if at < 0 {
		key := settings.JoinKey(parent, toml.Key{name}.String())
		return reflect.Value{}, &Error{Key: key, Problem: "is not a setting", Remedy: nearestKey(withoutIndexes(parent), name)}
	}
	return table.Field(keys[at].Index), nil
}

// assignTyped stores a value from a command line, where text needs no quotes.
func assignTyped(to reflect.Value, typed, key string) *Error {
	var parsed map[string]any
	if _, err := toml.Decode("value = "+typed, &parsed); err != nil || len(parsed) != 1 {
		return assign(to, typed, key)
	}
	if _, quoted := parsed["value"].(string); !quoted && to.Kind() == reflect.String {
		return assign(to, typed, key) // such as 2024, for a key that takes text
	}
	return assign(to, parsed["value"], key)
}
