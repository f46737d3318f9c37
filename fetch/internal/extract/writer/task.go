package writer

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// taskMark returns "[x] " or "[ ] " for an item that starts with a check box, and "" for any other.
// The caller omits all form controls, so the box is found whether it is omitted or not.
func taskMark(item *html.Node) string {
	const reach = 8 // nodes: the box may be in a paragraph or a label
	n := item.FirstChild
	for seen := 0; n != nil && seen < reach; n, seen = next(n, item, true), seen+1 {
		switch role := roleOfTag(n.DataAtom); {
		case n.Type == html.TextNode && strings.TrimSpace(n.Data) != "", role > roleParagraph:
			return ""
		case n.DataAtom != atom.Input:
		case !strings.EqualFold(attribute(n, "type"), "checkbox") || hasAttribute(n, "hidden") || strings.Contains(attribute(n, "class"), "toggle"):
			return "" // menus use such boxes to open and close without a script
		case hasAttribute(n, "checked"):
			return "[x] "
		default:
			return "[ ] "
		}
	}
	return ""
}

func hasAttribute(n *html.Node, key string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}
