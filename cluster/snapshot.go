package cluster

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// The snapshots under way share partsBudget. A part is in memory several times over, on both nodes, so with
	// parts of maxPartSize a failover would take some 70 MB more once the partitions have outgrown that size.
	partsBudget = 3 << 20
	maxPartSize = 512 << 10
	// partTries is how often a part is sent before the copy is asked again for its position.
	partTries = 4
)

// Snapshot is a whole partition on its way to a copy, one part at a time.
type Snapshot struct {
	partition model.Partition
	position  Position

	// While reading is set, these fields belong to the goroutine that calls Read.
	source   storage.Snapshot
	partSize int
	ops      storage.Ops
	last     bool

	part    uint32 // counts from 1
	reading bool   // from Take until SnapshotRead
	tries   int    // how often this part has been sent
}

// Read reads the next part. The first call opens a view of the store that later commits do not change.
func (s *Snapshot) Read(store storage.Store) (err error) {
	if s.source == nil {
		s.source = store.Snapshot(s.partition)
	}
	s.ops, s.last, err = s.source.Next(s.partSize)
	return err
}

// Close frees the view that Read opened.
func (s *Snapshot) Close() {
	if s.source != nil {
		s.source.Close()
	}
}

func (r *sender) startSnapshot(s *stream, c *replica) {
	at := r.positions[s.partition]
	c.state, c.acked, c.snapshot = copying, at.number, &Snapshot{partition: s.partition, position: at}
	r.snapshots++
	r.readPart(c.snapshot)
}

func (r *sender) readPart(s *Snapshot) {
	s.part++
	s.reading = true
	r.out.reads = append(r.out.reads, s)
}

func (r *sender) endSnapshot(c *replica) {
	if c.snapshot != nil {
		r.out.closes = append(r.out.closes, c.snapshot)
		r.snapshots--
		c.snapshot = nil
	}
}

// sendPart sends the part that has been read, and sends it again while it is not acknowledged.
func (r *sender) sendPart(now time.Time, s *stream, c *replica) {
	switch snap := c.snapshot; {
	case snap.reading || snap.tries > 0 && now.Before(c.deadline):
	case snap.tries == partTries:
		r.becomeProbing(c)
	default:
		snap.tries++
		c.deadline = now.Add(resendAfter * time.Duration(snap.tries))
		r.send(s, c, &wire.Piece{Position: snap.position.wire(), Part: snap.part, Last: snap.last, Ops: snap.ops})
	}
}

func (r *sender) partApplied(c *replica, part uint32) {
	if snap := c.snapshot; !snap.reading && !snap.last && part == snap.part {
		r.readPart(snap)
	}
}
