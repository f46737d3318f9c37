package frontieractor

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// partitions makes the frontier's partitions those that the group state gives this node.
// It loads new ones, releases those that have moved, and sets each one's gate, which
// says whether the partition may be fetched from and changed.
type partitions struct {
	node       string
	frontier   *frontier.Frontier
	replicator *cluster.Replicator // nil on a standalone node, which never reassigns
	committer  *committer
	out        *message.Effects

	update    message.GroupUpdate // the latest; its Group is nil before the first
	owned     byPartition[ownership]
	loadAfter time.Time         // no partition is loaded before this
	allLoaded bool              // every partition that this node owns is in memory
	moving    []model.Partition // the loaded ones that have a learner, or are being handed over
	// Invariant: while allOpen is true, every owned partition is loaded and open under update,
	// so reconcile has nothing to do. A new group state or new epochs must clear it.
	allOpen bool
}

// ownership is this node's state as the owner of one partition.
type ownership struct {
	epoch       uint64 // 0 unless the node owns the partition, and has begun to load it
	loaded      bool
	gate        frontier.Gate
	handingOver bool
	lastCommit  uint64 // of a frozen partition: the commit with its last change
}

// setUpdate takes a new group state or permit, and passes the permit on to the Master.
func (ps *partitions) setUpdate(update message.GroupUpdate, permitLength time.Duration) {
	ps.allOpen = ps.allOpen && update.Group == ps.update.Group && slices.Equal(update.Permit.Epochs, ps.update.Permit.Epochs)
	ps.update = update
	ps.out.Send(message.Permitted{Permit: update.Permit, Length: permitLength, BrokenLinks: update.Group.BrokenLinks})
}

// reassign releases the partitions that this node no longer owns, and tells the replicator who follows the rest.
func (ps *partitions) reassign() {
	group := ps.update.Group
	for i := range group.Parts {
		p, assignment, own := model.Partition(i), &group.Parts[i], &ps.owned[i]
		switch {
		case own.epoch == 0:
		case assignment.Owner != ps.node || assignment.Epoch != own.epoch:
			ps.frontier.Release(p)
			ps.replicator.Disown(p)
			*own = ownership{}
		case own.loaded:
			ps.replicator.Own(p, *assignment, ps.frontier.CommitNumber())
		}
	}
	if writes := ps.replicator.Discard(group); len(writes) > 0 {
		ps.out.Send(message.Commit{Commit: storage.Commit{Writes: writes}})
	}
}

// reconcile starts to load the partitions that are due, and sets the gates of the loaded
// ones. It reports false if it had no need to look at them.
func (ps *partitions) reconcile(now time.Time, stopping bool) (checked bool) {
	group := ps.update.Group
	if group == nil {
		return false
	}
	running := group.State() == status.Running && !stopping
	if ps.allOpen && running {
		return false
	}
	var load message.LoadPartitions
	ps.allLoaded, ps.allOpen, ps.moving = true, running, ps.moving[:0]
	for i := range group.Parts {
		p, assignment, own := model.Partition(i), &group.Parts[i], &ps.owned[i]
		switch {
		case own.loaded:
			ps.setGate(p, assignment, running)
			ps.allOpen = ps.allOpen && own.gate.Fetch
			if assignment.Learner != "" || own.handingOver {
				ps.moving = append(ps.moving, p)
			}
		case assignment.Owner == ps.node:
			ps.allLoaded, ps.allOpen = false, false
			if own.epoch == 0 && !now.Before(ps.loadAfter) && !stopping {
				own.epoch = assignment.Epoch
				load = append(load, message.LoadedPartition{Partition: p, Epoch: own.epoch})
			}
		}
	}
	if len(load) > 0 {
		ps.out.Send(load)
	}
	return true
}

// adopt gives the frontier the partitions that the disk has read, unless they have moved meanwhile.
func (ps *partitions) adopt(now time.Time, all message.PartitionsLoaded) {
	commit, number := ps.committer.flush(now)
	for _, loaded := range all {
		p, own := loaded.Partition, &ps.owned[loaded.Partition]
		if own.epoch != loaded.Epoch {
			continue
		}
		own.loaded = true
		ps.frontier.Adopt(now, loaded.State, own.epoch)
		if ps.replicator != nil {
			commit.Writes = append(commit.Writes, ps.replicator.Own(p, ps.update.Group.Parts[p], number)...)
		}
	}
	ps.committer.write(commit, number)
	if ps.replicator == nil {
		ps.allLoaded = true // a standalone node loads them all at once
	}
}

func (ps *partitions) setGate(p model.Partition, assignment *cluster.Assignment, running bool) {
	own, epochs := &ps.owned[p], ps.update.Permit.Epochs
	own.handingOver = assignment.YieldsSince != 0
	gate := frontier.Gate{
		Fetch:  running && !own.handingOver && len(epochs) > int(p) && epochs[p] == own.epoch,
		Direct: assignment.Follower == "" && assignment.Learner == "",
		Frozen: own.handingOver && ps.frontier.Leased(p) == 0,
	}
	if gate.Frozen && !own.gate.Frozen {
		own.lastCommit = ps.frontier.CommitNumber()
	}
	if gate != own.gate {
		own.gate = gate
		ps.frontier.SetGate(p, gate)
	}
}

// answersFor reports whether this node can answer for a host, and change it.
func (ps *partitions) answersFor(host string) bool {
	return ps.answersForPartition(urls.PartitionOf(host))
}

func (ps *partitions) answersForPartition(p model.Partition) bool {
	own := &ps.owned[p]
	return own.loaded && !own.gate.Frozen
}

// progress lists the partitions whose last commit is replicated, so that their handover
// can complete, and those whose learner has caught up.
func (ps *partitions) progress() (handedOver, synced []uint32) {
	for _, p := range ps.moving {
		if own := &ps.owned[p]; own.gate.Frozen && ps.replicator.ReplicatedIn(p) >= max(own.lastCommit, 1) {
			handedOver = append(handedOver, uint32(p))
		}
		if learner := ps.update.Group.Parts[p].Learner; learner != "" && ps.replicator.Synced(p, learner) {
			synced = append(synced, uint32(p))
		}
	}
	return handedOver, synced
}
