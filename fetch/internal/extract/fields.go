package extract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/internal/model"
)

// fields gives each field a list, which is empty if nothing in the scope matches.
func (d *document) fields(scope match, fields []field) map[string][]string {
	if len(fields) == 0 {
		return nil
	}
	values := make(map[string][]string, len(fields))
	for i := range fields {
		f, list := &fields[i], []string{}
		for m := range d.find(&f.source, scope) {
			var value string
			if m.kind == elementMatch {
				value = textOf(m.element)
			} else {
				value = d.attributeText(f.source.attribute, m.text)
			}
			if d.keep(len(value)) {
				list = append(list, value)
			}
		}
		values[f.name] = list
		d.count(f.key, len(list) > 0)
	}
	return values
}

// attributeText makes the value of an href or a src absolute.
func (d *document) attributeText(name, value string) string {
	if strings.EqualFold(name, "href") || strings.EqualFold(name, "src") {
		value, _ = d.absolute(value)
	}
	return value
}

func (d *document) items(r *rule) ([]model.Data, error) {
	if r.items == nil {
		return nil, nil
	}
	fields := r.itemFields
	if len(fields) == 0 {
		fields = []field{{name: "text", key: r.itemsKey}}
	}
	var items []model.Data
	for n := range d.matches(d.root, r.items) {
		var item bytes.Buffer
		encoder := json.NewEncoder(&item)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(d.fields(match{element: n}, fields)); err != nil {
			return nil, err
		}
		if d.keep(item.Len()) {
			items = append(items, bytes.TrimSpace(item.Bytes()))
		}
	}
	d.count(r.itemsKey, len(items) > 0)
	return items, nil
}

// linksToFollow applies a rule's follow. In a list such as "li.product, a.next" it counts each selector
// by itself, since a mistake in the second would end the crawl at the first page without a warning.
func (d *document) linksToFollow(r *rule) []string {
	hrefs := d.linksWithin(r.follow)
	list, _ := r.follow.(cascadia.SelectorGroup)
	if len(list) <= 1 {
		d.count(r.followKey, len(hrefs) > 0)
		return hrefs
	}
	for _, selector := range list {
		text := strings.Join(splitOuter(selector.String(), ' '), " ") // the library writes three spaces for one
		d.count(fmt.Sprintf("%q in %s", text, r.followKey), len(hrefs) > 0 && len(d.linksWithin(selector)) > 0)
	}
	return hrefs
}

// linksWithin returns the addresses of the links that match or lie inside a match.
func (d *document) linksWithin(selector cascadia.Matcher) (hrefs []string) {
	add := func(n *html.Node) {
		key := "href"
		switch n.DataAtom {
		case atom.A, atom.Area, atom.Link:
		case atom.Frame, atom.Iframe:
			key = "src"
		default:
			return
		}
		if href, ok := attribute(n, key); ok {
			hrefs = append(hrefs, href)
		}
	}
	var walk func(parent *html.Node, inMatch bool)
	walk = func(parent *html.Node, inMatch bool) {
		for n := parent.FirstChild; n != nil && d.meter.Err() == nil; n = n.NextSibling {
			// A link element counts only if it matches itself, as in link[rel=next].
			isMatch := !inMatch && n.Type == html.ElementNode && metered{selector, d.meter}.Match(n)
			if isMatch || inMatch && n.DataAtom != atom.Link {
				add(n)
			}
			walk(n, inMatch || isMatch)
		}
	}
	walk(d.root, false)
	return hrefs
}
