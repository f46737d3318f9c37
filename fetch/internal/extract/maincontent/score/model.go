// Package score gives each block of a page the probability that it is main content.
//
// A [Model] works in three steps. Two linear models rate the words of class names and of text.
// A forest of boosted trees then scores each block from those ratings and from its own and its
// ancestors' measures. Further forests score each block again, knowing what the forest before
// made of its neighbours and its containers. The program in ../train makes the weights.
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

// Rounds is how many forests score a page, one after the other.
const Rounds = 2

// A Model is a set of weights. It is safe for concurrent use.
type Model struct {
	Words   WordWeights
	Forests [Rounds]Forest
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
	for round := range m.Forests {
		if round > 0 {
			p.MeasureContext()
		}
		p.Predict(&m.Forests[round])
	}
}
