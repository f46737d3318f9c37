package cluster

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Replicator is one node's side of replication. It sends the commits of the partitions
// that the node owns, and applies the commits of the partitions that the node follows.
//
// A commit number counts this node's commits, each of which may change many partitions.
// A [Position] counts the commits of one partition, whichever node made them.
type Replicator struct {
	// The two share one Positions, which is as of the last write handed to the store.
	sender   sender
	receiver receiver
}

// NewReplicator starts from the store's positions. No earlier Replicator of this node may have used firstAttempt or above.
func NewReplicator(id string, positions *Positions, firstAttempt uint64) *Replicator {
	return &Replicator{
		sender:   sender{id: id, positions: positions, lastAttempt: firstAttempt, durable: 1},
		receiver: receiver{id: id, positions: positions},
	}
}

// Own starts or continues to own a partition, and sends it to the follower and learner
// in a. On a start it returns the epoch's first write, which the caller must put in the
// commit with the given number.
func (r *Replicator) Own(p model.Partition, a Assignment, commitNumber uint64) (opening []storage.Write) {
	return r.sender.own(p, a, commitNumber)
}

// Disown stops sending a partition.
func (r *Replicator) Disown(p model.Partition) {
	if diverged := r.sender.disown(p); diverged {
		r.receiver.diverged[p] = true
	}
}

// Append adds each partition's new position to the writes of one commit, and keeps the writes for the copies.
func (r *Replicator) Append(writes []storage.Write, commitNumber uint64) {
	r.sender.append(writes, commitNumber)
}

// Durable tells the Replicator that the commits up to a number are on this node's disk, and may be sent.
func (r *Replicator) Durable(commitNumber uint64) { r.sender.durable = commitNumber }

// Take returns what is to be done now. Call it after each event, and a few times a second.
// In order with the commits, the caller must Read each of reads and pass it to
// [Replicator.SnapshotRead], and Close each of closes.
func (r *Replicator) Take(now time.Time) (messages []Addressed[*wire.Replicate], reads, closes []*Snapshot) {
	out := r.sender.take(now)
	return out.messages, out.reads, out.closes
}

// SnapshotRead takes back a Snapshot whose Read is done. The next Take sends the part.
func (r *Replicator) SnapshotRead(s *Snapshot) { s.reading, s.tries = false, 0 }

// Applied takes another node's report of what its copies have. openCommit is the number
// of the commit that this node is still filling.
func (r *Replicator) Applied(now time.Time, m *wire.Applied, openCommit uint64) {
	for _, progress := range m.Copies {
		r.sender.applied(now, m.Node, progress, openCommit)
	}
}

// Replicated returns the number of the last commit that is on this node's disk and on every required copy.
func (r *Replicator) Replicated() uint64 {
	replicated := r.sender.durable
	for p := range model.Partitions {
		replicated = min(replicated, r.ReplicatedIn(model.Partition(p)))
	}
	return replicated
}

// ReplicatedIn is [Replicator.Replicated] for one partition.
func (r *Replicator) ReplicatedIn(p model.Partition) uint64 { return r.sender.replicatedIn(p) }

// Synced reports whether the learner of a partition that this node owns has caught up.
func (r *Replicator) Synced(p model.Partition, learner string) bool {
	return r.sender.synced(p, learner)
}

// Stale reports whether a follower has commits that this node made and no longer has. That
// happens when a node's folder is restored from a backup. The follower is sent nothing,
// and the node must tell the leader, which then lets its followers take over.
func (r *Replicator) Stale() bool { return r.sender.copiesAhead > 0 }

// Lag is the bytes of the commits that some copy has not acknowledged.
func (r *Replicator) Lag() int64 { return r.sender.lag }

// Follow takes the commits and snapshot parts that an owner has sent. The caller may send
// the answer once the writes, and all that it handed to the store before them, are on disk.
func (r *Replicator) Follow(g *Group, m *wire.Replicate) (writes []storage.Write, answer *wire.Applied) {
	return r.receiver.follow(g, m)
}

// Discard returns the writes that drop this node's copies of partitions that are no longer
// assigned to it. A copy is kept while its partition has no follower, in case the owner is lost.
func (r *Replicator) Discard(g *Group) (writes []storage.Write) { return r.receiver.discard(g) }
