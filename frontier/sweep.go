package frontier

import (
	"bytes"
	"errors"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const sweepStep = 2000 // finished URLs in one read

// sweep walks a partition's finished URLs and queues some of them again.
type sweep struct {
	kind    sweepKind
	node    string
	from    []byte
	ticket  uint64 // its first read waits for this flush
	reading bool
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
	f.retried, f.sweeping = 0, true
	for s := range f.shards {
		s.sweep = &sweep{kind: sweepFailed, node: node, ticket: f.Ticket()}
		if node != "" {
			s.sweep.kind = sweepNode
		}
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

type sweepRead struct {
	shard *Shard
	sweep sweep
	found []finished
	next  []byte // nil at the end
}

func (r *sweepRead) Do(store model.Reader) error {
	var bad error
	steps := 0
	err := store.Scan(r.shard.id, []byte{keyDone}, r.sweep.from, func(key, value []byte) bool {
		if steps++; steps > sweepStep {
			r.next = bytes.Clone(key)
			return false
		}
		var d finished
		if d, bad = readFinished(value); bad == nil && r.sweep.wants(&d) {
			r.found = append(r.found, d)
		}
		return bad == nil
	})
	return errors.Join(err, bad)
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
	if s.sweep.from = r.next; r.next == nil {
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
	key := doneKey(fingerprint(&d.entry))
	f.put(h.shard, key[:], d.append(nil))
}

func (f *Frontier) requeue(h *host, d *finished) {
	s, old := h.shard, d.entry.Extra()
	e := d.entry
	e.Flags &= queue.Seed | queue.SeedHop
	e.More = &queue.More{Priority: old.Priority, TaskID: old.TaskID, Payload: old.Payload}
	d.tally(&s.counts, -1)
	if d.scheduled {
		e.Flags |= queue.Single
	} else if !d.withheld() {
		h.pages--
		s.pages--
		f.spent--
	}
	key := doneKey(fingerprint(&e))
	s.ops = s.ops.Delete(key[:])
	o := h.origin(urls.Split(e.URL).Origin)
	o.verdict, o.probeAt = nil, 0
	f.enqueue(h, o, &e)
	f.schedule(h)
	f.retried++
}
