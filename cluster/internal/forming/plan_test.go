package forming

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
	v := View{Search: gossip.Search{Complete: true}}
	for _, id := range []string{"a", "b", "c"} {
		v.Members = append(v.Members, gossip.Card{ID: id, Name: id})
		v.Search.Calls = append(v.Search.Calls, gossip.Call{Entry: id, Answered: true})
	}
	v.Self = v.Members[0]
	return v
}

func TestWhoFounds(t *testing.T) {
	for _, c := range []struct {
		why    string
		change func(*View)
		found  []string
		says   string
	}{
		{"all are here", func(*View) {}, []string{"a", "b", "c"}, "founding"},
		{"most join addresses answer", func(v *View) { v.Search.Calls[2].Answered = false }, []string{"a", "b", "c"}, "founding"},
		{"another comes first", func(v *View) { v.Self = v.Members[1] }, nil, "node a"},
		{"another has a crawl to carry on", func(v *View) { v.Members[2].Crawl = "x" }, nil, "node c"},
		{"one has raft state", func(v *View) { v.Members[1].Formed = true }, nil, "cluster of node b"},
		{"one only lends Workers", func(v *View) { v.Members[1].WorkerOnly = true }, nil, "2 of 3"},
		{"one has other settings", func(v *View) { v.Members[1].Settings = "x" }, nil, "2 of 3"},
		{"two share a name", func(v *View) { v.Members[1].Name = "c" }, nil, "2 of 3"},
		{"an address is yet to be tried", func(v *View) { v.Search.Complete = false }, nil, "calling"},
	} {
		v := threeReady()
		c.change(&v)
		if got := (&Planner{Size: 3}).Plan(at(1), v); !slices.Equal(got.Found, c.found) || !strings.Contains(got.Waiting, c.says) {
			t.Errorf("%s: got %+v", c.why, got)
		}
	}
}

func TestSilentJoinAddressesHoldAFounderBack(t *testing.T) {
	doubtful, short := threeReady(), threeReady()
	doubtful.Search.Calls = []gossip.Call{{Answered: true}, {}}
	short.Members = short.Members[:2]
	p := Planner{Size: 3}
	for _, s := range []struct {
		why    string
		second int64
		view   View
		founds bool
	}{
		{"half are silent", 1, doubtful, false},
		{"a node goes", 9, short, false},
		{"patience starts again", 12, doubtful, false},
		{"and runs out", 22, doubtful, true},
	} {
		if got := p.Plan(at(s.second), s.view); (got.Found != nil) != s.founds {
			t.Fatalf("%s: got %+v", s.why, got)
		}
	}

	alone := threeReady()
	alone.Members, alone.Search.Calls = alone.Members[:1], []gossip.Call{{}}
	p = Planner{Size: 1}
	p.Plan(at(1), alone)
	if got := p.Plan(at(1000), alone); got.Found != nil {
		t.Error("a node that was told to join another founded a cluster of its own")
	}
}

func TestOneFounderHoldsAPromiseAtATime(t *testing.T) {
	var p Pledge
	give := func(why string, second int64, founder string, want bool) {
		t.Helper()
		if p.Give(at(second), founder) != want {
			t.Fatal(why)
		}
	}
	give("the first gets it", 1, "a", true)
	give("and may ask again", 2, "a", true)
	p.Release("b")
	give("a rival can neither take nor release it", 3, "b", false)
	p.Release("a")
	give("once released it is free", 4, "b", true)
	give("it lapses", 12, "a", true)
}
