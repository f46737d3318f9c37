package cluster

import (
	"testing"

	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestOnlyTheOwnerOfThisEpochIsFollowed(t *testing.T) {
	g := new(Group)
	g.Parts[0] = Assignment{Owner: "owner", Epoch: 3, Follower: "follower", Learner: "learner"}
	for _, s := range []struct {
		why, from, to string
		epoch         uint64
		want          int
	}{
		{"the follower follows", "owner", "follower", 3, 1},
		{"and the learner", "owner", "learner", 3, 1},
		{"but no other node", "owner", "bystander", 3, 0},
		{"a node that is not the owner", "former owner", "follower", 3, 0},
		{"the owner, from before the partition left it and came back", "owner", "follower", 1, 0},
		{"the owner, from a state that this node has not seen", "owner", "follower", 5, 0},
	} {
		commit := &wire.Piece{Epoch: s.epoch, After: Position{}.wire(), Position: Position{s.epoch, 1}.wire()}
		writes, answer := NewReplicator(s.to, new(Positions), 1).Follow(g, &wire.Replicate{Node: s.from, Pieces: []*wire.Piece{commit}})
		if len(writes) != s.want || len(answer.Copies) != s.want {
			t.Errorf("%s: %d writes and %d acknowledgements, want %d", s.why, len(writes), len(answer.Copies), s.want)
		}
	}
}
