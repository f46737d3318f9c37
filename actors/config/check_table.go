package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/antchfx/xpath"
	"github.com/theory/jsonpath"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func (k *checker) tables(tables []Table) {
	for i, t := range tables {
		key := indexed("extract.table", i)
		k.named("table", t.Name, func() {
			k.name(key+".name", t.Name, slices.ContainsFunc(tables[:i], func(other Table) bool { return strings.EqualFold(other.Name, t.Name) }))
			k.table(key, t)
		})
	}
}

// named runs a check, and puts the name of the table or column into the mistake that it finds.
func (k *checker) named(noun, name string, check func()) {
	if k.first == nil {
		check()
		addName(k.first, noun, name)
	}
}

// addName makes a problem, which may be nil, start with `(table "a", column "b")`. The column is added first.
func addName(problem *Error, noun, name string) {
	if problem == nil || name == "" {
		return
	}
	if rest, hasColumn := strings.CutPrefix(problem.Problem, "(column "); hasColumn {
		problem.Problem = fmt.Sprintf("(%s %q, column %s", noun, name, rest)
	} else {
		problem.Problem = fmt.Sprintf("(%s %q) %s", noun, name, problem.Problem)
	}
}

// name takes names that differ only in case for the same, as SQL does.
func (k *checker) name(key, name string, isTaken bool) {
	if strings.TrimSpace(name) == "" {
		k.fail(key, "is missing", `add one, as in name = "price"`)
	} else if isTaken {
		k.fail(key, "is used twice", "give each a name of its own, which differs by more than upper and lower case")
	}
}

// rowKind is what the rows of a table are. It decides which sources a column can have.
type rowKind uint8

const (
	pageRows       rowKind = iota // each HTML page is a row
	elementRows                   // by css or xpath
	jsonInPageRows                // by json_ld, or by css with json
	answerRows                    // each JSON answer, or values in it
)

func rowKindOf(t Table) rowKind {
	switch {
	case settings.ReadsJSON(t):
		return answerRows
	case t.Rows == Source{}:
		return pageRows
	case t.Rows.JSON != "" || t.Rows.JSONLD != "":
		return jsonInPageRows
	}
	return elementRows
}

func (k *checker) table(key string, t Table) {
	if t.Match != "" {
		k.pattern(key+".match", t.Match)
	}
	k.decimal(key+".decimal", t.Decimal)
	k.source(key+".rows", t.Rows)
	if len(t.Columns) == 0 {
		k.fail(key+".columns", "is missing", `say what to take, as in columns = [{ name = "title", css = "h1" }]`)
	}
	rows := rowKindOf(t)
	for i, c := range t.Columns {
		key := indexed(key+".columns", i)
		k.named("column", c.Name, func() {
			k.name(key+".name", c.Name, slices.ContainsFunc(t.Columns[:i], func(other Column) bool { return strings.EqualFold(other.Name, c.Name) }))
			k.column(key, c, rows)
		})
	}
	next := settings.SourceOfNext(t.Next)
	if next == (Source{}) && t.Next.Param != "" {
		k.fail(key+".next", "does not say where the cursor is", `add a source, as in json = "$.next"`)
	}
	k.source(key+".next", next)
	if rows != answerRows {
		rows = pageRows // next is looked for in the whole page
	}
	k.sourceFits(key+".next", next, rows)
}

func (k *checker) column(key string, c Column, rows rowKind) {
	source := settings.SourceOf(c)
	k.source(key, source)
	k.sourceFits(key, source, rows)
	readsRowElement := rows == elementRows && c.JSONLD == ""
	switch {
	case source == Source{} && (c.Attribute == "" || !readsRowElement):
		k.fail(key, "has no source", `add one of css, xpath, json and json_ld; xpath = "." is the row's own element`)
	case c.Attribute != "" && c.CSS == "" && c.XPath == "" && !readsRowElement:
		k.fail(key+".attribute", "is set, but a JSON value has no attributes", "remove it, and name the member in the path")
	case strings.ContainsAny(c.Attribute, `[]"'= `):
		k.fail(key+".attribute", is(c.Attribute), `give only the attribute's name, such as "href"`)
	}
	if _, err := regexp.Compile(c.Regex); err != nil {
		k.fail(key+".regex", fmt.Sprintf("is '%s' (%v)", c.Regex, err), `use a regular expression in RE2 syntax, such as '(\d+) g'`)
	}
	oneOf(k, key+".type", cmp.Or(c.Type, TypeText), TypeText, TypeNumber, TypeURL, TypeDate, TypeBool, TypeHTML, TypeMarkdown)
	k.decimal(key+".decimal", c.Decimal)
	if c.Decimal != "" && c.Type != TypeNumber {
		k.fail(key+".decimal", "is set, but the column is no number", `add type = "number"`)
	}
}

func (k *checker) decimal(key, mark string) {
	if mark != "" && mark != "." && mark != "," {
		k.fail(key, is(mark), `use "." or ","`)
	}
}

func (k *checker) sourceFits(key string, s Source, rows rowKind) {
	switch {
	case rows == answerRows && s != Source{JSON: s.JSON}:
		k.fail(key, "reads HTML, but the table's rows are those of a JSON answer",
			`use json alone here; for JSON inside a page, add the element's css to rows`)
	case rows == pageRows && settings.IsOnlyJSON(s):
		k.fail(key+".json", "has no JSON to read, since the table reads HTML pages",
			`add the element that holds the JSON, as in css = "script#__NEXT_DATA__"`)
	}
}

func (k *checker) source(key string, s Source) {
	given := slices.DeleteFunc([]string{cmp.Or(s.CSS, s.JSON), s.XPath, s.JSONLD}, func(text string) bool { return text == "" })
	if len(given) > 1 {
		k.fail(key, "has more than one source", "keep one of css, xpath, json and json_ld; only css and json go together")
	}
	if _, err := cascadia.ParseGroup(s.CSS); s.CSS != "" && err != nil {
		k.fail(key+".css", fmt.Sprintf("is %q (%v)", s.CSS, err), cssRemedy(s.CSS))
	}
	if err := checkXPath(s.XPath); s.XPath != "" && err != nil {
		k.fail(key+".xpath", fmt.Sprintf("is %q (%v)", s.XPath, err), `use XPath 1.0, such as "//th[.='Weight']/following-sibling::td"`)
	}
	k.jsonPath(key+".json", s.JSON)
	k.jsonPath(key+".json_ld", s.JSONLD)
}

// cssRemedy knows the habits that users bring from Scrapy, and from extract.fields.
func cssRemedy(selector string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(selector, "(."), "/"):
		return "that is XPath, so write xpath in place of css"
	case strings.Contains(selector, "::text"):
		return "leave out ::text, since an element gives its text anyway"
	case strings.Contains(selector, "::attr") || strings.Contains(selector, "@"):
		return `select only the element, and add a key such as attribute = "href"`
	}
	return `use a CSS selector such as "h1" or "li.product a"`
}

// checkXPath also compiles the expression in both kinds of brackets, because the library ignores
// whatever follows the part that it understands.
func checkXPath(expression string) error {
	if _, err := xpath.Compile(expression); err != nil {
		return err
	}
	for _, format := range []string{"(%s)", "*[%s]"} {
		if _, err := xpath.Compile(fmt.Sprintf(format, expression)); err != nil {
			return errors.New("its end is not part of the expression")
		}
	}
	return nil
}

func (k *checker) jsonPath(key, path string) {
	if _, err := jsonpath.Parse(path); path != "" && err != nil {
		k.fail(key, fmt.Sprintf("is %q (%v)", path, err), `use JSONPath, such as "$.items[*]"; a name with @ or - goes in brackets, as in "$['@type']"`)
	}
}
