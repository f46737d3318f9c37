// Package tally says how many outcomes each node has written, and which of them are missing.
//
// A running crawl saves its [Tally] beside its output files, so that the offline tools can
// tell whether the folders that they were given are complete.
package tally

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// Tally covers a whole crawl at one moment.
type Tally struct {
	Crawl   string    `json:"crawl"` // its id
	Cluster bool      `json:"cluster"`
	At      time.Time `json:"at"`
	Writers []Writer  `json:"writers"`
	// RunningAt is set only in a bucket. It is when the node sent this file, with its run or its uploads unfinished.
	RunningAt time.Time `json:"running_at,omitzero"`

	// Merge collects these from every node's tally file, not only from the latest.
	uploaded []Writer      // each node that has nothing left to upload, as its own file counts it
	running  []runningMark // each file's RunningAt, if it has one
}

// Writer is a node that has written outcomes, under one name.
type Writer struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Written int64  `json:"written"`
	// Lost is how many of them the node itself says that it no longer has.
	Lost   int64  `json:"lost,omitempty"`
	Folder Folder `json:"folder,omitempty"`
	// Covered is how many of them are in a bucket, or will be fetched again if they never get there.
	Covered int64 `json:"covered,omitempty"`
	// Pending says that some of those were not known to be in the bucket.
	Pending bool `json:"pending,omitempty"`
	// UnrepeatedTasks is how many tasks a retry of the name did not queue. An entry that has any has only a Name besides.
	UnrepeatedTasks int64 `json:"unrepeated_tasks,omitempty"`
}

// Folder is what the crawl knows of a writer's folder.
type Folder string

// The states of a folder.
const (
	Present  Folder = "present"  // its node runs, or has stopped in good order
	Absent   Folder = "absent"   // its node is dead or forgotten
	Replaced Folder = "replaced" // a node with the same name has joined with another folder
)

// New builds a Tally from the writers that have outcomes. folderOf may be nil if all are Present.
func New(crawl string, cluster bool, writers []*wire.Writer, folderOf func(*wire.Writer) Folder) Tally {
	t := Tally{Crawl: crawl, Cluster: cluster, At: time.Now().UTC(), Writers: []Writer{}}
	for _, w := range writers {
		if w.Written <= 0 {
			continue
		}
		if w.Node == wire.UnrepeatedTasks {
			t.Writers = append(t.Writers, Writer{Name: w.Name, UnrepeatedTasks: w.Written})
			continue
		}
		writer := Writer{ID: w.Node, Name: w.Name, Written: w.Written, Folder: Present, Covered: w.Covered, Pending: w.Pending}
		if folderOf != nil {
			writer.Folder = folderOf(w)
		}
		if w.Kept != nil {
			writer.Lost = max(0, w.Written-*w.Kept)
		}
		t.Writers = append(t.Writers, writer)
	}
	return t
}

// Missing counts the outcomes that are in no folder that the crawl knows of.
func (t Tally) Missing() (n int64) {
	for _, w := range t.Writers {
		if w.Folder == Replaced {
			n += w.Written - w.Covered
		} else {
			n += w.Lost + w.UnrepeatedTasks
		}
	}
	return n
}

// Notes has a sentence, with the remedy, for each writer whose outcomes are or may be missing.
func (t Tally) Notes() (notes []string) {
	var pending []string // the names of the nodes that went down with files to upload
	for _, w := range t.Writers {
		remedy := Remedy(w.Name, t.Cluster)
		switch {
		case w.UnrepeatedTasks > 0:
			notes = append(notes, UnrepeatedNote(w.UnrepeatedTasks, w.Name))
		case w.Folder != Present && w.Covered == w.Written:
			if w.Pending {
				pending = append(pending, w.Name)
			}
		case w.Folder == Replaced:
			notes = append(notes, fmt.Sprintf("%s missing, because %s came back with an empty folder; unless you have kept its old output, %s",
				Outcomes(w.Written-w.Covered), w.Name, remedy))
		case w.Lost > 0:
			notes = append(notes, fmt.Sprintf("%s missing from the output of %s, which has lost a file or was restored from a backup; %s",
				Outcomes(w.Lost), w.Name, remedy))
		case w.Folder == Absent:
			notes = append(notes, fmt.Sprintf("%s only in the output of %s, which is down; if its folder is lost, %s",
				Outcomes(w.Written-w.Covered), w.Name, remedy))
		}
	}
	if len(pending) > 0 {
		slices.Sort(pending)
		notes = append(notes, english.WordSeries(slices.Compact(pending), "and")+
			" went down with output that was not yet in the bucket; the crawl does not finish until those pages are uploaded or fetched again")
	}
	return notes
}

// UnrepeatedNote is the sentence about n tasks that a retry of the node with a name did not queue.
// n is an upper bound: if the node lost only part of its output, the crawl cannot tell which part.
func UnrepeatedNote(n int64, name string) string {
	return fmt.Sprintf("up to %s still missing from what %s wrote, because a retry does not queue tasks that may not be sent twice; "+
		"`troupe task ID` shows the result of each", Outcomes(n), name)
}

// Outcomes starts a sentence with a number of outcomes and its verb.
func Outcomes(n int64) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), "outcome is", "outcomes are")
}

// Remedy says how to get back the outcomes of the node with a name.
func Remedy(name string, cluster bool) string {
	if strings.ContainsAny(name, " \t'\"\\;&|<>()*?#") {
		name = strconv.Quote(name)
	}
	when := ", and run the crawl"
	if cluster {
		when = " while the cluster runs (start every node of a finished one with --daemon)"
	}
	return "fetch them again with `troupe retry --node " + name + "`" + when
}
