//go:build network

package clustertest

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

const outsideVariable = "TROUPE_TEST_OUTSIDE"

// isolated reports that the test runs in a network namespace of its own. If not, it
// runs it again in one. No namespace has a name, so each ends with its last process.
func isolated(t *testing.T) bool {
	here, err := os.Readlink("/proc/self/ns/net")
	must(t, err)
	if outside := os.Getenv(outsideVariable); outside != "" && outside != here {
		return true
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), outsideVariable+"="+here)
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	printed, err := again.CombinedOutput()
	t.Logf("%s", printed)
	if err != nil {
		t.Fatalf("in a network namespace of its own (making one needs root): %v", err)
	}
	return false
}

func runScript(t *testing.T, script string, program ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program[0], program[1:]...)
	command.Stdin = strings.NewReader(script)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v: %s", program, err, printed)
	}
}

// startInNamespace starts a node in its own namespace, with a cable to the bridge.
func (n *node) startInNamespace() {
	t := n.lab.T
	n.keys["admin.listen"], n.keys["admin.token_file"] = netip.AddrPortFrom(n.address, adminPort).String(), "secret"
	command := n.prepare()
	script := fmt.Sprintf(`read plugged; ip link set lo up && ip address add %s/24 dev eth0 && ip link set eth0 up && exec "$@"`, n.address)
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh"}, command.Args...)
	command.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	plugged, err := command.StdinPipe()
	must(t, err)
	n.launch(command)
	runScript(t, fmt.Sprintf("link add %[1]s type veth peer name eth0 netns %d\nlink set %[1]s master hub up\n", n.name, command.Process.Pid), "ip", "-batch", "-")
	must(t, plugged.Close())
}

// cut drops all packets between some nodes and the others. Every node still reaches the site.
func (l *lab) cut(minority ...*node) (heal func()) {
	ports := func(nodes []*node) string {
		var names []string
		for _, n := range nodes {
			names = append(names, n.name)
		}
		return "{" + strings.Join(names, ", ") + "}"
	}
	return l.drop(fmt.Sprintf("iifname %[1]s oifname %[2]s drop\niifname %[2]s oifname %[1]s drop", ports(minority), ports(without(l.nodes, minority...))))
}

// drop applies nftables rules to the packets that pass between nodes.
func (l *lab) drop(rules string) (heal func()) {
	runScript(l.T, "table bridge cut {\nchain across {\ntype filter hook forward priority 0\n"+rules+"\n}\n}\n", "nft", "-f", "-")
	return func() { runScript(l.T, "delete table bridge cut\n", "nft", "-f", "-") }
}

// split cuts nodes off until the others have gone on without them, and heals the cut.
func (l *lab) split(minority ...*node) {
	majority := without(l.nodes, minority...)
	requests := func() (sum int) {
		for _, n := range minority {
			sum += l.site.countFrom(n.address)
		}
		return sum
	}
	began, heal := time.Now(), l.cut(minority...)
	for _, n := range minority {
		n.awaitNote("this node does not fetch")
	}
	majority[0].awaitStatus("the others dead", func(s status.Status) bool {
		return !slices.ContainsFunc(minority, func(n *node) bool { return member(s, n.name).Health != status.Dead })
	})
	l.Log("they were marked dead after", time.Since(began))
	silent := requests()
	if len(minority) == 1 {
		l.awaitBalanced(majority...)
		l.awaitCrawling()
	} else {
		// Some partitions have both copies behind the cut, and wait for it to heal.
		before := l.site.count("")
		l.until("the majority goes on", func() bool { return l.site.count("") > before+100 })
	}
	minority[0].awaitNote("no majority")
	if n := requests() - silent; n > 0 {
		l.Errorf("nodes that were declared dead made %d requests", n)
	}
	began = time.Now()
	heal()
	l.awaitBalanced(l.nodes...)
	l.Log("the cluster was whole again after", time.Since(began))
	l.awaitCrawling()
}

// newNetworkLab starts nodes on a bridge, and waits until they crawl.
func newNetworkLab(t *testing.T, size int) *lab {
	hub, firstHost := netip.MustParseAddr("10.77.0.1"), netip.MustParseAddr("10.77.0.100")
	// Without an address of its own, a bridge takes another whenever a port is added.
	script := fmt.Sprintf("link set lo up\nlink add hub address 02:00:00:00:00:01 type bridge\naddress add %s/24 dev hub\nlink set hub up\n", hub)
	for i, address := 0, firstHost; i < siteHosts; i, address = i+1, address.Next() {
		script += fmt.Sprintf("address add %s/24 dev hub\n", address)
	}
	runScript(t, script, "ip", "-batch", "-")

	l := newLabAt(t, size, hub, firstHost)
	l.site.slow = 50 * time.Millisecond // long enough for two requests to meet
	for _, n := range l.nodes {
		n.startInNamespace()
	}
	l.awaitBalanced(l.nodes...)
	l.awaitCrawling()
	return l
}

func TestNetworkBrokenLinksDoNotStallTheCrawl(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := newNetworkLab(t, 3)
	leader := l.leader(l.nodes[0])
	pair := without(l.nodes, leader)
	heal := l.drop(fmt.Sprintf("iifname %[1]s oifname %[2]s drop\niifname %[2]s oifname %[1]s drop", pair[0].name, pair[1].name))
	for _, n := range l.nodes {
		n.awaitNote("cannot reach each other, so the crawl goes on without")
	}
	s := leader.awaitStatus("the broken link", func(s status.Status) bool { return s.Trouble == status.LinkBroken })
	l.contains(s.Notes[0], pair[0].name, pair[1].name)
	l.awaitCrawling()
	heal()
	l.awaitBalanced(l.nodes...)

	leader = l.leader(l.nodes[0])
	l.drop(fmt.Sprintf("oifname %s tcp dport %d drop", leader.name, gossipPort+1))
	leader.awaitNote("the crawl goes on without " + leader.name)
	l.awaitBalanced(without(l.nodes, leader)...)
	l.awaitCrawling()
	l.finishAndCheck(atLeastOnce, without(l.nodes, leader)...)
}

func TestNetworkSplitsLoseNothingAndAreNeverRude(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := newNetworkLab(t, 5)
	l.split(l.leader(l.nodes[0]))
	owner := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	l.split(owner, without(l.nodes, owner, l.leader(owner))[0])
	l.finishAndCheck(atLeastOnce, l.nodes...)
}
