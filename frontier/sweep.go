package frontier

import (
	"bytes"
	"errors"

	"github.com/troupe-crawler/troupe/frontier/internal/ledger"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const sweepStep = 2000 // finished URLs in one read

// sweep walks a partition's finished URLs and queues some of them again. It takes the
// keys of their own before the ledger, so a URL that it has queued is not met twice.
type sweep struct {
	kind          sweepKind
	node          string
	from          []byte // the next key; nil once it is in the ledger
	segment, stop int64
	ticket        uint64 // its first read waits for this flush
	reading       bool
}

func (f *Frontier) startSweep(s *Shard, kind sweepKind, node string) {
	s.sweep = &sweep{kind: kind, node: node, from: []byte{keyDone}, stop: s.ledger.Segments(), ticket: f.Ticket()}
	f.sweeping = true
}

type sweepKind uint8

const (
	sweepFailed      sweepKind = iota
	sweepNode                  // those whose outcome one node wrote
	sweepUnscheduled           // those that finished while recrawl was off
)

func (w *sweep) wants(d *finished) bool {
	switch w.kind {
	case sweepUnscheduled:
		return !d.scheduled && revisitable(d)
	case sweepNode:
		return d.node == w.node && d.entry.Flags&queue.Sent == 0
	}
	return d.failed() && d.entry.Flags&queue.Sent == 0
}

// Retry starts to queue finished URLs again: the failed ones, or all whose outcome
// the named node wrote. A task that may not be repeated is left alone. It is done
// when Retried says so, and does not start while another is running.
func (f *Frontier) Retry(node string) bool {
	if _, done := f.Retried(); !done {
		return false
	}
	kind := sweepFailed
	if f.retried = 0; node != "" {
		kind = sweepNode
	}
	for s := range f.shards {
		f.startSweep(s, kind, node)
	}
	return true
}

// Retried returns how many URLs the last Retry has queued, and whether it is done.
func (f *Frontier) Retried() (n int64, done bool) {
	for s := range f.shards {
		if s.sweep != nil {
			return f.retried, false
		}
	}
	return f.retried, true
}

// advanceSweeps keeps a few sweeps reading.
func (f *Frontier) advanceSweeps() {
	const atOnce = 8
	f.sweeping = false
	for s := range f.shards {
		f.sweeping = f.sweeping || s.sweep != nil
		if w := s.sweep; w != nil && f.reading < atOnce && !f.Full() && !w.reading && !s.gate.Frozen && w.ticket <= f.flushes {
			w.reading = true
			f.read(&sweepRead{shard: s, sweep: *w})
		}
	}
}

// sweepRead moves its copy of the sweep one step on.
type sweepRead struct {
	shard *Shard
	sweep sweep
	found []finished
}

func (r *sweepRead) Do(store storage.Reader) error {
	if r.sweep.from == nil {
		return r.readSegment(store)
	}
	var bad error
	from, steps := r.sweep.from, 0
	r.sweep.from = nil
	err := store.Scan(r.shard.id, []byte{keyDone}, from, func(key, value []byte) bool {
		if steps++; steps > sweepStep {
			r.sweep.from = bytes.Clone(key)
			return false
		}
		if len(value) == 0 {
			return true
		}
		var d finished
		if d, bad = readFinished(value); bad == nil && r.sweep.wants(&d) {
			r.found = append(r.found, d)
		}
		return bad == nil
	})
	return errors.Join(err, bad)
}

func (r *sweepRead) readSegment(store storage.Reader) error {
	segment, err := ledger.Read(store, r.shard.id, r.sweep.segment)
	r.sweep.segment++
	for fingerprint, record := range segment.All {
		d, err := readFinished(record)
		if err != nil {
			return err
		}
		if !r.sweep.wants(&d) {
			continue
		}
		if later, err := store.Get(r.shard.id, doneKey(fingerprint)); err != nil {
			return err
		} else if later == nil {
			r.found = append(r.found, d)
		}
	}
	return err
}

func (r *sweepRead) apply(f *Frontier) {
	s := r.shard
	if s.sweep.reading = false; s.released || s.gate.Frozen {
		return
	}
	for i := range r.found {
		d := &r.found[i]
		h := f.host(s, urls.Split(d.entry.URL).Host)
		if r.sweep.kind == sweepUnscheduled {
			f.scheduleLate(h, d)
		} else {
			f.requeue(h, d)
		}
	}
	if s.sweep.from, s.sweep.segment = r.sweep.from, r.sweep.segment; s.sweep.segment == s.sweep.stop {
		if s.sweep = nil; r.sweep.kind == sweepUnscheduled {
			s.unscheduled = false
			f.touchShard(s)
		}
	}
}

func (f *Frontier) scheduleLate(h *host, d *finished) {
	more := queue.More{Visits: 1}
	if d.status >= 200 && d.status < 400 {
		more.Status, more.Last = d.status, d.entry.Extra().Last
	}
	f.queueRevisit(h, &d.entry, more, instant(d.at))
	d.scheduled = true
	f.put(h.shard, doneKey(fingerprint(&d.entry)), d.append(nil))
}

func (f *Frontier) requeue(h *host, d *finished) {
	s, old := h.shard, d.entry.Extra()
	e := d.entry
	e.Flags = queue.Again | e.Flags&(queue.Seed|queue.SeedHop)
	e.More = &queue.More{Priority: old.Priority, TaskID: old.TaskID, Payload: old.Payload}
	d.tally(&s.counts, -1)
	if d.scheduled {
		e.Flags |= queue.Single
	} else if !d.withheld() {
		h.pages--
		s.pages--
		f.spent--
	}
	f.put(s, doneKey(fingerprint(&e)), nil)
	o := h.origin(urls.Split(e.URL).Origin)
	o.verdict, o.probeAt = nil, 0
	f.enqueue(h, o, &e)
	f.schedule(h)
	f.retried++
}
