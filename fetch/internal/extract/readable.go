package extract

import (
	"slices"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	bodyElement  = cascadia.MustCompile("body")
	titleElement = cascadia.MustCompile("head > title")
	headings     = cascadia.MustCompile("h1, h2, h3")
	landmarks    = cascadia.MustCompile("main, [role=main]")
	articles     = cascadia.MustCompile("article, [role=article]")
	navigation   = cascadia.MustCompile("nav, [role=navigation], [role=search], search, dialog, [role=dialog]")
	// What surrounds the content of a page that does not mark it.
	furniture = cascadia.MustCompile(`body > header, body > div > header, footer, aside,
		[role=banner], [role=contentinfo], [role=complementary]`)
)

// readable returns the element that holds the text to keep, with the rest removed.
func (d *document) readable(wholePage bool) *html.Node {
	body := cascadia.Query(d.root, bodyElement)
	if body == nil { // a frameset
		return &html.Node{Type: html.DocumentNode}
	}
	prune(body, isUnseen)
	if wholePage {
		return body
	}
	prune(body, func(n *html.Node) bool { return navigation.Match(n) && cascadia.Query(n, landmarks) == nil })
	if main, size := heaviest(outermost(body, landmarks)); size > 0 {
		return main
	}
	total := weight(body)
	if article, size := heaviest(outermost(body, articles)); 2*size > total && len(outermost(body, articles)) == 1 {
		return article
	}
	prune(body, func(n *html.Node) bool {
		if !furniture.Match(n) && !isNamedFurniture(n) {
			return false
		}
		// A wrapper of the whole page may be named for the side bar that it has room for.
		all, linked := weigh(n)
		return 2*all < total || 2*linked > all && all < total
	})
	return d.locate(body)
}

// isUnseen reports whether a reader would not take n for part of the page's text.
func isUnseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes, atom.Title,
		atom.Input, atom.Select, atom.Textarea, atom.Audio, atom.Video, atom.Canvas:
		return true
	case atom.Noscript: // a plea to turn scripts on, unless it is the page itself
		if weight(n) < 200 {
			return true
		}
		rename(n, atom.Div)
	case atom.A: // the permalink beside a heading
		if strings.HasPrefix(attributeOf(n, "href"), "#") && strings.Trim(textOf(n), "¶#§🔗\u200b") == "" {
			return n.FirstChild == nil || n.FirstChild.DataAtom != atom.Img
		}
	}
	hidden, ok := attribute(n, "hidden")
	style := strings.ReplaceAll(attributeOf(n, "style"), " ", "")
	if !ok && !strings.Contains(style, "display:none") {
		return false
	}
	if hidden == "until-found" || attributeOf(n, "role") == "tabpanel" { // one click away
		n.Attr = nil
		return false
	}
	return true
}

func isNamedFurniture(n *html.Node) bool {
	for name := range strings.FieldsSeq(strings.ToLower(attributeOf(n, "class") + " " + attributeOf(n, "id"))) {
		switch strings.TrimPrefix(strings.TrimPrefix(name, "site-"), "main-") {
		case "nav", "navbar", "navigation", "navheader", "navfooter", "menu", "sidebar", "breadcrumb", "breadcrumbs",
			"footer", "pagination", "comments", "related", "share", "cookie-banner":
			return true
		}
	}
	return false
}

func heaviest(nodes []*html.Node) (best *html.Node, size int) {
	for _, n := range nodes {
		if w := weight(n); w > size {
			best, size = n, w
		}
	}
	return best, size
}

const (
	// marker numbers the elements, so that they are known again in readability's copy.
	marker = "data-n"
	// maxScored is the most elements that readability is given, whose time grows faster
	// than they do.
	maxScored = 20_000
)

// locate returns the smallest element that holds both the page's own heading and
// all that readability keeps. Readability's copy is not used, as it lacks headings,
// tables and lists of links.
func (d *document) locate(body *html.Node) *html.Node {
	var elements []*html.Node
	for n := range body.Descendants() {
		if n.Type == html.ElementNode {
			setAttribute(n, marker, strconv.Itoa(len(elements)))
			elements = append(elements, n)
		}
	}
	if len(elements) > maxScored {
		return body
	}
	parser := readability.NewParser()
	parser.DisableJSONLD = true
	article, err := parser.ParseDocument(d.root, nil)
	if err != nil || article.Node == nil {
		return body
	}
	kept := map[*html.Node]bool{} // with their ancestors
	var root *html.Node
	keep := func(n *html.Node) {
		for above := n; above != nil && !kept[above]; above = above.Parent {
			kept[above] = true
		}
		root = commonAncestor(root, n)
	}
	for n := range article.Node.Descendants() {
		if i, err := strconv.Atoi(attributeOf(n, marker)); err == nil && i >= 0 && i < len(elements) {
			keep(elements[i])
		} else if n.Type == html.TextNode && n.Parent == article.Node && strings.TrimSpace(n.Data) != "" {
			keep(body)
		}
	}
	if root == nil {
		return body
	}
	if heading := d.ownHeading(body); heading != nil {
		keep(heading)
	}
	if root == body { // nothing sets the content apart, so menus may lie beside it
		total := weight(body)
		for _, n := range slices.Collect(body.ChildNodes()) {
			if all, linked := weigh(n); !kept[n] && n.DataAtom != atom.A && 2*linked > all && 2*all < total {
				detach(n)
			}
		}
	}
	return root
}

// ownHeading returns the longest heading that the page's title repeats.
func (d *document) ownHeading(body *html.Node) *html.Node {
	title := cascadia.Query(d.root, titleElement)
	if title == nil {
		return nil
	}
	text := textOf(title)
	heading, _ := heaviest(slices.DeleteFunc(outermost(body, headings), func(n *html.Node) bool {
		return !strings.Contains(text, textOf(n))
	}))
	return heading
}

// commonAncestor returns the lowest node that is or holds both; a may be nil.
func commonAncestor(a, b *html.Node) *html.Node {
	for ; a != nil; a = a.Parent {
		for n := b; n != nil; n = n.Parent {
			if n == a {
				return a
			}
		}
	}
	return b
}

func plainText(n *html.Node) string { return strings.TrimSpace(render.InnerText(n)) }
