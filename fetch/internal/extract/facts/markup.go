package facts

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// A byline is looked for in the blocks around the headline. Markup that names an author or a date
// is trusted further from the headline than plain text is.
const (
	blocksBefore    = 4
	textBlocksAfter = 10
	markBlocksAfter = 45
	maxLineChars    = 120
)

// elsewhere marks the parts of a page whose authors and dates are those of other works.
const elsewhere = outline.Related | outline.Review | outline.Dialog | outline.Product

var (
	authorNames = regexp.MustCompile(`(?i)author|byline|user-?name|\bcreator|writer|poster\b`)
	revised     = regexp.MustCompile(`(?i)updated|modified|edited|reviewed|joined|registered|since`)
	published   = regexp.MustCompile(`(?i)publish|posted|created`)
)

// creditInMarkup reads the byline of a page, or of a thread's first post.
func creditInMarkup(o *outline.Outline) Credit {
	headline := max(o.Headline(), 0)
	var declared, written, named, lastChange Credit
	for i := int32(1); int(i) < len(o.Elements); i++ {
		e := &o.Elements[i]
		if e.Blocks.Start > headline+markBlocksAfter {
			break
		}
		if e.Blocks.End < headline-blocksBefore || !e.Blocks.Has(headline) && isElsewhere(e) {
			i = e.Next - 1
			continue
		}
		n, property := e.Node, outline.Attribute(e.Node, "itemprop")
		names := outline.Attribute(n, "class") + " " + outline.Attribute(n, "data-testid")
		switch {
		case e.Blocks.Len() > 4:
		case strings.Contains(property, "datePublished") || property == "dateCreated":
			declared.fill(Credit{Published: dateOf(n)})
		case n.DataAtom == atom.Time && (property == "dateModified" || isRevision(names+lineAround(o, e))):
			lastChange.fill(Credit{Published: dateOf(n)})
		case n.DataAtom == atom.Time:
			written.fill(Credit{Published: dateOf(n)})
		case strings.Contains(property, "author") || strings.Contains(outline.Attribute(n, "rel"), "author"):
			declared.fill(Credit{Author: nameIn(n)})
		case named.Author == "" && (authorNames.MatchString(names) || n.DataAtom == atom.A && strings.Contains(outline.Attribute(n, "href"), "/author/")):
			named.Author = nameIn(n)
		}
	}
	lines := linesOf(o, outline.Span{Start: headline - blocksBefore, End: headline + markBlocksAfter})
	for i, line := range lines {
		block := headline - blocksBefore + int32(i)
		if line == "" || block == headline {
			continue
		}
		near := block <= headline+textBlocksAfter
		if by := byWords.FindString(line); near && by != "" && written.Author == "" {
			if by == line && i+1 < len(lines) { // the name is a block of its own
				line = lines[i+1]
			}
			if name := nameInByline(line); name != strings.ToLower(name) || named.Author == name {
				written.Author = name
			}
		}
		switch {
		case !near && !isInByline(o, block):
		case !isRevision(line):
			written.fill(Credit{Published: dateIn(line)})
		case near:
			lastChange.fill(Credit{Published: dateIn(line)})
		}
	}
	declared.fill(written)
	declared.fill(named)
	declared.fill(lastChange)
	return declared
}

func isElsewhere(e *outline.Element) bool {
	return e.Marks&elsewhere != 0 || e.Marks.Has(outline.Landmark) && e.Marks&(outline.Navigation|outline.Footer) != 0
}

func isRevision(text string) bool { return revised.MatchString(text) && !published.MatchString(text) }

// isInByline reports whether a block's element, or one just around it, is named for a byline or a post.
func isInByline(o *outline.Outline, block int32) bool {
	e := &o.Elements[o.Blocks[block].Element]
	return (e.Marks|o.Elements[e.Parent].Marks)&(outline.Byline|outline.Post) != 0
}

// lineAround returns the text of the short block that an element is in.
func lineAround(o *outline.Outline, e *outline.Element) string {
	if e.Blocks.Len() != 1 {
		return ""
	}
	return shortText(o.Elements[o.Blocks[e.Blocks.Start].Element].Node)
}

// linesOf returns the text of each block of a span, or "" for a long block or one that does not exist.
func linesOf(o *outline.Outline, s outline.Span) []string {
	lines := make([]string, s.Len())
	for _, text := range o.Texts {
		if s.Has(text.Block) && o.Blocks[text.Block].Chars <= maxLineChars {
			line := &lines[text.Block-s.Start]
			*line = strings.Join(append(strings.Fields(*line), strings.Fields(text.Node.Data)...), " ")
		}
	}
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], " ,", ",")
	}
	return lines
}

func dateOf(n *html.Node) string {
	return cmp.Or(dateIn(outline.Attribute(n, "datetime")), dateIn(outline.Attribute(n, "content")), dateIn(shortText(n)))
}

// nameIn returns the name in an author's element: that of the first part that is marked as a name or
// is a link, or else its text.
func nameIn(n *html.Node) string {
	visited := 0
	for below := range n.Descendants() {
		if visited++; visited > maxNodes {
			return ""
		}
		if outline.Attribute(below, "itemprop") == "name" || below.DataAtom == atom.A || strings.Contains(outline.Attribute(below, "class"), "name") {
			if name := nameInByline(cmp.Or(shortText(below), outline.Attribute(below, "content"))); name != "" {
				return name
			}
		}
	}
	return nameInByline(cmp.Or(shortText(n), outline.Attribute(n, "content")))
}

// maxNodes bounds the work on one element, since such elements may nest.
const maxNodes = 60

// shortText returns the text below n on one line, or "" if there is much of it.
func shortText(n *html.Node) string {
	var words []string
	visited := 0
	for below := range n.Descendants() {
		isText := below.Type == html.TextNode && below.Parent.DataAtom != atom.Script && below.Parent.DataAtom != atom.Style && below.Parent.DataAtom != atom.Title
		if visited++; visited > maxNodes || isText && len(below.Data) > 8*maxLineChars {
			return ""
		}
		if isText {
			words = append(words, strings.Fields(below.Data)...)
		}
	}
	return strings.Join(words, " ")
}
