package cluster

import (
	"testing"
	"time"
)

func TestOneEndOfABrokenLinkIsExcludedUntilItWorks(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	c.cut = [][2]string{{"b", "c"}}
	c.runFor(2 * time.Second)
	c.cut = nil
	c.runFor(10 * time.Second)
	if c.moves > 0 || len(c.group.BrokenLinks) > 0 {
		t.Fatalf("a short break moved %d partitions, and left %v", c.moves, c.group.BrokenLinks)
	}
	c.cut = [][2]string{{"b", "c"}}
	c.runFor(5 * time.Second)
	c.expect("its permit is in force", "a:runner:86 b:runner:85 c:runner:85")
	c.runFor(5 * time.Second)
	c.expect("its permit has expired", "a:runner:128 b:dead_runner:0 c:runner:128")
	c.expectCopies()
	c.elect(false)
	c.runFor(time.Minute)
	c.expect("a new leader keeps it out", "a:runner:128 b:dead_runner:0 c:runner:128")
	c.cut = nil
	c.runFor(10 * time.Second)
	c.expect("the link works again", "a:runner:85 b:runner:85 c:runner:86")
}

func TestWhichEndIsExcluded(t *testing.T) {
	for _, s := range []struct {
		why      string
		cut      [][2]string
		excluded string
		resigns  bool
	}{
		{"not the leader", [][2]string{{"c", "a"}}, "c", false},
		{"a worker-only node before a runner", [][2]string{{"b", "w"}}, "w", false},
		{"the one that nobody reaches", [][2]string{{"b", "c"}, {"w", "c"}}, "c", false},
		{"the leader resigns if it is that one", [][2]string{{"b", "a"}, {"c", "a"}}, "", true},
	} {
		c := newTestCluster(t, 0, "a", "b", "c")
		c.up, c.cut = append(c.up, "w"), s.cut
		c.runFor(10 * time.Second)
		for _, member := range c.group.Seats {
			if member.Gone != (member.ID == s.excluded) || c.resigned != s.resigns {
				t.Errorf("%s: the links are %v, %+v, resigned: %t", s.why, c.group.BrokenLinks, member, c.resigned)
			}
		}
	}
}

func TestAnExcludedNodeReturnsWhenTheOtherEndDies(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	c.cut = [][2]string{{"b", "c"}}
	c.runFor(10 * time.Second)
	c.down("c")
	c.runFor(6 * time.Second)
	c.expect("c has died", "a:runner:128 b:runner:128 c:dead_runner:0")
}

func TestALeaderThatHearsNobodyResignsBeforeItMarksThemDead(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	c.up = c.up[:1]
	c.runFor(5 * time.Second)
	if !c.resigned || c.moves > 0 {
		t.Errorf("resigned: %t, and %d partitions moved", c.resigned, c.moves)
	}
}

func TestAStaleNodeLosesItsPartitionsAndRejoins(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	before := c.group
	c.stale = "b"
	for i := 0; i < 20 && c.moves == 0; i++ {
		c.runFor(250 * time.Millisecond)
	}
	for p, a := range before.Parts {
		if a.Owner == "b" && c.group.Parts[p].Owner != a.Follower {
			t.Fatalf("partition %d is %+v, and was %+v", p, c.group.Parts[p], a)
		}
	}
	c.stale = ""
	c.runFor(5 * time.Second)
	c.expect("it is back", "a:runner:85 b:runner:85 c:runner:86")
}
