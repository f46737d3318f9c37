package score

import "github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"

const (
	nearFeatures = 18
	groupContext = 3
)

// expected holds, for each block, the expected characters of content before it.
type expected []float32

func (e expected) in(s outline.Span) float32 { return e[s.End] - e[s.Start] }

// MeasureContext fills in the features that come from the probabilities of the first forest.
func (p *Page) MeasureContext() {
	blocks, probability := p.outline.Blocks, p.Probability
	count := int32(len(blocks))
	content := expected(resized(p.scratch[0], len(blocks)+1))
	pathContent, pathChars := resized(p.scratch[1], len(p.paths.keys)), resized(p.scratch[2], len(p.paths.keys))
	after := resized(p.scratch[3], len(blocks))
	p.scratch = [...][]float32{content, pathContent, pathChars, after}
	clear(pathContent)
	clear(pathChars)
	content[0] = 0
	for i := range blocks {
		chars := float32(blocks[i].Chars)
		content[i+1] = content[i] + chars*probability[i]
		pathContent[p.path[i]] += chars * probability[i]
		pathChars[p.path[i]] += chars
	}
	var trend float32
	for i := count - 1; i >= 0; i-- {
		after[i] = trend
		trend = follow(trend, probability[i], blocks[i].Chars)
	}
	total := content[count] + 1
	density := func(s outline.Span) uint8 { return unitLevel(content.in(s) / float32(p.Chars(s)+1)) }
	for i := range p.Groups {
		s := p.Groups[i].Blocks
		p.rows[i] = groupRow{density(s), unitLevel(content.in(s) / total), unitLevel(probability[s.Start])}
	}
	core := p.coreGroup(content).Blocks

	trend = 0
	var sectionEnd int32
	for i := range count {
		for sectionEnd < count && p.section[sectionEnd] <= p.section[i] {
			sectionEnd++
		}
		var fromCore int32
		if i < core.Start {
			fromCore = i - core.Start
		} else if i >= core.End {
			fromCore = i - core.End + 1
		}
		r := p.row(int(i), FirstRoundFeatures)
		r.putAll((&[nearFeatures]uint8{
			unitLevel(probability[i]),
			unitLevel(probability[max(i-1, 0)]),
			unitLevel(probability[min(i+1, count-1)]),
			density(outline.Span{Start: max(i-4, 0), End: i}),
			density(outline.Span{Start: i + 1, End: min(i+5, count)}),
			unitLevel(trend),
			unitLevel(after[i]),
			unitLevel(min(trend, after[i])),
			unitLevel(sqrt(content[i] / total)),
			unitLevel(sqrt(max(0, content[count]-content[i+1]) / total)),
			unitLevel(pathContent[p.path[i]] / pathChars[p.path[i]]),
			unitLevel(sqrt(pathContent[p.path[i]] / total)),
			density(outline.Span{Start: p.section[i], End: sectionEnd}),
			unitLevel(probability[p.section[i]]),
			signedLevel(fromCore),
			density(core) / 4,
			logLevel(int32(total)) / 2,
			unitLevel(content.in(core)/total) / 4,
		})[:])
		for g, up := p.GroupOf[i], 0; up < ancestors; g, up = p.Groups[g].Parent, up+1 {
			r.putAll(p.rows[g][:groupContext])
		}
		trend = follow(trend, probability[i], blocks[i].Chars)
	}
}

// follow moves a running mean towards a block's probability, the further the longer the block is.
func follow(mean, probability float32, chars int32) float32 {
	const halfway = 200
	return mean + (probability-mean)*float32(chars)/float32(chars+halfway)
}

// coreGroup returns the group that would have the best expected F1 if it were kept whole.
func (p *Page) coreGroup(content expected) *Group {
	total := content[len(content)-1]
	best, bestF1 := &p.Groups[0], float32(0)
	for i := range p.Groups {
		g := &p.Groups[i]
		if f1 := content.in(g.Blocks) / (float32(p.Chars(g.Blocks)) + total); f1 > bestF1 {
			best, bestF1 = g, f1
		}
	}
	return best
}
