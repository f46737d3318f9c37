// Package rows reads the rows of a table, as they stand in an outcome. Start with [Cells].
package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// A Cell is one column of a row.
type Cell struct {
	Name  string
	Value json.RawMessage
}

// Cells returns the members of a row in their order, which a map would lose.
func Cells(row []byte) (cells []Cell, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(row))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil, errors.New("a row is not a JSON object")
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var cell Cell
		cell.Name, _ = name.(string) // the decoder has checked that
		if err := decoder.Decode(&cell.Value); err != nil {
			return nil, err
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// IsNull reports whether a value is null or missing.
func IsNull(value json.RawMessage) bool { return len(value) == 0 || value[0] == 'n' }

// IsNumber reports whether a value is a number.
func IsNumber(value json.RawMessage) bool {
	return len(value) > 0 && (value[0] == '-' || '0' <= value[0] && value[0] <= '9')
}

// Elements returns the elements of a list.
func Elements(value json.RawMessage) (elements []json.RawMessage, isList bool) {
	isList = len(value) > 0 && value[0] == '[' && json.Unmarshal(value, &elements) == nil
	return elements, isList
}

// Text returns a string's content, "" for null, and any other value as JSON.
func Text(value json.RawMessage) string {
	var text string
	if IsNull(value) || value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// JoinedText is Text that joins the elements of a list with " | ".
func JoinedText(value json.RawMessage) string {
	elements, isList := Elements(value)
	if !isList {
		return Text(value)
	}
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = Text(element)
	}
	return strings.Join(texts, " | ")
}
