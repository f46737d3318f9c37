package maincontent

import (
	"slices"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// A choice is the blocks to keep, while it is being made.
type choice struct {
	*outline.Outline
	page *score.Page
	keep []bool
	// marked says which blocks lie in an element that is marked as boilerplate. Only the model
	// can keep such a block: the rules that add blocks pass over it.
	marked []bool
}

// Decide returns which blocks of a scored page to keep.
//
// The model's probabilities come first. They were fitted to labels that count words, and to which
// a caption, a table's head or a short listing means next to nothing. So rules then add what a
// reader would miss.
func Decide(o *outline.Outline, page *score.Page) []bool {
	c := choice{Outline: o, page: page, keep: make([]bool, len(o.Blocks)), marked: make([]bool, len(o.Blocks))}
	if len(o.Blocks) == 0 {
		return nil
	}
	main := c.mainLandmark()
	c.markBoilerplate(main)
	c.keepLikely()
	switch {
	case page.Paths <= maxSimplePaths:
		c.keepSimplePage(main)
	case c.isManual():
		c.keepManual(main)
	}
	c.fallBack()
	c.completeStructures()
	if page.Headline >= 0 {
		c.keep[page.Headline] = true
	}
	return c.keep
}

// keepLikely keeps the blocks that give the best expected F1. That is every block whose probability
// is above half of that F1, so a page that the model is unsure of keeps more, and none comes out empty.
func (c *choice) keepLikely() {
	const steps = 64
	var content, chars [steps + 1]float32
	var total float32
	for i, p := range c.page.Probability {
		length := float32(c.Blocks[i].Chars)
		content[int(p*steps)] += p * length
		chars[int(p*steps)] += length
		total += p * length
	}
	var keptContent, keptChars, bestF1 float32
	for step := steps; step >= 0; step-- {
		keptContent, keptChars = keptContent+content[step], keptChars+chars[step]
		bestF1 = max(bestF1, 2*keptContent/(keptChars+total+1))
	}
	threshold := min(bestF1/2, slices.Max(c.page.Probability))
	for i, p := range c.page.Probability {
		c.keep[i] = p >= threshold
	}
}

// mainLandmark returns the blocks of the longest main element, which are none if the page has no such element.
func (c *choice) mainLandmark() (main outline.Span) {
	for i := range c.Elements {
		if e := &c.Elements[i]; e.Marks.Has(outline.Main|outline.Landmark) && c.page.Chars(e.Blocks) > c.page.Chars(main) {
			main = e.Blocks
		}
	}
	return main
}

func (c *choice) wholePage() outline.Span { return outline.Span{End: int32(len(c.Blocks))} }

func (c *choice) markBoilerplate(main outline.Span) {
	pageChars := c.page.Chars(c.wholePage())
	for i := int32(1); int(i) < len(c.Elements); {
		e := &c.Elements[i]
		marks := e.Marks & (outline.Boilerplate | outline.Button | outline.Concealed)
		if e.Marks.Has(outline.Header) && !main.Has(e.Blocks.Start) && e.Blocks.End <= max(c.page.Headline, main.Start) {
			marks |= outline.Header // of the site, since it comes before the content
		}
		// A wrapper of the content may be named for the side bar that it has room for.
		wraps := main.Len() > 0 && e.Blocks.Has(main.Start) && e.Blocks.Has(main.End-1) ||
			e.Blocks.Has(c.page.Headline) && 2*c.page.Chars(e.Blocks) > pageChars
		if marks == 0 || wraps || e.Marks&(outline.Note|outline.Code) != 0 && marks&^(outline.Aside|outline.Comments) == 0 {
			i++
			continue
		}
		for block := e.Blocks.Start; block < e.Blocks.End; block++ {
			c.marked[block] = true
		}
		i = e.Next
	}
}

// add keeps the blocks of a span that are not marked.
func (c *choice) add(s outline.Span) {
	for i := s.Start; i < s.End; i++ {
		c.keep[i] = c.keep[i] || !c.marked[i]
	}
}

// keptSpan runs from the first kept block to the last.
func (c *choice) keptSpan() outline.Span {
	s := c.wholePage()
	for s.Len() > 0 && !c.keep[s.Start] {
		s.Start++
	}
	for s.Len() > 0 && !c.keep[s.End-1] {
		s.End--
	}
	return s
}

// tally counts the characters of a span.
type tally struct {
	kept     int32
	unmarked int32
	unlinked int32 // of the unmarked
}

func (c *choice) tally(s outline.Span) (t tally) {
	for i := s.Start; i < s.End; i++ {
		b := &c.Blocks[i]
		if c.keep[i] {
			t.kept += b.Chars
		}
		if !c.marked[i] {
			t.unmarked += b.Chars
			t.unlinked += b.Chars - b.Linked
		}
	}
	return t
}

// A result is tiny if it has fewer than tinyChars, although the page has muchChars of text that is
// neither marked nor linked.
const (
	tinyChars = 150
	muchChars = 500
)

func (c *choice) isTiny(chars int32) bool {
	return chars < tinyChars && c.tally(c.wholePage()).unlinked >= muchChars
}

// fallBack adds the page's prose to a tiny result.
func (c *choice) fallBack() {
	if !c.isTiny(c.tally(c.wholePage()).kept) {
		return
	}
	for i := range c.Blocks {
		if b := &c.Blocks[i]; !c.marked[i] && 2*b.Linked < b.Chars {
			c.keep[i] = true
		}
	}
}

// maxSimplePaths is the most distinct paths of tags and classes that a simple page has. The model
// has seen few such pages, and their markup can be taken at its word.
const maxSimplePaths = 30

func (c *choice) keepSimplePage(main outline.Span) {
	if main.Len() > 0 && !c.isTiny(c.page.Chars(main)) {
		clear(c.keep[:main.Start])
		clear(c.keep[main.End:])
		c.keepFrame(main)
		return
	}
	frame := c.aroundHeadline()
	c.keepFrame(frame)
	if c.tally(frame).unlinked < muchChars {
		return
	}
	// Links and odd words before or after a long text belong to the site.
	frame.Start = max(frame.Start, c.page.Headline)
	for i := range c.Blocks {
		c.keep[i] = c.keep[i] && (frame.Has(int32(i)) || c.Blocks[i].IsProse())
	}
}

// keepFrame keeps what is not marked in a span, and takes landmarks at their word.
func (c *choice) keepFrame(frame outline.Span) {
	if c.tally(frame).unmarked > 0 {
		c.dropLandmarks()
	}
	c.add(frame)
}

// aroundHeadline returns the lowest group around the headline that has most of the unmarked text.
func (c *choice) aroundHeadline() outline.Span {
	if c.page.Headline < 0 {
		return c.wholePage()
	}
	all := c.tally(c.wholePage()).unmarked
	g := c.page.GroupOf[c.page.Headline]
	for g != 0 && 5*c.tally(c.page.Groups[g].Blocks).unmarked < 4*all {
		g = c.page.Groups[g].Parent
	}
	return c.page.Groups[g].Blocks
}

// dropLandmarks drops what tags and roles declare not to be content.
func (c *choice) dropLandmarks() {
	for i := int32(1); int(i) < len(c.Elements); {
		if e := &c.Elements[i]; e.Marks.Has(outline.Landmark) && !e.Marks.Has(outline.Main) && c.marked[e.Blocks.Start] {
			clear(c.keep[e.Blocks.Start:e.Blocks.End])
			i = e.Next
		} else {
			i++
		}
	}
}
