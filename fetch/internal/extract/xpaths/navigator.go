package xpaths

import (
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"
)

// navigator is a place in a page: a node, or one of its attributes. It implements xpath.NodeNavigator.
type navigator struct {
	page      *Page
	node      *html.Node
	attribute int // an index into node.Attr, or noAttribute
}

const noAttribute = -1

func (n *navigator) onAttribute() bool { return n.attribute != noAttribute }

func (n *navigator) NodeType() xpath.NodeType {
	switch {
	case n.onAttribute():
		return xpath.AttributeNode
	case n.node.Type == html.ElementNode:
		return xpath.ElementNode
	case n.node.Type == html.TextNode:
		return xpath.TextNode
	case n.node.Type == html.DocumentNode:
		return xpath.RootNode
	}
	return xpath.CommentNode
}

func (n *navigator) LocalName() string {
	if n.onAttribute() {
		return n.node.Attr[n.attribute].Key
	}
	return n.node.Data
}

func (n *navigator) Prefix() string { return "" }

func (n *navigator) Value() string {
	if n.onAttribute() {
		return n.node.Attr[n.attribute].Val
	}
	if n.node.FirstChild == nil && n.node.Type != html.ElementNode {
		return n.node.Data
	}
	var text strings.Builder
	for below := range n.node.Descendants() {
		if below.Type == html.TextNode {
			text.WriteString(below.Data)
		}
	}
	return text.String()
}

func (n *navigator) Copy() xpath.NodeNavigator { return new(*n) }

func (n *navigator) MoveToRoot() { n.node, n.attribute = n.page.Root, noAttribute }

// MoveToParent works whatever the meter says, because the library's walks rely on it to end.
func (n *navigator) MoveToParent() bool {
	switch {
	case n.onAttribute():
		n.attribute = noAttribute
	case n.node.Parent != nil:
		n.node = n.node.Parent
	default:
		return false
	}
	return true
}

func (n *navigator) MoveToNextAttribute() bool {
	if n.attribute+1 >= len(n.node.Attr) {
		return false
	}
	n.attribute++
	return true
}

func (n *navigator) moveToNode(to *html.Node) bool {
	if to == nil || n.onAttribute() || n.page.Meter.Err() != nil {
		return false
	}
	n.node = to
	return true
}

func (n *navigator) MoveToChild() bool    { return n.moveToNode(n.node.FirstChild) }
func (n *navigator) MoveToNext() bool     { return n.moveToNode(n.node.NextSibling) }
func (n *navigator) MoveToPrevious() bool { return n.moveToNode(n.node.PrevSibling) }

func (n *navigator) MoveToFirst() bool {
	return n.node.PrevSibling != nil && n.moveToNode(n.node.Parent.FirstChild)
}

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	to, ok := other.(*navigator)
	if ok {
		*n = *to
	}
	return ok
}
