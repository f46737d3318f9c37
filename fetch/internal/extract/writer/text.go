package writer

import (
	"bytes"

	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// Text returns content as plain text: an empty line between paragraphs, a line for each
// item or row, and tabs between cells. It fails only if the meter does.
func Text(content Content, meter *budget.Meter) (string, error) {
	w := textWriter{source: source{omit: content.Omit, meter: meter}}
	for _, root := range content.Roots {
		w.node(root)
		w.gap.widen(paragraphGap)
	}
	if !w.withinBudget(outputCopies * cap(w.out)) {
		return "", meter.Err()
	}
	return string(w.out), nil
}

type textWriter struct {
	source
	out []byte
	gap gap

	inCode bool // no space is added
	inRow  bool // every gap is a space
	tabs   int  // that are due before the next text of the row

	taskMark string // is due before the next text
}

func (w *textWriter) children(parent *html.Node) {
	for n := parent.FirstChild; n != nil && w.withinBudget(outputCopies*cap(w.out)); n = n.NextSibling {
		w.node(n)
	}
}

func (w *textWriter) node(n *html.Node) {
	switch role := w.roleOf(n); role {
	case roleText:
		w.text(n.Data)
	case roleSkipped:
	case roleSkippedBlock:
		w.gap.widen(lineGap)
	case roleBreak:
		w.gap.addBreak()
	case roleSpaced:
		w.gap.widen(spaceGap)
		w.children(n)
		w.gap.widen(gapAfter(n))
	case roleCode:
		w.code(n)
	case roleImage:
		w.text(emojiOf(n))
	case roleEnclosed:
		writeEnclosed(n, w.text, w.children)
	case roleFormula:
		w.formula(w.formulaOf(n))
	case roleListing:
		w.verbatim(w.listing(n))
	case roleTable:
		w.table(n)
	case roleTabPanel:
		w.gap.widen(paragraphGap)
		w.text(w.tabLabel(n))
		w.apart(n, paragraphGap)
	case roleSignature:
		w.gap.widen(lineGap)
		w.code(n)
		w.gap.widen(lineGap)
	case roleItem:
		w.taskMark = taskMark(n)
		w.apart(n, lineGap)
		w.taskMark = ""
	case roleBlock, roleTerm, roleDefinition:
		w.apart(n, lineGap)
	default:
		switch {
		case role == roleList && roleOfTag(n.Parent.DataAtom) == roleItem:
			w.apart(n, lineGap)
		case role.isBlock():
			w.apart(n, paragraphGap)
		default:
			if !w.inCode && standsApart(n) {
				w.gap.widen(spaceGap)
			}
			w.children(n)
		}
	}
}

func (w *textWriter) code(n *html.Node) {
	outer := w.inCode
	w.inCode = true
	w.children(n)
	w.inCode = outer
}

// apart writes an element's content with a gap on each side.
func (w *textWriter) apart(n *html.Node, g gap) {
	w.gap.widen(g)
	w.children(n)
	w.gap.widen(g)
}

func (w *textWriter) text(text string) {
	words, before, after := trim(text)
	if before {
		w.gap.widen(spaceGap)
	}
	if words != "" {
		w.closeGap()
		w.out, w.taskMark = appendWords(append(w.out, w.taskMark...), words), ""
	}
	if after {
		w.gap.widen(spaceGap)
	}
}

func (w *textWriter) closeGap() {
	switch {
	case w.tabs > 0:
		w.out = append(w.out, bytes.Repeat([]byte("\t"), w.tabs)...)
	case w.gap == noGap || len(w.out) == 0 || w.out[len(w.out)-1] == '\n':
	case w.gap == spaceGap || w.inRow:
		w.out = append(w.out, ' ')
	case w.gap == lineGap:
		w.out = append(w.out, '\n')
	default:
		w.out = append(w.out, "\n\n"...)
	}
	w.gap, w.tabs = noGap, 0
}

func (w *textWriter) formula(f formula) {
	if f.displayed {
		w.verbatim([]byte(f.String()))
	} else {
		w.text(f.String())
	}
}

// verbatim writes a paragraph whose white space counts.
func (w *textWriter) verbatim(text []byte) {
	w.gap.widen(paragraphGap)
	if len(text) > 0 {
		w.closeGap()
		w.out = append(w.out, text...)
		w.gap = paragraphGap
	}
}

func (w *textWriter) table(table *html.Node) {
	if code := codeOfTable(table); code != nil {
		w.verbatim(w.listing(code))
		return
	}
	g := w.gridOf(table)
	if g.kind != dataGrid {
		w.apart(table, paragraphGap)
		return
	}
	w.gap.widen(paragraphGap)
	for _, caption := range g.captions {
		w.node(caption)
	}
	for _, cells := range g.rows {
		w.row(cells)
	}
	w.gap.widen(paragraphGap)
}

// row writes nothing if all the cells are empty.
func (w *textWriter) row(cells []*html.Node) {
	start, gap := len(w.out), w.gap
	w.closeGap()
	empty := len(w.out)
	w.inRow = true
	for _, cell := range cells {
		if cell != nil && !w.omit[cell] {
			w.children(cell)
		}
		w.tabs++
	}
	w.inRow, w.tabs, w.gap = false, 0, lineGap
	if len(w.out) == empty {
		w.out, w.gap = w.out[:start], gap
	}
}
