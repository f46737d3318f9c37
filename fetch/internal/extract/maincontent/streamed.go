package maincontent

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// maxPlacedDepth bounds how deep streamed segments nest in each other.
const maxPlacedDepth = 256

// PlaceStreamed does what the scripts of a page that React streams would do. Such a page has
// placeholders, <template id="B:1"> or "P:1", and sends their content at its end, in segments
// such as <div hidden id="S:1">. Each segment's children are moved to their placeholder.
// Other pages are left as they are, at the cost of a look at body's children.
func PlaceStreamed(doc *html.Node) {
	body := outline.Body(doc)
	if body == nil {
		return
	}
	var inOrder []*html.Node
	waiting := segments{}
	for n := range body.ChildNodes() {
		if key, segment := segmentIn(n); segment != nil {
			waiting[key] = segment
			inOrder = append(inOrder, n)
		}
	}
	if len(inOrder) == 0 {
		return
	}
	for _, n := range inOrder {
		body.RemoveChild(n)
	}
	waiting.placeBelow(body, 0)
	for _, n := range inOrder { // a segment without a placeholder is still the page's text
		if _, segment := segmentIn(n); segment.FirstChild != nil {
			n.Attr = nil
			body.AppendChild(n)
		}
	}
}

// segments holds the segments that are not yet placed, by their id without its letter.
type segments map[string]*html.Node

// streamKey turns the id "app-S:1f" into "app-:1f", if its letter is one of letters.
func streamKey(n *html.Node, letters string) (string, bool) {
	id := outline.Attribute(n, "id")
	colon := strings.LastIndexByte(id, ':')
	if colon < 1 || strings.IndexByte(letters, id[colon-1]) < 0 {
		return "", false
	}
	return id[:colon-1] + id[colon:], true
}

// segmentIn returns the segment that n is, or that n wraps: rows come in a hidden table.
func segmentIn(n *html.Node) (string, *html.Node) {
	hidden := false
	for _, a := range n.Attr {
		hidden = hidden || a.Key == "hidden"
	}
	for depth := 0; hidden && n != nil && depth < 3; n, depth = n.FirstChild, depth+1 {
		if key, ok := streamKey(n, "S"); ok {
			return key, n
		}
	}
	return "", nil
}

func (s segments) placeBelow(parent *html.Node, depth int) {
	for n := parent.FirstChild; n != nil && depth < maxPlacedDepth && len(s) > 0; n = n.NextSibling {
		if n.DataAtom != atom.Template {
			s.placeBelow(n, depth+1)
			continue
		}
		key, _ := streamKey(n, "BP")
		segment := s[key]
		if segment == nil {
			continue
		}
		delete(s, key)
		if _, isBoundary := streamKey(n, "B"); isBoundary {
			removeFallback(n)
		}
		for child := segment.LastChild; child != nil; child = segment.LastChild {
			segment.RemoveChild(child)
			parent.InsertBefore(child, n.NextSibling)
		}
	}
}

// removeFallback removes what a page shows while it waits, such as "Loading". That runs from the
// placeholder to the comment "/$", and may hold other such pairs of comments.
func removeFallback(placeholder *html.Node) {
	if before := placeholder.PrevSibling; before == nil || before.Type != html.CommentNode {
		return
	}
	for open := 1; placeholder.NextSibling != nil; {
		n := placeholder.NextSibling
		if n.Type == html.CommentNode && strings.HasPrefix(n.Data, "$") {
			open++
		} else if n.Type == html.CommentNode && n.Data == "/$" {
			open--
		}
		if open == 0 {
			return
		}
		n.Parent.RemoveChild(n)
	}
}
