package extract

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func newConverter() *converter.Converter {
	return converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithSkipEmptyRows(true),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		),
	))
}

// verbatim goes before each URL while the converter runs. It re-escapes the query of
// any but a data URL, and the site may not know the result.
const verbatim = "data:,verbatim-url:"

// tidy also shortens what the converter puts between the paragraphs of a table cell.
var tidy = strings.NewReplacer(verbatim, "", "<br /><br /><br /><br />", "<br /><br />")

func (d *document) markdown(c *converter.Converter, root *html.Node) (string, error) {
	holder := &html.Node{Type: html.DocumentNode}
	detach(root)
	holder.AppendChild(root)
	cells := maxCells
	for _, n := range slices.Collect(holder.Descendants()) {
		switch n.DataAtom {
		case atom.A:
			d.prepareAddress(n, "href")
		case atom.Img:
			d.prepareAddress(n, "src")
		case atom.Pre:
			nameLanguage(n)
		case atom.Table:
			prepareTable(n, &cells)
		}
	}
	text, err := c.ConvertNode(holder)
	if err != nil {
		return "", fmt.Errorf("the page cannot be converted to Markdown: %w", err)
	}
	return tidy.Replace(string(text)), nil
}

// prepareAddress makes an address absolute, and drops one that would run a script or
// hold a whole image.
func (d *document) prepareAddress(n *html.Node, key string) {
	href, ok := attribute(n, key)
	if !ok {
		return
	}
	url, web := d.absolute(href)
	scheme, _, _ := strings.Cut(strings.ToLower(url), ":")
	switch {
	case web:
		url = verbatim + url
	case scheme != "mailto" && scheme != "tel" && scheme != "ftp":
		url = ""
	}
	n.Attr = []html.Attribute{{Key: key, Val: url}, {Key: "alt", Val: attributeOf(n, "alt")}}
}

// nameLanguage carries the language that Sphinx, GitHub and Jekyll give to a code
// block's wrapper over to the block, where the converter looks for it.
func nameLanguage(pre *html.Node) {
	for n, up := pre.Parent, 0; n != nil && up < 2; n, up = n.Parent, up+1 {
		for class := range strings.FieldsSeq(attributeOf(n, "class")) {
			for _, prefix := range [...]string{"language-", "highlight-source-", "highlight-"} {
				if name, ok := strings.CutPrefix(class, prefix); ok {
					if name != "default" && name != "none" {
						setAttribute(pre, "class", "language-"+name)
					}
					return
				}
			}
		}
	}
}

// maxCells bounds the cells of a page's Markdown tables. Spans and short rows are
// filled in, so a few tags can ask for billions.
const maxCells = 1 << 20

var (
	blocks      = cascadia.MustCompile("h1, h2, h3, h4, h5, h6, ul, ol, dl, hr, blockquote, pre")
	tables      = cascadia.MustCompile("table")
	tableRows   = cascadia.MustCompile("tr")
	headerCells = cascadia.MustCompile("th")
)

// prepareTable makes a table of data fit Markdown, whose cells hold one line. A
// table that only lays the page out becomes a series of blocks.
func prepareTable(t *html.Node, cells *int) {
	size := gridSize(t)
	if size > *cells || cascadia.Query(t, tables) != nil || attributeOf(t, "role") == "presentation" ||
		cascadia.Query(t, headerCells) == nil && (cascadia.Query(t, blocks) != nil || len(outermost(t, tableRows)) == 1) {
		for _, row := range outermost(t, tableRows) {
			for cell := range row.ChildNodes() {
				if cell.Type == html.ElementNode {
					rename(cell, atom.Div)
				}
			}
			rename(row, atom.Div)
		}
		rename(t, atom.Div)
		return
	}
	*cells -= size
	for n := range t.Descendants() {
		switch {
		case n.DataAtom == atom.Pre:
			rename(n, atom.Code)
		case blocks.Match(n) || n.DataAtom == atom.Li:
			rename(n, atom.Div)
		case n.Type == html.TextNode && isInCode(n, t): // the converter escapes bars only outside code
			n.Data = strings.ReplaceAll(n.Data, "|", `\|`)
		}
	}
}

func isInCode(n, table *html.Node) bool {
	for ; n != table; n = n.Parent {
		switch n.DataAtom {
		case atom.Code, atom.Tt, atom.Kbd, atom.Samp, atom.Var:
			return true
		}
	}
	return false
}

// gridSize estimates, from above, the cells of a table with its spans filled in.
func gridSize(t *html.Node) int {
	span := func(cell *html.Node, key string) int {
		n, _ := strconv.Atoi(attributeOf(cell, key))
		return min(max(n, 1), maxCells+1)
	}
	var height, width, spanned int
	for i, row := range outermost(t, tableRows) {
		across := 0
		for cell := range row.ChildNodes() {
			if cell.Type == html.ElementNode {
				columns, rows := span(cell, "colspan"), span(cell, "rowspan")
				across, height, spanned = across+columns, max(height, i+rows), spanned+columns*rows
			}
		}
		if width = max(width, across); width*height > maxCells || spanned > maxCells {
			return maxCells + 1
		}
	}
	return max(width*height, spanned)
}
