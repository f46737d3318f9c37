package frontieractor

import (
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// excluder keeps this node's copy of the patterns of `troupe exclude`.
//
// A command goes to every owner of partitions, which answers once it has reviewed its
// queues. In a cluster, each node also reports a list that the group state lacks, and takes
// what the group state has. That reaches the nodes that were away, and spreads a change
// that was made to a stopped node.
type excluder struct {
	frontier  *frontier.Frontier
	committer *committer
	stores    bool // false on a worker-only node
	out       *message.Effects

	list    excludes.List
	encoded string      // list
	writing int         // writes of list that are not yet on disk
	waiting []*wire.Ask // commands that have not been answered
}

// merge takes the changes in an encoded list.
func (x *excluder) merge(encoded string) error {
	if encoded == x.encoded {
		return nil
	}
	other, err := excludes.Decode(encoded)
	merged := x.list.Merge(other)
	if err != nil || merged.Encode() == x.encoded {
		return err
	}
	if err := x.frontier.SetExcludes(merged.Patterns()); err != nil {
		return err
	}
	x.list, x.encoded = merged, merged.Encode()
	if x.stores {
		x.writing++
		x.committer.writeLocal(merged.Put(), message.ExcludesStored{})
	}
	return nil
}

// take answers a question about the list, or begins a command.
func (x *excluder) take(ask *wire.Ask) {
	if ask.Verb == wire.Ask_EXCLUDES {
		x.out.Add(message.Reply(ask, x.list, nil))
	} else if err := x.merge(string(ask.Change)); err != nil {
		x.out.Add(message.Refuse(ask, fmt.Errorf("%w: %w", api.ErrInvalid, err)))
	} else if !slices.ContainsFunc(x.waiting, func(other *wire.Ask) bool { return other.Node == ask.Node && other.Id == ask.Id }) {
		x.waiting = append(x.waiting, ask)
	}
}

// answer tells the waiting commands how many URLs they have moved, once that is known and safe.
func (x *excluder) answer() {
	if len(x.waiting) == 0 || x.writing > 0 {
		return
	}
	excluded, queued, done := x.frontier.Reviewed()
	if !done {
		return
	}
	for _, ask := range x.waiting {
		n := excluded
		if x.list[ask.Subject].Removed {
			n = queued
		}
		x.committer.afterReplicated(func() { x.out.Add(message.Reply(ask, n, nil)) })
	}
	x.waiting = nil
}
