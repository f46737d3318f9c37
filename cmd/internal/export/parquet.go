package export

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/troupe-crawler/troupe/cmd/internal/outputs"
	"github.com/troupe-crawler/troupe/cmd/internal/rows"
)

// rowGroupBytes bounds the values that the writer keeps in memory.
const rowGroupBytes = 64 << 20

// writeOutcomesAsParquet writes a row for each visit.
func writeOutcomesAsParquet(w io.Writer, visits source) error {
	columns := outcomeColumns()
	return writeParquet(w, columns, func(visit func([]json.RawMessage) error) error {
		return visits(func(v *outputs.Visit) error {
			line, err := marshal(&v.Outcome)
			if err != nil {
				return err
			}
			var members map[string]json.RawMessage
			if err := json.Unmarshal(line, &members); err != nil {
				return err
			}
			values := make([]json.RawMessage, len(columns))
			for i, c := range columns {
				values[i] = members[c.name]
				if values[i] == nil && c.kind == boolKind { // a line leaves out what is false, and null would fail `WHERE NOT truncated`
					values[i] = []byte("false")
				}
			}
			return visit(values)
		})
	})
}

func writeParquet(w io.Writer, columns []parquetColumn, each rowSource) error {
	file := parquet.NewWriter(w, schemaOf(columns), parquet.Compression(&parquet.Zstd))
	var row parquet.Row
	var buffered int
	err := each(func(values []json.RawMessage) (err error) {
		row = row[:0]
		for i, value := range values {
			buffered += len(value) + 8
			if row, err = columns[i].appendValues(row, i, value); err != nil {
				return fmt.Errorf("column %q: %w", columns[i].name, err)
			}
		}
		if _, err := file.WriteRows([]parquet.Row{row}); err != nil || buffered < rowGroupBytes {
			return err
		}
		buffered = 0
		return file.Flush()
	})
	if err != nil {
		return err
	}
	return file.Close()
}

// orderedGroup keeps its columns in the given order. The library's Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

func schemaOf(columns []parquetColumn) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := parquet.Optional(c.kind.node())
		if c.isList {
			node = parquet.Optional(parquet.List(node))
		}
		root.Group[c.name] = node
		root.fields = append(root.fields, parquet.Group{c.name: node}.Fields()...)
	}
	return parquet.NewSchema("troupe", root)
}

func (k valueKind) node() parquet.Node {
	switch k {
	case dateKind:
		return parquet.Date()
	case timeKind:
		return parquet.Timestamp(parquet.Microsecond)
	case boolKind:
		return parquet.Leaf(parquet.BooleanType)
	case integerKind:
		return parquet.Int(64)
	case doubleKind:
		return parquet.Leaf(parquet.DoubleType)
	case jsonKind:
		return parquet.Encoded(parquet.JSON(), &parquet.Plain)
	}
	return parquet.Encoded(parquet.String(), &parquet.Plain) // which every reader knows, unlike the library's default
}

// Parquet's definition levels say how much of a value exists.
const (
	levelNull        = 0
	levelValue       = 1 // for a list: it exists, and is empty
	levelNullElement = 2
	levelElement     = 3
)

// appendValues adds a value, or the elements of a list, to a row as the column with an index.
func (c parquetColumn) appendValues(row parquet.Row, index int, value json.RawMessage) (parquet.Row, error) {
	if rows.IsNull(value) {
		return append(row, parquet.NullValue().Level(0, levelNull, index)), nil
	}
	if !c.isList {
		converted, err := c.kind.convert(value)
		return append(row, converted.Level(0, levelValue, index)), err
	}
	elements, _ := rows.Elements(value)
	if len(elements) == 0 {
		return append(row, parquet.NullValue().Level(0, levelValue, index)), nil
	}
	for i, element := range elements {
		repetition := min(i, 1) // 0 starts a row's list, and 1 continues it
		if rows.IsNull(element) {
			row = append(row, parquet.NullValue().Level(repetition, levelNullElement, index))
			continue
		}
		converted, err := c.kind.convert(element)
		if err != nil {
			return row, err
		}
		row = append(row, converted.Level(repetition, levelElement, index))
	}
	return row, nil
}

func (k valueKind) convert(value json.RawMessage) (parquet.Value, error) {
	switch k {
	case dateKind:
		const secondsPerDay = 24 * 60 * 60
		day, err := time.Parse(time.DateOnly, rows.Text(value))
		return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), err
	case timeKind:
		moment, err := time.Parse(time.RFC3339Nano, rows.Text(value))
		return parquet.Int64Value(moment.UnixMicro()), err
	case boolKind:
		return parquet.BooleanValue(value[0] == 't'), nil
	case integerKind:
		n, err := strconv.ParseInt(string(value), 10, 64)
		return parquet.Int64Value(n), err
	case doubleKind:
		n, err := strconv.ParseFloat(string(value), 64)
		return parquet.DoubleValue(n), err
	case jsonKind:
		return parquet.ByteArrayValue(value), nil
	}
	return parquet.ByteArrayValue([]byte(rows.Text(value))), nil
}
