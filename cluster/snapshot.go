package cluster

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	partSize = 512 << 10
	// partTries is how often a part is sent before the copy is asked again where it is.
	partTries = 4
)

// Snapshot is a whole partition on its way to a copy, one part at a time.
type Snapshot struct {
	partition model.Partition
	position  Position

	// Between Take and Ship, these belong to the reader.
	source storage.Snapshot
	ops    storage.Ops
	last   bool

	part    uint32
	reading bool
	tries   int
}

// Read reads the next part. The first call freezes the partition.
func (s *Snapshot) Read(store storage.Store) (err error) {
	if s.source == nil {
		s.source = store.Snapshot(s.partition)
	}
	s.ops, s.last, err = s.source.Next(partSize)
	return err
}

// Close frees what Read froze.
func (s *Snapshot) Close() {
	if s.source != nil {
		s.source.Close()
	}
}

// Ship takes a Snapshot whose Read is done.
func (r *Replicator) Ship(s *Snapshot) { s.reading, s.tries = false, 0 }

func (r *Replicator) startSnapshot(s *stream, c *replica) {
	at := r.positions[s.partition]
	c.phase, c.acked, c.snapshot = copying, at.number, &Snapshot{partition: s.partition, position: at}
	r.snapshots++
	r.readPart(c.snapshot)
}

func (r *Replicator) readPart(s *Snapshot) {
	s.part++
	s.reading = true
	r.out.reads = append(r.out.reads, s)
}

func (r *Replicator) endSnapshot(c *replica) {
	if c.snapshot != nil {
		r.out.closes = append(r.out.closes, c.snapshot)
		r.snapshots--
		c.snapshot = nil
	}
}

func (r *Replicator) driveSnapshot(now time.Time, s *stream, c *replica) {
	switch snap := c.snapshot; {
	case snap.reading || snap.tries > 0 && now.Before(c.deadline):
	case snap.tries == partTries:
		r.reset(c)
	default:
		snap.tries++
		c.deadline = now.Add(resendAfter * time.Duration(snap.tries))
		r.send(s, c, &wire.Piece{Position: snap.position.wire(), Part: snap.part, Last: snap.last, Ops: snap.ops})
	}
}

func (r *Replicator) partApplied(c *replica, part uint32) {
	if snap := c.snapshot; !snap.reading && !snap.last && part == snap.part {
		r.readPart(snap)
	}
}
