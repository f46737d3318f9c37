package cluster

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Seat is the former name of [Group.Member].
//
// Deprecated: Use [Group.Member].
func (g *Group) Seat(id string) *Seat { return g.Member(id) }

// Holds is the former name of [Group.PartitionCounts].
//
// Deprecated: Use [Group.PartitionCounts].
func (g *Group) Holds(id string) (owns, follows int) { return g.PartitionCounts(id) }

// Told is the former name of [Leader.AllUpToDate].
//
// Deprecated: Use [Leader.AllUpToDate].
func (l *Leader) Told(now time.Time) bool { return l.AllUpToDate(now) }

// Outlast is the former name of [ExpiryWait].
//
// Deprecated: Use [ExpiryWait].
func Outlast(length time.Duration) time.Duration { return ExpiryWait(length) }

// Secured is the former name of [Replicator.Replicated].
//
// Deprecated: Use [Replicator.Replicated].
func (r *Replicator) Secured() uint64 { return r.Replicated() }

// SecuredIn is the former name of [Replicator.ReplicatedIn].
//
// Deprecated: Use [Replicator.ReplicatedIn].
func (r *Replicator) SecuredIn(p model.Partition) uint64 { return r.ReplicatedIn(p) }

// Stamp is the former name of [Replicator.Append].
//
// Deprecated: Use [Replicator.Append].
func (r *Replicator) Stamp(writes []storage.Write, commitNumber uint64) {
	r.Append(writes, commitNumber)
}

// Ship is the former name of [Replicator.SnapshotRead].
//
// Deprecated: Use [Replicator.SnapshotRead].
func (r *Replicator) Ship(s *Snapshot) { r.SnapshotRead(s) }

// Abdicate is the former name of [Mesh.TransferLeadership].
//
// Deprecated: Use [Mesh.TransferLeadership].
func (m *Mesh) Abdicate() error { return m.TransferLeadership() }

// Seat is the former name of [Mesh.SetVoters].
//
// Deprecated: Use [Mesh.SetVoters].
func (m *Mesh) Seat(ids []string) error { return m.SetVoters(ids) }

// Alone is the former name of [Mesh.Recovering].
//
// Deprecated: Use [Mesh.Recovering].
func (m *Mesh) Alone() bool { return m.Recovering() }
