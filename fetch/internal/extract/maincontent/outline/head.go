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

// Headline returns the block that is the page's own heading, or -1. It prefers an h1, and a block
// that is like the page's title.
func (o *Outline) Headline() int32 {
	best, bestScore := int32(-1), float32(0.45)
	for i := range o.Blocks {
		b := &o.Blocks[i]
		words := o.WordsOf(b.Words)
		level := HeadingLevel(b.Tag)
		if len(words) == 0 || level == 0 && (b.Linked > 0 || b.Tag == atom.Li || b.Chars > 200) {
			continue
		}
		shared := float32(o.Head.Title.Count(words))
		score := shared / float32(len(words)) * min(1, shared/float32(max(min(o.Head.Title.Len, 12), 1)))
		switch {
		case level == 1 && b.Linked == b.Chars && len(words) < 4: // may be the site's name
			score += 0.25
		case level == 1:
			score += 0.6
		case level == 0:
			score *= 0.6
		}
		if score > bestScore {
			best, bestScore = int32(i), score
		}
	}
	return best
}

// Body returns a document's body element, or nil for a frameset.
func Body(doc *html.Node) *html.Node {
	for top := range doc.ChildNodes() {
		for n := range top.ChildNodes() {
			if n.DataAtom == atom.Body {
				return n
			}
		}
	}
	return nil
}
