package writer

import (
	"slices"
	"strconv"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// maxColumns bounds a table's width. Spans are filled in, so a few tags can ask for billions of cells.
	maxColumns = 200
	// maxCellText is the most bytes of text in a cell of data. A longer one holds an article or a post.
	maxCellText = 2000
	// maxCellLines is the most lines in a cell of data, in a table without header cells.
	maxCellLines = 5
	pointerSize  = 8
)

// A grid is a table with each cell in its column, and no empty columns.
type grid struct {
	captions  []*html.Node
	rows      [][]*html.Node // a place that a span covers is nil
	width     int
	hasHeader bool // the first row names the columns
	kind      gridKind
}

type gridKind uint8

const (
	dataGrid    gridKind = iota // each row can be written on a line
	listingGrid                 // data, with code of several lines that no row of Markdown can hold
	layoutGrid                  // the table only arranges blocks
)

func (s *source) gridOf(table *html.Node) grid {
	var g grid
	var spanned []int // for each column, the rows that a cell above still covers
	var content cellContent
	for _, part := range childElements(table) {
		switch {
		case s.omit[part]:
		case part.DataAtom == atom.Caption:
			g.captions = append(g.captions, part)
		default:
			spanned = spanned[:0]
			for row := range part.ChildNodes() {
				if row.DataAtom == atom.Tr && !s.omit[row] && !s.addRow(&g, row, &spanned, &content) {
					return grid{kind: layoutGrid}
				}
			}
		}
	}
	g.keepColumns(content.filled[:g.width])
	role := attribute(table, "role")
	// A single column is data only under a header cell that names it.
	namedColumn := g.width == 1 && g.hasHeader && content.headerCells && len(g.rows) > 1 && !content.blocks && !content.listings
	switch {
	case g.width < 2 && !namedColumn || role == "presentation" || role == "none":
		g.kind = layoutGrid
	case !content.headerCells && (content.blocks || content.listings || len(g.rows) == 1):
		g.kind = layoutGrid
	case content.listings:
		g.kind = listingGrid
	}
	return g
}

// keepColumns removes the other columns.
func (g *grid) keepColumns(kept []bool) {
	g.width = 0
	for i, cells := range g.rows {
		g.rows[i] = cells[:0]
		for column, cell := range cells[:min(len(cells), len(kept))] {
			if kept[column] {
				g.rows[i] = append(g.rows[i], cell)
			}
		}
		g.width = max(g.width, len(g.rows[i]))
	}
}

// addRow returns false if the row shows that the table holds no data.
func (s *source) addRow(g *grid, row *html.Node, spanned *[]int, content *cellContent) bool {
	var cells []*html.Node
	for cell := range row.ChildNodes() {
		if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
			continue
		}
		for len(cells) < len(*spanned) && (*spanned)[len(cells)] > 0 {
			cells = append(cells, nil)
		}
		column := len(cells)
		if column >= maxColumns || !s.inspectCell(cell, column, content) {
			return false
		}
		for range span(cell, "colspan") {
			if len(cells) == len(*spanned) {
				*spanned = append(*spanned, 0)
			}
			(*spanned)[len(cells)] = span(cell, "rowspan")
			cells = append(cells, nil)
		}
		cells[column], g.width = cell, max(g.width, column+1)
	}
	for i := range *spanned {
		(*spanned)[i]--
	}
	if len(g.rows) == 0 {
		g.hasHeader = row.Parent.DataAtom == atom.Thead || namesColumns(cells)
		content.headerCells = content.headerCells || g.hasHeader
	}
	g.rows = append(g.rows, cells)
	return s.meter.Use(pointerSize*(cap(cells)+6)) == nil
}

// namesColumns reports whether each cell of a row is a header cell, all bold, or empty.
func namesColumns(cells []*html.Node) bool {
	return !slices.ContainsFunc(cells, func(cell *html.Node) bool {
		if cell == nil || cell.DataAtom == atom.Th {
			return false
		}
		text, _ := leadingText(cell, 100)
		bold := find(cell, func(n *html.Node) bool { return roleOfTag(n.DataAtom) == roleStrong })
		if bold == nil {
			return text != ""
		}
		boldText, _ := leadingText(bold, 100)
		return boldText != text
	})
}

func span(cell *html.Node, key string) int {
	value := attribute(cell, key)
	if value == "" {
		return 1
	}
	n, _ := strconv.Atoi(value)
	return min(max(n, 1), maxColumns)
}

// cellContent says what the cells of a table hold.
type cellContent struct {
	headerCells, blocks, listings bool
	filled                        [maxColumns]bool // the column has text or an image
}

// inspectCell returns false if a cell holds a table or a long text.
func (s *source) inspectCell(cell *html.Node, column int, content *cellContent) bool {
	content.headerCells = content.headerCells || cell.DataAtom == atom.Th
	if s.omit[cell] {
		return true
	}
	size, lines := 0, 0
	for n := cell.FirstChild; n != nil; n = next(n, cell, !s.omit[n] && !isNeverShown(n)) {
		if n.Type == html.TextNode {
			words, _, _ := trim(n.Data)
			size += len(words)
		}
		content.filled[column] = content.filled[column] || size > 0 || n.DataAtom == atom.Img || isTeXScript(n)
		switch role := roleOfTag(n.DataAtom); {
		case s.omit[n]:
		case role == roleTable || size > maxCellText:
			return false
		case role == roleListing:
			content.listings = content.listings || slices.Contains(s.listing(n), '\n')
		case role == roleHeading || role == roleQuote || role == roleRule:
			content.blocks = true
		case role == roleBreak || role == roleParagraph || role == roleBlock:
			lines++
			content.blocks = content.blocks || lines > maxCellLines
		}
	}
	return true
}
