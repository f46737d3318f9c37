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
	kept, within := c.keptChars(), main
	if 2*kept.in(main) <= kept.in(c.wholePage()) {
		within = c.wholePage()
	}
	frame := within
	for i := range c.page.Groups {
		s := c.page.Groups[i].Blocks
		if s.Len() < frame.Len() && 20*int(kept.in(s)) >= 19*int(kept.in(within)) && (s.Has(c.page.Headline) || !within.Has(c.page.Headline)) {
			frame = s
		}
	}
	c.add(frame)
	for i := range c.Elements { // an aside in the midst of a manual's text is a part of that text
		e := &c.Elements[i]
		if s := e.Blocks; e.Marks&outline.Boilerplate == outline.Aside && s.Len() <= 2*maxInsetBlocks &&
			frame.Has(s.Start-1) && frame.Has(s.End) && !c.marked[s.Start-1] && !c.marked[s.End] {
			clear(c.marked[s.Start:s.End])
			c.add(s)
		}
	}
}

// completeStructures keeps tables and lists whole, and keeps the listings, notes and
// captions that stand among kept blocks.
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
		case tag == atom.Tr && c.isPlain(i, atom.Td, atom.Th):
			keep = c.isPartlyKept(e.Blocks)
		case (tag == atom.Ul || tag == atom.Ol || tag == atom.Dl) && c.isPlain(i, atom.Li, atom.Dd):
			keep = c.isPartlyKept(e.Blocks) || before && after && c.Blocks[e.Blocks.Start-1].Last == ':'
		case tag == atom.Figure, e.Marks.Has(outline.Note):
			keep = before && after && e.Blocks.Len() <= maxInsetBlocks
		}
		if keep {
			c.add(e.Blocks)
			if title := e.Blocks.Start - 1; e.Node.DataAtom == atom.Table && span.Has(title) {
				c.add(outline.Span{Start: title, End: title + 1})
			}
			i = e.Next
		} else {
			i++
		}
	}
}

// keepHeadings keeps a heading if one of the next blocks, in its section and its element, is kept.
func (c *choice) keepHeadings() {
	const reach = 3
	for i := c.keptSpan().End - 2; i > c.page.Headline; i-- {
		level := outline.HeadingLevel(c.Blocks[i].Tag)
		if level == 0 || c.marked[i] {
			continue
		}
		group := c.page.Groups[c.page.GroupOf[i]].Blocks
		c.keep[i] = c.keep[i] || c.keep[i+1] && !c.endsSection(i+1, level)
		for next := i + 1; next < min(i+1+reach, group.End) && !c.endsSection(next, level); next++ {
			c.keep[i] = c.keep[i] || c.keep[next]
		}
	}
}

func (c *choice) endsSection(block int32, level int) bool {
	next := outline.HeadingLevel(c.Blocks[block].Tag)
	return next > 0 && next <= level
}

// dropEmptySections drops the headings whose sections lost all their blocks. A heading that is a link
// stays, since it is an entry of a listing.
func (c *choice) dropEmptySections() {
	var blocks, kept [7]int // since the end of the section of each level, counting backwards
	for i := len(c.Blocks) - 1; i >= 0; i-- {
		b := &c.Blocks[i]
		level := outline.HeadingLevel(b.Tag)
		if level > 0 && blocks[level] > 2 && kept[level] == 0 && b.Linked == 0 {
			c.keep[i] = false
		}
		for l := range blocks {
			blocks[l]++
			if level > 0 && l >= level {
				blocks[l], kept[l] = 0, 0
			} else if c.keep[i] {
				kept[l]++
			}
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
