package candidates

import (
	"iter"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	stepBytes   = 1 << 20
	windowBytes = 3 << 20
	// sweepKeys is the most keys of garbage that one commit deletes, so that it stays one transaction.
	sweepKeys = 1500
)

// writer paces the steps of spills and merges. Once they have written windowBytes, they wait
// until that is replicated. So they swell neither a commit nor what a slow follower has to catch up on.
type writer struct {
	commit  *commit.Builder
	reads   *reads.Queue
	stepped func()

	open       int    // steps under way
	written    int    // bytes in this window, those of the open steps included
	lastCommit uint64 // the commit that has the last step
	replicated uint64
	swept      int // keys in the open commit
}

func (w *writer) noteCommit() { w.swept = 0 }

// advance puts spills before merges, since candidates and memory wait for a spill. While
// draining it only finishes the spills that candidates wait for, and waits for no follower.
func (w *writer) advance(lists iter.Seq[*List], draining bool) {
	if w.open == 0 && w.replicated >= w.lastCommit {
		w.written = 0
	}
	for l := range lists {
		if !l.spilling && (draining && l.Len() > 0 && !w.commit.Full() || !draining && w.written < windowBytes) {
			w.begin(l, l.set.NextSpill(stepBytes), &l.spilling)
		}
	}
	if draining {
		return
	}
	for l := range lists {
		if !l.merging && w.written < windowBytes {
			w.begin(l, l.set.NextMerge(stepBytes), &l.merging)
		}
		if deleted := l.set.Sweep(sweepKeys - w.swept); deleted > 0 {
			w.swept += deleted
			w.commit.TouchPartition(l.state)
		}
	}
}

func (w *writer) begin(l *List, step *sieve.Write, underWay *bool) {
	if step == nil {
		return
	}
	*underWay = true
	w.open++
	w.written += step.Bytes()
	w.reads.Add(&writeStep{writer: w, list: l, step: step, underWay: underWay})
}

type writeStep struct {
	writer   *writer
	list     *List
	step     *sieve.Write
	underWay *bool
}

func (s *writeStep) Do(store storage.Reader) error { return s.step.Do(store, s.list.state.ID) }

func (s *writeStep) Apply() {
	w, state := s.writer, s.list.state
	*s.underWay = false
	w.open--
	w.stepped()
	if state.Released || state.Gate.Frozen {
		return
	}
	s.list.set.FinishWrite(s.step)
	w.commit.Grow(state, s.step.Bytes())
	w.lastCommit = w.commit.Number()
}
