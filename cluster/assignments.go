package cluster

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/troupe-crawler/troupe/internal/model"
)

// Assignment says who has a partition.
//
// Invariant: Follower has every commit that any owner has acknowledged to anyone,
// so it may take over at any time. A Learner may not.
type Assignment struct {
	Owner    string
	Epoch    uint64 // rises with each change of owner
	Follower string
	Learner  string
	Heir     string // the owner to be
	// The versions in which the learner was named, and the owner was told to let go.
	// A report counts only if its sender had seen them.
	learnsSince uint64
	YieldsSince uint64
}

// Assignments are those of all partitions.
type Assignments [model.Partitions]Assignment

func (a *Assignment) fields() ([4]*string, [3]*uint64) {
	return [...]*string{&a.Owner, &a.Follower, &a.Learner, &a.Heir}, [...]*uint64{&a.Epoch, &a.learnsSince, &a.YieldsSince}
}

// pack returns varints, in which a node is its place in nodes. As JSON they would
// be slow to read, and every node reads every new state.
func (all *Assignments) pack() (nodes []string, packed []byte) {
	nodes, packed = []string{""}, make([]byte, 0, 8*len(all))
	for p := range all {
		ids, numbers := all[p].fields()
		for _, id := range ids {
			i := slices.Index(nodes, *id)
			if i < 0 {
				i, nodes = len(nodes), append(nodes, *id)
			}
			packed = binary.AppendUvarint(packed, uint64(i))
		}
		for _, n := range numbers {
			packed = binary.AppendUvarint(packed, *n)
		}
	}
	return nodes, packed
}

var errAssignments = errors.New("the list of partitions is damaged")

func (all *Assignments) unpack(nodes []string, packed []byte) error {
	for p := range all {
		ids, numbers := all[p].fields()
		for _, id := range ids {
			i, size := binary.Uvarint(packed)
			if size <= 0 || i >= uint64(len(nodes)) {
				return errAssignments
			}
			*id, packed = nodes[i], packed[size:]
		}
		for _, n := range numbers {
			value, size := binary.Uvarint(packed)
			if size <= 0 {
				return errAssignments
			}
			*n, packed = value, packed[size:]
		}
	}
	return nil
}
