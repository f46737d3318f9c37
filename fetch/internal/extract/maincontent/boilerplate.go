package maincontent

import "github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"

// mainLandmark returns the blocks of the longest main element, which are none if the page has no such element.
func (c *choice) mainLandmark() (main outline.Span) {
	for i := range c.Elements {
		if e := &c.Elements[i]; e.Marks.Has(outline.Main|outline.Landmark) && c.page.Chars(e.Blocks) > c.page.Chars(main) {
			main = e.Blocks
		}
	}
	return main
}

// minSectionTitle is the length from which a button that opens a section is that section's title,
// such as a question or an operation of an API, and no label such as "Show more".
const minSectionTitle = 12

// markBoilerplate fills in c.marked. Names can mislead: a wrapper of the content may be named for the
// side bar that it has room for, and a section for its subject, such as comments or cookies.
func (c *choice) markBoilerplate(main outline.Span) {
	pageChars, kept := c.page.Chars(c.wholePage()), c.keptChars()
	for i := int32(1); int(i) < len(c.Elements); {
		e := &c.Elements[i]
		s, chars := e.Blocks, c.page.Chars(e.Blocks)
		marks := e.Marks & (outline.Boilerplate | outline.Button | outline.Concealed)
		if marks == outline.Button && chars >= minSectionTitle && outline.Attribute(e.Node, "aria-expanded") != "" {
			marks = 0
		}
		if e.Marks.Has(outline.Header) && !main.Has(s.Start) && s.End <= max(c.page.Headline, main.Start) {
			marks |= outline.Header // of the site, since it comes before the content
		}
		isNote := e.Marks&(outline.Note|outline.Code) != 0 && marks&^(outline.Aside|outline.Comments) == 0
		wraps := main.Len() > 0 && s.Has(main.Start) && s.Has(main.End-1) || s.Has(c.page.Headline) && 2*chars > pageChars
		// The model overrules a name, but no tag or role, if it keeps most of the element or finds most of the content there.
		overruled := !e.Marks.Has(outline.Landmark) && kept.in(s) >= muchChars && c.page.Paths > maxSimplePaths &&
			(float32(kept.in(s)) >= 0.7*float32(chars) || !marks.Has(outline.Dialog) && 2*kept.in(s) > kept.in(c.wholePage()))
		if marks == 0 || isNote || wraps || overruled {
			i++
			continue
		}
		for block := s.Start; block < s.End; block++ {
			c.marked[block] = true
		}
		i = e.Next
	}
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
