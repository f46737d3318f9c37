package maincontent

import (
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// isManual reports whether the page is documentation, of which a reader wants every line.
func (c *choice) isManual() bool {
	kinds := &c.page.Kinds
	listings := 0
	for i := range c.Blocks {
		if c.Blocks[i].Tag == atom.Pre || c.Blocks[i].Tag == atom.Dt && !c.marked[i] {
			listings++
		}
	}
	return kinds[score.Documentation] > 0.4 || listings > 0 && kinds[score.Documentation] > 0.15 && kinds[score.Forum] < 0.3
}

// keepManual keeps the lowest group that holds the headline and nearly all that the model keeps.
func (c *choice) keepManual(main outline.Span) {
	within := main
	all := c.tally(c.wholePage()).kept
	if 2*c.tally(main).kept < all {
		within = c.wholePage()
	}
	frame := within
	keptBefore := make([]int32, len(c.keep)+1)
	for i := range c.Blocks {
		keptBefore[i+1] = keptBefore[i] + c.tally(outline.Span{Start: int32(i), End: int32(i + 1)}).kept
	}
	all = keptBefore[within.End] - keptBefore[within.Start]
	for i := range c.page.Groups {
		s := c.page.Groups[i].Blocks
		if s.Len() < frame.Len() && 20*(keptBefore[s.End]-keptBefore[s.Start]) >= 19*all && (s.Has(c.page.Headline) || !within.Has(c.page.Headline)) {
			frame = s
		}
	}
	c.add(frame)
}

// completeStructures keeps tables and lists whole, and keeps the listings, notes, captions and
// headings that stand among kept blocks.
func (c *choice) completeStructures() {
	span := c.keptSpan()
	isKept := func(i int32) bool { return span.Has(i) && c.keep[i] }
	for i := int32(1); int(i) < len(c.Elements); {
		e := &c.Elements[i]
		before, after := isKept(e.Blocks.Start-1), isKept(e.Blocks.End)
		var keep bool
		switch tag := e.Node.DataAtom; {
		case !e.Holder:
			i = e.Next
			continue
		case tag == atom.Pre:
			keep = before || after || span.Has(e.Blocks.Start)
		case tag == atom.Table && c.isPlain(i, atom.Td, atom.Th):
			keep = before && after || c.isPartlyKept(e.Blocks)
		case (tag == atom.Ul || tag == atom.Ol || tag == atom.Dl) && c.isPlain(i, atom.Li, atom.Dd):
			keep = c.isPartlyKept(e.Blocks) || before && after && c.Blocks[e.Blocks.Start-1].Last == ':'
		case tag == atom.Figure, e.Marks.Has(outline.Note):
			keep = before && after && e.Blocks.Len() <= maxInsetBlocks
		}
		if keep {
			c.add(e.Blocks)
			i = e.Next
		} else {
			i++
		}
	}
	for i := span.End - 2; i > span.Start; i-- {
		if outline.HeadingLevel(c.Blocks[i].Tag) > 0 && c.keep[i+1] && !c.marked[i] {
			c.keep[i] = true
		}
	}
}

// maxInsetBlocks is the size of the largest figure or note that is kept for its place alone.
const maxInsetBlocks = 6

func (c *choice) isPartlyKept(s outline.Span) bool { return 5*c.tally(s).kept >= 2*c.page.Chars(s) }

// isPlain reports whether a table or list has about one block in each cell or item, and no table or
// list in it. Others lay out a page or its cards.
func (c *choice) isPlain(element int32, item, otherItem atom.Atom) bool {
	e := &c.Elements[element]
	var items int32
	for i := element + 1; i < e.Next; i++ {
		switch c.Elements[i].Node.DataAtom {
		case item, otherItem:
			items++
		case atom.Table, atom.Ul, atom.Ol, atom.Dl: // stopping here also keeps the time linear
			return false
		}
	}
	return e.Blocks.Len() <= 2*items && !e.Blocks.Has(c.page.Headline)
}
