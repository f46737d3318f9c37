package outputs

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/tally"
)

// found counts what the folders have, to compare with the crawl's tally.
type found struct {
	lines map[string]int64 // by the name of the node that wrote them
	// withoutLines are the WARC files whose visits have no line. Their outcomes cannot be
	// counted, since a URL that got no answer has no record.
	withoutLines map[string]bool
}

// Missing has a sentence, with the remedy, for each node whose outcomes are not all in the folders.
func (c *Crawl) Missing() (sentences []string) {
	type expectation struct {
		written, lost, unseen int64 // unseen: of nodes of which the folders have no file at all
		uncountable, cluster  bool
	}
	byName := map[string]expectation{}
	for _, t := range c.tallies {
		for _, w := range t.Writers {
			if w.UnrepeatedTasks > 0 {
				sentences = append(sentences, tally.UnrepeatedNote(w.UnrepeatedTasks, Line(w.Name)))
				continue
			}
			isOwn := func(path string) bool { return strings.Contains(filepath.Base(path), w.ID) }
			e := byName[w.Name]
			e.written, e.lost, e.cluster = e.written+w.Written, e.lost+w.Lost, t.Cluster
			if !slices.ContainsFunc(c.paths, isOwn) {
				e.unseen += w.Written - w.Lost
			}
			e.uncountable = e.uncountable || slices.ContainsFunc(c.paths, func(path string) bool { return c.found.withoutLines[path] && isOwn(path) })
			byName[w.Name] = e
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		e := byName[name]
		missing := max(e.lost, e.written-c.found.lines[name])
		if e.uncountable {
			missing = e.lost + e.unseen
		}
		remedy := tally.Remedy(Line(name), e.cluster)
		if missing > e.lost {
			remedy = "name every folder that has its files or, if they are lost, " + remedy
		}
		if missing > 0 {
			sentences = append(sentences, fmt.Sprintf("%s missing from what %s wrote; %s", tally.Outcomes(missing), Line(name), remedy))
		}
	}
	return sentences
}

// Warn passes each sentence of Missing to warn, which may be nil.
func (c *Crawl) Warn(warn func(string)) {
	if warn != nil {
		for _, sentence := range c.Missing() {
			warn(sentence)
		}
	}
}
