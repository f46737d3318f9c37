package cluster

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

// Permit is the right to fetch for some partitions until a time on this node's
// monotonic clock. The zero value permits nothing.
type Permit struct {
	Until  time.Time
	Epochs []uint64 // by partition; 0 where it does not apply
}

// Covers reports whether a request may start now.
func (p *Permit) Covers(now time.Time, partition model.Partition, epoch uint64) bool {
	return int(partition) < len(p.Epochs) && p.Epochs[partition] == epoch && now.Before(p.Until)
}

// Outlast is how long a granter must wait on its own clock to know that a permit
// has lapsed, and that the requests under it are cancelled. Clocks may differ in
// rate by a few parts in a hundred.
func Outlast(length time.Duration) time.Duration { return length + length/16 }
