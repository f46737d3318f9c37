package cluster

import "github.com/troupe-crawler/troupe/internal/model"

// Assignment names the nodes that have a copy of one partition, by their ids.
type Assignment struct {
	// Owner alone leases the partition's URLs and commits to it.
	Owner string
	// Epoch rises with each change of owner. Permits, leases and commits carry it, so
	// those of an earlier owner are refused.
	Epoch uint64
	// Invariant: Follower has every commit that any owner has acknowledged to anyone,
	// so it may take over at any time.
	Follower string
	// Learner is catching up, and then replaces Follower. It may not take over.
	Learner string
	// Heir is the next owner, while the partition moves between live nodes.
	Heir string
	// learnerSince is the version of the Group that named Learner. The owner's report
	// that the learner has caught up counts only if the owner had seen that version.
	learnerSince uint64
	// YieldsSince is the version of the Group that told the owner to hand over, or 0. The
	// owner's report that it has handed over counts only if the owner had seen that version.
	YieldsSince uint64
}

// Assignments are the assignments of all partitions.
type Assignments [model.Partitions]Assignment

// finalOwner is the node that will own the partition once any handover is done.
func (a *Assignment) finalOwner() string {
	if a.Heir != "" {
		return a.Heir
	}
	return a.Owner
}
