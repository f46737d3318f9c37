package parse

import (
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

const (
	slabLength     = 256 // no less than the attributes of one token
	nodeBytes      = 104
	attributeBytes = 48
	slabBytes      = slabLength * nodeBytes
	// maxKeptSlabs bounds what one huge page leaves in the pool.
	maxKeptSlabs = 64
)

// slabs hands out values from arrays that are used again for the next page.
type slabs[T any] struct {
	all  []*[slabLength]T
	used int // of all
	free []T // the rest of the last used one
}

// take returns n zero values. It charges the meter for each slab that it starts, and
// leaves it to the builder's loop to stop if that was too much.
func (s *slabs[T]) take(n, bytesEach int, meter *budget.Meter) []T {
	if len(s.free) < n {
		_ = meter.Use(slabLength * bytesEach)
		if s.used == len(s.all) {
			s.all = append(s.all, new([slabLength]T))
		}
		s.free = s.all[s.used][:]
		s.used++
	}
	values := s.free[:n:n]
	s.free = s.free[n:]
	return values
}

func (s *slabs[T]) reset() {
	if len(s.all) > maxKeptSlabs {
		*s = slabs[T]{}
	}
	for _, slab := range s.all[:s.used] {
		clear(slab[:])
	}
	s.used, s.free = 0, nil
}

// nodeStore makes the nodes of one tree.
type nodeStore struct {
	meter      *budget.Meter
	nodes      slabs[html.Node]
	attributes slabs[html.Attribute]

	// Invariant: until flushText, the text of the node growing is in grown, not in its
	// Data. Joining strings instead would be quadratic in a text of many pieces.
	growing *html.Node
	grown   []byte
}

func (s *nodeStore) newNode(kind html.NodeType, data string) *html.Node {
	n := &s.nodes.take(1, nodeBytes, s.meter)[0]
	n.Type, n.Data = kind, data
	return n
}

func (s *nodeStore) newElement(token *html.Token) *html.Node {
	n := s.newNode(html.ElementNode, token.Data)
	n.DataAtom = token.DataAtom
	if len(token.Attr) > 0 {
		n.Attr = s.attributes.take(len(token.Attr), attributeBytes, s.meter)
		copy(n.Attr, token.Attr)
	}
	return n
}

// clone returns an empty element that shares n's attributes.
func (s *nodeStore) clone(n *html.Node) *html.Node {
	c := s.newNode(html.ElementNode, n.Data)
	c.DataAtom, c.Attr = n.DataAtom, n.Attr
	return c
}

// extendText adds to a text node.
func (s *nodeStore) extendText(n *html.Node, text string) {
	if s.growing != n {
		s.flushText()
		s.growing, s.grown = n, append(s.grown[:0], n.Data...)
	}
	s.grown = append(s.grown, text...)
}

func (s *nodeStore) flushText() {
	if s.growing != nil && s.meter.Use(len(s.grown)) == nil {
		s.growing.Data = string(s.grown)
	}
	s.growing = nil
}

func (s *nodeStore) reset() {
	s.nodes.reset()
	s.attributes.reset()
	s.meter, s.growing, s.grown = nil, nil, nil
}
