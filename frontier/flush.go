package frontier

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// touch marks a host for the next flush.
func (f *Frontier) touch(h *host) {
	if !h.dirty {
		const record = 200
		h.dirty, h.shard.dirtyHosts = true, append(h.shard.dirtyHosts, h)
		f.pending += record
		f.touchShard(h.shard)
	}
}

func (f *Frontier) touchShard(s *Shard) {
	if !s.dirty {
		s.dirty, f.dirty = true, append(f.dirty, s)
		f.pending++
	}
}

func (f *Frontier) put(s *Shard, key, value []byte) {
	s.ops = s.ops.Put(key, value)
	f.pending += len(key) + len(value)
	f.touchShard(s)
}

// Pending is roughly the bytes that the next Flush would give; 0 if nothing has changed.
func (f *Frontier) Pending() int { return f.pending }

// Ticket is the number of the flush that holds every change made so far.
func (f *Frontier) Ticket() uint64 {
	if f.pending > 0 {
		return f.flushes + 1
	}
	return f.flushes
}

// Flush takes all changes since the last one, as a commit with one Write for each
// partition. Outcomes, the links that they brought and the cursors that they moved
// are always in the same one.
func (f *Frontier) Flush() (c storage.Commit, ticket uint64) {
	c = storage.Commit{Records: f.records, Writes: make([]storage.Write, 0, len(f.dirty))}
	for _, s := range f.dirty {
		if !s.released {
			c.Writes = append(c.Writes, storage.Write{Partition: s.id, Ops: f.flushShard(s)})
		}
	}
	clear(f.dirty)
	f.dirty, f.pending = f.dirty[:0], 0
	f.records = make([]storage.Record, 0, min(len(c.Records)*5/4, 4096))
	f.flushes++
	f.evict()
	f.startPacking()
	return c, f.flushes
}

func (f *Frontier) flushShard(s *Shard) storage.Ops {
	var space [128]byte
	key, ops := space[:0], s.ops
	for _, h := range s.dirtyHosts {
		for _, o := range h.origins {
			for _, l := range o.lanes {
				ops = l.Flush(ops, lanePrefix(key, o, l), f.headSize())
			}
			o.lanes = slices.DeleteFunc(o.lanes, func(l *lane) bool { return l.Len() == 0 })
		}
		f.buffer = h.append(f.buffer[:0])
		ops = ops.Put(append(append(key, keyHost), h.name...), f.buffer)
		if d := h.domain; d.dirty {
			value := append(binary.BigEndian.AppendUint64(nil, d.from), d.jar.Encode()...)
			ops = ops.Put(append(append(key, keyCookies), d.name...), value)
			d.dirty, d.stored = false, true
		}
		h.dirty = false
		f.weigh(h)
	}
	ops = s.ledger.Flush(s.seen.Flush(ops, keySeen))
	ops = s.outbox.Flush(ops, append(key, keyOutbox), outboxHead)
	f.buffer = s.appendMeta(f.buffer[:0])
	ops = ops.Put(append(key, keyMeta), f.buffer)
	s.dirty, s.dirtyHosts, s.ops = false, nil, nil
	return ops
}
