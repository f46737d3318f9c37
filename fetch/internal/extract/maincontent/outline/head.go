package outline

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Head is what a page says about itself in its head element.
type Head struct {
	Title, Description WordSet
	Kinds              Kinds
}

// Kinds are the kinds of page that Open Graph and JSON-LD declare.
type Kinds uint8

// The kinds.
const (
	ArticlePage Kinds = 1 << iota
	NewsPage
	ProductPage
	ListPage
	ForumPage

	// KindCount is the number of kinds.
	KindCount = iota
)

// A WordSet is a Bloom filter of the words of a sentence or two.
type WordSet struct {
	bits [32]uint64
	Len  int // the words of the shortest text that was added
}

func (s *WordSet) add(text string) {
	var room [48]uint32
	words := appendWords(room[:0], text, len(room))
	for _, word := range words {
		s.bits[word>>6%32] |= 1 << (word % 64)
	}
	if len(words) > 0 && (s.Len == 0 || len(words) < s.Len) {
		s.Len = len(words)
	}
}

// Count returns how many of the words are in the set.
func (s *WordSet) Count(words []uint32) (count int) {
	for _, word := range words {
		count += int(s.bits[word>>6%32] >> (word % 64) & 1)
	}
	return count
}

// read takes the head element beside body, and body's own children: a stray tag in the head
// moves the rest of the head there.
func (h *Head) read(body *html.Node) {
	if body.DataAtom != atom.Body {
		return
	}
	for part := body; part != nil; part = part.PrevSibling {
		for n := part.FirstChild; n != nil; n = n.NextSibling {
			switch {
			case n.DataAtom == atom.Meta:
				h.readMeta(n)
			case n.FirstChild == nil:
			case n.DataAtom == atom.Title:
				h.Title.add(n.FirstChild.Data)
			case n.DataAtom == atom.Script && Attribute(n, "type") == "application/ld+json":
				h.readTypes(n.FirstChild.Data)
			}
		}
	}
}

func (h *Head) readMeta(n *html.Node) {
	name := Attribute(n, "property")
	if name == "" {
		name = Attribute(n, "name")
	}
	switch name {
	case "og:title":
		h.Title.add(Attribute(n, "content"))
	case "description", "og:description":
		h.Description.add(Attribute(n, "content"))
	case "article:published_time":
		h.Kinds |= ArticlePage
	case "og:type":
		switch Attribute(n, "content") {
		case "article":
			h.Kinds |= ArticlePage
		case "product":
			h.Kinds |= ProductPage
		}
	}
}

// readTypes looks for the values of "@type", which is much cheaper than parsing the JSON.
func (h *Head) readTypes(json string) {
	for {
		_, rest, found := strings.Cut(json, `@type"`)
		if !found {
			return
		}
		_, rest, _ = strings.Cut(rest, `"`)
		var name string
		name, json, _ = strings.Cut(rest, `"`)
		switch name {
		case "Article", "BlogPosting":
			h.Kinds |= ArticlePage
		case "NewsArticle", "ReportageNewsArticle":
			h.Kinds |= ArticlePage | NewsPage
		case "Product", "ProductGroup":
			h.Kinds |= ProductPage
		case "ItemList", "CollectionPage":
			h.Kinds |= ListPage
		case "DiscussionForumPosting", "QAPage":
			h.Kinds |= ForumPage
		}
	}
}
