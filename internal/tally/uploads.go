package tally

import (
	"encoding/json"
	"slices"
	"time"
)

// MarkRunning returns a saved Tally that says that the run goes on at a time. Without that, a
// bucket would look complete from a clean stop until the next run has uploaded its first file.
func MarkRunning(saved []byte, now time.Time) ([]byte, error) {
	return edit(saved, func(t *Tally) { t.RunningAt = now.UTC() })
}

// MarkUploaded returns a saved Tally in which the node with an id has nothing left to upload.
// The nodes of a cluster that stops upload their last files after they have last heard of each other.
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

// UploadsUnfinished reports whether the bucket may lack some outcomes, and when that was last known.
// A node that died long ago does not count, once a later tally has none of its outcomes as Pending.
func (t Tally) UploadsUnfinished() (at time.Time, unfinished bool) {
	if t.RunningAt.After(t.At) {
		return t.RunningAt, true
	}
	return t.At, slices.ContainsFunc(t.Writers, func(w Writer) bool { return w.Pending })
}

// noteOwnUploads keeps what the file with a name says of its own node's uploads.
func (t *Tally) noteOwnUploads(name string) {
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
	if b.RunningAt.After(a.RunningAt) {
		a.RunningAt = b.RunningAt
	}
	a.uploaded = append(a.uploaded, b.uploaded...)
	for i, w := range a.Writers {
		covers := func(own Writer) bool { return own.ID == w.ID && own.Name == w.Name && own.Covered >= w.Covered }
		a.Writers[i].Pending = w.Pending && !slices.ContainsFunc(a.uploaded, covers)
	}
	return a
}
