package score

import (
	"encoding/binary"
	"math"
)

// The size of a forest. A page's cost grows with Trees times Depth.
const (
	Trees = 200
	Depth = 6
)

// LeafUnit is the log-odds of a leaf whose value is 1.
const LeafUnit = 1.0 / 256

// A Forest is a sum of trees, whose result is the log-odds that a block is content.
type Forest [Trees]Tree

// A Tree is an oblivious decision tree: all nodes of one level ask the same question. The answers
// are the bits of a leaf's number, so a tree is evaluated without branches, for eight blocks at once.
type Tree struct {
	Splits [Depth]Split
	Leaves [1 << Depth]int8
}

// A Split asks whether a feature is above a threshold.
type Split struct{ Feature, Threshold uint8 }

// A Table holds the features of some blocks, column by column. Every value is below Levels.
type Table struct {
	Rows   int
	stride int // Rows, rounded up to a multiple of eight
	values []uint8
}

// Levels is the number of values that a feature can have.
const Levels = 64

// Resize makes room for rows blocks. It leaves any values in the table.
func (t *Table) Resize(rows int) {
	t.Rows, t.stride = rows, (rows+7)&^7
	t.values = resized(t.values, t.stride*Features)
}

// Column returns one feature of every block.
func (t *Table) Column(feature int) []uint8 { return t.values[feature*t.stride:][:t.Rows] }

// AddTo adds each row's leaf to sums, whose length must be Rows rounded up to a multiple of eight.
func (tree *Tree) AddTo(sums []int32, t *Table) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	// Adding 127 less the threshold sets a byte's high bit if the value is above the threshold.
	level := func(i int) ([]uint8, uint64) {
		s := tree.Splits[i]
		return t.values[int(s.Feature)*t.stride:][:len(sums)], ones * uint64(127-s.Threshold)
	}
	c0, a0 := level(0)
	c1, a1 := level(1)
	c2, a2 := level(2)
	c3, a3 := level(3)
	c4, a4 := level(4)
	c5, a5 := level(Depth - 1)
	leaves := &tree.Leaves
	for i := 0; i+8 <= len(sums); i += 8 {
		at := (load(c0[i:i+8])+a0)&highBits>>7 | (load(c1[i:i+8])+a1)&highBits>>6 |
			(load(c2[i:i+8])+a2)&highBits>>5 | (load(c3[i:i+8])+a3)&highBits>>4 |
			(load(c4[i:i+8])+a4)&highBits>>3 | (load(c5[i:i+8])+a5)&highBits>>2
		s := (*[8]int32)(sums[i : i+8])
		s[0] += int32(leaves[at&63])
		s[1] += int32(leaves[at>>8&63])
		s[2] += int32(leaves[at>>16&63])
		s[3] += int32(leaves[at>>24&63])
		s[4] += int32(leaves[at>>32&63])
		s[5] += int32(leaves[at>>40&63])
		s[6] += int32(leaves[at>>48&63])
		s[7] += int32(leaves[at>>56&63])
	}
}

func load(eight []uint8) uint64 { return binary.LittleEndian.Uint64(eight) }

// Predict sets p.Probability from the features.
func (p *Page) Predict(f *Forest) {
	p.sums = resized(p.sums, p.Table.stride)
	clear(p.sums)
	for i := range f {
		f[i].AddTo(p.sums, &p.Table)
	}
	p.Probability = resized(p.Probability, p.Table.Rows)
	for i := range p.Probability {
		p.Probability[i] = Logistic(float32(p.sums[i]) * LeafUnit)
	}
}

// Logistic turns log-odds into a probability.
func Logistic(logOdds float32) float32 { return float32(1 / (1 + math.Exp(-float64(logOdds)))) }

// resized returns a slice of length n with any contents, in s's memory if that is large enough.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}
