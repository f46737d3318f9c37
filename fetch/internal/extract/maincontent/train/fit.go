package main

import (
	"hash/crc32"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

const folds = 5

// split parts the examples into those of one fold and the rest. A site's pages are in one fold.
// Each salt gives other folds.
func split(examples []*example, fold int, salt string) (inside, rest []*example) {
	for _, e := range examples {
		if len(e.outline.Blocks) == 0 {
			continue
		}
		if int(crc32.ChecksumIEEE([]byte(e.site+salt))>>8%folds) == fold {
			inside = append(inside, e)
		} else {
			rest = append(rest, e)
		}
	}
	return inside, rest
}

// fit trains a model. Each step is trained on what the step before says of sites that the step
// before was not trained on. Else it would learn to trust that step more than new pages deserve.
func fit(examples []*example) *score.Model {
	m := &score.Model{}
	_, examples = split(examples, -1, "")
	m.Words = fitWords(examples)
	for fold := range folds {
		inside, rest := split(examples, fold, "inner")
		words := fitWords(rest)
		for _, e := range inside {
			e.page.RateWords(&words)
		}
	}
	m.First = fitForest(examples, score.FirstRoundFeatures)
	for fold := range folds {
		inside, rest := split(examples, fold, "inner")
		forest := fitForest(rest, score.FirstRoundFeatures)
		for _, e := range inside {
			e.page.Predict(&forest)
			e.page.MeasureContext()
		}
	}
	m.Second = fitForest(examples, score.Features)
	return m
}
