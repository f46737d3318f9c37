package cluster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMeshFormsInAnyOrderAndSaysWhomItAwaits(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 4, 3)
	n := lab.nodes
	n[3].options.Config.Cluster.WorkerOnly = true
	n[1].options.Config.Cluster.Join = []string{fmt.Sprint("localhost:", n[2].port)}
	lab.start(n[2])
	lab.awaitWaiting(n[2], "1 of 3", "no answer from "+meshAddress(n[0].port)+", "+meshAddress(n[1].port))
	lab.start(n[3], n[1])
	lab.awaitPeers(3, n[1:]...)
	lab.awaitWaiting(n[2], "2 of 3", "(n2, n3)")
	lab.start(n[0])
	lab.leader(n...)
	lab.commitState("one", n[:3]...)
	lab.asLeader(n, (*meshNode).Verify)
	if n[3].Propose([]byte("two")) == nil || n[3].Verify() == nil || len(n[3].seenStates()) > 0 {
		t.Error("a worker-only node took part in raft")
	}
	if peers := n[2].Peers(); slices.Contains(peers, n[3].id()) || !slices.Contains(peers, n[1].id()) {
		t.Errorf("the nodes that may lead are %v", peers)
	}
	lab.stop(n...)
	for _, node := range n {
		if text := node.logged(); text != "" {
			t.Errorf("an uneventful run logged:\n%s", text)
		}
	}
	lab.start(n[3])
	lab.awaitWaiting(n[3], "no runner or backup is here", "if the crawl ended while this node was away")
}

func TestMeshFormsOnceWhenMoreThanSizeStart(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		lab := newMeshLab(t, 7, size)
		// The join addresses come last, so that the others all meet at once.
		for _, n := range slices.Backward(lab.nodes) {
			lab.start(n)
		}
		lab.asLeader(lab.nodes, func(leader *meshNode) error { return leader.SetVoters(meshIDs(lab.nodes...)) })
		lab.commitState("one", lab.nodes...)
		lab.until("five voters", func() bool { return len(lab.leader(lab.nodes...).raft.Voters()) == 5 })
		lab.stop(lab.nodes...)
	}
}

func TestMeshRestartsWithOnlyTheLatestStateAndNoJoin(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 3)
	lab.start(lab.nodes...)
	for _, state := range []string{"one", "two", "three"} {
		lab.commitState(state, lab.nodes...)
	}
	for _, n := range lab.nodes {
		if got := slices.Compact(n.seenStates()); !slices.Equal(got, []string{"one", "two", "three"}) {
			t.Errorf("a node saw the states %q", got)
		}
		n.options.Config.Cluster.Join = nil
	}
	lab.stop(lab.nodes...)
	lab.start(lab.nodes[0])
	lab.awaitWaiting(lab.nodes[0], "no majority: 1 of 3", "n2 ("+meshAddress(lab.nodes[1].port), "if the crawl ended while this node was away")
	lab.start(lab.nodes[1:]...)
	lab.awaitState("three", lab.nodes...)
	lab.awaitPeers(3, lab.nodes...)
	for _, n := range lab.nodes {
		if got := n.seenStates(); len(got) != 1 {
			t.Errorf("a restarted node saw the states %q", got)
		}
	}
}

func TestMeshOfEmptyNodesWaitsBesideARestartingCluster(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 6, 3)
	old, empty := lab.nodes[:3], lab.nodes[3:]
	lab.start(old...)
	lab.commitState("one", old...)
	lab.stop(old...)
	lab.start(empty...)
	lab.start(old[0])
	for _, n := range empty {
		lab.awaitPeers(4, n)
		lab.awaitWaiting(n, "the cluster of node n1")
	}
	lab.start(old[1:]...)
	lab.asLeader(lab.nodes, func(leader *meshNode) error { return leader.SetVoters(meshIDs(lab.nodes...)) })
	lab.awaitState("one", lab.nodes...)
}

func TestMeshSurvivesItsLeaderAndCatchesItUp(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 3)
	lab.start(lab.nodes...)
	lab.commitState("one", lab.nodes...)
	first := lab.leader(lab.nodes...)
	var verifiedFrom time.Time
	lab.asLeader(lab.nodes, func(leader *meshNode) error { first, verifiedFrom = leader, time.Now(); return leader.Verify() })
	lab.stop(first)
	rest := meshWithout(lab.nodes, first)
	if last := lab.leader(rest...).LastConfirmed(); last.Before(verifiedFrom) {
		t.Errorf("the new leader takes the last confirmation to be %v before one that was made", verifiedFrom.Sub(last))
	}
	for i := range 3 {
		lab.asLeader(rest, func(leader *meshNode) error { return leader.Propose([]byte(strconv.Itoa(i))) })
	}
	lab.commitState("last", rest...)
	if first.Propose([]byte("late")) == nil {
		t.Error("a closed node took a proposal")
	}
	first.port = meshFreePorts(t)
	first.options.Config.Cluster.Listen = meshAddress(first.port)
	lab.start(first)
	lab.awaitState("last", first)
	if got := first.seenStates(); got[0] != "last" {
		t.Errorf("the returning node saw the states %q", got)
	}

	var former *meshNode
	lab.asLeader(lab.nodes, func(leader *meshNode) error { former = leader; return leader.TransferLeadership() })
	lab.until("the old leader to hear of it", func() bool { return !former.leads() })
	if former.Propose([]byte("late")) == nil || former.Verify() == nil || former.SetVoters(meshIDs(former)) == nil {
		t.Error("a follower acted as leader")
	}
}

func TestMeshChangesVotersWithoutLosingItsMajority(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 6, 1)
	n := lab.nodes
	lab.start(n[0])
	lab.must(lab.leader(n[0]).SetVoters(meshIDs(n[:2]...))) // the second is not running
	lab.commitState("one", n[0])

	lab.start(n[1:]...)
	lab.asLeader(n, func(leader *meshNode) error { return leader.SetVoters(meshIDs(n...)) })
	lab.awaitState("one", n...)
	lab.until("five voters", func() bool { return len(lab.leader(n...).raft.Voters()) == 5 })

	leader := lab.leader(n...)
	others := meshWithout(n, leader)
	removed := others[slices.IndexFunc(others, func(o *meshNode) bool { return slices.Contains(leader.raft.Voters(), o.id()) })]
	rest := meshWithout(n, removed)
	lab.asLeader(rest, func(leader *meshNode) error { return leader.SetVoters(meshIDs(rest...)) })
	lab.until("the sixth node's vote", func() bool {
		return slices.Equal(slices.Sorted(slices.Values(leader.raft.Voters())), slices.Sorted(slices.Values(meshIDs(rest...))))
	})
	lab.until("the removed node to say so", func() bool { return strings.Contains(removed.logged(), "the leader does not contact this node") })
	lab.commitState("two", rest...)
	lab.asLeader(n, func(leader *meshNode) error { return leader.SetVoters(meshIDs(n...)) })
	lab.awaitState("two", removed)
}

func TestMeshTakesAnEmptyNodeAtAnOldAddressForANewOne(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 3)
	lab.start(lab.nodes...)
	lab.commitState("one", lab.nodes...)
	rest, replacement, oldID := lab.nodes[:2], lab.nodes[2], lab.nodes[2].id()
	lab.reach(rest[0], replacement, "before")
	lab.stop(replacement)
	replacement.wipe()
	lab.start(replacement)
	lab.until("the new node to be reached", func() bool {
		rest[0].Send(oldID, []byte("for the old"))
		rest[0].Send(replacement.id(), []byte("for the new"))
		return len(replacement.received()) > 30
	})
	lab.commitState("two", rest...)
	if replacement.got("for the old") || replacement.raft.HasState() {
		t.Fatal("the new node took what was meant for the old one")
	}
	lab.asLeader(rest, func(leader *meshNode) error { return leader.SetVoters(meshIDs(lab.nodes...)) })
	lab.awaitState("two", replacement)
}

func TestMeshRecoversFromALostMajority(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 3)
	lab.start(lab.nodes...)
	lab.commitState("one", lab.nodes...)
	lab.commitState("two", lab.nodes...)
	survivor := lab.nodes[0]
	if err := Recover(survivor.options.Config.Crawl.Dir, survivor.id()); err == nil || !strings.Contains(err.Error(), "stop the node") {
		t.Errorf("recovering a running node gave %v", err)
	}
	if err := Recover(t.TempDir(), survivor.id()); err == nil || !strings.Contains(err.Error(), "no cluster state") {
		t.Errorf("recovering an empty folder gave %v", err)
	}
	lab.stop(lab.nodes...)
	lab.must(Recover(survivor.options.Config.Crawl.Dir, survivor.id()))
	lab.start(survivor)
	if got := lab.leader(survivor).seenStates(); !slices.Equal(got, []string{"two"}) {
		t.Errorf("the survivor leads with the states %q", got)
	}
	recovering := survivor.Recovering()
	lab.nodes[1].wipe()
	lab.start(lab.nodes[1])
	lab.asLeader(lab.nodes[:2], func(leader *meshNode) error { return leader.SetVoters(meshIDs(lab.nodes[:2]...)) })
	if !recovering || survivor.Recovering() {
		t.Errorf("it is recovering before it adds others: %t, and after: %t", recovering, survivor.Recovering())
	}
	lab.awaitState("two", lab.nodes[1])
}

func TestMeshCarriesMessagesOfAnySizeInOrder(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 2, 1)
	a, b := lab.nodes[0], lab.nodes[1]
	lab.start(a, b)
	lab.reach(a, b, "first")
	noise := make([]byte, 5<<20) // more than gRPC takes at once
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	sent := [][]byte{{}, noise[:256<<10], noise, noise[1 : 1<<20]}
	for i := range 1000 {
		sent = append(sent, noise[i:2*i])
	}
	for _, message := range sent {
		a.Send(b.id(), message)
	}
	a.Send(b.id(), []byte("last"))
	lab.until("every message", func() bool { return b.got("last") })
	got := slices.DeleteFunc(b.received(), func(m []byte) bool { return string(m) == "first" || string(m) == "last" })
	if !slices.EqualFunc(got, sent, bytes.Equal) || b.senders[0] != a.id() {
		t.Error("the messages changed on the way")
	}
	a.Send(a.id(), []byte("to itself"))
	if !a.got("to itself") {
		t.Error("a node cannot send to itself")
	}

	lab.stop(b)
	lab.start(b)
	lab.reach(a, b, "after a restart")
	lab.reach(b, a, "back")
}

func TestMeshKeepsOutAnotherCrawl(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 1)
	home, outsider, latecomer := lab.nodes[0], lab.nodes[1], lab.nodes[2]
	home.options.Crawl, outsider.options.Crawl = "ours", "theirs"
	lab.start(home)
	lab.leader(home)
	lab.start(outsider, latecomer)
	lab.awaitWaiting(outsider, "node n1", "another crawl")
	lab.reach(latecomer, home, "as yet of no crawl")
	latecomer.SetCrawl("third")
	latecomer.Send(home.id(), []byte("foreign"))
	lab.awaitPeers(1, lab.nodes...)
	for _, pair := range [][2]*meshNode{{home, outsider}, {outsider, home}, {home, latecomer}, {latecomer, home}} {
		if count := strings.Count(pair[0].logged(), meshAddress(pair[1].port)+") belongs to another crawl"); count != 1 {
			t.Errorf("the refusal was logged %d times:\n%s", count, pair[0].logged())
		}
	}
	if home.got("foreign") {
		t.Error("a message from another crawl was delivered")
	}
}

func TestMeshNamesWhatKeepsItFromForming(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 3, 3)
	n := lab.nodes
	other := &n[1].options.Config
	other.Politeness.Delay, other.Fetch.Timeout = 1, 1
	n[2].options.Config.Cluster.Name = "n1"
	lab.start(n...)
	lab.awaitWaiting(n[0], "1 of 3", "settings of node n2", "in fetch.timeout, politeness.delay", `both named "n1"`)
	lab.stop(n[1:]...)
	other.Politeness.Delay, other.Fetch.Timeout, n[2].options.Config.Cluster.Name = 0, 0, "n3"
	lab.start(n[1:]...)
	lab.leader(n...)
}

func TestMeshReportsAPortInUseAndFreesTheOthers(t *testing.T) {
	t.Parallel()
	lab := newMeshLab(t, 1, 1)
	n := lab.nodes[0]
	for offset := range 3 {
		taken, err := net.Listen("tcp", meshAddress(n.port+offset))
		lab.must(err)
		if err := n.open(); err == nil || !strings.Contains(err.Error(), meshAddress(n.port+offset)) {
			t.Errorf("with port +%d in use: %v", offset, err)
		}
		lab.must(taken.Close())
	}
	for range 3 {
		lab.start(n)
		lab.stop(n)
	}
}

// The test runs before the parallel ones, so any such goroutine is its own.
func TestMeshLeavesNoGoroutine(t *testing.T) {
	lab := newMeshLab(t, 3, 3)
	lab.start(lab.nodes...)
	lab.commitState("one", lab.nodes...)
	for i, n := range lab.nodes {
		lab.reach(n, lab.nodes[(i+1)%3], "hello")
		n.Send("0000000000000000", []byte("to nobody"))
	}
	lab.stop(lab.nodes...)
	ours := regexp.MustCompile(`hashicorp|grpc|protoactor|cluster/internal|\(\*Mesh\)`)
	var stacks strings.Builder
	defer func() {
		if t.Failed() {
			t.Log(stacks.String())
		}
	}()
	lab.until("the goroutines to end", func() bool {
		stacks.Reset()
		lab.must(pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return !ours.MatchString(stacks.String())
	})
}
