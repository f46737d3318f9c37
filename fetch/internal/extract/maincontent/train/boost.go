package main

import (
	"math"
	"math/rand/v2"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/score"
)

// The settings of gradient boosting. Weights are such that a page's blocks sum to about 1.
const (
	learningRate = 0.08
	leafPenalty  = 2 // the weight of a prior that each leaf is 0
	sampledRows  = 16000
	featureShare = 0.2 // of the features, which each level of a tree may choose from
)

// A trainingSet is the blocks of many pages.
type trainingSet struct {
	table            score.Table
	targets, weights []float32
}

func gather(examples []*example, features int) *trainingSet {
	set := &trainingSet{}
	for _, e := range examples {
		set.targets, set.weights = append(set.targets, e.targets...), append(set.weights, e.weights...)
	}
	set.table.Resize(len(set.targets))
	for feature := range features {
		column := set.table.Column(feature)
		for _, e := range examples {
			column = column[copy(column, e.page.Table.Column(feature)):]
		}
	}
	return set
}

// slope is the first and second derivative of the loss, summed over some rows.
type slope struct{ gradient, hessian float32 }

func (s *slope) add(t slope) { s.gradient, s.hessian = s.gradient+t.gradient, s.hessian+t.hessian }

// gain is how much the loss falls if the rows get a leaf of their own.
func (s slope) gain() float32 { return s.gradient * s.gradient / (s.hessian + leafPenalty) }

// sampled is a row that the next tree is fitted to.
type sampled struct {
	slope
	row  int32
	leaf int32
}

// fitForest fits boosted trees to the first features of the examples' blocks, with logistic loss.
func fitForest(examples []*example, features int) (forest score.Forest) {
	set := gather(examples, features)
	random := rand.New(rand.NewPCG(1, 2))
	sums := make([]int32, (len(set.targets)+7)&^7)
	var sample []sampled
	for i := range forest {
		sample = set.sample(sample[:0], sums, random)
		forest[i] = set.fitTree(sample, features, random)
		forest[i].AddTo(sums, &set.table)
	}
	return forest
}

// sample draws rows in proportion to their weight. Most rows are short links that weigh little.
func (set *trainingSet) sample(sample []sampled, sums []int32, random *rand.Rand) []sampled {
	var total float64
	for _, w := range set.weights {
		total += float64(w)
	}
	step := total / float64(sampledRows)
	left := step * random.Float64()
	for row, w := range set.weights {
		left -= float64(w)
		if left >= 0 {
			continue
		}
		var weight float32
		for ; left < 0; left += step * (0.5 + random.Float64()) {
			weight += float32(step)
		}
		p := score.Logistic(float32(sums[row]) * score.LeafUnit)
		sample = append(sample, sampled{slope: slope{weight * (p - set.targets[row]), weight * p * (1 - p)}, row: int32(row)})
	}
	return sample
}

func (set *trainingSet) fitTree(sample []sampled, features int, random *rand.Rand) (tree score.Tree) {
	for level := range tree.Splits {
		bestGain := float32(math.Inf(-1))
		for _, feature := range random.Perm(features)[:int(featureShare*float64(features))] {
			if threshold, gain := bestThreshold(sample, set.table.Column(feature), 1<<level); gain > bestGain {
				tree.Splits[level], bestGain = score.Split{Feature: uint8(feature), Threshold: threshold}, gain
			}
		}
		split := tree.Splits[level]
		column := set.table.Column(int(split.Feature))
		for i := range sample {
			if column[sample[i].row] > split.Threshold {
				sample[i].leaf |= 1 << level
			}
		}
	}
	var leaves [len(tree.Leaves)]slope
	for _, s := range sample {
		leaves[s.leaf].add(s.slope)
	}
	for i, leaf := range leaves {
		tree.Leaves[i] = quantized(-learningRate * float64(leaf.gradient/(leaf.hessian+leafPenalty)) / score.LeafUnit)
	}
	return tree
}

// bestThreshold returns the threshold in a column that gains most when it splits every leaf.
func bestThreshold(sample []sampled, column []uint8, leaves int) (threshold uint8, gain float32) {
	var histograms [1 << (score.Depth - 1)][score.Levels]slope
	for _, s := range sample {
		histograms[s.leaf][column[s.row]%score.Levels].add(s.slope)
	}
	var gains [score.Levels]float32
	for leaf := range leaves {
		var all, below slope
		for _, s := range &histograms[leaf] {
			all.add(s)
		}
		for level, s := range &histograms[leaf] {
			below.add(s)
			gains[level] += below.gain() + slope{all.gradient - below.gradient, all.hessian - below.hessian}.gain()
		}
	}
	for level, g := range gains {
		if g > gain {
			threshold, gain = uint8(level), g
		}
	}
	return threshold, gain
}
