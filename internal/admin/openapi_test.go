package admin

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 string
	Required             []string
	Properties           map[string]schema
	Items                *schema
	AdditionalProperties json.RawMessage
}

type payload struct {
	Content map[string]struct{ Schema schema }
}

type document struct {
	Paths map[string]map[string]struct {
		RequestBody payload
		Responses   map[string]payload
	}
	Components struct {
		Schemas   map[string]schema
		Responses map[string]payload
	}
}

func TestOpenAPIMatchesRoutesAndTypes(t *testing.T) {
	var doc document
	if err := json.Unmarshal([]byte(openAPI), &doc); err != nil {
		t.Fatal(err)
	}
	var routes, described []string
	for _, route := range (handlers{}).routes() {
		routes = append(routes, route.method+" "+route.path)
		operation := doc.Paths[route.path][strings.ToLower(route.method)]
		doc.comparePayload(t, route.path+" body", operation.RequestBody, route.body)
		doc.comparePayload(t, route.path+" answer", operation.Responses["200"], route.answer)
		if _, empty := operation.Responses["204"]; empty != (route.answer == nil) {
			t.Errorf("%s: 204 is listed: %v", route.path, empty)
		}
	}
	for path, operations := range doc.Paths {
		for method := range operations {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	sameNames(t, "routes", described, routes)
	doc.comparePayload(t, "errors", doc.Components.Responses["Error"], reflect.TypeFor[problem]())
}

func sameNames(t *testing.T, where string, described, actual []string) {
	t.Helper()
	slices.Sort(described)
	slices.Sort(actual)
	if !slices.Equal(described, actual) {
		t.Errorf("%s: openapi.json has %v, the code %v", where, described, actual)
	}
}

func (d document) comparePayload(t *testing.T, where string, p payload, typ reflect.Type) {
	content, described := p.Content["application/json"]
	if described != (typ != nil) {
		t.Errorf("%s: described: %v, but the code has %v", where, described, typ)
	} else if described {
		d.compare(t, where, content.Schema, typ)
	}
}

func (d document) compare(t *testing.T, where string, s schema, typ reflect.Type) {
	if s.Ref != "" {
		where = path.Base(s.Ref)
		s = d.Components.Schemas[where]
	}
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[typ.Kind()]
	switch typ {
	case reflect.TypeFor[time.Time]():
		want = "string"
	case reflect.TypeFor[model.Data](), reflect.TypeFor[json.RawMessage]():
		want = ""
	}
	switch {
	case s.Type != want:
		t.Errorf("%s: the type is %q, want %q", where, s.Type, want)
	case want == "array":
		d.compare(t, where+"[]", *s.Items, typ.Elem())
	case typ.Kind() == reflect.Map:
		var values schema
		if err := json.Unmarshal(s.AdditionalProperties, &values); err != nil {
			t.Errorf("%s: additionalProperties: %v", where, err)
		}
		d.compare(t, where+"{}", values, typ.Elem())
	case want == "object":
		d.compareFields(t, where, s, typ)
	}
}

func (d document) compareFields(t *testing.T, where string, s schema, typ reflect.Type) {
	var names, required []string
	for _, field := range reflect.VisibleFields(typ) {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",omit")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		names = append(names, name)
		if !optional {
			required = append(required, name)
		}
		if property, ok := s.Properties[name]; ok {
			d.compare(t, where+"."+name, property, field.Type)
		}
	}
	sameNames(t, where+" fields", slices.Collect(maps.Keys(s.Properties)), names)
	sameNames(t, where+" required", s.Required, required)
}
