package score

import (
	"golang.org/x/net/html/atom"
)

// smooth gives one probability to the same field of repeated records, such as the price on each card,
// the author of each post, or the cells of a table. A page would be false if only some of them were kept.
func (p *Page) smooth() {
	blocks := p.outline.Blocks
	sums, weights := resized(p.scratch[0], len(p.paths.keys)), resized(p.scratch[1], len(p.paths.keys))
	p.scratch[0], p.scratch[1] = sums, weights
	clear(sums)
	clear(weights)
	for i := range blocks {
		weight := sqrt(float32(blocks[i].Chars))
		sums[p.path[i]] += weight * p.Probability[i]
		weights[p.path[i]] += weight
	}
	for i := range blocks {
		if p.isInRecord(i) {
			p.Probability[i] = sums[p.path[i]] / weights[p.path[i]]
		}
	}
}

// minRecords is how many groups on one path make a series of records.
const minRecords = 3

func (p *Page) isInRecord(block int) bool {
	switch p.outline.Blocks[block].Tag {
	case atom.Td, atom.Th, atom.Dt, atom.Dd:
		return true
	}
	return p.Groups[p.GroupOf[block]].alike >= minRecords
}
