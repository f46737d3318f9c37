package score

import (
	"math"
	"math/bits"

	"golang.org/x/net/html/atom"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// ancestors is how many of the groups around a block give it their features.
const ancestors = 4

// Measure starts on an outline that has at least one block, and fills in the features that need no weights.
func (p *Page) Measure(o *outline.Outline) {
	p.Sum(o)
	p.Table.Resize(len(o.Blocks))
	p.findGroups()
	p.measureGroups()

	repeatSlots := p.countRepeats()
	densest := p.densestGroup()
	for i := range o.Blocks {
		r := p.row(i, 0)
		p.measureBlock(&r, int32(i))
		p.measurePlace(&r, int32(i), densest)
		r.put(logLevel(p.repeats.counts[repeatSlots[i]>>1]))
		r.put(uint8(repeatSlots[i] & 1))
		r.putAll(p.holders[o.Blocks[i].Element].marks[:])
		for g, up := p.GroupOf[i], 0; up < ancestors; g, up = p.Groups[g].Parent, up+1 {
			r.putAll(p.rows[g][:])
		}
	}
	p.measurePage(densest)
}

// countRepeats returns twice each block's slot in p.repeats, plus one if its text came before.
func (p *Page) countRepeats() []int32 {
	o := p.outline
	p.repeats.reset(len(o.Blocks))
	p.sums = resized(p.sums, len(o.Blocks))
	for i := range o.Blocks {
		key := uint32(o.Blocks[i].Chars)
		for _, word := range o.WordsOf(o.Blocks[i].Words) {
			key = mix(key, word)
		}
		slot := p.repeats.add(key)
		p.sums[i] = slot<<1 | int32(flagLevel(p.repeats.counts[slot] > 1))
	}
	return p.sums
}

func (p *Page) measureGroups() {
	page := p.totalsOf(p.Groups[0].Blocks)
	p.rows = resized(p.rows, len(p.Groups))
	for i := range p.Groups {
		g := &p.Groups[i]
		t, e := p.totalsOf(g.Blocks), &p.outline.Elements[g.Element]
		p.rows[i] = groupRow{
			logLevel(t.chars),
			unitLevel(sqrt(float32(t.chars) / float32(page.chars))),
			shareLevel(t.linked, t.chars),
			unitLevel(sqrt(float32(t.prose) / float32(page.prose+1))),
			logLevel(t.chars / g.Blocks.Len()),
			logLevel(g.children),
			logLevel(g.alike),
			logLevel(4000 * min(e.Images, 1<<16) / t.chars),
			logLevel(e.Inputs),
			shareLevel(t.headings, g.Blocks.Len()),
			unitLevel(g.prose / float32(t.chars)),
			shareLevel(4*t.digits, t.chars),
		}
	}
}

const blockFeatures = 20

func (p *Page) measureBlock(r *row, i int32) {
	o := p.outline
	b := &o.Blocks[i]
	words, h := o.WordsOf(b.Words), &p.holders[b.Element]
	inTitle := int32(o.Head.Title.Count(words))
	r.putAll((&[blockFeatures]uint8{
		logLevel(b.Chars),
		shareLevel(b.Linked, b.Chars),
		shareLevel(b.InPage, b.Chars),
		shareLevel(b.Bold, b.Chars),
		shareLevel(b.Italic, b.Chars),
		shareLevel(b.Digits, b.Chars),
		shareLevel(2*b.Capitals, b.Chars),
		logLevel(b.Commas),
		logLevel(b.Stops),
		logLevel(b.Links),
		endingLevel(b.Last),
		tagLevel(b.Tag),
		flagLevel(b.Tag == atom.P),
		flagLevel(b.Tag == atom.Li),
		shareLevel(inTitle, int32(len(words))),
		shareLevel(int32(o.Head.Description.Count(words)), int32(max(len(words), 6))),
		h.depth,
		logLevel(p.paths.counts[h.path]),
		logLevel(o.Elements[b.Element].Images),
		flagLevel(i == p.Headline),
	})[:])
}

const placeFeatures = 14

// measurePlace describes where a block is, and its neighbours.
func (p *Page) measurePlace(r *row, i int32, densest *Group) {
	blocks := p.outline.Blocks
	last := int32(len(blocks) - 1)
	page, here := &p.before[last+1], &p.before[i]
	previous, next := &blocks[max(i-1, 0)], &blocks[min(i+1, last)]
	g := &p.Groups[p.GroupOf[i]]
	headline := max(p.Headline, 0)
	var fromDensest int32
	if i < densest.Blocks.Start {
		fromDensest = here.chars - p.before[densest.Blocks.Start].chars
	} else if i >= densest.Blocks.End {
		fromDensest = p.before[i+1].chars - p.before[densest.Blocks.End].chars
	}
	r.putAll((&[placeFeatures]uint8{
		shareLevel(here.chars, page.chars),
		shareLevel(here.prose, page.prose),
		shareLevel(i-g.Blocks.Start, g.Blocks.Len()-1),
		signedLevel(i - headline),
		signedLevel(here.chars - p.before[headline].chars),
		shareLevel(p.Chars(p.Groups[g.withHeadline].Blocks), page.chars),
		signedLevel(fromDensest),
		logLevel(previous.Chars),
		shareLevel(previous.Linked, previous.Chars),
		tagLevel(previous.Tag),
		logLevel(next.Chars),
		shareLevel(next.Linked, next.Chars),
		tagLevel(next.Tag),
		logLevel(i - p.section[i]),
	})[:])
}

const (
	// rowFeatures is the number of features that Measure writes row by row.
	rowFeatures  = blockFeatures + placeFeatures + 2 + outline.MarkCount + ancestors*len(groupRow{})
	pageFeatures = 21
)

// measurePage fills in the features that all blocks share, from which the trees tell the page's kind.
func (p *Page) measurePage(densest *Group) {
	o := p.outline
	page := p.totalsOf(p.Groups[0].Blocks)
	// marked returns the share of the page that lies in elements with a mark, but for large wrappers.
	marked := func(mark outline.Marks) uint8 {
		const minLevel = 12
		var chars int32
		for i, level := range p.Table.Column(blockFeatures + placeFeatures + 2 + bits.TrailingZeros32(uint32(mark))) {
			if level >= minLevel {
				chars += o.Blocks[i].Chars
			}
		}
		return shareLevel(chars, page.chars) / 4
	}
	var mains, articles int32
	for i := range o.Elements {
		e := &o.Elements[i]
		mains += int32(flagLevel(e.Marks.Has(outline.Main | outline.Landmark)))
		articles += int32(flagLevel(e.Holder && e.Node.DataAtom == atom.Article))
	}
	// The levels are coarse, so that the trees cannot tell single pages apart by them.
	features := [pageFeatures]uint8{
		logLevel(page.chars) / 4,
		logLevel(page.prose) / 4,
		logLevel(int32(densest.prose)) / 4,
		shareLevel(page.linked, page.chars) / 8,
		shareLevel(page.prose, page.chars) / 8,
		shareLevel(int32(densest.prose), page.prose) / 8,
		flagLevel(mains > 0),
		logLevel(articles) / 4,
		flagLevel(p.Headline >= 0),
		marked(outline.Post), marked(outline.Product), marked(outline.Card), marked(outline.Comments),
		marked(outline.Code), marked(outline.Review), marked(outline.Table),
	}
	for kind := range outline.KindCount {
		features[pageFeatures-1-kind] = uint8(o.Head.Kinds >> kind & 1)
	}
	for i, level := range features {
		fill(p.Table.Column(rowFeatures+i), level)
	}
}

func fill(column []uint8, level uint8) {
	column[0] = level
	for done := 1; done < len(column); done *= 2 {
		copy(column[done:], column[:done])
	}
}

// tagLevel orders the tags so that one threshold parts kinds of them.
func tagLevel(tag atom.Atom) uint8 {
	switch tag {
	case atom.Figcaption:
		return 0
	case atom.Li:
		return 2
	case atom.Dt, atom.Dd, atom.Summary:
		return 3
	case atom.Td, atom.Th, atom.Caption:
		return 4
	case atom.Pre:
		return 5
	case atom.P, atom.Blockquote:
		return 6
	}
	if level := outline.HeadingLevel(tag); level > 0 {
		return uint8(13 - level)
	}
	return 1
}

// endingLevel orders a block's last byte by how much it is like the end of a sentence.
func endingLevel(last byte) uint8 {
	switch {
	case last == '.':
		return 6
	case last == '!' || last == '?':
		return 5
	case last >= 0x80 || last == '"':
		return 4
	case last == ':':
		return 3
	case '0' <= last && last <= '9':
		return 0
	case last < 'A':
		return 1
	}
	return 2
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
