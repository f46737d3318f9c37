package extract

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/facts"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/jsondoc"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/xpaths"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// A source finds the rows, columns, fields and items. The zero source finds the scope's own element.
type source struct {
	css       cascadia.Matcher
	xpath     *xpaths.Expression
	attribute string         // "" for the element itself
	path      *jsonpath.Path // into the JSON that the elements or the row hold, or into JSON-LD
	jsonLD    bool
}

func compileSource(key string, given settings.Source, attribute string) (s source, err error) {
	s = source{attribute: strings.TrimPrefix(attribute, "@"), jsonLD: given.JSONLD != ""}
	if given.CSS != "" {
		s.css, err = compile(key, given.CSS)
		if err != nil {
			return s, err
		}
	}
	if given.XPath != "" {
		s.xpath, err = xpaths.Compile(given.XPath)
	}
	if path := cmp.Or(given.JSON, given.JSONLD); path != "" && err == nil {
		s.path, err = jsonpath.Parse(path)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", key, err)
	}
	return s, nil
}

// matchKind says which field of a match is set.
type matchKind uint8

const (
	elementMatch matchKind = iota
	textMatch              // an attribute, a text node, or what an XPath computed
	jsonMatch
)

// A match is one thing that a source found. It can be the scope in which another source looks.
type match struct {
	kind    matchKind
	element *html.Node
	text    string
	json    jsondoc.Value
	// isFromJSONLD marks a row, in which json_ld then reads the row and not the page.
	isFromJSONLD bool
}

// find yields what s finds in a scope, in the document's order. In a scope that is no element,
// CSS and XPath look through the whole page.
func (d *document) find(s *source, scope match) iter.Seq[match] {
	return func(yield func(match) bool) {
		if s.path == nil {
			d.findInTree(s, scope)(yield)
			return
		}
		for _, value := range d.findInJSON(s, scope) {
			if !yield(match{kind: jsonMatch, json: value}) {
				return
			}
		}
	}
}

// findSpread is find that, if spreads is set, yields the elements of a JSON array in place of the array.
func (d *document) findSpread(s *source, scope match, spreads bool) iter.Seq[match] {
	return func(yield func(match) bool) {
		for m := range d.find(s, scope) {
			values := []jsondoc.Value{m.json}
			if elements, isArray := m.json.Elements(); spreads && isArray {
				values = elements
			}
			for _, value := range values {
				m.json = value
				if !yield(m) {
					return
				}
			}
		}
	}
}

// namesOneValue reports whether s is a JSONPath without wildcards, slices or filters.
func (s *source) namesOneValue() bool { return s.path != nil && s.path.Query().Singular() != nil }

func (d *document) findInTree(s *source, scope match) iter.Seq[match] {
	return func(yield func(match) bool) {
		yieldElement := func(n *html.Node) bool {
			if s.attribute == "" {
				return yield(match{element: n})
			}
			value, has := attribute(n, s.attribute)
			return !has || yield(match{kind: textMatch, text: value})
		}
		switch within := cmp.Or(scope.element, d.root); {
		case within == nil: // a JSON answer
		case s.css != nil:
			d.matches(within, s.css)(yieldElement)
		case s.xpath != nil:
			found, err := d.xpaths.Evaluate(s.xpath, within)
			d.failure = cmp.Or(d.failure, err)
			for _, m := range found {
				if m.Element != nil && !yieldElement(m.Element) || m.Element == nil && !yield(d.computed(m)) {
					return
				}
			}
		default:
			yieldElement(within)
		}
	}
}

func (d *document) computed(m xpaths.Match) match {
	if !m.IsJSON {
		return match{kind: textMatch, text: m.Text}
	}
	value, _ := d.jsonParser().Parse(m.Text) // only the meter can fail
	return match{kind: jsonMatch, json: value}
}

func (d *document) findInJSON(s *source, scope match) (found []jsondoc.Value) {
	switch {
	case scope.kind == jsonMatch && s.css == nil && (!s.jsonLD || scope.isFromJSONLD):
		return scope.json.Select(s.path)
	case s.jsonLD:
		return d.findInJSONLD(s.path, cmp.Or(scope.element, d.root))
	}
	for holder := range d.findInTree(s, scope) {
		if value, ok := d.jsonIn(holder); ok {
			found = append(found, value.Select(s.path)...)
		}
	}
	return found
}

// embeddedJSON is the result of parsing an element or an attribute.
type embeddedJSON struct {
	value jsondoc.Value
	ok    bool
}

func (d *document) jsonParser() *jsondoc.Parser {
	if d.json == nil {
		d.json, d.embedded, d.linkedData = jsondoc.NewParser(d.meter), map[match]embeddedJSON{}, map[*html.Node][]jsondoc.Value{}
	}
	return d.json
}

// jsonIn parses an element's or an attribute's text, once for all the columns that read it.
func (d *document) jsonIn(holder match) (jsondoc.Value, bool) {
	parser := d.jsonParser()
	parsed, isParsed := d.embedded[holder]
	if !isParsed {
		var text strings.Builder
		text.WriteString(holder.text)
		if holder.element != nil {
			writeText(&text, holder.element)
		}
		parsed.value, parsed.ok = parser.ParseEmbedded(text.String())
		d.embedded[holder] = parsed
	}
	return parsed.value, parsed.ok
}

// findInJSONLD applies a path to the scripts below an element. Sites put the same entities into
// scripts of their own, into an array or into an @graph, so a path may start at an entity too.
// One that starts with a filter chooses among all the entities.
func (d *document) findInJSONLD(path *jsonpath.Path, within *html.Node) (found []jsondoc.Value) {
	scripts := d.linkedDataIn(within)
	if startsWithFilter(path) {
		var all []jsondoc.Value
		for _, script := range scripts {
			all = append(all, entitiesOf(script)...)
		}
		if found = d.jsonParser().Array(all).Select(path); len(found) > 0 {
			return found
		}
	}
	for _, script := range scripts {
		inScript := script.Select(path)
		found = append(found, inScript...)
		if len(inScript) == 0 {
			for _, entity := range entitiesOf(script) {
				found = append(found, entity.Select(path)...)
			}
		}
	}
	return found
}

func startsWithFilter(path *jsonpath.Path) bool {
	segments := path.Query().Segments()
	return len(segments) > 0 && !segments[0].IsDescendant() && slices.ContainsFunc(segments[0].Selectors(), func(s spec.Selector) bool {
		_, isFilter := s.(*spec.FilterSelector)
		return isFilter
	})
}

func entitiesOf(script jsondoc.Value) (entities []jsondoc.Value) {
	tops, isArray := script.Elements()
	if !isArray {
		tops = []jsondoc.Value{script}
	}
	for _, top := range tops {
		graph, _ := top.Member("@graph").Elements()
		entities = append(append(entities, top), graph...)
	}
	return entities
}

func (d *document) linkedDataIn(within *html.Node) []jsondoc.Value {
	parser := d.jsonParser()
	scripts, isParsed := d.linkedData[within]
	if isParsed || within == nil {
		return scripts
	}
	for text := range facts.JSONLD(within) {
		if value, err := parser.Parse(string(text)); err == nil {
			scripts = append(scripts, value)
		}
	}
	d.linkedData[within] = scripts
	return scripts
}
