package extract

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/internal/model"
)

// fields gives each field a list, which is empty if nothing below root matches.
func (d *document) fields(root *html.Node, fields []field) map[string][]string {
	if len(fields) == 0 {
		return nil
	}
	values := make(map[string][]string, len(fields))
	for _, f := range fields {
		nodes, list := slices.Values([]*html.Node{root}), []string{}
		if f.selector != nil {
			nodes = d.matches(root, f.selector)
		}
		for n := range nodes {
			if value, ok := d.value(n, f.attribute); ok && d.keep(len(value)) {
				list = append(list, value)
			}
		}
		values[f.name] = list
	}
	return values
}

func (d *document) value(n *html.Node, key string) (value string, ok bool) {
	if key == "" {
		value, ok = textOf(n), true
	} else if value, ok = attribute(n, key); ok && (strings.EqualFold(key, "href") || strings.EqualFold(key, "src")) {
		value, _ = d.absolute(value)
	}
	return value, ok
}

func (d *document) items(r *rule) ([]model.Data, error) {
	if r.items == nil {
		return nil, nil
	}
	fields := r.itemFields
	if len(fields) == 0 {
		fields = []field{{name: "text"}}
	}
	var items []model.Data
	for n := range d.matches(d.root, r.items) {
		var item bytes.Buffer
		encoder := json.NewEncoder(&item)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(d.fields(n, fields)); err != nil {
			return nil, err
		}
		if d.keep(item.Len()) {
			items = append(items, bytes.TrimSpace(item.Bytes()))
		}
	}
	return items, nil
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
			isMatch := !inMatch && n.Type == html.ElementNode && selector.Match(n)
			if isMatch || inMatch && n.DataAtom != atom.Link {
				add(n)
			}
			walk(n, inMatch || isMatch)
		}
	}
	walk(d.root, false)
	return hrefs
}
