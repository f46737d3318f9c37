package sim

import (
	"bytes"
	"encoding/binary"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The checks in this file look at each message as it is sent. They fail when a message
// would break a promise if a fault came at that moment, so they need not wait for a seed in which one does.

// keyPosition is where replication numbers each commit of a partition.
const keyPosition = "N"

// position is the last commit of a partition on the node's disk. Positions compare as bytes.
func (n *node) position(p model.Partition) []byte {
	value, err := n.store.Get(p, []byte(keyPosition))
	n.must(err)
	return value
}

// checkEffect checks one message of an actor in the generation gen.
func (a *actor) checkEffect(gen *generation, e message.Effect) {
	switch m := e.Message.(type) {
	case message.Receipt:
		gen.checkReceipt(e.Node, m.Receipt)
	case message.Replicate:
		gen.checkShipped(m.Replicate)
	case message.Applied:
		gen.checkApplied(m.Applied)
	case message.Report:
		if m.Stale {
			a.checkStale()
		}
	case message.Propose:
		proposal, err := cluster.DecodeGroup(m.State)
		a.must(err)
		a.proposal = proposal
	case message.Grant:
		a.checkWriters(m.Writers)
		if m.Permit != nil && a.proposal != nil && !isAlive(a.proposal, e.Node) {
			a.fail("polite", "%s grants a permit to %s while it proposes that this node is dead", a.id, e.Node)
		}
	}
}

func isAlive(g *cluster.Group, id string) bool {
	member := g.Member(id)
	return member != nil && !member.Gone
}

func encodePosition(p *wire.Position) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, p.GetEpoch()), p.GetNumber())
}

// checkShipped finds a commit that leaves its owner before it is on the owner's disk. After a crash the
// owner would make another commit with the same position, and the follower would take the two for one.
func (gen *generation) checkShipped(m *wire.Replicate) {
	for _, piece := range m.Pieces {
		if piece.Position != nil && bytes.Compare(encodePosition(piece.Position), gen.position(model.Partition(piece.Partition))) > 0 {
			gen.fail("once", "%s ships commit %d of partition %d, which is not on its disk", gen.id, piece.Position.Number, piece.Partition)
		}
	}
}

// checkApplied finds a follower that acknowledges a commit before it is on the follower's disk.
func (gen *generation) checkApplied(m *wire.Applied) {
	for _, progress := range m.Copies {
		// A copy without a position is empty, has been dropped since, or is from a standalone crawl.
		stored := gen.position(model.Partition(progress.Partition))
		if stored != nil && bytes.Compare(encodePosition(progress.Position), stored) > 0 {
			gen.fail("nothing lost", "%s acknowledges commit %d of partition %d, which is not on its disk", gen.id, progress.Position.Number, progress.Partition)
		}
	}
}

// pendingReceipt is a link batch that waits for its Receipt.
type pendingReceipt struct {
	sender    string
	partition uint32
}

// delivered notes how far the partitions of a Delivery had come when it arrived.
func (gen *generation) delivered(d *wire.Delivery) {
	for _, batch := range d.Batches {
		gen.pending[pendingReceipt{d.Node, batch.Partition}] = gen.position(model.Partition(batch.Partition))
	}
}

// checkReceipt finds an acknowledgement that a failover at this moment could make untrue.
func (gen *generation) checkReceipt(sender string, r *wire.Receipt) {
	for _, number := range r.Partitions {
		p, needed := model.Partition(number), gen.pending[pendingReceipt{sender, number}]
		if needed == nil || gen.raft.group == nil || gen.raft.group.Parts[p].Owner != gen.id {
			continue
		}
		if bytes.Compare(needed, gen.checker.acknowledged[p]) > 0 {
			gen.checker.acknowledged[p] = needed
		}
		gen.checker.checkFollower(gen.raft.group, p)
	}
}

// checkFollower finds a follower, which may take over at any time, that lacks an acknowledged commit.
func (c *checker) checkFollower(g *cluster.Group, p model.Partition) {
	if follower := g.Parts[p].Follower; follower != "" && bytes.Compare(c.node(follower).position(p), c.acknowledged[p]) < 0 {
		c.fail("nothing lost", "%s follows partition %d without a commit whose links were acknowledged", follower, p)
	}
}

// checkPromotions checks each learner that a new group state makes a follower.
func (c *checker) checkPromotions(old, g *cluster.Group) {
	for p := range g.Parts {
		if was, is := &old.Parts[p], &g.Parts[p]; is.Follower != "" && is.Follower == was.Learner {
			c.checkFollower(g, model.Partition(p))
			if c.node(is.Follower).position(model.Partition(p)) == nil {
				c.fail("nothing lost", "%s follows partition %d without a copy of it", is.Follower, p)
			}
		} else if is.Owner != was.Owner && is.Owner != was.Follower {
			c.acknowledged[p] = nil // the operator has given up the last copy
		}
	}
}
