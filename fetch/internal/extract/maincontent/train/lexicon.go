package main

import (
	"math"
	"math/rand/v2"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// A phrase is the words of an element's names or of a block, with its share of content.
type phrase struct {
	words          []uint32
	target, weight float32
}

func fitWords(examples []*example) (w score.WordWeights) {
	var names, text [][]phrase
	for _, e := range examples {
		names, text = append(names, e.namePhrases()), append(text, e.textPhrases())
	}
	fitLexicon(&w.Names, names)
	fitLexicon(&w.Text, text)
	fitKinds(&w.Kinds, examples)
	return w
}

func (e *example) textPhrases() (phrases []phrase) {
	for i := range e.outline.Blocks {
		if e.weights[i] > 0 {
			phrases = append(phrases, phrase{e.outline.WordsOf(e.outline.Blocks[i].Words), e.targets[i], 1})
		}
	}
	return merged(phrases)
}

func (e *example) namePhrases() (phrases []phrase) {
	weight, content := make([]float32, len(e.weights)+1), make([]float32, len(e.weights)+1)
	for i, w := range e.weights {
		weight[i+1], content[i+1] = weight[i]+w, content[i]+w*e.targets[i]
	}
	for _, element := range e.outline.Elements {
		s := element.Blocks
		if w := weight[s.End] - weight[s.Start]; element.Holder && w > 0 {
			target := (content[s.End] - content[s.Start]) / w
			phrases = append(phrases, phrase{e.outline.WordsOf(element.Names), min(target, 1), w})
		}
	}
	phrases = merged(phrases)
	for i := range phrases {
		phrases[i].weight = min(1, 4*float32(math.Sqrt(float64(phrases[i].weight))))
	}
	return phrases
}

// merged makes one phrase of those that a page repeats, since they are one piece of evidence.
func merged(phrases []phrase) (distinct []phrase) {
	index := map[uint64]int{}
	for _, p := range phrases {
		var key uint64
		for _, word := range p.words {
			key = key*1099511628211 + uint64(word)
		}
		if i, ok := index[key]; ok {
			d := &distinct[i]
			d.target = (d.target*d.weight + p.target*p.weight) / (d.weight + p.weight)
			d.weight += p.weight
		} else {
			index[key], distinct = len(distinct), append(distinct, p)
		}
	}
	return distinct
}

// fitLexicon fits a logistic regression with AdaGrad. Each step takes one page, so that no page
// moves a weight far however often it has the word. Words on few pages get no weight.
func fitLexicon(lexicon *score.Lexicon, pages [][]phrase) {
	const minPages, epochs, rate = 4, 4, 0.15
	var pagesWith, lastPage [score.WordSlots]int
	for i, page := range pages {
		for _, p := range page {
			for _, word := range p.words {
				if slot := score.Slot(word); lastPage[slot] != i+1 {
					lastPage[slot] = i + 1
					pagesWith[slot]++
				}
			}
		}
	}
	var weights, squares, gradient [score.WordSlots]float32
	var touched []uint32
	random := rand.New(rand.NewPCG(1, 1))
	for range epochs {
		for _, i := range random.Perm(len(pages)) {
			for _, p := range pages[i] {
				scale := float32(1 / math.Sqrt(float64(max(len(p.words), 1))))
				var sum float32
				for _, word := range p.words {
					sum += weights[score.Slot(word)]
				}
				miss := (score.Logistic(sum*scale) - p.target) * min(p.weight, 1) * scale
				for _, word := range p.words {
					if slot := score.Slot(word); pagesWith[slot] >= minPages {
						gradient[slot] += miss
						touched = append(touched, slot)
					}
				}
			}
			for _, slot := range touched {
				if g := gradient[slot]; g != 0 {
					squares[slot] += g * g
					weights[slot] -= rate * g / float32(math.Sqrt(float64(squares[slot])+0.1))
					gradient[slot] = 0
				}
			}
			touched = touched[:0]
		}
	}
	for slot, w := range weights {
		lexicon[slot] = quantized(float64(w) / score.WordUnit)
	}
}

func quantized(x float64) int8 { return int8(max(math.MinInt8, min(math.Round(x), math.MaxInt8))) }
