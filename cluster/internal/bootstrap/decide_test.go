package bootstrap

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
)

func at(seconds int64) time.Time { return time.Unix(seconds, 0) }

// threeReady is the view of the first of three empty nodes that have all met.
func threeReady() View {
	v := View{Discovery: gossip.Discovery{Complete: true}}
	for _, id := range []string{"a", "b", "c"} {
		v.Nodes = append(v.Nodes, gossip.NodeInfo{ID: id, Name: id})
		v.Discovery.Joins = append(v.Discovery.Joins, gossip.JoinResult{Entry: id, Answered: true})
	}
	v.Self = v.Nodes[0]
	return v
}

func TestWhoBootstraps(t *testing.T) {
	for _, c := range []struct {
		why    string
		change func(*View)
		voters []string
		says   string
	}{
		{"all are here", func(*View) {}, []string{"a", "b", "c"}, "bootstrapping"},
		{"most join addresses answer", func(v *View) { v.Discovery.Joins[2].Answered = false }, []string{"a", "b", "c"}, "bootstrapping"},
		{"another comes first", func(v *View) { v.Self = v.Nodes[1] }, nil, "node a"},
		{"another has a crawl to carry on", func(v *View) { v.Nodes[2].Crawl = "x" }, nil, "node c"},
		{"one has raft state", func(v *View) { v.Nodes[1].HasRaftState = true }, nil, "cluster of node b"},
		{"one is worker-only", func(v *View) { v.Nodes[1].WorkerOnly = true }, nil, "2 of 3"},
		{"one has other settings", func(v *View) { v.Nodes[1].Settings = "x" }, nil, "2 of 3"},
		{"two share a name", func(v *View) { v.Nodes[1].Name = "c" }, nil, "2 of 3"},
		{"an address is yet to be tried", func(v *View) { v.Discovery.Complete = false }, nil, "calling"},
	} {
		v := threeReady()
		c.change(&v)
		if got := (&Decider{Size: 3}).Decide(at(1), v); !slices.Equal(got.Voters, c.voters) || !strings.Contains(got.Waiting, c.says) {
			t.Errorf("%s: got %+v", c.why, got)
		}
	}
}

func TestSilentJoinAddressesDelayTheBootstrap(t *testing.T) {
	doubtful, short := threeReady(), threeReady()
	doubtful.Discovery.Joins = []gossip.JoinResult{{Answered: true}, {}}
	short.Nodes = short.Nodes[:2]
	d := Decider{Size: 3}
	for _, s := range []struct {
		why        string
		second     int64
		view       View
		bootstraps bool
	}{
		{"half are silent", 1, doubtful, false},
		{"a node goes", 9, short, false},
		{"the wait starts again", 12, doubtful, false},
		{"and runs out", 22, doubtful, true},
	} {
		if got := d.Decide(at(s.second), s.view); (got.Voters != nil) != s.bootstraps {
			t.Fatalf("%s: got %+v", s.why, got)
		}
	}

	alone := threeReady()
	alone.Nodes, alone.Discovery.Joins = alone.Nodes[:1], []gossip.JoinResult{{}}
	d = Decider{Size: 1}
	d.Decide(at(1), alone)
	if got := d.Decide(at(1000), alone); got.Voters != nil {
		t.Error("a node that was told to join another bootstrapped a cluster of its own")
	}
}

func TestOneCandidateHasTheVoteAtATime(t *testing.T) {
	var d Vote
	give := func(why string, second int64, candidate string, want bool) {
		t.Helper()
		if d.Give(at(second), candidate) != want {
			t.Fatal(why)
		}
	}
	give("the first gets it", 1, "a", true)
	give("and may ask again", 2, "a", true)
	d.Release("b")
	give("a rival can neither take nor release it", 3, "b", false)
	d.Release("a")
	give("once released it is free", 4, "b", true)
	give("it expires", 12, "a", true)
}

func TestANodeWithAnotherStateFormatIsNamed(t *testing.T) {
	v := threeReady()
	v.Nodes[1].Format = v.Self.Format + 1
	if got := Disagreements(v); len(got) != 1 || !strings.Contains(got[0], "node b") || !strings.Contains(got[0], "a newer state format") {
		t.Errorf("got %q", got)
	}
}
