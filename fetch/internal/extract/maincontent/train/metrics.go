package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// overlap is the size of two bags and of what they share.
type overlap struct{ both, got, wanted float64 }

func overlapOf(got, wanted []string) overlap {
	bag := make(map[string]int, len(wanted))
	for _, item := range wanted {
		bag[item]++
	}
	o := overlap{got: float64(len(got)), wanted: float64(len(wanted))}
	for _, item := range got {
		if bag[item] > 0 {
			bag[item]--
			o.both++
		}
	}
	return o
}

func (o overlap) f1() float64 {
	if o.got+o.wanted == 0 {
		return 1
	}
	return 2 * o.both / (o.got + o.wanted)
}

// shingles returns each run of four words, which is what the article benchmark compares.
func shingles(w []string) (runs []string) {
	for i := 0; i < len(w) && (i == 0 || i+4 <= len(w)); i++ {
		runs = append(runs, strings.Join(w[i:min(i+4, len(w))], " "))
	}
	return runs
}

// compare measures the text of the kept blocks against the label, as the page's benchmark does.
func (e *example) compare(keep []bool) overlap {
	var got []string
	for i, kept := range keep {
		if kept {
			got = append(got, e.blockWords[i]...)
		}
	}
	if e.set == articles {
		return overlapOf(shingles(got), shingles(e.labelWords))
	}
	return overlapOf(got, e.labelWords)
}

// wordsOf splits text as the page's benchmark does. Only the mixed set ignores case.
func (e *example) wordsOf(text string) []string {
	if e.set == mixed {
		text = strings.ToLower(text)
	}
	return words(text)
}

type mean struct{ sum, count float64 }

func (m *mean) add(x float64)  { m.sum, m.count = m.sum+x, m.count+1 }
func (m *mean) value() float64 { return m.sum / max(m.count, 1) }

// summary gives each benchmark's score. For articles that is the F1 of the mean precision and the
// mean recall; for mixed pages it is the mean of the pages' F1.
func summary(examples []*example, keep func(*example) []bool) string {
	var precision, recall, all mean
	kinds := map[string]*mean{}
	for _, e := range examples {
		o := e.compare(keep(e))
		if e.set == articles {
			if o.got > 0 {
				precision.add(o.both / o.got)
			}
			recall.add(o.both / max(o.wanted, 1))
			continue
		}
		if kinds[e.Kind] == nil {
			kinds[e.Kind] = &mean{}
		}
		kinds[e.Kind].add(o.f1())
		all.add(o.f1())
	}
	p, r := precision.value(), recall.value()
	text := fmt.Sprintf("articles %.4f (precision %.3f, recall %.3f), mixed %.4f:", 2*p*r/(p+r), p, r, all.value())
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		text += fmt.Sprintf(" %s %.3f", kind, kinds[kind].value())
	}
	return text
}
