package heartbeat

import (
	"cmp"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
)

// exit ends a node's run in two steps. When the run is over, or the node has left the
// cluster, it stops the Frontier. When the Frontier has stopped, it tells the supervisor.
type exit struct {
	node        string
	incarnation uint64
	known       *groupState
	out         *message.Effects

	interrupted bool   // the supervisor has sent Leave
	runEnded    bool   // the leader has ended the run
	toldToStop  uint64 // the incarnation of the Frontier that has been sent Stop

	stopped   *message.Ended // what the Frontier said when it had stopped; nil once passed on
	stoppedAt time.Time
}

// leaving reports whether the node wants to hand over its partitions.
func (e *exit) leaving() bool { return e.interrupted || e.known.err != nil }

func (e *exit) frontierStopped(now time.Time, ended message.Ended) {
	if e.stopped == nil {
		e.stopped, e.stoppedAt = &ended, now
	}
}

// advance takes the step that is due. leader is nil unless this node leads.
func (e *exit) advance(now time.Time, permit cluster.Permit, frontier uint64, leader *cluster.Leader) {
	// A leader stays until the other nodes have heard that the run is over, but no longer than this.
	const leaderLingers = 2 * time.Second
	group := e.known.group
	var self *cluster.Seat
	if group != nil {
		self = group.Member(e.node)
	}
	if self != nil && group.End != nil && self.Incarnation == e.incarnation {
		e.runEnded = true
	}
	left := e.leaving() && (self == nil || self.Gone || !now.Before(permit.Until))
	if e.stopped == nil {
		// Each Frontier is told once, or its report of the stop would bring another Stop.
		if (e.runEnded || left) && e.toldToStop != frontier {
			e.toldToStop = frontier
			e.out.Send(message.Stop{})
		}
		return
	}
	ended := *e.stopped
	if e.runEnded || left {
		ended.Settings = nil
	}
	if e.runEnded && group.End != nil {
		ended.Ending = *group.End
		ended.UploadFailure = cmp.Or(e.stopped.UploadFailure, ended.UploadFailure)
	}
	if leader == nil || ended.Settings != nil || leader.AllUpToDate(now) || now.Sub(e.stoppedAt) > leaderLingers {
		e.stopped = nil
		e.out.Send(ended)
	}
}
