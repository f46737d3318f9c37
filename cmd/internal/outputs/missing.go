package outputs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-crawler/troupe/internal/sealed"
	"github.com/troupe-crawler/troupe/internal/tally"
)

// found counts what the folders have, to compare with the crawl's tally.
type found struct {
	lines   map[string]int64 // by the name of the node that wrote them
	linesIn map[*File]int64
	// withoutLines are the WARC files whose visits have no line. Their outcomes cannot be
	// counted, since a URL that got no answer has no record.
	withoutLines map[*File]bool
}

// LinesOf counts the JSONL lines in the files of the node with an id, or of all nodes if that is "".
// It also reports whether all visits in those files have a line.
func (c *Crawl) LinesOf(id string) (lines int64, allHaveLines bool) {
	allHaveLines = true
	for _, f := range c.files {
		if strings.Contains(f.Name, id) && c.listing.Named(f.Name) == f {
			lines, allHaveLines = lines+c.found.linesIn[f], allHaveLines && !c.found.withoutLines[f]
		}
	}
	return lines, allHaveLines
}

// Missing has a sentence, with the remedy, for each node whose outcomes are not all in the folders.
func (c *Crawl) Missing() (sentences []string) {
	type expectation struct {
		written, lost, unseen int64 // unseen: of nodes of which the folders have no file at all
		uncountable, cluster  bool
		pending               bool // some were not uploaded when the tally was taken
	}
	byName := map[string]expectation{}
	for _, t := range c.listing.tallies {
		for _, w := range t.Writers {
			if w.UnrepeatedTasks > 0 {
				sentences = append(sentences, tally.UnrepeatedNote(w.UnrepeatedTasks, Line(w.Name)))
				continue
			}
			isOwn := func(f *File) bool { return strings.Contains(f.Name, w.ID) }
			e := byName[w.Name]
			e.written, e.lost, e.cluster = e.written+w.Written, e.lost+w.Lost, t.Cluster
			e.pending = e.pending || w.Pending
			if !slices.ContainsFunc(c.files, isOwn) {
				e.unseen += w.Written - w.Lost
			}
			e.uncountable = e.uncountable || slices.ContainsFunc(c.files, func(f *File) bool { return c.found.withoutLines[f] && isOwn(f) })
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
		if missing > e.lost && e.pending {
			remedy = "its last files are not yet in the bucket; a running crawl uploads those files, or fetches their pages again if the files are lost"
		}
		if missing > 0 {
			sentences = append(sentences, fmt.Sprintf("%s missing from what %s wrote; %s", tally.Outcomes(missing), Line(name), remedy))
		}
	}
	return sentences
}

// namedAbsent is how many of the absent files a warning names.
const namedAbsent = 10

// Warn tells warn, which may be nil, of the sealed files that were moved away, of missing outcomes, and of unfinished uploads.
func (c *Crawl) Warn(warn func(string)) {
	if warn == nil {
		return
	}
	absent := slices.DeleteFunc(slices.Clone(c.listing.Absent), func(f sealed.File) bool { return strings.HasSuffix(f.Name, indexSuffix) })
	for i, f := range absent {
		switch {
		case i == namedAbsent:
			warn(fmt.Sprintf("%d more of the sealed files are in none of the folders; `troupe verify` names them all", len(absent)-i))
		case i > namedAbsent:
		case f.Uploaded != "":
			warn(fmt.Sprintf("the sealed file %s is left out, because it is only at %s", Line(f.Name), Line(f.Uploaded)))
		default:
			warn(fmt.Sprintf("the sealed file %s is missing, and is left out; if it was moved, name that folder as well", Line(f.Name)))
		}
	}
	missing := c.Missing()
	for _, sentence := range missing {
		warn(sentence)
	}
	if sentence := c.UploadsUnfinished(); sentence != "" && len(missing) == 0 {
		warn(sentence)
	}
}
