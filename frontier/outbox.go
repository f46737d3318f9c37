package frontier

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	outboxHead = 64 << 10 // of one partition's outbox that a flush keeps in memory
	roundSize  = 2 << 20
	parcelSize = 256 << 10
)

// parcels sorts entries by the partition that they are for.
type parcels struct {
	all    []*wire.LinkBatch
	open   [model.Partitions]*wire.LinkBatch
	codecs [model.Partitions]queue.Codec
}

func (ps *parcels) add(e *queue.Entry) model.Partition {
	p := urls.PartitionOf(urls.Split(e.URL).Host)
	if ps.open[p] == nil || len(ps.open[p].Entries) >= parcelSize {
		ps.open[p], ps.codecs[p] = &wire.LinkBatch{Partition: uint32(p)}, queue.Codec{}
		ps.all = append(ps.all, ps.open[p])
	}
	ps.open[p].Entries = ps.codecs[p].Append(ps.open[p].Entries, e)
	return p
}

// Seeds collects seeds and tasks for the owners of their partitions. The zero value is empty.
type Seeds struct{ parcels parcels }

// Add adds a URL in WHATWG form. A name is dialled at a private address only if it
// is trusted; an IP address or localhost always is.
func (s *Seeds) Add(url string, trusted bool) {
	s.add(queue.Entry{URL: url, Seed: url}, trusted)
}

// AddTask adds a task that has been normalised.
func (s *Seeds) AddTask(task model.Task, trusted bool) error {
	payload, err := json.Marshal(task)
	if err != nil {
		return fmt.Errorf("task %q: %w", task.ID, err)
	}
	s.add(taskEntry(&task, payload), trusted)
	return nil
}

func (s *Seeds) add(e queue.Entry, trusted bool) {
	if e.Flags = queue.Seed; trusted || urls.IsAddressOrLocalhost(urls.Split(e.URL).Host) {
		e.Flags |= queue.Trusted
	}
	s.parcels.add(&e)
}

// Parcels returns what was added, for Receive.
func (s *Seeds) Parcels() []*wire.LinkBatch { return s.parcels.all }

// Strange reports that the partitions hold a crawl, and that none of the given seeds is one of its.
// Tasks alone are never strange: a new batch is what they are for.
func (f *Frontier) Strange(seeds []*wire.LinkBatch) bool {
	pages := false
	for _, parcel := range seeds {
		entries, _ := queue.Decode(parcel.Entries) // Seeds wrote it
		for _, e := range entries {
			if s := f.parts[parcel.Partition]; s != nil && s.seen.Has(scope.Seed.Of(e.URL)) {
				return false
			}
			pages = pages || e.Kind != model.KindTask
		}
	}
	for s := range f.shards {
		if s.seen.Len() > 0 {
			return pages
		}
	}
	return false
}

// Receive admits a parcel, unless its partition is not here to take it. The sender may
// forget the parcel once Ticket is secured.
func (f *Frontier) Receive(now time.Time, parcel *wire.LinkBatch) bool {
	if parcel.Partition >= model.Partitions {
		return false
	}
	s := f.parts[parcel.Partition]
	if s == nil || s.gate.Frozen {
		return false
	}
	entries, err := queue.Decode(parcel.Entries)
	if err != nil {
		return false
	}
	f.tick(now)
	for i := range entries {
		f.admit(s, &entries[i])
	}
	return true
}

// share is one partition's part of a round of deliveries.
type share struct {
	shard   *Shard
	chunks  int
	entries []queue.Entry
	targets []model.Partition
}

// Mail starts a round of deliveries from the outboxes; Settle ends it. One round is
// out at a time, so a slow or absent node makes queues grow only on disk.
func (f *Frontier) Mail() []*wire.LinkBatch {
	var out *parcels
	size := 0
	for range model.Partitions {
		f.mailAt = (f.mailAt + 1) % model.Partitions
		s := f.parts[f.mailAt]
		if s == nil || s.gate.Frozen || s.outbox.Len() == 0 {
			continue
		}
		part := share{shard: s, chunks: len(s.outbox.Cached())}
		if part.chunks == 0 {
			size += f.readOutbox(s)
		}
		for _, chunk := range s.outbox.Cached() {
			entries, _ := queue.Decode(chunk) // the store checks its sums
			part.entries = append(part.entries, entries...)
			size += len(chunk)
		}
		if part.chunks > 0 {
			if out == nil {
				out = new(parcels)
			}
			for i := range part.entries {
				part.targets = append(part.targets, out.add(&part.entries[i]))
			}
			f.round = append(f.round, part)
		}
		if size >= roundSize {
			break
		}
	}
	if out == nil {
		return nil
	}
	return out.all
}

// Settle ends a round. Links that were not delivered go to the back of their
// outbox, so that one absent partition does not hold up the others.
func (f *Frontier) Settle(delivered func(model.Partition) bool) {
	for _, part := range f.round {
		s := part.shard
		if s.released || s.gate.Frozen {
			continue
		}
		s.outbox.Discard(part.chunks, int64(len(part.entries)))
		for i, p := range part.targets {
			if !delivered(p) {
				f.pending += s.outbox.Push(&part.entries[i])
			}
		}
		f.touchShard(s)
	}
	f.round = nil
}

// readOutbox asks for the next stored chunks, and returns how many bytes may come.
func (f *Frontier) readOutbox(s *Shard) int {
	span, missing := s.outbox.Missing()
	if !missing || s.readingOutbox {
		return 0
	}
	s.readingOutbox = true
	f.read(&outboxRead{shard: s, span: span})
	return parcelSize
}

type outboxRead struct {
	shard  *Shard
	span   queue.Span
	chunks [][]byte
}

func (r *outboxRead) Do(store storage.Reader) (err error) {
	r.chunks, err = r.span.Read(store, r.shard.id, []byte{keyOutbox}, parcelSize)
	return err
}

func (r *outboxRead) apply(*Frontier) {
	r.shard.readingOutbox = false
	r.shard.outbox.Fill(r.span, r.chunks)
}
