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
	// can keep such a block: the rules that complete the content pass over it.
	marked []bool
}

// Decide returns which blocks of a scored page to keep.
//
// The model's probabilities come first. They were fitted to labels that count words, and to which
// a caption, a table's head or a short listing means next to nothing. So rules then add what a
// reader would miss.
func Decide(o *outline.Outline, page *score.Page) []bool {
	if len(o.Blocks) == 0 {
		return nil
	}
	c := newChoice(o, page)
	main := c.mainLandmark()
	c.keepLikely()
	c.markBoilerplate(main)
	likely := slices.Clone(c.keep)
	c.dropDoubtful()
	switch {
	case page.Paths <= maxSimplePaths:
		c.keepSimplePage(main)
	case c.isManual():
		c.keepManual(main)
	default:
		c.dropEmptySections()
	}
	c.fallBack(likely)
	c.widenSmallResult()
	c.completePosts()
	c.dropLoneAttributions()
	c.completeStructures()
	c.keepHeadings()
	if page.Headline >= 0 {
		c.keep[page.Headline] = true
		c.keepPrice()
	}
	return c.keep
}

func newChoice(o *outline.Outline, page *score.Page) *choice {
	return &choice{Outline: o, page: page, keep: make([]bool, len(o.Blocks)), marked: make([]bool, len(o.Blocks))}
}

// decideByMarks keeps all that is not marked as boilerplate, in the main element if there is one.
func decideByMarks(o *outline.Outline, page *score.Page) []bool {
	page.Sum(o)
	c := newChoice(o, page)
	frame := c.mainLandmark()
	c.markBoilerplate(frame)
	if 2*frame.Len() < c.wholePage().Len() {
		frame = c.wholePage()
	}
	c.add(frame)
	return c.keep
}

// dropDoubtful drops the marked blocks that the model is not sure of, and the labels of buttons. A page
// whose content comes by script then gives no text, and not its footer.
func (c *choice) dropDoubtful() {
	const minProbability, minIfMarked, maxLabel = 0.25, 0.5, 25
	for i, p := range c.page.Probability {
		b := &c.Blocks[i]
		e := &c.Elements[b.Element]
		isLabel := b.Chars < maxLabel && (e.Marks | c.Elements[e.Parent].Marks).Has(outline.Button) && outline.HeadingLevel(b.Tag) == 0
		if p < minProbability || c.marked[i] && (p < minIfMarked || isLabel) {
			c.keep[i] = false
		}
	}
}

// keepPrice keeps the first price below a product's name.
func (c *choice) keepPrice() {
	const within, maxChars = 25, 40
	if c.page.Kinds[score.Product] < 0.3 {
		return
	}
	for i := c.page.Headline + 1; i < min(c.page.Headline+within, int32(len(c.Blocks))); i++ {
		b := &c.Blocks[i]
		e := &c.Elements[b.Element]
		if b.Digits > 0 && b.Chars <= maxChars && (c.IsNamed(e, "price") || c.IsNamed(&c.Elements[e.Parent], "price")) {
			c.keep[i] = true
			return
		}
	}
}

// keepLikely keeps the blocks that give the best expected F1. That is every block whose probability
// is above half of that F1, so a page that the model is unsure of keeps more.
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

func (c *choice) wholePage() outline.Span { return outline.Span{End: int32(len(c.Blocks))} }

// runningSum holds, for each block and for the end, a sum over the blocks before it.
type runningSum []int32

func (r runningSum) in(s outline.Span) int32 { return r[s.End] - r[s.Start] }

func (c *choice) keptChars() runningSum {
	sum := make(runningSum, len(c.keep)+1)
	for i, kept := range c.keep {
		sum[i+1] = sum[i]
		if kept {
			sum[i+1] += c.Blocks[i].Chars
		}
	}
	return sum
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

// fallBack adds to a tiny result: the unmarked text if there is much of it, and the likely blocks,
// whatever their marks, if they have much prose.
func (c *choice) fallBack(likely []bool) {
	all := c.tally(c.wholePage())
	if all.kept >= tinyChars {
		return
	}
	var prose int32
	for i := range c.Blocks {
		b := &c.Blocks[i]
		if all.unlinked >= muchChars && !c.marked[i] && 2*b.Linked < b.Chars {
			c.keep[i] = true
		}
		if likely[i] && b.IsProse() {
			prose += b.Chars
		}
	}
	for i := 0; prose >= 2*muchChars && i < len(likely); i++ {
		c.keep[i] = c.keep[i] || likely[i]
	}
}

// widenSmallResult adds the less likely blocks to a small result, if they are many times its size. The
// entries of a listing share one probability, so they can all fall just short together.
func (c *choice) widenSmallResult() {
	const lessLikely, times = 0.2, 3
	var more int32
	for i, p := range c.page.Probability {
		if p >= lessLikely && !c.marked[i] && !c.keep[i] {
			more += c.Blocks[i].Chars
		}
	}
	if kept := c.tally(c.wholePage()).kept; kept >= muchChars || more < max(muchChars, times*kept) {
		return
	}
	for i, p := range c.page.Probability {
		c.keep[i] = c.keep[i] || p >= lessLikely && !c.marked[i]
	}
}
