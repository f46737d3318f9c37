package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	defaultMaxLag = 32 << 20
	// maxFollowerCommits bounds the owners' messages that wait for this node's disk.
	maxFollowerCommits = 128
)

// replication connects the cluster.Replicator to the disk and to other nodes, both as
// the owner of some partitions and as the follower of others.
type replication struct {
	replicator *cluster.Replicator
	maxLag     int64
	out        *message.Effects

	followerCommits int // owners' messages that the disk has not yet written
}

// handle takes a message of replication. openCommit is the number of this node's open commit.
func (r *replication) handle(now time.Time, msg message.Message, group *cluster.Group, openCommit uint64) {
	switch msg := msg.(type) {
	case message.Replicate:
		if r.followerCommits >= maxFollowerCommits {
			return // the disk stands still; the owner will send this again
		}
		if writes, applied := r.replicator.Follow(group, msg.Replicate); len(applied.Copies) > 0 {
			r.followerCommits++
			r.out.Send(message.Commit{Commit: storage.Commit{Writes: writes}, Then: message.FollowerCommitted{Owner: msg.Node, Applied: applied}})
		}
	case message.FollowerCommitted:
		r.followerCommits--
		r.out.SendTo(msg.Owner, message.Applied{Applied: msg.Applied})
	case message.Applied:
		r.replicator.Applied(now, msg.Applied, openCommit)
	case message.SnapshotRead:
		r.replicator.SnapshotRead(msg.Snapshot)
	default:
		panic(message.Unhandled("Frontier", msg))
	}
}

// ship sends the followers what they lack, and asks the disk for the parts of snapshots.
func (r *replication) ship(now time.Time, group *cluster.Group) {
	messages, reads, closes := r.replicator.Take(now)
	for _, m := range messages {
		m.Message.GroupVersion = group.Version // there is a group, since this node owns a partition
		r.out.SendTo(m.To, message.Replicate{Replicate: m.Message})
	}
	for _, snapshot := range reads {
		r.out.Send(message.ReadSnapshot{Snapshot: snapshot})
	}
	for _, snapshot := range closes {
		r.out.Send(message.CloseSnapshot{Snapshot: snapshot})
	}
}

// lagging reports whether the followers are so far behind that fetching must wait for them. A
// stale node waits too, since its followers will never take what it commits.
func (r *replication) lagging() bool { return r.replicator.Lag() > r.maxLag || r.replicator.Stale() }
