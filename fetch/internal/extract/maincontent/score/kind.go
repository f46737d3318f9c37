package score

import (
	"math"
	"math/bits"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// A Kind is what a page is for. An article drops the comments, teasers and products that are the
// content of other kinds.
type Kind int

// The kinds, as the mixed data set labels them.
const (
	Article Kind = iota
	Documentation
	Forum
	Product
	Collection // of products
	Listing    // of articles or other links
	Service

	// KindCount is the number of kinds.
	KindCount = iota
)

// KindSlots is the number of rows in KindWeights.
const KindSlots = 1 << 13

// KindWeights is a linear model from a page's set of words to its kind. Slot 0 is on every page.
type KindWeights [KindSlots][KindCount]int8

// KindUnit is the log-odds of a kind's weight of 1.
const KindUnit = 1.0 / 32

// KindEvidence appends the slots of the words in the page's names and near its headline, and of its
// features as a whole, each once.
func (p *Page) KindEvidence(slots []uint16) []uint16 {
	o := p.outline
	var seen [KindSlots / 64]uint64
	add := func(word uint32) {
		slot := Slot(word) % KindSlots
		seen[slot/64] |= 1 << (slot % 64)
	}
	add(0)
	// What lies far from the headline is the same on all of a site's pages.
	near := outline.Span{Start: p.Headline - 3, End: max(p.Headline, 0) + 120}
	for i := range o.Elements {
		if e := &o.Elements[i]; e.Holder && e.Blocks.End > near.Start && e.Blocks.Start < near.End {
			for _, word := range o.WordsOf(e.Names) {
				add(word)
			}
		}
	}
	for i := max(near.Start, 0); i < min(near.End, int32(len(o.Blocks))); i++ {
		if words := o.WordsOf(o.Blocks[i].Words); len(words) <= 6 {
			for _, word := range words {
				add(mix(1, word))
			}
		}
	}
	for i := range pageFeatures {
		// Each feature is entered several times, so that it weighs more than one word.
		for repeat := range uint32(6) {
			add(mix(mix(uint32(i)+2, repeat), (uint32(p.Table.Column(rowFeatures + i)[0])*3+repeat)/(1+repeat)))
		}
	}
	for i, set := range seen {
		for ; set != 0; set &= set - 1 {
			slots = append(slots, uint16(i*64+bits.TrailingZeros64(set)))
		}
	}
	return slots
}

// Softmax turns each kind's log-odds into its probability.
func Softmax(logOdds [KindCount]float32) (probability [KindCount]float32) {
	var highest, total float32
	for _, x := range logOdds {
		highest = max(highest, x)
	}
	for kind, x := range logOdds {
		probability[kind] = float32(math.Exp(float64(x - highest)))
		total += probability[kind]
	}
	for kind := range probability {
		probability[kind] /= total
	}
	return probability
}

func (p *Page) rateKind(w *KindWeights) {
	p.evidence = p.KindEvidence(p.evidence[:0])
	var sums [KindCount]int32
	for _, slot := range p.evidence {
		for kind, weight := range &w[slot] {
			sums[kind] += int32(weight)
		}
	}
	var logOdds [KindCount]float32
	for kind, sum := range sums {
		logOdds[kind] = float32(sum) * KindUnit / sqrt(float32(len(p.evidence)))
	}
	p.Kinds = Softmax(logOdds)
	for kind, probability := range p.Kinds {
		fill(p.Table.Column(measuredFeatures+wordFeatures+kind), unitLevel(probability)/8)
	}
}
