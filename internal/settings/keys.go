package settings

import "reflect"

// Key is one key of a table.
type Key struct {
	Name, Doc string
	Index     int // of its field
	typ       reflect.Type
}

// Keys lists the keys of [Config], or of one of its tables.
func Keys(table reflect.Type) []Key {
	var keys []Key
	for i := range table.NumField() {
		if f := table.Field(i); f.IsExported() {
			keys = append(keys, Key{f.Tag.Get("toml"), f.Tag.Get("doc"), i, f.Type})
		}
	}
	return keys
}

// Table returns the type of the table that k holds, alone or in a list. It returns nil for a plain value.
func (k Key) Table() reflect.Type {
	typ := k.typ
	if typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct {
		return nil
	}
	return typ
}

// Heading is the line that opens k's table, given its dotted name.
func (k Key) Heading(dotted string) string {
	if k.typ.Kind() == reflect.Slice {
		return "[[" + dotted + "]]"
	}
	return "[" + dotted + "]"
}

// JoinKey gives the dotted name of a key in the table parent.
func JoinKey(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}
