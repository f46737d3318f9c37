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

// checkEffect checks one message of an actor in generation c.
func (a *actor) checkEffect(c *generation, e message.Effect) {
	switch m := e.Message.(type) {
	case message.Receipt:
		c.checkReceipt(e.Node, m.Receipt)
	case message.Replicate:
		c.checkShipped(m.Replicate)
	case message.Applied:
		c.checkApplied(m.Applied)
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
func (c *generation) checkShipped(m *wire.Replicate) {
	for _, piece := range m.Pieces {
		if piece.Position != nil && bytes.Compare(encodePosition(piece.Position), c.position(model.Partition(piece.Partition))) > 0 {
			c.fail("once", "%s ships commit %d of partition %d, which is not on its disk", c.id, piece.Position.Number, piece.Partition)
		}
	}
}

// checkApplied finds a follower that acknowledges a commit before it is on the follower's disk.
func (c *generation) checkApplied(m *wire.Applied) {
	for _, progress := range m.Copies {
		// A copy without a position is empty, has been dropped since, or is from a standalone crawl.
		stored := c.position(model.Partition(progress.Partition))
		if stored != nil && bytes.Compare(encodePosition(progress.Position), stored) > 0 {
			c.fail("nothing lost", "%s acknowledges commit %d of partition %d, which is not on its disk", c.id, progress.Position.Number, progress.Partition)
		}
	}
}

// pendingReceipt is a link batch that waits for its Receipt.
type pendingReceipt struct {
	sender    string
	partition uint32
}

// delivered notes how far the partitions of a Delivery had come when it arrived.
func (c *generation) delivered(d *wire.Delivery) {
	for _, batch := range d.Batches {
		c.pending[pendingReceipt{d.Node, batch.Partition}] = c.position(model.Partition(batch.Partition))
	}
}

// checkReceipt finds an acknowledgement that a failover at this moment could make untrue.
func (c *generation) checkReceipt(sender string, r *wire.Receipt) {
	for _, number := range r.Partitions {
		p, needed := model.Partition(number), c.pending[pendingReceipt{sender, number}]
		if needed == nil || c.raft.group == nil || c.raft.group.Parts[p].Owner != c.id {
			continue
		}
		if bytes.Compare(needed, c.checker.acknowledged[p]) > 0 {
			c.checker.acknowledged[p] = needed
		}
		c.checker.checkFollower(c.raft.group, p)
	}
}

// checkFollower finds a follower, which may take over at any time, that lacks an acknowledged commit.
func (l *checker) checkFollower(g *cluster.Group, p model.Partition) {
	if follower := g.Parts[p].Follower; follower != "" && bytes.Compare(l.node(follower).position(p), l.acknowledged[p]) < 0 {
		l.fail("nothing lost", "%s follows partition %d without a commit whose links were acknowledged", follower, p)
	}
}

// checkPromotions checks each learner that a new group state makes a follower.
func (l *checker) checkPromotions(old, g *cluster.Group) {
	for p := range g.Parts {
		if was, is := &old.Parts[p], &g.Parts[p]; is.Follower != "" && is.Follower == was.Learner {
			l.checkFollower(g, model.Partition(p))
			if l.node(is.Follower).position(model.Partition(p)) == nil {
				l.fail("nothing lost", "%s follows partition %d without a copy of it", is.Follower, p)
			}
		} else if is.Owner != was.Owner && is.Owner != was.Follower {
			l.acknowledged[p] = nil // the operator has given up the last copy
		}
	}
}
