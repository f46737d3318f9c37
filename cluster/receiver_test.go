package cluster

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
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

// The owner's backup is one commit behind its follower, so its first commit has the follower's position.
func TestARestoredOwnerSendsNothingAndDropsItsCopy(t *testing.T) {
	now, g := time.Unix(1, 0), new(Group)
	g.Parts[0] = Assignment{Owner: "restored", Epoch: 1, Follower: "follower"}
	owner, follower := NewReplicator("restored", &Positions{{1, 5}}, 1), NewReplicator("follower", &Positions{{1, 6}}, 1)
	owner.Own(0, g.Parts[0], 2)
	owner.Durable(2)
	probes, _, _ := owner.Take(now)
	_, answer := follower.Follow(g, probes[0].Message)
	owner.Applied(now, answer, 2)
	if messages, reads, _ := owner.Take(now.Add(time.Minute)); !owner.Stale() || len(messages)+len(reads) > 0 || owner.Replicated() > 0 {
		t.Fatalf("stale: %t, with %d messages and %d snapshots", owner.Stale(), len(messages), len(reads))
	}

	g.Parts[0] = Assignment{Owner: "follower", Epoch: 2, Learner: "restored"}
	owner.Disown(0)
	if writes := owner.Discard(g); owner.Stale() || len(writes) != 1 || writes[0].Mode != storage.Drop {
		t.Errorf("after the failover it is stale: %t, and writes %v", owner.Stale(), writes)
	}
}

// The node was a follower in version 3, was marked dead, and is a learner in version 13. It learns those in order.
func TestAnOlderGroupDropsNoCopyThatTheOwnerReliesOn(t *testing.T) {
	at := func(version uint64, follower string) *Group {
		g := &Group{Version: version}
		g.Parts[0] = Assignment{Owner: "owner", Epoch: 1, Follower: follower}
		return g
	}
	r := NewReplicator("returned", &Positions{{1, 5}}, 1)
	_, answer := r.Follow(at(3, "returned"), &wire.Replicate{Node: "owner", GroupVersion: 13, Pieces: []*wire.Piece{{Epoch: 1}}})
	if writes := r.Discard(at(12, "other")); len(answer.Copies) != 1 || len(writes) > 0 {
		t.Errorf("after the answer %v, it writes %v", answer, writes)
	}
	if writes := r.Discard(at(14, "other")); len(writes) != 1 {
		t.Errorf("once the copy is really spare, it writes %v", writes)
	}
}
