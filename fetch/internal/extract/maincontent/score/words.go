package score

// WordSlots is the number of weights in a Lexicon. Words whose hashes agree share a weight.
const WordSlots = 1 << 15

// WordUnit is the log-odds of a word whose weight is 1.
const WordUnit = 1.0 / 32

// A Lexicon is a linear model over hashed words. It holds no words.
type Lexicon [WordSlots]int8

// WordWeights rate the words of elements' names, and the words that blocks begin with.
type WordWeights struct {
	Names, Text Lexicon
	Kinds       KindWeights
}

// Slot returns the index of a word's weight.
func Slot(word uint32) uint32 { return (word ^ word>>15) % WordSlots }

// rate returns how much the words raise the log-odds of content.
func (l *Lexicon) rate(words []uint32) float32 {
	var sum int32
	for _, word := range words {
		sum += int32(l[Slot(word)])
	}
	return float32(sum) * WordUnit / sqrt(float32(max(len(words), 1)))
}

// nameRatings sum up the ratings of an element's names and of its ancestors' names.
type nameRatings struct{ own, lowest, highest, sum, near float32 }

func ratingLevel(logOdds float32) uint8 { return unitLevel(0.5 + logOdds/8) }

// RateWords fills in the features that come from the lexicons.
func (p *Page) RateWords(w *WordWeights) {
	p.rateKind(&w.Kinds)
	o := p.outline
	for i := 1; i < len(o.Elements); i++ {
		if e := &o.Elements[i]; e.Holder {
			own, up := w.Names.rate(o.WordsOf(e.Names)), &p.holders[e.Parent].names
			p.holders[i].names = nameRatings{own, min(own, up.lowest), max(own, up.highest), own + up.sum, 0.4*own + 0.6*up.near}
		}
	}
	count := len(o.Blocks)
	text, before := resized(p.scratch[0], count), resized(p.scratch[1], count+1)
	p.scratch[0], p.scratch[1], before[0] = text, before, 0
	for i := range o.Blocks {
		text[i] = w.Text.rate(o.WordsOf(o.Blocks[i].Words))
		before[i+1] = before[i] + text[i]
	}
	mean := func(g *Group) float32 {
		return (before[g.Blocks.End] - before[g.Blocks.Start]) / float32(g.Blocks.Len())
	}
	for i := range o.Blocks {
		names, parent := &p.holders[o.Blocks[i].Element].names, &p.Groups[p.GroupOf[i]]
		grandparent := &p.Groups[parent.Parent]
		r := p.row(i, measuredFeatures)
		r.putAll((&[wordFeatures]uint8{
			ratingLevel(names.own),
			ratingLevel(names.lowest),
			ratingLevel(names.highest),
			ratingLevel(names.sum / 3),
			ratingLevel(names.near),
			ratingLevel(text[i]),
			ratingLevel(text[max(i-1, 0)]),
			ratingLevel(text[min(i+1, count-1)]),
			ratingLevel(text[p.section[i]]),
			ratingLevel(mean(parent)),
			ratingLevel(mean(grandparent)),
			ratingLevel(text[grandparent.Blocks.Start]),
			ratingLevel(text[p.Groups[grandparent.Parent].Blocks.Start]),
		})[:])
	}
}
