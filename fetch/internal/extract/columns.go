package extract

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/jsondoc"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/parse"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/values"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/writer"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// A column is the compiled settings of a table's column.
type column struct {
	settings.Column
	source source
	regex  *regexp.Regexp // nil keeps the whole text
}

func compileColumn(key string, given settings.Column) (c column, err error) {
	c.Column = given
	c.source, err = compileSource(key, settings.SourceOf(given), given.Attribute)
	if err == nil && given.Regex != "" {
		c.regex, err = regexp.Compile(given.Regex)
	}
	return c, err
}

const null = "null"

// cell returns a column's value in a row as JSON, and counts how that went.
func (d *document) cell(c *column, row match, counts *status.SelectorCounts) string {
	var found []string
	// An array stands for its elements where it could not be the value itself: JSON-LD has one image on this page, and a list on the next.
	spreads := c.Type != "" && c.Type != settings.TypeText || c.All && c.source.namesOneValue()
	for m := range d.findSpread(&c.source, row, spreads) {
		if d.meter.Err() != nil { // a regex may pass over any number of matches, each with the text of all that is below it
			break
		}
		text, kind, ok := d.textFor(c, m)
		if !ok {
			continue
		}
		value, err := d.convert(c, text, kind)
		if err != nil {
			value = null
			d.countBadValue(counts, err, text)
		}
		found = append(found, value)
		if !d.keep(len(value)) || !c.All {
			break
		}
	}
	counts.Tried++
	if len(found) > 0 {
		counts.Matched++
	}
	switch {
	case c.All:
		return "[" + strings.Join(found, ",") + "]"
	case len(found) == 0:
		return null
	}
	return found[0]
}

// example quotes the start of a text, with the page's URL.
func (d *document) example(text string) string {
	return fmt.Sprintf("%.60q at %s", oneLine(text), d.URL)
}

func (d *document) countBadValue(counts *status.SelectorCounts, err error, text string) {
	example := d.example(text)
	if errors.Is(err, values.ErrAmbiguous) {
		counts.Ambiguous, counts.AmbiguousExample = counts.Ambiguous+1, cmp.Or(counts.AmbiguousExample, example)
	} else {
		counts.Unreadable, counts.UnreadableExample = counts.Unreadable+1, cmp.Or(counts.UnreadableExample, example)
	}
}

// textFor returns the text that a column reads of a match, after its regex. The kind is String
// unless the text is JSON. Markdown is made here, so that the regex applies to it.
// It reports false for a match that is to be passed over.
func (d *document) textFor(c *column, m match) (text string, kind jsondoc.Kind, ok bool) {
	switch m.kind {
	case elementMatch:
		text, kind = d.elementText(c, m.element), jsondoc.String
	case textMatch:
		text, kind = strings.TrimSpace(m.text), jsondoc.String
		if text == "" && c.source.attribute == "" { // the white space between two elements
			return "", kind, false
		}
		if c.Type == settings.TypeBool && c.source.attribute != "" && (text == "" || strings.EqualFold(text, c.source.attribute)) {
			text = "true" // as in <button disabled>
		}
		if c.Type == settings.TypeURL && c.regex == nil && strings.HasSuffix(c.source.attribute, "srcset") {
			text = writer.LastInSrcset(text)
		}
		if c.Type == "" && c.regex == nil {
			text = d.attributeText(c.source.attribute, text)
		}
	case jsonMatch:
		value := m.json
		if inner := value.Member("url"); c.Type == settings.TypeURL && !inner.IsNull() { // as in schema.org's ImageObject
			value = inner
		}
		text, kind = value.Text()
	}
	if c.Type == settings.TypeMarkdown && m.kind != elementMatch && kind == jsondoc.String {
		text = d.markdownOfText(text)
	}
	if c.regex == nil || kind == jsondoc.Null {
		return text, kind, true
	}
	groups := c.regex.FindStringSubmatch(text)
	if groups == nil {
		return "", kind, false
	}
	text = groups[min(1, len(groups)-1)]
	if c.Type == settings.TypeNumber && m.kind == elementMatch {
		text = keepDigitsApart(text, m.element)
	}
	return text, jsondoc.String, true
}

// elementText returns what an element gives a column. Some elements keep their value in an attribute.
func (d *document) elementText(c *column, n *html.Node) string {
	switch {
	case c.Type == settings.TypeHTML:
		return innerHTML(n)
	case c.Type == settings.TypeMarkdown:
		return d.markdownOf(n)
	case n.DataAtom == atom.Meta:
		return strings.TrimSpace(attributeOf(n, "content"))
	case n.DataAtom == atom.Input:
		return strings.TrimSpace(attributeOf(n, "value"))
	case n.DataAtom == atom.Link:
		return strings.TrimSpace(attributeOf(n, "href"))
	case c.regex != nil:
	case c.Type == settings.TypeNumber:
		return numberTextOf(n)
	case c.Type == settings.TypeDate:
		return cmp.Or(attributeOf(n, "datetime"), textOf(n))
	case c.Type == settings.TypeURL:
		return addressOf(n)
	}
	return textOf(n)
}

// addressOf returns an element's link or picture. Its text counts only if that is a whole URL, since any word is a relative one.
func addressOf(n *html.Node) string {
	if n.DataAtom == atom.Img {
		return cmp.Or(writer.ImageSource(n), attributeOf(n, "src")) // a lone placeholder is counted as not of the type
	}
	if address := cmp.Or(attributeOf(n, "href"), attributeOf(n, "src")); address != "" {
		return address
	}
	if link := cascadia.Query(n, anchors); link != nil {
		return attributeOf(link, "href")
	}
	if text := textOf(n); strings.Contains(text, "://") {
		return text
	}
	return ""
}

func innerHTML(n *html.Node) string {
	var text strings.Builder
	for child := range n.ChildNodes() {
		_ = html.Render(&text, child) // a Builder takes everything
	}
	return strings.TrimSpace(text.String())
}

func (d *document) markdownOf(n *html.Node) string {
	markdown, _ := writer.Markdown(writer.Content{Roots: []*html.Node{n}}, d.markdownLinks, d.meter) // the meter keeps the error
	return markdown
}

// markdownOfText converts the HTML in an attribute or a JSON string.
func (d *document) markdownOfText(text string) string {
	tree, err := parse.HTML([]byte(text), false, d.meter)
	if err != nil {
		return "" // the meter keeps the error
	}
	defer tree.Release()
	return d.markdownOf(tree.Root)
}

// convert returns text as a JSON value of the column's type.
func (d *document) convert(c *column, text string, kind jsondoc.Kind) (string, error) {
	switch {
	case kind == jsondoc.Null, kind != jsondoc.String && c.Type == "", kind == jsondoc.Number && c.Type == settings.TypeNumber:
		return text, nil
	case slices.Contains([]settings.ColumnType{"", settings.TypeText, settings.TypeHTML, settings.TypeMarkdown}, c.Type):
		return quote(text), nil
	case strings.TrimSpace(text) == "":
		return null, nil
	case kind == jsondoc.Nested:
		return "", values.ErrUnreadable
	case c.Type == settings.TypeNumber:
		return values.Number(text, func() string { return d.decimalMark(c, text) })
	case c.Type == settings.TypeDate:
		date, err := values.Date(text, d.language())
		return quote(date), err
	case c.Type == settings.TypeBool:
		truth, err := values.Bool(text)
		return strconv.FormatBool(truth), err
	}
	if url := d.linkAddress(text); url != "" && kind == jsondoc.String {
		return quote(url), nil
	}
	return "", values.ErrUnreadable
}

func (d *document) decimalMark(c *column, text string) string {
	if c.Decimal != "" {
		return c.Decimal
	}
	return values.DecimalMarkIn(text, d.language())
}

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces bad UTF-8, which is all that it complains of
	return string(quoted)
}
