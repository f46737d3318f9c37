package message

import (
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// From a Worker to its slots.
type (
	// Fetch starts a Job's request. It is answered with one [Fetched].
	Fetch struct{ *Job }
	// Abort cancels a Job's request. [Fetched] still follows.
	Abort struct{ *Job }
)

func (Fetch) receiver() Receiver { return ToSlots }
func (Abort) receiver() Receiver { return ToSlots }

// Job is a lease on its way through a Worker and a slot.
type Job struct {
	Lease  *wire.Lease
	Master string // the node that the lease came from
	// Permit is the Worker's current permit from that Master. The Worker replaces it while the slot reads it.
	Permit *atomic.Pointer[cluster.Permit]
	Result *wire.Result // set by the slot
	// Progress is set when the job gets a slot. The slot counts bytes in it while the Worker reads it.
	Progress *progress.Request

	Index int // among the Worker's running jobs; only the Worker uses it
	Slot  int // that runs it; only the slots use it
}

// Permitted reports whether the request may be sent now. A slot asks just before it
// writes, from its own goroutine.
func (j *Job) Permitted(now time.Time) bool {
	return j.Permit.Load().Covers(now, model.Partition(j.Lease.Partition), j.Lease.Epoch)
}
