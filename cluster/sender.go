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
	// resendAfter is how long a copy may be silent before it is asked for its position.
	resendAfter  = 700 * time.Millisecond
	maxSnapshots = 32 // at a time, from one node
)

// sender is the part of a Replicator that sends this node's partitions to their copies.
type sender struct {
	id        string
	positions *Positions
	streams   [model.Partitions]*stream // nil for a partition that this node does not own
	// Invariant: only the commits up to durable, which are on this node's disk, are sent.
	// So a copy is never ahead of an owner that has crashed and restarted.
	durable     uint64
	lastAttempt uint64
	lag         int64 // bytes in the logs of all streams
	snapshots   int   // under way
	copiesAhead int   // replicas in the state ahead
	out         senderOutput
}

// senderOutput collects what Take returns.
type senderOutput struct {
	messages      []Addressed[*wire.Replicate]
	reads, closes []*Snapshot
}

// stream is the replication of one partition that this node owns.
type stream struct {
	partition model.Partition
	epoch     uint64
	loadedAt  Position   // where this node's own copy was when the stream began
	log       []logEntry // kept until every copy has acknowledged them
	replicas  []*replica // the follower and the learner
}

// logEntry is what one commit changed in one partition.
type logEntry struct {
	after, position Position
	commitNumber    uint64
	ops             storage.Ops
}

// replica is what an owner knows of another node's copy.
type replica struct {
	node         string
	learnerSince uint64 // the version of the Group that made the node a learner
	attempt      uint64 // is sent with each piece; an answer to an earlier attempt is ignored
	state        replicaState
	// Invariant: while required is set, nothing is acknowledged to anyone until this copy
	// has it. A learner becomes required before it is reported in sync, so the group never
	// trusts a copy that lacks something acknowledged.
	required bool
	// untouched means that the copy was the follower when the stream began, and has not yet answered.
	untouched bool
	// inSyncAt is the number of the commit that a learner must have to be in sync. Later
	// commits were made while it was required.
	inSyncAt uint64

	acked, sent uint64 // numbers of positions
	deadline    time.Time
	snapshot    *Snapshot // not nil in the state copying
}

type replicaState uint8

const (
	probing   replicaState = iota // the copy's position is not known
	queued                        // the copy needs a snapshot, and maxSnapshots are under way
	copying                       // a snapshot is on its way
	streaming                     // the copy is sent the log
	ahead                         // the copy has commits of this epoch that the owner lacks: see Replicator.Stale
)

func (s *stream) replica(node string) *replica {
	for _, c := range s.replicas {
		if c.node == node {
			return c
		}
	}
	return nil
}

func (r *sender) own(p model.Partition, a Assignment, commitNumber uint64) (opening []storage.Write) {
	s := r.streams[p]
	starts := s == nil
	if starts {
		s = &stream{partition: p, epoch: a.Epoch, loadedAt: r.positions[p]}
		r.streams[p] = s
	}
	s.replicas = slices.DeleteFunc(s.replicas, func(c *replica) bool {
		keep := c.node == a.Follower || c.node == a.Learner && c.learnerSince == a.learnerSince
		if !keep {
			r.becomeProbing(c)
		}
		return !keep
	})
	for _, node := range []string{a.Follower, a.Learner} {
		if node != "" && s.replica(node) == nil {
			// On a start even a learner is required: an earlier process may have reported it in sync.
			c := &replica{node: node, required: starts || node == a.Follower, untouched: starts && node == a.Follower}
			if node == a.Learner {
				c.learnerSince, c.inSyncAt = a.learnerSince, commitNumber
			}
			r.becomeProbing(c)
			s.replicas = append(s.replicas, c)
		}
	}
	if starts {
		opening = []storage.Write{{Partition: p}}
		r.append(opening, commitNumber)
	}
	r.trimLog(s)
	return opening
}

// disown ends a stream. It reports whether this node may have been stale, and so may have
// made other commits than its follower has at the same positions.
func (r *sender) disown(p model.Partition) (diverged bool) {
	if s := r.streams[p]; s != nil {
		for _, c := range s.replicas {
			diverged = diverged || c.state == ahead || c.untouched
			r.becomeProbing(c)
		}
		s.replicas, r.streams[p] = nil, nil
		r.trimLog(s)
	}
	return diverged
}

// becomeProbing ends any snapshot and forgets the copy's position, so that the copy will be asked for it.
func (r *sender) becomeProbing(c *replica) {
	r.endSnapshot(c)
	if c.state == ahead {
		r.copiesAhead--
	}
	r.lastAttempt++
	c.attempt, c.state, c.deadline = r.lastAttempt, probing, time.Time{}
}

func (r *sender) append(writes []storage.Write, commitNumber uint64) {
	for i := range writes {
		w := &writes[i]
		if w.Partition == storage.Local {
			continue
		}
		s, after := r.streams[w.Partition], r.positions[w.Partition]
		at := Position{s.epoch, after.number + 1}
		w.Ops, r.positions[w.Partition] = at.put(w.Ops), at
		if len(s.replicas) > 0 {
			s.log = append(s.log, logEntry{after, at, commitNumber, w.Ops})
			r.lag += int64(len(w.Ops))
		}
	}
}

// trimLog drops the entries that no copy can still need.
func (r *sender) trimLog(s *stream) {
	keep := uint64(math.MaxUint64)
	for _, c := range s.replicas {
		if c.state != queued {
			keep = min(keep, c.acked+1)
		}
	}
	n := 0
	for ; n < len(s.log) && s.log[n].position.number < keep; n++ {
		r.lag -= int64(len(s.log[n].ops))
	}
	s.log = slices.Delete(s.log, 0, n)
}

// applied takes a node's answer about one copy.
func (r *sender) applied(now time.Time, node string, progress *wire.Progress, openCommit uint64) {
	if progress.Partition >= model.Partitions || r.streams[progress.Partition] == nil {
		return
	}
	s := r.streams[progress.Partition]
	c := s.replica(node)
	if c == nil || c.attempt != progress.Attempt {
		return
	}
	at, first := position(progress.Position), c.untouched
	c.untouched = false
	switch {
	case c.state == ahead:
	case first && at.epoch == s.epoch && at.compare(s.loadedAt) > 0:
		c.state = ahead
		r.copiesAhead++
	case c.state == streaming:
		if at.number > c.acked && r.logContinuesFrom(s, at) {
			c.acked, c.deadline = at.number, now.Add(resendAfter)
		}
	case r.logContinuesFrom(s, at):
		r.endSnapshot(c)
		c.state, c.acked, c.sent = streaming, at.number, at.number
		if !c.required {
			c.required, c.inSyncAt = true, openCommit
		}
	case c.state == probing:
		c.state = queued
	case c.state == copying:
		r.partApplied(c, progress.Part)
	}
	r.trimLog(s)
}

// logContinuesFrom reports whether a copy at a position can catch up from the log, without a snapshot.
func (r *sender) logContinuesFrom(s *stream, at Position) bool {
	return at == r.positions[s.partition] || slices.ContainsFunc(s.log, func(e logEntry) bool { return e.after == at })
}

func (r *sender) take(now time.Time) (out senderOutput) {
	for _, s := range r.streams {
		if s != nil {
			for _, c := range s.replicas {
				r.sendNext(now, s, c)
			}
		}
	}
	for _, s := range r.out.reads {
		s.partSize = min(maxPartSize, partsBudget/max(1, r.snapshots))
	}
	out, r.out = r.out, senderOutput{}
	return out
}

// sendNext sends a copy whatever is due in its state.
func (r *sender) sendNext(now time.Time, s *stream, c *replica) {
	if c.state == streaming && c.sent > c.acked && !now.Before(c.deadline) {
		r.becomeProbing(c)
	}
	switch c.state {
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
		r.sendPart(now, s, c)
	case streaming:
		for _, next := range s.log {
			if next.position.number > c.sent && next.commitNumber <= r.durable {
				if c.sent == c.acked {
					c.deadline = now.Add(resendAfter)
				}
				c.sent = next.position.number
				r.send(s, c, &wire.Piece{After: next.after.wire(), Position: next.position.wire(), Ops: next.ops})
			}
		}
	}
}

// send adds a piece to the one message that the copy's node gets from this Take.
func (r *sender) send(s *stream, c *replica, piece *wire.Piece) {
	piece.Partition, piece.Epoch, piece.Attempt = uint32(s.partition), s.epoch, c.attempt
	i := slices.IndexFunc(r.out.messages, func(m Addressed[*wire.Replicate]) bool { return m.To == c.node })
	if i < 0 {
		i = len(r.out.messages)
		r.out.messages = append(r.out.messages, Addressed[*wire.Replicate]{c.node, &wire.Replicate{Node: r.id}})
	}
	m := r.out.messages[i].Message
	m.Pieces = append(m.Pieces, piece)
}

// lastCommitOn returns the highest commit number up to which a copy has every change to its partition.
func (r *sender) lastCommitOn(s *stream, c *replica) uint64 {
	if c.state != streaming {
		return 0
	}
	for _, next := range s.log {
		if next.position.number > c.acked {
			return min(r.durable, next.commitNumber-1)
		}
	}
	return r.durable
}

func (r *sender) replicatedIn(p model.Partition) uint64 {
	replicated := r.durable
	if s := r.streams[p]; s != nil {
		for _, c := range s.replicas {
			if c.required {
				replicated = min(replicated, r.lastCommitOn(s, c))
			}
		}
	}
	return replicated
}

func (r *sender) synced(p model.Partition, learner string) bool {
	s := r.streams[p]
	c := s.replica(learner)
	return c != nil && c.required && r.lastCommitOn(s, c) >= max(1, c.inSyncAt)
}
