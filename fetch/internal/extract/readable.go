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
	bodyElement    = cascadia.MustCompile("body")
	titleElement   = cascadia.MustCompile("head > title")
	headings       = cascadia.MustCompile("h1, h2, h3")
	running        = cascadia.MustCompile("a, p, h1, h2, h3, h4, h5, h6")
	landmarks      = cascadia.MustCompile("main, [role=main]")
	articles       = cascadia.MustCompile("article, [role=article]")
	navigation     = cascadia.MustCompile("nav, [role=navigation], [role=search], search, dialog, [role=dialog]")
	loneParagraphs = cascadia.MustCompile("td > p:only-child, th > p:only-child")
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
	tightenRows(body)
	if wholePage {
		return body
	}
	prune(body, func(n *html.Node) bool { return navigation.Match(n) && cascadia.Query(n, landmarks) == nil })
	if main, size := heaviest(outermost(body, landmarks)); size > 0 {
		return main
	}
	total := weight(body)
	if found := outermost(body, articles); len(found) == 1 && 2*weight(found[0]) > total {
		return found[0]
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
	// With less text than minArticle, readability has found no article: the page is a
	// list or a table of contents.
	minArticle = 500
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
	var root *html.Node
	for n := range article.Node.Descendants() {
		if i, err := strconv.Atoi(attributeOf(n, marker)); err == nil && i >= 0 && i < len(elements) {
			root = commonAncestor(root, elements[i])
		}
	}
	if root == nil {
		return body
	}
	// The page's own heading and a listing's other articles belong to the content.
	if heading := d.ownHeading(body); heading != nil {
		root = commonAncestor(root, heading)
	}
	if articles.Match(root) && len(outermost(root.Parent, articles)) > 1 && root != body {
		root = root.Parent
	}
	if weight(root) < minArticle {
		return body
	}
	for isPart(root) {
		root = root.Parent
	}
	if root == body {
		dropMenus(body)
	} else if rows := outermost(root, tableRows); root.DataAtom == atom.Table && len(rows) == 1 {
		dropMenus(rows[0])
	}
	return root
}

// dropMenus removes the smaller parts of a layout that are mostly links.
func dropMenus(layout *html.Node) {
	total := weight(layout)
	for _, n := range slices.Collect(layout.ChildNodes()) {
		if all, linked := weigh(n); 2*linked > all && 2*all < total && !running.Match(n) {
			detach(n)
		}
	}
}

// isPart reports whether n makes sense only within its parent.
func isPart(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Tr, atom.Tbody, atom.Thead, atom.Tfoot, atom.Li, atom.Code:
		return true
	}
	return false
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

// tightenRows lets a table's row come out as one line of text, with tabs between its cells.
func tightenRows(root *html.Node) {
	for _, n := range cascadia.QueryAll(root, loneParagraphs) {
		rename(n, atom.Span)
	}
	for _, row := range cascadia.QueryAll(root, tableRows) {
		for n := range row.ChildNodes() {
			if n.Type == html.TextNode { // the parser leaves only white space here
				n.Data = ""
			}
		}
	}
}

func plainText(n *html.Node) string { return strings.TrimSpace(render.InnerText(n)) }
