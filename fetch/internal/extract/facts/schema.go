package facts

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// A thing is a JSON-LD node, with the properties that credit a work.
type thing struct {
	ID        string            `json:"@id"`
	Types     oneOrMore[string] `json:"@type"`
	Name      string            `json:"name"`
	Published string            `json:"datePublished"`
	Created   string            `json:"dateCreated"`
	Authors   oneOrMore[party]  `json:"author"`
}

// A party is a person or an organisation: a name, a node with a name, or a reference to such a node.
type party struct {
	ID   string `json:"@id"`
	Name string `json:"name"`
}

func (p *party) UnmarshalJSON(data []byte) error {
	type node party
	if data[0] == '"' {
		return json.Unmarshal(data, &p.Name)
	}
	decodeLeniently(data, (*node)(p))
	return nil
}

// oneOrMore is a property, which JSON-LD lets hold a value or a list of values.
type oneOrMore[T any] []T

func (m *oneOrMore[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	decodeLeniently(data, (*[]T)(m))
	return nil
}

// decodeLeniently decodes valid JSON. The only error left is a property of an unexpected type, which
// Unmarshal passes over while it fills in the others.
func decodeLeniently[T any](data []byte, into *T) { _ = json.Unmarshal(data, into) }

// Each element of a JSON list becomes a thing, which may be a hundred times its size. So the
// parts of a page's JSON-LD, which commas separate, are bounded and count against the budget.
const (
	maxParts  = 50_000
	partBytes = 500
)

// thingsIn returns the nodes at the top of some JSON-LD values, in their graphs, and their main entities.
// It passes over a value that would exceed maxParts: that is a data set, and no description of the page.
func thingsIn(values iter.Seq[json.RawMessage], spend func(bytes int) error) (things []thing, _ error) {
	type page struct {
		thing
		MainEntity oneOrMore[thing] `json:"mainEntity"`
	}
	type top struct {
		page
		Graph oneOrMore[page] `json:"@graph"`
	}
	partsLeft := maxParts
	for value := range values {
		parts := 1 + bytes.Count(value, []byte(","))
		if parts > partsLeft {
			if err := spend(0); err != nil {
				return nil, err
			}
			continue
		}
		partsLeft -= parts
		if err := spend(parts * partBytes); err != nil {
			return nil, err
		}
		var tops oneOrMore[top]
		decodeLeniently(value, &tops)
		for _, t := range tops {
			for _, p := range append(t.Graph, t.page) {
				things = append(append(things, p.thing), p.MainEntity...)
			}
		}
	}
	return things, nil
}

func (t *thing) hasType(suffixes ...string) bool {
	return slices.ContainsFunc(t.Types, func(name string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	})
}

func (t *thing) isWork() bool {
	return t.hasType("Article", "Posting", "Question", "Recipe", "Report", "HowTo")
}

func (t *thing) isPage() bool { return t.hasType("Page") }

// creditOf returns the first author and the first date among the things of one sort.
func creditOf(things []thing, isOfSort func(*thing) bool) (c Credit) {
	names := map[string]string{}
	for _, t := range things {
		if t.ID != "" && t.Name != "" {
			names[t.ID] = t.Name
		}
	}
	for _, t := range things {
		if !isOfSort(&t) {
			continue
		}
		var authors []string
		for _, author := range t.Authors {
			if author.Name == "" {
				author.Name = names[author.ID]
			}
			authors = append(authors, author.Name)
		}
		c.fill(Credit{joinNames(authors), dateIn(t.Published + " " + t.Created)})
	}
	return c
}
