package writer

import (
	"slices"

	"golang.org/x/net/html"
)

func (w *markdownWriter) table(table *html.Node) {
	if code := codeOfTable(table); code != nil {
		w.fenced(code)
		return
	}
	g := w.gridOf(table)
	if g.kind == layoutGrid || g.kind == listingGrid && !g.hasHeader {
		w.children(table)
		return
	}
	for _, caption := range g.captions {
		w.node(caption)
	}
	if g.kind == listingGrid {
		w.labelledCells(g)
	} else {
		w.pipeTable(g)
	}
}

// labelledCells writes each cell as blocks, under the name of its column.
func (w *markdownWriter) labelledCells(g grid) {
	header, rows := g.rows[0], g.rows[1:]
	if len(rows) == 0 {
		header, rows = nil, g.rows
	}
	for i, cells := range rows {
		for column := 0; column < g.width && w.mayGoOn(); column++ {
			hasCell := column < len(cells) && cells[column] != nil
			if column < len(header) && header[column] != nil && (hasCell || i == 0) {
				w.title(header[column], markStrong)
				w.endParagraph()
			}
			if hasCell {
				w.node(cells[column])
			}
		}
	}
}

// pipeTable writes GitHub's form of table, without its empty rows. That form
// needs a header, so a table without one gets an empty one.
func (w *markdownWriter) pipeTable(g grid) {
	const stringSize = 16
	var rows [][]string
	for i, cells := range g.rows {
		texts := make([]string, g.width)
		size := stringSize * g.width
		for column, cell := range cells {
			if cell != nil && !w.omit[cell] {
				texts[column] = w.cell(cell)
				size += len(texts[column])
			}
		}
		if w.meter.Use(size) != nil {
			return
		}
		if i == 0 && !g.hasHeader {
			rows = append(rows, make([]string, g.width))
		}
		if len(rows) == 0 || slices.ContainsFunc(texts, func(text string) bool { return text != "" }) {
			rows = append(rows, texts)
		}
	}
	w.blocks.beginBlock()
	w.blocks.isLoose = true
	for _, texts := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, g.width)) {
		line := append(w.escaped[:0], '|')
		for _, text := range texts {
			line = append(append(append(line, ' '), text...), " |"...)
		}
		w.escaped = line
		w.addLines(line)
	}
}

func (w *markdownWriter) cell(cell *html.Node) string {
	w.paragraph.lineBreak, w.inline.lastImage = "<br>", ""
	w.children(cell)
	w.escaped = w.paragraph.take(w.escaped[:0], inCell)
	w.paragraph.lineBreak = hardBreak
	return string(w.escaped)
}
