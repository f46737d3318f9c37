package maincontent

import "github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"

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
