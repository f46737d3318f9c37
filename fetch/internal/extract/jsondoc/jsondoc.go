// Package jsondoc parses JSON within a page's budget, and applies JSONPath (RFC 9535) to it.
//
// The JSONPath library works on Go maps, so its own walk gives an object's members in a random
// order, and cannot be stopped. This package therefore does the walk, in the document's order, and
// leaves names, indexes and comparisons to the library. Start with [Parser.Parse] and [Value.Select].
package jsondoc

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// A Parser holds the JSON of one page.
type Parser struct {
	meter *budget.Meter
	names map[uintptr]object // by the address of the members
}

// object keeps the order of a map's names. It also keeps the map alive, so that no other gets its address.
type object struct {
	members map[string]any
	names   []string
}

// NewParser returns a parser that charges meter.
func NewParser(meter *budget.Meter) *Parser {
	return &Parser{meter: meter, names: map[uintptr]object{}}
}

// A Value is part of a document. The zero Value is null.
type Value struct {
	parser *Parser
	data   any // nil, bool, string, json.Number, []any or map[string]any, as the library wants them
}

// Parse reads text, which must be one JSON value.
func (p *Parser) Parse(text string) (Value, error) {
	decoder := newDecoder(text)
	data, err := p.read(decoder)
	if err != nil {
		return Value{}, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("more follows the first value")
	}
	return Value{p, data}, nil
}

// ParseEmbedded reads the JSON in an element's text. It passes over the code around it, as in
// `window["state"] = window["state"] || {}; window["state"].shop = {"a": 1};`.
func (p *Parser) ParseEmbedded(text string) (_ Value, ok bool) {
	for at := 0; ; {
		skip := strings.IndexAny(text[at:], "{[")
		if skip < 0 {
			return Value{}, false
		}
		at += skip
		decoder := newDecoder(text[at:])
		data, err := p.read(decoder)
		if err != nil { // the parts of a broken value must not pass for the whole
			return Value{}, false
		}
		isIndex := at > 0 && text[at] == '[' && !strings.ContainsAny(text[at-1:at], "=(:, \t\n")
		if isEmptyDefault := at > 0 && len(p.children(data)) == 0; !isIndex && !isEmptyDefault {
			return Value{p, data}, true
		}
		at += int(decoder.InputOffset())
	}
}

func newDecoder(text string) *jsontext.Decoder {
	return jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// The memory that the meter is charged for a value, and for an object's map.
const valueBytes, objectBytes = 48, 400

// read recurses no deeper than the decoder's own limit of 10,000.
func (p *Parser) read(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return p.readObject(decoder)
	case '[':
		return p.readArray(decoder)
	case '"':
		text := token.String()
		return text, p.meter.Use(valueBytes + len(text))
	case '0':
		number := json.Number(token.String())
		return number, p.meter.Use(valueBytes + len(number))
	case 'n':
		return nil, p.meter.Use(valueBytes)
	}
	return token.Bool(), p.meter.Use(valueBytes)
}

func (p *Parser) readArray(decoder *jsontext.Decoder) (any, error) {
	list := []any{}
	for decoder.PeekKind() != ']' {
		element, err := p.read(decoder)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	_, err := decoder.ReadToken()
	return list, errors.Join(err, p.meter.Use(valueBytes))
}

func (p *Parser) readObject(decoder *jsontext.Decoder) (any, error) {
	o := object{members: map[string]any{}}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		if _, isRepeat := o.members[name]; !isRepeat {
			o.names = append(o.names, name)
		}
		o.members[name], err = p.read(decoder)
		if err := errors.Join(err, p.meter.Use(valueBytes+len(name))); err != nil {
			return nil, err
		}
	}
	p.names[reflect.ValueOf(o.members).Pointer()] = o
	_, err := decoder.ReadToken()
	return o.members, errors.Join(err, p.meter.Use(objectBytes))
}

// children returns an array's elements or an object's values, in the document's order.
func (p *Parser) children(data any) []any {
	members, isObject := data.(map[string]any)
	if !isObject {
		list, _ := data.([]any)
		return list
	}
	list := make([]any, 0, len(members))
	for _, name := range p.names[reflect.ValueOf(members).Pointer()].names {
		list = append(list, members[name])
	}
	return list
}

// Array returns an array of the values.
func (p *Parser) Array(values []Value) Value {
	list := make([]any, len(values))
	for i, v := range values {
		list[i] = v.data
	}
	return Value{p, list}
}

func (p *Parser) values(list []any) []Value {
	values := make([]Value, len(list))
	for i, data := range list {
		values[i] = Value{p, data}
	}
	return values
}

// Select returns what path finds, with v as its root. It stops early if the meter fails.
func (v Value) Select(path *jsonpath.Path) []Value {
	return v.parser.values(v.follow(path.Query(), v.data))
}

// follow applies a query's segments to start, which is v's own data or a part of it.
func (v Value) follow(query *spec.PathQuery, start any) []any {
	found := []any{start}
	for _, segment := range query.Segments() {
		var next []any
		for _, data := range found {
			next = v.appendSegment(next, segment, data)
		}
		found = next
	}
	return found
}

func (v Value) appendSegment(found []any, segment *spec.Segment, data any) []any {
	p, before := v.parser, len(found)
	for _, selector := range segment.Selectors() {
		switch selector := selector.(type) {
		case spec.WildcardSelector:
			found = append(found, p.children(data)...)
		case *spec.FilterSelector:
			for _, child := range p.children(data) {
				if p.meter.Err() == nil && v.passes(selector.LogicalOr, child) {
					found = append(found, child)
				}
			}
		default:
			found = append(found, selector.Select(data, v.data)...)
		}
	}
	if p.meter.Use(valueBytes*(len(found)-before)) != nil {
		return nil
	}
	if segment.IsDescendant() {
		for _, child := range p.children(data) {
			found = v.appendSegment(found, segment, child)
		}
	}
	return found
}

// Elements returns the elements of an array.
func (v Value) Elements() (_ []Value, isArray bool) {
	list, isArray := v.data.([]any)
	return v.parser.values(list), isArray
}

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.data == nil }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool {
	_, isObject := v.data.(map[string]any)
	return isObject
}

// Member returns a member of an object, or null.
func (v Value) Member(name string) Value {
	members, _ := v.data.(map[string]any)
	return Value{v.parser, members[name]}
}

// Kind is the type of a JSON value.
type Kind uint8

// The kinds. Nested is an array or an object.
const (
	Null Kind = iota
	Bool
	Number
	String
	Nested
)

// Text returns a string's content, and any other value as JSON. A number keeps all its digits.
func (v Value) Text() (string, Kind) {
	switch data := v.data.(type) {
	case nil:
		return "null", Null
	case bool:
		return strconv.FormatBool(data), Bool
	case json.Number:
		return string(data), Number
	case string:
		return data, String
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.data) // it came from JSON
	return strings.TrimSuffix(text.String(), "\n"), Nested
}
