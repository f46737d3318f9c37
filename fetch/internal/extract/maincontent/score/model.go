// Package score gives each block of a page the probability that it is main content.
//
// A [Model] works in three steps. Linear models rate the words of class names and of text, and tell
// the page's kind. A forest of boosted trees then scores each block from those ratings and from its own
// and its containers' measures. A second forest scores each block again, knowing what the first made
// of its neighbours and its containers.
//
// The program in ../train makes the weights. They must be made again after any change to the features.
package score

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// A Model is a set of weights. It is safe for concurrent use.
type Model struct {
	Words         WordWeights
	First, Second Forest
}

//go:embed weights.bin
var weights []byte

// Trained returns the model that is built into the program.
var Trained = sync.OnceValue(func() *Model {
	m, err := ReadModel(bytes.NewReader(weights))
	if err != nil {
		panic(err) // a test reads the same bytes
	}
	return m
})

// ReadModel reads what Write wrote.
func ReadModel(r io.Reader) (*Model, error) {
	m := &Model{}
	if err := binary.Read(r, binary.LittleEndian, m); err != nil {
		return nil, fmt.Errorf("reading the weights of the main-content model: %w", err)
	}
	return m, nil
}

// Write writes the model's fields in order, in little-endian form.
func (m *Model) Write(w io.Writer) error { return binary.Write(w, binary.LittleEndian, m) }

// Score fills in p.Probability for an outline.
func (m *Model) Score(p *Page, o *outline.Outline) {
	if len(o.Blocks) == 0 {
		return
	}
	p.Measure(o)
	p.RateWords(&m.Words)
	p.Predict(&m.First)
	p.MeasureContext()
	p.first = append(p.first[:0], p.Probability...)
	p.Predict(&m.Second)
	// The forests make different mistakes, so their mean is better than the second alone.
	const firstShare = 0.4
	for i, first := range p.first {
		p.Probability[i] += firstShare * (first - p.Probability[i])
	}
	p.smooth()
}
