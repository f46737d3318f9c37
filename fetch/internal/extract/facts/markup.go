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
	maxBylineBlocks = 4
	maxLineChars    = 120
)

// elsewhere marks the parts of a page whose authors and dates are those of other works.
const elsewhere = outline.Related | outline.Review | outline.Dialog | outline.Product | outline.Form

var (
	authorNames = regexp.MustCompile(`(?i)author|byline|user-?name|\bcreator|writer|poster\b`)
	revised     = regexp.MustCompile(`(?i)updated|modified|edited|reviewed|joined|registered|since`)
	published   = regexp.MustCompile(`(?i)publish|posted|created`)
)

// A bylineSearch collects what the markup around a headline says, by how far it can be trusted.
type bylineSearch struct {
	*outline.Outline
	headline int32
	window   outline.Span
	lines    []string // the text of each block in window, or "" if it can be no byline

	declared   Credit // by microdata or rel=author
	written    Credit // in a time element, or in words such as "By Ann Lee"
	named      Credit // by a class
	lastChange Credit
}

// creditInMarkup reads the byline of a page, or of a thread's first post.
func creditInMarkup(o *outline.Outline) Credit {
	headline := max(o.Headline(), 0)
	window := outline.Span{Start: headline - blocksBefore, End: headline + markBlocksAfter}
	s := bylineSearch{Outline: o, headline: headline, window: window, lines: linesOf(o, window)}
	for i := int32(1); int(i) < len(o.Elements) && o.Elements[i].Blocks.Start <= window.End; {
		e := &o.Elements[i]
		switch {
		case e.Blocks.End < window.Start:
			i = e.Next
		case isElsewhere(e) && !e.Blocks.Has(headline):
			clear(s.lines[max(e.Blocks.Start, window.Start)-window.Start : min(e.Blocks.End, window.End)-window.Start])
			i = e.Next
		default:
			s.readElement(e)
			i++
		}
	}
	for i := range s.lines {
		s.readLine(i)
	}
	s.declared.fill(s.written)
	s.declared.fill(s.named)
	s.declared.fill(s.lastChange)
	return s.declared
}

func (s *bylineSearch) readElement(e *outline.Element) {
	n, property := e.Node, outline.Attribute(e.Node, "itemprop")
	names := outline.Attribute(n, "class") + " " + outline.Attribute(n, "data-testid")
	switch {
	case e.Blocks.Len() > maxBylineBlocks:
	case strings.Contains(property, "datePublished") || property == "dateCreated":
		s.declared.fill(Credit{Published: dateOf(n)})
	case n.DataAtom == atom.Time && (property == "dateModified" || isRevision(names+lineAround(s.Outline, e))):
		s.lastChange.fill(Credit{Published: dateOf(n)})
	case n.DataAtom == atom.Time:
		s.written.fill(Credit{Published: dateOf(n)})
	case strings.Contains(property, "author") || strings.Contains(outline.Attribute(n, "rel"), "author"):
		s.declared.fill(Credit{Author: nameIn(n)})
	case s.named.Author == "" && (authorNames.MatchString(names) || n.DataAtom == atom.A && strings.Contains(outline.Attribute(n, "href"), "/author/")):
		s.named.Author = nameIn(n)
	}
}

func (s *bylineSearch) readLine(i int) {
	line, block := s.lines[i], s.window.Start+int32(i)
	if line == "" || block == s.headline {
		return
	}
	near := block <= s.headline+textBlocksAfter
	if by := byWords.FindString(line); near && by != "" && s.written.Author == "" {
		if by == line { // the name is a block of its own
			line = s.lines[i+1]
		}
		if name := nameInByline(line); startsWithCapital(name) {
			s.written.Author = name
		}
	}
	switch {
	case !near && !isInByline(s.Outline, block):
	case !isRevision(line):
		s.written.fill(Credit{Published: dateIn(line)})
	case near:
		s.lastChange.fill(Credit{Published: dateIn(line)})
	}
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

// linesOf returns the text of each block of a span, or "" for a long block, a sentence, or a block that does not exist.
func linesOf(o *outline.Outline, s outline.Span) []string {
	lines := make([]string, s.Len())
	for _, text := range o.Texts {
		b := &o.Blocks[text.Block]
		if s.Has(text.Block) && b.Chars <= maxLineChars && (!b.IsProse() || b.Last != '.') {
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
