package cluster

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// testCluster is a Leader on node "a", with nodes that do at once what the state asks of them.
type testCluster struct {
	t        *testing.T
	now      time.Time
	cfg      settings.Config
	leader   *Leader
	group    *Group
	up       []string
	leaving  string
	files    map[string]settings.Shared // where they are not cfg
	cut      [][2]string                // pairs that cannot reach each other
	stale    string                     // a node that was restored from a backup
	resigned bool
	moves    int // changes of owner
}

func newTestCluster(t *testing.T, backups int, nodes ...string) *testCluster {
	c := &testCluster{t: t, now: time.Unix(1e9, 0), cfg: settings.Default(), up: nodes, files: map[string]settings.Shared{}}
	c.cfg.Cluster.Size, c.cfg.Cluster.Backups = len(nodes), backups
	c.cfg.Cluster.Heartbeat, c.cfg.Cluster.Permit = 500*time.Millisecond, 3*time.Second // the tests' timelines are written for these
	c.elect(true)
	c.runFor(time.Second)
	return c
}

func (c *testCluster) elect(cold bool) {
	c.leader = NewLeader(c.now, LeaderOptions{ID: "a", Config: c.cfg, Cold: cold}, c.group)
}

func (c *testCluster) down(id string) { c.up = without(c.up, id) }

func (c *testCluster) runFor(d time.Duration) {
	for end := c.now.Add(d); c.now.Before(end); c.now = c.now.Add(250 * time.Millisecond) {
		for _, id := range c.up {
			c.leader.Beat(c.now, c.beat(id))
		}
		d := c.leader.Decide(c.now)
		c.resigned = c.resigned || d.Resign
		if d.Verify {
			c.leader.Verified(c.now, true)
		}
		if d.Propose != nil {
			c.commit(d.Propose)
		}
	}
}

func (c *testCluster) commit(proposal []byte) {
	g, err := DecodeGroup(proposal)
	if err != nil || !reflect.DeepEqual(g, c.leader.state.proposed) {
		c.t.Fatalf("a state does not survive its encoding: %v", err)
	}
	for p := range g.Parts {
		if c.group != nil && g.Parts[p].Owner != c.group.Parts[p].Owner {
			c.moves++
		}
	}
	c.group = g
	c.leader.Committed(c.now)
}

func (c *testCluster) beat(id string) *wire.Beat {
	file := c.files[id]
	if file == nil {
		file = settings.Share(c.cfg)
		c.files[id] = file
	}
	r := &wire.Report{Seeded: true}
	for p := 0; c.group != nil && p < model.Partitions; p++ {
		r.Version = c.group.Version
		if c.group.Parts[p].Owner == id {
			r.Synced, r.HandedOver = append(r.Synced, uint32(p)), append(r.HandedOver, uint32(p))
		}
	}
	var unreachable []string
	for _, pair := range c.cut {
		if pair[0] == id {
			unreachable = append(unreachable, pair[1])
		}
	}
	if id == c.stale {
		owns, _ := c.group.PartitionCounts(id)
		r.Stale = owns > 0
	}
	return &wire.Beat{
		Unreachable: unreachable,
		Node:        id, Name: id, SentAt: c.now.UnixNano(), Version: r.Version, Report: r, Leaving: id == c.leaving,
		WorkerOnly: id == "w", SettingsHash: file.Hash(), Settings: file.Encode(),
	}
}

// expect compares each node's role and number of partitions.
func (c *testCluster) expect(why, want string) {
	c.t.Helper()
	var members []string
	for _, s := range c.group.Seats {
		owns, _ := c.group.PartitionCounts(s.ID)
		members = append(members, fmt.Sprintf("%s:%s:%d", s.ID, s.Role, owns))
	}
	slices.Sort(members)
	if got := strings.Join(members, " "); got != want {
		c.t.Fatalf("%s:\n got %s\nwant %s", why, got, want)
	}
}

func (c *testCluster) expectCopies() {
	c.t.Helper()
	for p, a := range c.group.Parts {
		if !c.group.alive(a.Owner) || !c.group.alive(a.Follower) || a.Owner == a.Follower || a.Learner+a.Heir != "" {
			c.t.Fatalf("partition %d is not at rest with two copies: %+v", p, a)
		}
	}
}

func (c *testCluster) forget(name string) error {
	_, err := c.leader.Command(&wire.Ask{Verb: wire.Ask_FORGET, Subject: name})
	c.runFor(2 * time.Second)
	return err
}

func TestBackupsArePromoted(t *testing.T) {
	c := newTestCluster(t, 2, "a", "b", "c", "d")
	c.expect("the first state", "a:runner:128 b:runner:128 c:primary_backup:0 d:secondary_backup:0")
	c.down("b")
	c.runFor(2500 * time.Millisecond)
	c.expect("its permit is in force", "a:runner:128 b:runner:128 c:primary_backup:0 d:secondary_backup:0")
	c.runFor(3 * time.Second)
	c.expect("its permit has expired", "a:runner:128 b:dead_runner:0 c:runner:128 d:primary_backup:0")
	c.expectCopies()
	c.up = append(c.up, "b", "w")
	c.runFor(time.Second)
	c.expect("it returns to the vacant backup role", "a:runner:128 b:secondary_backup:0 c:runner:128 d:primary_backup:0 w:worker:0")
	c.down("d")
	c.runFor(4 * time.Second)
	c.expect("backups are watched too", "a:runner:128 b:primary_backup:0 c:runner:128 d:dead_backup:0 w:worker:0")
}

func TestAPatternFromANodeThatHasJustLeftIsKept(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	c.leaving = "b"
	c.runFor(3 * time.Second)
	last := c.beat("b")
	last.Report.Excludes = excludes.List{"/trap/": {At: 1}}.Encode()
	c.leader.Beat(c.now, last)
	c.down("b")
	c.runFor(time.Second)
	if !c.group.Member("b").Gone || c.group.Excludes != last.Report.Excludes {
		t.Errorf("the group has the patterns %q, and the member %+v", c.group.Excludes, c.group.Member("b"))
	}
}

func TestOnlyThePartitionsThatMustMoveDo(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	c.up = append(c.up, "d")
	c.runFor(3 * time.Second)
	c.expect("joined", "a:runner:64 b:runner:64 c:runner:64 d:runner:64")
	c.expectCopies()
	if c.moves != 64 {
		t.Errorf("%d partitions moved for a share of 64", c.moves)
	}
	c.leaving, c.moves = "b", 0
	c.runFor(3 * time.Second)
	c.expectCopies()
	if c.moves != 64 || !c.group.Member("b").Gone {
		t.Errorf("%d partitions moved from a node that had 64, whose record is %+v", c.moves, c.group.Member("b"))
	}
	version := c.group.Version
	c.runFor(10 * time.Second)
	if c.group.Version != version {
		t.Error("a group at rest keeps changing")
	}
}

func TestForget(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c")
	if err := c.forget("b"); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("forgetting a live node: %v", err)
	}
	if err := c.forget("z"); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("forgetting an unknown node: %v", err)
	}
	c.up = c.up[:1]
	c.runFor(7 * time.Second)
	if lost := c.group.Lost(); lost == 0 || c.group.allOwnersAlive() {
		t.Fatalf("%d partitions are lost with both their nodes", lost)
	}
	if err := errors.Join(c.forget("b"), c.forget("c")); err != nil {
		t.Fatal(err)
	}
	c.expect("they start again on the runner that is left", "a:runner:256")
}

func TestANewLeaderWaits(t *testing.T) {
	for _, s := range []struct {
		why  string
		cold bool
		wait time.Duration
	}{
		{"for the permits of the last one", false, 3 * time.Second},
		{"for a cluster that is starting", true, coldStartWait},
	} {
		c := newTestCluster(t, 0, "a", "b", "c")
		c.down("c")
		c.elect(s.cold)
		c.runFor(s.wait)
		if c.moves != 0 {
			t.Errorf("it does not wait %s", s.why)
		}
		c.runFor(time.Second)
		if !c.group.Member("c").Gone || c.moves == 0 {
			t.Errorf("it waits too long %s", s.why)
		}
	}
}

func TestSettingsChangeOnceEveryNodeHasThem(t *testing.T) {
	c := newTestCluster(t, 1, "a", "b", "c")
	c.up = append(c.up, "w") // a worker's file does not count
	edited := c.cfg
	edited.Politeness.Delay *= 2
	for _, id := range []string{"a", "b", "c"} {
		if c.group.SettingsHash != settings.Share(c.cfg).Hash() {
			t.Fatalf("the settings changed without %s", id)
		}
		c.files[id] = settings.Share(edited)
		c.runFor(time.Second)
	}
	if got, err := c.group.Settings.Apply(c.cfg); err != nil || got.Politeness.Delay != edited.Politeness.Delay {
		t.Errorf("the delay is %v (%v)", got.Politeness.Delay, err)
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	encoded := newTestCluster(t, 0, "a", "b", "c").group.encode()
	for _, size := range []int{0, 10, len(encoded) - 1} {
		if _, err := DecodeGroup(encoded[:size]); err == nil {
			t.Errorf("%d of %d bytes pass for a state", size, len(encoded))
		}
	}
}

func TestANewLeaderCountsItsPredecessorsPermitFromTheLastConfirmation(t *testing.T) {
	c := newTestCluster(t, 0, "a", "b", "c", "d", "e")
	wait, quiet := ExpiryWait(c.group.Permit), 500*time.Millisecond
	c.down("b")
	c.down("c")
	elected := c.now
	c.leader = NewLeader(elected, LeaderOptions{ID: "a", Config: c.cfg, Predecessor: "b", LastConfirmed: elected.Add(-quiet)}, c.group)
	for c.group.alive("c") {
		since := c.now.Sub(elected)
		c.runFor(time.Nanosecond)
		if c.group.alive("b") != (since <= wait-quiet) || c.group.alive("c") != (since <= wait) {
			t.Fatalf("%v after the election, the predecessor is alive: %v; another silent node: %v", since, c.group.alive("b"), c.group.alive("c"))
		}
	}
}
