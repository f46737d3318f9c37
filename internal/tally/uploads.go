package tally

import (
	"encoding/json"
	"slices"
	"time"
)

// MarkRunning sets RunningAt in the text of a tally file. Without RunningAt, a
// bucket would look complete from a clean stop until the next run has uploaded its first file.
func MarkRunning(saved []byte, now time.Time) ([]byte, error) {
	return edit(saved, func(t *Tally) { t.RunningAt = now.UTC() })
}

// MarkUploaded clears one node's Pending in the text of a tally file. When a cluster stops,
// its last tally is taken before the nodes upload their last files.
func MarkUploaded(saved []byte, node string) ([]byte, error) {
	return edit(saved, func(t *Tally) {
		for i, w := range t.Writers {
			t.Writers[i].Pending = w.Pending && w.ID != node
		}
	})
}

func edit(saved []byte, change func(*Tally)) ([]byte, error) {
	var t Tally
	if err := json.Unmarshal(saved, &t); err != nil {
		return nil, err
	}
	change(&t)
	return t.encode(), nil
}

// runningMark is the RunningAt of the file with a name.
type runningMark struct {
	file string
	at   time.Time
}

// UploadsUnfinished reports whether the bucket may lack some outcomes, and when that was last known.
// A node's RunningAt no longer counts once a later tally knows that the node is dead or replaced.
func (t Tally) UploadsUnfinished() (at time.Time, unfinished bool) {
	for _, mark := range t.running {
		isPresent := func(w Writer) bool { return FileName(w.ID) == mark.file && w.Folder == Present }
		if mark.at.After(at) && (mark.at.After(t.At) || slices.ContainsFunc(t.Writers, isPresent)) {
			at = mark.at
		}
	}
	if !at.IsZero() {
		return at, true
	}
	return t.At, slices.ContainsFunc(t.Writers, func(w Writer) bool { return w.Pending })
}

// noteOwnUploads keeps what the file with a name says of its own node's uploads.
func (t *Tally) noteOwnUploads(name string) {
	if !t.RunningAt.IsZero() {
		t.running = append(t.running, runningMark{name, t.RunningAt})
	}
	for _, w := range t.Writers {
		if FileName(w.ID) == name && !w.Pending {
			t.uploaded = append(t.uploaded, w)
		}
	}
}

// combine returns the later of a crawl's two tallies. A writer in it is not Pending if its own
// file says that at least as many of its outcomes are uploaded.
func combine(a, b Tally) Tally {
	if b.At.After(a.At) {
		a, b = b, a
	}
	a.uploaded, a.running = append(a.uploaded, b.uploaded...), append(a.running, b.running...)
	for i, w := range a.Writers {
		covers := func(own Writer) bool { return own.ID == w.ID && own.Name == w.Name && own.Covered >= w.Covered }
		a.Writers[i].Pending = w.Pending && !slices.ContainsFunc(a.uploaded, covers)
	}
	return a
}
