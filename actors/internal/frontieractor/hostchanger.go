package frontieractor

import (
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
)

// hostChanger applies the changes that `troupe host` has made on stopped nodes: this node's
// own from the start, and the others' once the group state has them.
type hostChanger struct {
	frontier   *frontier.Frontier
	partitions *partitions

	list    hostchanges.List
	agreed  string // the group's list, encoded
	toShare string // list, encoded, while the group's lacks some of it
}

func newHostChanger(f *frontier.Frontier, ps *partitions, stored hostchanges.List) *hostChanger {
	return &hostChanger{frontier: f, partitions: ps, list: stored, toShare: stored.Encode()}
}

// merge takes the group's list.
func (c *hostChanger) merge(encoded string) {
	if encoded == c.agreed {
		return
	}
	agreed, _ := hostchanges.Decode(encoded) // the leader has checked the list
	c.list, c.agreed = agreed.Merge(c.list), encoded
	c.toShare = c.list.Encode()
	if c.toShare == encoded {
		c.toShare = ""
	}
}

// apply must run after a partition is loaded, and before it gives a lease.
func (c *hostChanger) apply() {
	for _, change := range c.list {
		if c.partitions.answersFor(change.Host) {
			c.frontier.ReplayHostChange(change)
		}
	}
}
