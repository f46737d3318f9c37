// Package writer writes parts of a page's tree as plain text or as Markdown.
//
// It decides what each element means to a reader: a heading, a code listing, a formula,
// a note. It leaves to its caller which parts are content and which are hidden, and never
// changes the tree. The Markdown is CommonMark with GitHub's tables and strike-through,
// and with TeX between dollar signs. No converter is used, since the one that was measured
// altered code, was quadratic in nested quotes, and was too slow (docs/performance.md).
// Start with [Text] and [Markdown].
package writer

import (
	"golang.org/x/net/html"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/budget"
)

// Content is what to write.
type Content struct {
	Roots []*html.Node        // in document order
	Omit  map[*html.Node]bool // nodes below Roots that are left out
}

// source is what both writers know of the page.
type source struct {
	omit    map[*html.Node]bool
	meter   *budget.Meter
	charged int // bytes of buffers that the meter knows of

	tabLabels map[*html.Node]*html.Node // by panel
}

// withinBudget charges the meter for the growth of a writer's buffers, which now take
// size bytes, and reports whether the writer may go on.
func (s *source) withinBudget(size int) bool {
	if size <= s.charged {
		return s.meter.Err() == nil
	}
	growth := size - s.charged
	s.charged = size
	return s.meter.Use(growth) == nil
}

// outputCopies is how often a writer's output is in memory at once: in its buffer,
// as a string, and as JSON.
const outputCopies = 3

// gap is the white space that is due before the next text. The widest one asked for wins.
type gap uint8

const (
	noGap gap = iota
	spaceGap
	lineGap
	paragraphGap
)

func (g *gap) widen(to gap) { *g = max(*g, to) }

// addBreak takes a br element. Two in a row end a paragraph.
func (g *gap) addBreak() {
	if *g >= lineGap {
		*g = paragraphGap
	} else {
		*g = lineGap
	}
}
