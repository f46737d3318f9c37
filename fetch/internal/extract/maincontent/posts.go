package maincontent

import (
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// completePosts keeps the posts of a thread that the model missed, if it keeps most of the others.
// Forums mark a post's text with schema.org's itemprop. The opening post may share only its tag and class.
func (c *choice) completePosts() {
	const minKept = 3
	if c.page.Kinds[score.Forum] < 0.5 {
		return
	}
	isPost := func(e *outline.Element) bool { return e.Holder && outline.Attribute(e.Node, "itemprop") == "text" }
	first := slices.IndexFunc(c.Elements, func(e outline.Element) bool { return isPost(&e) })
	if first < 0 {
		return
	}
	shape, hasClass := c.Elements[first].Shape, outline.Attribute(c.Elements[first].Node, "class") != ""
	kept := c.keptChars()
	var missed []outline.Span
	keptPosts := 0
	for i := int32(1); int(i) < len(c.Elements); {
		e := &c.Elements[i]
		if !isPost(e) && (!hasClass || e.Shape != shape) {
			i++
			continue
		}
		if kept.in(e.Blocks) == 0 {
			missed = append(missed, e.Blocks)
		} else {
			keptPosts++
		}
		i = e.Next
	}
	if keptPosts >= minKept && keptPosts > len(missed) {
		for _, post := range missed {
			c.add(post)
		}
	}
}

// dropLoneAttributions drops a line such as "Ann said:" if the rest of its quote is dropped.
// The reply below it would otherwise read as Ann's.
func (c *choice) dropLoneAttributions() {
	kept := c.keptChars()
	for i := range c.Elements {
		e := &c.Elements[i]
		if s := e.Blocks; e.Node.DataAtom == atom.Blockquote && s.Len() > 1 && c.Blocks[s.Start].Last == ':' && kept.in(s) == c.Blocks[s.Start].Chars {
			c.keep[s.Start] = false
		}
	}
}
