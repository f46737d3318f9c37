// Package history keeps a record of each finished URL in the store, and none in memory.
// It finds one by its fingerprint, or scans them all. Start with [History.Add].
package history

import (
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/recordlog"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// packsAtOnce bounds what packing adds to one commit.
const packsAtOnce = 4

// Partition is one partition's records.
//
// Invariant: a URL is in the log at most once, with its first outcome. Any later record
// has a key of its own, which overrules the log and is overwritten in place; an empty
// one says that the URL is queued again. Tasks have only such keys, since programs poll
// for them.
type Partition struct {
	state   *partition.State
	log     recordlog.Log
	latest  latest
	packing bool  // a read that packs the log is open
	scan    *scan // nil unless one is running
}

// NewPartition returns the history of a partition, given its stored log.
func NewPartition(s *partition.State, log recordlog.Log) *Partition {
	return &Partition{state: s, log: log}
}

// Flush adds the new records to ops.
func (p *Partition) Flush(ops storage.Ops) storage.Ops { return p.latest.flush(p.log.Flush(ops)) }

// AppendCursor adds what the log needs to be found again.
func (p *Partition) AppendCursor(b []byte) []byte { return p.log.AppendCursor(b) }

// History holds the records of the owned partitions.
type History struct {
	// InstallHosts brings dormant hosts into memory for a scan. It is set once, before use.
	InstallHosts func(*partition.Lookup)

	commit *commit.Builder
	reads  *reads.Queue

	partitions [model.Partitions]*Partition
	packing    int // partitions whose packing is set
	scanning   int // partitions that have a scan
	scanReads  int // open reads of scans
	buffer     []byte
}

// New returns a History without partitions.
func New(next *commit.Builder, q *reads.Queue) *History { return &History{commit: next, reads: q} }

// Adopt takes on a partition.
func (h *History) Adopt(p *Partition) { h.partitions[p.state.ID] = p }

// Release forgets a partition, and ends its scan.
func (h *History) Release(id model.Partition) {
	h.endScan(h.partitions[id])
	h.partitions[id] = nil
}

// Add stores the record of a visit that has just ended.
func (h *History) Add(s *partition.State, fingerprint uint64, r *Record) {
	e := &r.Entry
	if e.Kind == model.KindTask || e.Flags&(queue.Requeued|queue.ExtraVisit) != 0 || e.Extra().Visits > 0 {
		h.Replace(s, fingerprint, r)
		return
	}
	h.buffer = r.append(h.buffer[:0])
	s.Unflushed.Ops = h.partitions[s.ID].log.Add(s.Unflushed.Ops, fingerprint, h.buffer)
	h.commit.Grow(s, len(h.buffer))
}

// Replace overrules a URL's record.
func (h *History) Replace(s *partition.State, fingerprint uint64, r *Record) {
	if !r.Failed() {
		h.partitions[s.ID].latest.remove(fingerprint)
	}
	h.buffer = r.append(h.buffer[:0])
	h.commit.Put(s, recordKey(fingerprint), h.buffer)
}

// Withdraw hides the record of a URL that is queued again.
func (h *History) Withdraw(s *partition.State, fingerprint uint64) {
	h.partitions[s.ID].latest.remove(fingerprint)
	h.commit.Put(s, recordKey(fingerprint), nil)
}

// Finder looks up one partition's records. It may be used on any goroutine.
type Finder struct {
	partition model.Partition
	Log       recordlog.Cursor
}

// Finder returns a Finder that sees every record added so far, once those are committed.
func (h *History) Finder(s *partition.State) Finder {
	return Finder{s.ID, h.partitions[s.ID].log.Cursor}
}

// Find returns a URL's latest record, or nil if it has none. It may read the index of the whole log.
func (f Finder) Find(store storage.Reader, fingerprint uint64) (*Record, error) {
	value, err := store.Get(f.partition, recordKey(fingerprint))
	if value == nil && err == nil {
		value, err = f.Log.Find(store, f.partition, fingerprint)
	}
	return decodeFound(value, err)
}

// FindTask is Find for a task, which takes one read.
func (f Finder) FindTask(store storage.Reader, fingerprint uint64) (*Record, error) {
	return decodeFound(store.Get(f.partition, recordKey(fingerprint)))
}

func decodeFound(value []byte, err error) (*Record, error) {
	if len(value) == 0 || err != nil {
		return nil, err
	}
	r, err := Decode(value)
	return &r, err
}

// StartPacking asks for the full segments of the logs, to compress them. It must run
// right after a flush, when the store has all of them.
func (h *History) StartPacking() {
	for _, p := range &h.partitions {
		if p != nil && p.log.Full() && !p.packing && !p.state.Gate.Frozen && h.packing < packsAtOnce {
			p.packing = true
			h.packing++
			h.reads.Add(&packRead{history: h, partition: p, cursor: p.log.Cursor})
		}
	}
}

type packRead struct {
	history   *History
	partition *Partition
	cursor    recordlog.Cursor
	packing   recordlog.Packing
}

func (r *packRead) Do(store storage.Reader) (err error) {
	r.packing, err = r.cursor.Pack(store, r.partition.state.ID)
	return err
}

func (r *packRead) Apply() {
	r.history.packing--
	r.partition.packing = false
	s := r.partition.state
	if s.Released || s.Gate.Frozen {
		return
	}
	ops := r.partition.log.Apply(r.packing)
	s.Unflushed.Ops = append(s.Unflushed.Ops, ops...)
	r.history.commit.Grow(s, len(ops))
}
