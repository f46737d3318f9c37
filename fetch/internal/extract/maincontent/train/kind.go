package main

import (
	"math"
	"math/rand/v2"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

var kindNamed = map[string]score.Kind{
	"article": score.Article, "documentation": score.Documentation, "forum": score.Forum, "product": score.Product,
	"collection": score.Collection, "listing": score.Listing, "service": score.Service,
}

// fitKinds fits a multinomial logistic regression by stochastic gradient descent.
func fitKinds(w *score.KindWeights, examples []*example) {
	const epochs = 12
	rate := float32(4)
	evidence := make([][]uint16, len(examples))
	for i, e := range examples {
		evidence[i] = e.page.KindEvidence(nil)
	}
	var weights [score.KindSlots][score.KindCount]float32
	random := rand.New(rand.NewPCG(1, 3))
	for range epochs {
		for _, i := range random.Perm(len(examples)) {
			scale := float32(1 / math.Sqrt(float64(len(evidence[i]))))
			var logOdds [score.KindCount]float32
			for _, slot := range evidence[i] {
				for kind, weight := range &weights[slot] {
					logOdds[kind] += weight * scale
				}
			}
			miss := score.Softmax(logOdds)
			miss[kindNamed[examples[i].Kind]]--
			for _, slot := range evidence[i] {
				for kind := range miss {
					weights[slot][kind] -= rate * scale * miss[kind]
				}
			}
		}
		rate *= 0.85
	}
	for slot := range weights {
		for kind, weight := range weights[slot] {
			w[slot][kind] = quantized(float64(weight) / score.KindUnit)
		}
	}
}
