package export

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/cmd/internal/rows"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// valueKind is the type of a Parquet column's values. Each is a bit, so that a set of them is one too.
type valueKind uint16

const (
	textKind valueKind = 1 << iota
	dateKind
	boolKind
	integerKind     // that a double holds exactly
	longIntegerKind // that only 64 bits hold exactly
	hugeIntegerKind // that only text holds exactly
	doubleKind
	jsonKind
	timeKind
)

// parquetColumn is a column of a Parquet file. Any of its values may be null.
type parquetColumn struct {
	name   string
	kind   valueKind
	isList bool // of values of that kind
}

// seenValues is what the values of a table's column have been.
type seenValues struct {
	kinds                valueKind // of the single values, and of the elements of lists
	hasLists, hasSingles bool
}

func (s *seenValues) add(value json.RawMessage) {
	elements, isList := rows.Elements(value)
	if isList {
		s.hasLists = true
	} else if !rows.IsNull(value) {
		s.hasSingles, elements = true, []json.RawMessage{value}
	}
	for _, element := range elements {
		s.kinds |= kindOf(element)
	}
}

// kindOf returns 0 for null.
func kindOf(value json.RawMessage) valueKind {
	switch {
	case rows.IsNull(value):
		return 0
	case rows.IsNumber(value):
		return numberKind(string(value))
	case value[0] == 't' || value[0] == 'f':
		return boolKind
	case value[0] != '"':
		return jsonKind
	case len(value) == len(`"2006-01-02"`):
		if _, err := time.Parse(time.DateOnly, rows.Text(value)); err == nil {
			return dateKind
		}
	}
	return textKind
}

func numberKind(number string) valueKind {
	const mostExact = 1 << 53
	if strings.ContainsAny(number, ".eE") {
		if double, _ := strconv.ParseFloat(number, 64); math.IsInf(double, 0) {
			return hugeIntegerKind
		}
		return doubleKind
	}
	switch n, err := strconv.ParseInt(number, 10, 64); {
	case err != nil:
		return hugeIntegerKind
	case n > mostExact || n < -mostExact:
		return longIntegerKind
	}
	return integerKind
}

// column returns the type that holds all the values without loss. Of such types it prefers the one that
// the settings declare, so that a table keeps its schema from one crawl to the next. declared may be nil.
func (s *seenValues) column(name string, declared *settings.Column) parquetColumn {
	if s.hasLists && s.hasSingles {
		return parquetColumn{name: name, kind: jsonKind}
	}
	c, kinds := parquetColumn{name: name, isList: s.hasLists}, s.kinds
	if declared != nil {
		c.isList = c.isList || declared.All && !s.hasSingles
		switch typ := declared.Type; {
		case typ == settings.TypeNumber && kinds&^integerKind == 0:
			kinds = doubleKind
		case typ == settings.TypeBool && kinds == 0:
			kinds = boolKind
		case typ == settings.TypeDate && kinds == 0:
			kinds = dateKind
		case typ != settings.TypeDate && kinds == dateKind:
			kinds = textKind
		}
	}
	switch kinds {
	case dateKind, boolKind, jsonKind:
		c.kind = kinds
	case integerKind, longIntegerKind, integerKind | longIntegerKind:
		c.kind = integerKind
	case doubleKind, doubleKind | integerKind:
		c.kind = doubleKind
	default:
		c.kind = textKind
	}
	return c
}

// outcomeColumns has a column for each member of a JSONL line, whether or not the crawl has used it.
func outcomeColumns() (columns []parquetColumn) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[model.Outcome]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		c := parquetColumn{name: name, kind: jsonKind}
		switch zero := reflect.Zero(field.Type); {
		case name == "published":
			c.kind = dateKind
		case field.Type == reflect.TypeFor[time.Time]():
			c.kind = timeKind
		case field.Type == reflect.TypeFor[[]string]():
			c.kind, c.isList = textKind, true
		case zero.Kind() == reflect.String:
			c.kind = textKind
		case zero.Kind() == reflect.Bool:
			c.kind = boolKind
		case zero.CanInt():
			c.kind = integerKind
		case zero.CanFloat():
			c.kind = doubleKind
		}
		columns = append(columns, c)
	}
	return columns
}
