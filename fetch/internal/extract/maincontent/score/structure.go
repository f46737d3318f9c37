package score

import (
	"math/bits"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// holder is what an element inherits from the elements around it.
type holder struct {
	group    int32
	pathHash uint32
	path     int32 // the slot of pathHash in Page.paths
	depth    uint8 // in groups
	// marks has a level for each mark: 0 if no element around has it, and else the higher, the
	// smaller the nearest such element's share of the page. A wrapper of the whole page that is
	// named for its side bar thus differs from the side bar.
	marks [outline.MarkCount]uint8
	names nameRatings
}

// Sum is the first and cheapest part of Measure. After it, Chars and Headline can be used.
func (p *Page) Sum(o *outline.Outline) {
	p.outline, p.Headline = o, o.Headline()
	blocks := o.Blocks
	p.before, p.section = resized(p.before, len(blocks)+1), resized(p.section, len(blocks))
	var sum totals
	var section int32
	for i := range blocks {
		b := &blocks[i]
		p.before[i] = sum
		sum.chars += b.Chars
		sum.linked += b.Linked
		sum.stops += b.Stops
		sum.digits += b.Digits
		sum.prose += proseIn(b)
		if outline.HeadingLevel(b.Tag) > 0 {
			sum.headings++
			section = int32(i)
		}
		p.section[i] = section
	}
	p.before[len(blocks)] = sum
}

func proseIn(b *outline.Block) int32 {
	if !b.IsProse() {
		return 0
	}
	return b.Chars - b.Linked
}

// findGroups fills in the groups, and what elements inherit.
func (p *Page) findGroups() {
	o := p.outline
	page := outline.Span{End: int32(len(o.Blocks))}
	pageChars := p.Chars(page)
	p.holders = resized(p.holders, len(o.Elements))
	p.holders[0] = holder{}
	p.Groups = append(p.Groups[:0], Group{Blocks: page})
	p.paths.reset(len(o.Elements))
	p.Paths = 0
	for i := 1; i < len(o.Elements); i++ {
		e := &o.Elements[i]
		if !e.Holder {
			continue
		}
		h := &p.holders[i]
		*h = p.holders[e.Parent]
		h.pathHash = mix(h.pathHash, e.Shape)
		h.path = p.paths.add(h.pathHash)
		p.Paths += int(flagLevel(p.paths.counts[h.path] == 1))
		if e.Marks != 0 {
			level := Levels - unitLevel(sqrt(float32(p.Chars(e.Blocks))/float32(pageChars)))
			for marks := uint32(e.Marks); marks != 0; marks &= marks - 1 {
				h.marks[bits.TrailingZeros32(marks)] = min(level, Levels-1)
			}
		}
		if e.Blocks.Len() > 1 && e.Blocks != p.Groups[h.group].Blocks {
			p.Groups[h.group].children++
			p.Groups = append(p.Groups, Group{Parent: h.group, Element: int32(i), Blocks: e.Blocks})
			h.group, h.depth = int32(len(p.Groups)-1), min(h.depth+1, Levels-1)
		}
	}
	p.GroupOf, p.path = resized(p.GroupOf, len(o.Blocks)), resized(p.path, len(o.Blocks))
	for i := range o.Blocks {
		h := &p.holders[o.Blocks[i].Element]
		p.GroupOf[i], p.path[i] = h.group, h.path
		g := &p.Groups[h.group]
		g.children++
		prose := float32(proseIn(&o.Blocks[i]))
		g.prose += prose
		p.Groups[g.Parent].prose += prose / 2
	}
	for i := range p.Groups {
		g := &p.Groups[i]
		g.alike = p.paths.counts[p.holders[g.Element].path]
		g.withHeadline = p.Groups[g.Parent].withHeadline
		if g.Blocks.Has(p.Headline) {
			g.withHeadline = int32(i)
		}
	}
}

// densestGroup returns the group with the most prose directly in it.
func (p *Page) densestGroup() *Group {
	best := &p.Groups[0]
	for i := range p.Groups {
		if p.Groups[i].prose > best.prose {
			best = &p.Groups[i]
		}
	}
	return best
}
