package admission

import (
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/candidates"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Trace is what the whole seen set, and the candidates, say of a URL or a task.
type Trace struct {
	Seen      bool         // it has been queued
	Checked   bool         // it has been queued as a link check
	Candidate *queue.Entry // nil unless it is one; a seed if there is one
}

// InMemory reports that Seen and the like are exact: nothing is spilled, and there is no candidate.
func (p *Partition) InMemory() bool { return !p.seen.keyed.Spilled() && p.candidates.Len() == 0 }

// HasCandidateTask reports whether a task may be among the candidates.
func (p *Partition) HasCandidateTask() bool { return p.candidates.Has(candidates.Task) }

// Trace returns a function that gives each entry's Trace. Unless the partition is InMemory,
// the function reads the store: on any goroutine, once every change so far is on disk.
func (p *Partition) Trace(entries ...queue.Entry) func(storage.Reader) ([]Trace, error) {
	t := &tracer{partition: p.state.ID, traces: make([]Trace, len(entries)), unknown: map[subject]int{}}
	var repeats [][2]int // the index of an entry, and of an earlier one like it
	for i := range entries {
		e := &entries[i]
		n := p.seen.name(textOf(e))
		t.traces[i] = Trace{Seen: p.seen.has(markOf(e), n), Checked: p.seen.has(markChecked, n)}
		if t.traces[i].Seen || p.InMemory() {
			continue
		}
		if first, ok := t.unknown[subjectOf(e)]; ok {
			repeats = append(repeats, [2]int{i, first})
			continue
		}
		t.unknown[subjectOf(e)] = i
		t.asked = append(t.asked, question{i, markOf(e).of(n.keyed), markChecked.of(n.keyed)})
		if t.eachCandidate == nil && p.candidates.Len() > 0 && (e.Kind != model.KindTask || p.HasCandidateTask()) {
			t.eachCandidate = p.candidates.Snapshot()
		}
	}
	return func(store storage.Reader) ([]Trace, error) {
		err := t.read(store)
		for _, repeat := range repeats {
			t.traces[repeat[0]] = t.traces[repeat[1]]
		}
		return t.traces, err
	}
}

// subject is what two entries share if they have one fingerprint.
type subject struct {
	mark mark
	text string
}

func subjectOf(e *queue.Entry) subject { return subject{markOf(e), textOf(e)} }

// question has the fingerprints that set Seen and Checked in the trace with this index.
type question struct {
	trace         int
	seen, checked uint64
}

// tracer completes the traces that memory has left open.
type tracer struct {
	partition     model.Partition
	traces        []Trace
	unknown       map[subject]int // the index in traces
	asked         []question
	eachCandidate func(storage.Reader, func(*queue.Entry)) error // nil if none can match
}

// read looks in the candidates, the log and the runs. A URL moves through those in the same order, so it cannot slip past.
func (t *tracer) read(store storage.Reader) error {
	if len(t.asked) == 0 {
		return nil
	}
	var fingerprints []uint64
	for _, q := range t.asked {
		fingerprints = append(fingerprints, q.seen, q.checked)
	}
	var found seen.Table
	if t.eachCandidate != nil { // else nothing has reached the log that memory did not have
		if err := t.eachCandidate(store, t.noteCandidate); err != nil {
			return err
		}
		if err := sieve.FindInLog(store, t.partition, fingerprints, &found); err != nil {
			return err
		}
	}
	err := sieve.FindInRuns(store, t.partition, fingerprints, &found)
	for _, q := range t.asked {
		trace := &t.traces[q.trace]
		trace.Seen, trace.Checked = found.Has(q.seen), trace.Checked || found.Has(q.checked)
	}
	return err
}

func (t *tracer) noteCandidate(e *queue.Entry) {
	if i, ok := t.unknown[subjectOf(e)]; ok && (t.traces[i].Candidate == nil || e.Flags&queue.Seed != 0) {
		t.traces[i].Candidate = new(*e)
	}
}
