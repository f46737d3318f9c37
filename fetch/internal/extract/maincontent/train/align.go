package main

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/troupe-crawler/troupe/fetch/internal/extract/maincontent/outline"
)

// words splits text as the benchmarks do.
func words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsNumber(c) })
}

// minRun is the fewest words that are matched regardless of where blocks and lines end.
const minRun = 3

// align finds the label's text in the page, and sets the blocks' targets and weights. Each word of
// the label is matched at most once, and the longest runs of words go first. So a teaser that
// repeats a sentence of the article does not count as content.
func (e *example) align() {
	var page []string
	starts := make([]int, len(e.texts)+1)
	for i, text := range e.texts {
		page = append(page, words(strings.ToLower(text))...)
		starts[i+1] = len(page)
	}
	var wanted []string
	lines := map[string][]int{} // where each line starts in wanted
	for line := range strings.Lines(strings.ToLower(e.Text)) {
		w := words(line)
		lines[strings.Join(w, " ")] = append(lines[strings.Join(w, " ")], len(wanted))
		wanted = append(wanted, w...)
	}
	m := matching{make([]bool, len(page)), make([]bool, len(wanted))}
	runs := commonRuns(page, wanted)
	const sure = 6 // a run of this many words is no accident
	for _, r := range runs {
		if r.length >= sure {
			m.take(r, sure)
		}
	}
	for _, r := range runs {
		_, atStart := slices.BinarySearch(starts, r.page)
		_, atEnd := slices.BinarySearch(starts, r.page+r.length)
		if r.length > minRun || atStart || atEnd {
			m.take(r, minRun)
		}
	}
	// A short block counts if it is a whole line of the label. Blocks next to matches go first.
	for _, anywhere := range []bool{false, true} {
		for i := range e.texts {
			start, end := starts[i], starts[i+1]
			if anywhere || slices.Contains(m.page[max(start-12, 0):min(end+12, len(page))], true) {
				for _, at := range lines[strings.Join(page[start:end], " ")] {
					m.take(run{start, at, end - start}, end-start)
				}
			}
		}
	}

	e.targets, e.weights = make([]float32, len(e.texts)), make([]float32, len(e.texts))
	found := countTrue(m.page)
	// A page's F1 changes with a block's share of the wanted text. A label that is mostly not on
	// the page says little about the page's blocks.
	pageWeight := float64(found) / float64(len(wanted)+1) / (float64(found) + 0.1*float64(len(page)) + 50)
	if e.set == articles {
		pageWeight *= articleWeight
	}
	for i := range e.texts {
		if length := starts[i+1] - starts[i]; length > 0 {
			e.targets[i] = float32(countTrue(m.page[starts[i]:starts[i+1]])) / float32(length)
			e.weights[i] = float32(pageWeight * math.Pow(float64(length), 0.75))
		}
	}
}

// forgetTail takes the weight from what follows the label in a long manual or thread. Many such
// labels simply stop after some thousand words, and the model must not learn to do the same.
func (e *example) forgetTail() {
	if e.Kind != "documentation" && e.Kind != "forum" {
		return
	}
	matched := outline.Span{Start: -1}
	for i, target := range e.targets {
		if target > 0.5 && e.outline.Blocks[i].Chars > 40 {
			matched.End = int32(i + 1)
			if matched.Start < 0 {
				matched.Start = int32(i)
			}
		}
	}
	if matched.Start < 0 {
		return
	}
	g := &e.page.Groups[e.page.GroupOf[matched.Start]]
	for !g.Blocks.Has(matched.End - 1) {
		g = &e.page.Groups[g.Parent]
	}
	if tail := (outline.Span{Start: matched.End, End: g.Blocks.End}); 3*e.page.Chars(tail) > e.page.Chars(matched) {
		clear(e.weights[tail.Start:tail.End])
	}
}

// articleWeight makes up for the article set's being much the smaller.
const articleWeight = 2

func countTrue(flags []bool) (count int) {
	for _, flag := range flags {
		if flag {
			count++
		}
	}
	return count
}

// A run is a stretch of words that the page and the label share.
type run struct{ page, wanted, length int }

// commonRuns returns the maximal runs of at least minRun words, longest first.
func commonRuns(page, wanted []string) (runs []run) {
	const maxPlaces = 40
	places := map[[minRun]string][]int{}
	for j := 0; j+minRun <= len(wanted); j++ {
		if key := [minRun]string(wanted[j:]); len(places[key]) < maxPlaces {
			places[key] = append(places[key], j)
		}
	}
	for i := 0; i+minRun <= len(page); i++ {
		for _, j := range places[[minRun]string(page[i:])] {
			if i > 0 && j > 0 && page[i-1] == wanted[j-1] {
				continue
			}
			length := minRun
			for i+length < len(page) && j+length < len(wanted) && page[i+length] == wanted[j+length] {
				length++
			}
			runs = append(runs, run{i, j, length})
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(b.length, a.length) })
	return runs
}

// matching records which words of the page and of the label are matched.
type matching struct{ page, wanted []bool }

// take matches each stretch of a run that is free on both sides and has at least least words.
func (m matching) take(r run, least int) {
	for start := 0; start < r.length; start++ {
		end := start
		for end < r.length && !m.page[r.page+end] && !m.wanted[r.wanted+end] {
			end++
		}
		if end-start >= least {
			for k := start; k < end; k++ {
				m.page[r.page+k], m.wanted[r.wanted+k] = true, true
			}
		}
		start = end
	}
}
