// Package commit collects what the parts of a frontier change, until the next flush
// takes it all as one commit.
package commit

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxPending is how far fetching may run ahead of the commit, in bytes.
const maxPending = 16 << 20

// Builder is the next commit.
//
// Invariant: whoever changes anything stored tells the Builder in the same call of the
// frontier. So an outcome, the links that it brought and the cursors that it moved are
// durable together or not at all.
type Builder struct {
	partitions []*partition.State // those whose Unflushed.Listed is set
	records    []storage.Record
	pending    int // bytes, roughly; 0 only if nothing has changed
	flushed    uint64
}

// New returns an empty Builder. The store as it was loaded counts as commit 1.
func New() *Builder { return &Builder{flushed: 1} }

// Touch notes that a host's record, lanes or cookies have changed.
func (b *Builder) Touch(h *partition.Host) {
	const record = 200
	if h.Unflushed {
		return
	}
	h.Unflushed = true
	h.Partition.Unflushed.Hosts = append(h.Partition.Unflushed.Hosts, h)
	b.Grow(h.Partition, record)
}

// TouchPartition notes that a partition's totals or cursors have changed.
func (b *Builder) TouchPartition(s *partition.State) {
	if !s.Unflushed.Listed {
		s.Unflushed.Listed = true
		b.partitions = append(b.partitions, s)
		b.pending++
	}
}

// Grow is TouchPartition for a change of about that many bytes.
func (b *Builder) Grow(s *partition.State, bytes int) {
	b.pending += bytes
	b.TouchPartition(s)
}

// Put stores a value.
func (b *Builder) Put(s *partition.State, key, value []byte) {
	s.Unflushed.Ops = s.Unflushed.Ops.Put(key, value)
	b.Grow(s, len(key)+len(value))
}

// Delete removes a value.
func (b *Builder) Delete(s *partition.State, key []byte) {
	s.Unflushed.Ops = s.Unflushed.Ops.Delete(key)
	b.TouchPartition(s)
}

// Append lets add append operations to those of a partition.
func (b *Builder) Append(s *partition.State, add func(storage.Ops) storage.Ops) {
	before := len(s.Unflushed.Ops)
	s.Unflushed.Ops = add(s.Unflushed.Ops)
	b.Grow(s, len(s.Unflushed.Ops)-before)
}

// Output adds a record for the output files.
func (b *Builder) Output(r storage.Record) {
	const line = 400
	b.records = append(b.records, r)
	b.pending += line + len(r.Extracted) + len(r.WARC)
	if r.Spool != "" {
		b.pending += int(min(r.ResponseLength, maxPending))
	}
}

// Archive keeps the WARC records of an answer that is no URL's outcome, such as robots.txt.
func (b *Builder) Archive(r *wire.Result) {
	if len(r.Warc) > 0 || r.Spool != "" {
		b.Output(storage.Record{WARC: r.Warc, Spool: r.Spool, ResponseLength: r.ResponseLength, CDXJ: r.Cdxj, Capture: r.Capture})
	}
}

// ArchiveTry is Archive for an answer that another request for its URL will replace. It gets no
// index line, or replay could show it instead of that one.
func (b *Builder) ArchiveTry(r *wire.Result) {
	r.Cdxj, r.Capture = nil, nil
	b.Archive(r)
}

// Pending is roughly the size of the commit in bytes; 0 if nothing has changed.
func (b *Builder) Pending() int { return b.pending }

// Full reports that work must wait for a flush.
func (b *Builder) Full() bool { return b.pending >= maxPending }

// Flushed is the number of the last commit that was taken.
func (b *Builder) Flushed() uint64 { return b.flushed }

// Number is the number of the commit that holds every change made so far.
func (b *Builder) Number() uint64 {
	if b.pending > 0 {
		return b.flushed + 1
	}
	return b.flushed
}

// Flush takes the commit. encode gives the operations of each changed partition.
func (b *Builder) Flush(encode func(*partition.State) storage.Ops) storage.Commit {
	c := storage.Commit{Records: b.records, Writes: make([]storage.Write, 0, len(b.partitions))}
	for _, s := range b.partitions {
		if !s.Released {
			c.Writes = append(c.Writes, storage.Write{Partition: s.ID, Ops: encode(s)})
			s.Unflushed = partition.Unflushed{}
		}
	}
	clear(b.partitions)
	b.partitions, b.pending = b.partitions[:0], 0
	b.records = make([]storage.Record, 0, min(len(c.Records)*5/4, 4096))
	b.flushed++
	return c
}
