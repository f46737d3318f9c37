package cluster

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Permit is the right to fetch for some partitions until a time on this node's
// monotonic clock. The zero value permits nothing.
type Permit struct {
	Until  time.Time
	Epochs []uint64 // by partition; 0 for a partition that the permit does not cover
}

// Covers reports whether a request may start now.
func (p *Permit) Covers(now time.Time, partition model.Partition, epoch uint64) bool {
	return int(partition) < len(p.Epochs) && p.Epochs[partition] == epoch && now.Before(p.Until)
}

// ExpiryWait is how long the node that granted a permit must wait, on its own clock, to
// know that the permit has expired and that the requests under it are cancelled. It
// allows for clocks whose rates differ by a few parts in a hundred.
func ExpiryWait(length time.Duration) time.Duration { return length + length/16 }

// permitRequests are the heartbeats that the leader has not yet answered.
//
// Invariant: a heartbeat gets a permit only from a check of the leadership that began after
// the heartbeat arrived. The permit runs from when the heartbeat was sent, which is then
// before any later leader's election and its LastConfirmed, so that leader's wait covers it.
type permitRequests struct {
	waiting  []*wire.Beat // for the next check; at most one from each node
	checking []*wire.Beat // not nil while a check is under way
}

func (r *permitRequests) add(b *wire.Beat) {
	r.waiting = append(slices.DeleteFunc(r.waiting, func(old *wire.Beat) bool { return old.Node == b.Node }), b)
}

// startCheck reports whether a check should begin now, for the requests that wait.
func (r *permitRequests) startCheck() bool {
	if len(r.waiting) == 0 || r.checking != nil {
		return false
	}
	r.checking = r.takeWaiting()
	return true
}

// endCheck returns the requests that the check was for.
func (r *permitRequests) endCheck() (checked []*wire.Beat) {
	checked, r.checking = r.checking, nil
	return checked
}

func (r *permitRequests) takeWaiting() (waiting []*wire.Beat) {
	waiting, r.waiting = r.waiting, nil
	return waiting
}
