package extract

import (
	"bytes"
	"encoding/json"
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
		nodes, list := []*html.Node{root}, []string{}
		if f.selector != nil {
			nodes = cascadia.QueryAll(root, f.selector)
		}
		for _, n := range nodes {
			if value, ok := d.value(n, f.attribute); ok {
				list = append(list, value)
			}
		}
		values[f.name] = list
	}
	return values
}

func (d *document) value(n *html.Node, key string) (value string, ok bool) {
	if d.room < 0 {
		return "", false
	}
	if key == "" {
		value, ok = textOf(n), true
	} else if value, ok = attribute(n, key); ok && (strings.EqualFold(key, "href") || strings.EqualFold(key, "src")) {
		value, _ = d.absolute(value)
	}
	d.room -= len(value)
	return value, ok
}

func (d *document) items(p *plan) ([]model.Data, error) {
	if p.items == nil {
		return nil, nil
	}
	fields := p.itemFields
	if len(fields) == 0 {
		fields = []field{{name: "text"}}
	}
	var items []model.Data
	for _, n := range cascadia.QueryAll(d.root, p.items) {
		var item bytes.Buffer
		encoder := json.NewEncoder(&item)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(d.fields(n, fields)); err != nil {
			return nil, err
		}
		items = append(items, bytes.TrimSpace(item.Bytes()))
	}
	return items, nil
}

// linksWithin returns the addresses of the links that match or lie inside a match.
func linksWithin(root *html.Node, selector cascadia.Matcher) (hrefs []string) {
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
	for _, match := range outermost(root, selector.Match) {
		add(match) // a link element counts only here, as in link[rel=next]
		for n := range match.Descendants() {
			if n.DataAtom != atom.Link {
				add(n)
			}
		}
	}
	return hrefs
}
