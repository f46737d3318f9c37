package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// receiver admits the link batches that a forwarder sends, and acknowledges them once they are safe.
type receiver struct {
	node       string
	frontier   *frontier.Frontier
	partitions *partitions
	committer  *committer
	out        *message.Effects
}

// receive admits a Delivery, or, without accept, answers it with an empty Receipt.
//
// The sender drops the links that are acknowledged, so each must be on the follower by
// then. A link that was already known may be in any commit so far, so the Receipt waits
// for the open commit even if the Delivery added nothing to it.
func (r *receiver) receive(now time.Time, d *wire.Delivery, accept bool) {
	var epochs byPartition[uint64] // in which each partition took its batch
	for _, batch := range d.Batches {
		if accept && r.frontier.Receive(now, batch) {
			epochs[batch.Partition] = r.partitions.owned[batch.Partition].epoch
		}
	}
	sender, round := d.Node, d.Round
	r.committer.afterDeliveryReplicated(sender, func() {
		receipt := &wire.Receipt{Node: r.node, Round: round}
		for p, epoch := range epochs {
			// A partition whose epoch has changed moved away before its batch was replicated.
			if epoch != 0 && epoch == r.partitions.owned[p].epoch {
				receipt.Partitions = append(receipt.Partitions, uint32(p))
			}
		}
		r.out.SendTo(sender, message.Receipt{Receipt: receipt})
	})
}
