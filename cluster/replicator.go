package cluster

import (
	"math"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// resendAfter is how long a copy may be silent before it is asked where it is.
	resendAfter  = 700 * time.Millisecond
	maxSnapshots = 32 // at a time, from one node
)

// Replicator is one node's side of replication: it sends the commits of the
// partitions that the node owns, and applies those of the ones that it follows.
type Replicator struct {
	id        string
	positions *Positions // as of the last write handed to the store
	streams   [model.Partitions]*stream
	staging   [model.Partitions]staging
	attempts  uint64
	durable   uint64 // the last ticket that is on this node's disk
	lag       int64
	snapshots int
	out       shipment
}

// stream is an owned partition.
type stream struct {
	partition model.Partition
	epoch     uint64
	log       []commit // kept until every copy has acknowledged them
	copies    []*replica
}

type commit struct {
	after, position Position
	ticket          uint64
	ops             storage.Ops
}

// replica is what an owner knows of another node's copy.
type replica struct {
	node    string
	since   uint64 // the group version that made it a learner
	attempt uint64 // a new one makes earlier answers void
	phase   phase
	// required: nothing is acknowledged to anyone until this copy has it. A learner
	// becomes required before it is reported in sync, so the group never trusts a
	// copy that lacks something acknowledged.
	required bool
	syncAt   uint64 // the ticket that it must have to be in sync

	acked, sent uint64 // commit numbers
	deadline    time.Time
	snapshot    *Snapshot
}

type phase uint8

const (
	probing   phase = iota // its position is not known
	queued                 // it needs a snapshot, and waits its turn
	copying                // a snapshot is on its way
	streaming              // it follows the log
)

// shipment collects what Take returns.
type shipment struct {
	messages      []Addressed[*wire.Replicate]
	reads, closes []*Snapshot
}

// NewReplicator starts from the store's positions. No earlier Replicator of this node may have used firstAttempt or above.
func NewReplicator(id string, positions *Positions, firstAttempt uint64) *Replicator {
	return &Replicator{id: id, positions: positions, attempts: firstAttempt, durable: 1}
}

// Own starts or continues to own a partition. On a start it returns the write that
// opens the stream, which must be in the commit with the given ticket.
func (r *Replicator) Own(p model.Partition, a Assignment, ticket uint64) (opening []storage.Write) {
	s := r.streams[p]
	starts := s == nil
	if starts {
		s = &stream{partition: p, epoch: a.Epoch}
		r.streams[p] = s
	}
	s.copies = slices.DeleteFunc(s.copies, func(c *replica) bool {
		keep := c.node == a.Follower || c.node == a.Learner && c.since == a.learnsSince
		if !keep {
			r.reset(c)
		}
		return !keep
	})
	for _, node := range []string{a.Follower, a.Learner} {
		if node != "" && s.copy(node) == nil {
			// An earlier process may have reported this learner in sync.
			c := &replica{node: node, required: starts || node == a.Follower}
			if node == a.Learner {
				c.since, c.syncAt = a.learnsSince, ticket
			}
			r.reset(c)
			s.copies = append(s.copies, c)
		}
	}
	if starts {
		opening = []storage.Write{{Partition: p}}
		r.Stamp(opening, ticket)
	}
	r.trim(s)
	return opening
}

func (s *stream) copy(node string) *replica {
	for _, c := range s.copies {
		if c.node == node {
			return c
		}
	}
	return nil
}

// Disown stops sending a partition.
func (r *Replicator) Disown(p model.Partition) {
	if s := r.streams[p]; s != nil {
		for _, c := range s.copies {
			r.reset(c)
		}
		s.copies, r.streams[p] = nil, nil
		r.trim(s)
	}
}

// reset forgets where a copy is, so that it will be asked.
func (r *Replicator) reset(c *replica) {
	r.endSnapshot(c)
	r.attempts++
	c.attempt, c.phase, c.deadline = r.attempts, probing, time.Time{}
}

// Stamp numbers the writes of one commit, and keeps them for the copies.
func (r *Replicator) Stamp(writes []storage.Write, ticket uint64) {
	for i := range writes {
		w := &writes[i]
		s, after := r.streams[w.Partition], r.positions[w.Partition]
		at := Position{s.epoch, after.number + 1}
		w.Ops, r.positions[w.Partition] = at.put(w.Ops), at
		if len(s.copies) > 0 {
			s.log = append(s.log, commit{after, at, ticket, w.Ops})
			r.lag += int64(len(w.Ops))
		}
	}
}

// Durable reports that the commits up to ticket are on this node's disk. Only then
// are they sent, so a copy is never ahead of an owner that has crashed.
func (r *Replicator) Durable(ticket uint64) { r.durable = ticket }

// trim drops the commits that no copy can still want.
func (r *Replicator) trim(s *stream) {
	keep := uint64(math.MaxUint64)
	for _, c := range s.copies {
		if c.phase != queued {
			keep = min(keep, c.acked+1)
		}
	}
	n := 0
	for ; n < len(s.log) && s.log[n].position.number < keep; n++ {
		r.lag -= int64(len(s.log[n].ops))
	}
	s.log = slices.Delete(s.log, 0, n)
}

// Applied takes a node's answers. ticket is the owner's open one.
func (r *Replicator) Applied(now time.Time, m *wire.Applied, ticket uint64) {
	for _, progress := range m.Copies {
		if progress.Partition >= model.Partitions || r.streams[progress.Partition] == nil {
			continue
		}
		s := r.streams[progress.Partition]
		c := s.copy(m.Node)
		if c == nil || c.attempt != progress.Attempt {
			continue
		}
		switch at := position(progress.Position); {
		case c.phase == streaming:
			if at.number > c.acked && r.continues(s, at) {
				c.acked, c.deadline = at.number, now.Add(resendAfter)
			}
		case r.continues(s, at):
			r.endSnapshot(c)
			c.phase, c.acked, c.sent = streaming, at.number, at.number
			if !c.required {
				c.required, c.syncAt = true, ticket
			}
		case c.phase == probing:
			c.phase = queued
		case c.phase == copying:
			r.partApplied(c, progress.Part)
		}
		r.trim(s)
	}
}

// continues reports whether the log goes on from a position.
func (r *Replicator) continues(s *stream, at Position) bool {
	return at == r.positions[s.partition] || slices.ContainsFunc(s.log, func(c commit) bool { return c.after == at })
}

// Take returns what is to be done now. Call it after each event, and a few times a second.
// In order with the commits, Read each of reads and pass it to Ship, and Close each of closes.
func (r *Replicator) Take(now time.Time) (messages []Addressed[*wire.Replicate], reads, closes []*Snapshot) {
	for _, s := range r.streams {
		if s != nil {
			for _, c := range s.copies {
				r.drive(now, s, c)
			}
		}
	}
	out := r.out
	r.out = shipment{}
	return out.messages, out.reads, out.closes
}

func (r *Replicator) drive(now time.Time, s *stream, c *replica) {
	if c.phase == streaming && c.sent > c.acked && !now.Before(c.deadline) {
		r.reset(c)
	}
	switch c.phase {
	case probing:
		if !now.Before(c.deadline) {
			c.deadline = now.Add(resendAfter / 4)
			r.send(s, c, &wire.Piece{})
		}
	case queued:
		if r.snapshots < maxSnapshots {
			r.startSnapshot(s, c)
		}
	case copying:
		r.driveSnapshot(now, s, c)
	case streaming:
		for _, next := range s.log {
			if next.position.number > c.sent && next.ticket <= r.durable {
				if c.sent == c.acked {
					c.deadline = now.Add(resendAfter)
				}
				c.sent = next.position.number
				r.send(s, c, &wire.Piece{After: next.after.wire(), Position: next.position.wire(), Ops: next.ops})
			}
		}
	}
}

func (r *Replicator) send(s *stream, c *replica, piece *wire.Piece) {
	piece.Partition, piece.Epoch, piece.Attempt = uint32(s.partition), s.epoch, c.attempt
	i := slices.IndexFunc(r.out.messages, func(m Addressed[*wire.Replicate]) bool { return m.To == c.node })
	if i < 0 {
		i = len(r.out.messages)
		r.out.messages = append(r.out.messages, Addressed[*wire.Replicate]{c.node, &wire.Replicate{Node: r.id}})
	}
	m := r.out.messages[i].Message
	m.Pieces = append(m.Pieces, piece)
}

// has returns the last ticket whose commits to s the copy has.
func (r *Replicator) has(s *stream, c *replica) uint64 {
	if c.phase != streaming {
		return 0
	}
	for _, next := range s.log {
		if next.position.number > c.acked {
			return min(r.durable, next.ticket-1)
		}
	}
	return r.durable
}

// Secured returns the last ticket that is on disk here and on every required copy.
func (r *Replicator) Secured() uint64 {
	secured := r.durable
	for p := range r.streams {
		secured = min(secured, r.SecuredIn(model.Partition(p)))
	}
	return secured
}

// SecuredIn is Secured for one partition.
func (r *Replicator) SecuredIn(p model.Partition) uint64 {
	secured := r.durable
	if s := r.streams[p]; s != nil {
		for _, c := range s.copies {
			if c.required {
				secured = min(secured, r.has(s, c))
			}
		}
	}
	return secured
}

// Synced reports whether an owned partition's learner has caught up.
func (r *Replicator) Synced(p model.Partition, learner string) bool {
	s := r.streams[p]
	c := s.copy(learner)
	return c != nil && c.required && r.has(s, c) >= max(1, c.syncAt)
}

// Lag is the bytes of the commits that some copy has not acknowledged.
func (r *Replicator) Lag() int64 { return r.lag }
