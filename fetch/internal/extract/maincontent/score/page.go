package score

import (
	"math"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// The columns of a Table come in three groups, one for each step that fills them.
const (
	measuredFeatures = rowFeatures + pageFeatures
	wordFeatures     = 13
	contextFeatures  = nearFeatures + ancestors*groupContext

	// FirstRoundFeatures is the number of features that need no earlier forest.
	FirstRoundFeatures = measuredFeatures + wordFeatures + KindCount
	// Features is the number of columns.
	Features = FirstRoundFeatures + contextFeatures
)

// A Page is the working memory for scoring one outline. Its zero value is ready to use, and can be
// used again. [Model.Score] calls its steps in order; they are exported for training.
type Page struct {
	Table       Table
	Probability []float32          // of each block
	Headline    int32              // the block that is the page's own heading, or -1
	Kinds       [KindCount]float32 // the probability of each
	Paths       int                // the distinct paths of tags and classes that lead to text
	Groups      []Group
	GroupOf     []int32 // each block's lowest group

	outline  *outline.Outline
	before   []totals // the sums over the blocks before each block
	holders  []holder // for each element
	path     []int32  // for each block, the number of its path of tags and classes from the root
	section  []int32  // for each block, the last heading before or at it, or 0
	paths    numbering
	repeats  numbering
	sums     []int32
	first    []float32 // the probabilities of the first forest
	evidence []uint16
	scratch  [4][]float32
	rows     []groupRow
}

// MemoryFor returns about how many bytes a Page needs for an outline.
func MemoryFor(o *outline.Outline) int {
	const perElement, perBlock = 100, Features + 100
	return perElement*len(o.Elements) + perBlock*len(o.Blocks)
}

// A Group is an element that holds several blocks. Nested elements with the same blocks are one
// group, so that wrappers make no difference. Group 0 is the whole page.
type Group struct {
	Parent   int32
	Element  int32 // the outermost
	Blocks   outline.Span
	children int32 // the groups and blocks directly in it
	alike    int32 // the elements of the page on the same path
	prose    float32
	// withHeadline is the lowest group around this one that holds the headline.
	withHeadline int32
}

// totals are sums over blocks.
type totals struct {
	chars, linked, prose, stops, digits, headings int32
}

func (p *Page) totalsOf(s outline.Span) totals {
	a, b := &p.before[s.Start], &p.before[s.End]
	return totals{b.chars - a.chars, b.linked - a.linked, b.prose - a.prose, b.stops - a.stops, b.digits - a.digits, b.headings - a.headings}
}

// Chars returns the characters in some blocks.
func (p *Page) Chars(s outline.Span) int32 { return p.before[s.End].chars - p.before[s.Start].chars }

// row writes the features of one block, from left to right.
type row struct {
	values     []uint8
	at, stride int
}

func (p *Page) row(block, firstColumn int) row {
	return row{p.Table.values, firstColumn*p.Table.stride + block, p.Table.stride}
}

func (r *row) put(value uint8) {
	r.values[r.at] = value
	r.at += r.stride
}

func (r *row) putAll(values []uint8) {
	at := r.at
	for _, value := range values {
		r.values[at] = value
		at += r.stride
	}
	r.at = at
}

// groupRow holds the features of a group, which are copied to the blocks below it.
type groupRow [12]uint8

// logLevel maps a count to a level, with four levels to each doubling.
func logLevel(n int32) uint8 {
	const one = 127 << 2 // the exponent and first two bits of the fraction of float32(1)
	return uint8(min(math.Float32bits(float32(n+1))>>21-one, Levels-1))
}

// signedLevel is logLevel for a distance in either direction, with two levels to each doubling.
func signedLevel(n int32) uint8 {
	if n < 0 {
		return Levels/2 - 1 - logLevel(-n)/2
	}
	return Levels/2 + logLevel(n)/2
}

// unitLevel maps 0 to 1 onto the levels.
func unitLevel(x float32) uint8 { return uint8(max(0, min(int32(x*Levels), Levels-1))) }

func shareLevel(part, whole int32) uint8 { return unitLevel(float32(part) / float32(max(whole, 1))) }

func flagLevel(flag bool) uint8 {
	if flag {
		return 1
	}
	return 0
}

// A numbering counts how often each hash was added. It is an open-addressed table that is cleared
// for each page, which costs far less than a map.
type numbering struct {
	keys   []uint32
	counts []int32
}

func (n *numbering) reset(keys int) {
	size := 16
	for size < 2*keys {
		size *= 2
	}
	n.keys, n.counts = resized(n.keys, size), resized(n.counts, size)
	clear(n.counts)
}

// maxProbes keeps a page of colliding hashes from taking quadratic time. Past it, keys share a slot.
const maxProbes = 16

// add counts key, and returns its slot.
func (n *numbering) add(key uint32) int32 {
	mask := uint32(len(n.keys) - 1)
	slot := (key ^ key>>15) & mask
	for probe := 0; probe < maxProbes && n.counts[slot] > 0 && n.keys[slot] != key; probe++ {
		slot = (slot + 1) & mask
	}
	n.keys[slot] = key
	n.counts[slot]++
	return int32(slot)
}

func mix(a, b uint32) uint32 { return ((a<<5 | a>>27) ^ b) * 0x9E3779B1 }
