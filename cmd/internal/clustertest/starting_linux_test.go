package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

func TestNodesSayWhatKeepsThemApart(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	n1, n2, n3 := l.nodes[0], l.nodes[1], l.nodes[2]
	start(n3)
	n3.awaitLog("1 of 3 nodes are here (n3)")
	n3.awaitNote("no answer from " + n1.gossip())

	l.troupe("secret", "other-secret")
	n1.keys["cluster.secret_file"], n2.keys["crawl.max_depth"] = "other-secret", 7
	start(n1, n2)
	n1.awaitLog("secret")
	n2.awaitLog("differ from this node's in crawl.max_depth")
	if s := n3.awaitNote("crawl.max_depth"); s.State != status.Forming || l.site.count("") > 0 {
		t.Errorf("the crawl is %s, and has made %d requests", s.State, l.site.count(""))
	}
	printed, _ := l.try("stop", "--dir", n1.name)
	l.contains(printed, "only this node stops")
	awaitExit(n1)
	l.contains(n1.log(), "did not join its cluster")
	terminate(n2)
	clear(n1.keys)
	clear(n2.keys)
	start(n2, n1)
	l.awaitCrawling()

	outsider := l.newNode()
	outsider.standalone, outsider.keys["crawl.seeds"] = true, []string{newSite(t, l.subnet).origins[0] + "/leaf"}
	start(outsider)
	awaitExit(outsider)
	outsider.standalone = false
	start(outsider)
	outsider.awaitLog("another crawl")
	if s := n1.awaitStatus("a status", func(status.Status) bool { return true }); len(s.Nodes) != 3 {
		t.Errorf("the nodes are %+v", s.Nodes)
	}
	terminate(outsider)
	l.finishAndCheck(exactlyOnce, n1, n2, n3)
}

// sockets counts a process's sockets in some of the kernel's tables, in one state or, given "", any.
func (n *node) sockets(state string, tables ...string) (count int) {
	proc := fmt.Sprintf("/proc/%d/", n.process.Process.Pid)
	files, err := filepath.Glob(proc + "fd/*")
	must(n.lab.T, err)
	for i, file := range files {
		files[i], _ = os.Readlink(file)
	}
	for _, table := range tables {
		text, _ := os.ReadFile(proc + "net/" + table) // a kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); (state == "" || f[3] == state) && slices.Contains(files, "socket:["+f[9]+"]") {
				count++
			}
		}
	}
	return count
}

func TestAStandaloneNodeGoesOnAsAClusterAndFinishesForGood(t *testing.T) {
	const listening = "0A"
	l := newLab(t, 3).withLongPermit()
	first := l.nodes[2]
	first.standalone = true
	start(first)
	l.awaitCrawling()
	if tcp, udp := first.sockets(listening, "tcp", "tcp6"), first.sockets("", "udp", "udp6"); tcp != 1 || udp != 0 {
		t.Errorf("a node without a cluster listens on %d TCP and %d UDP ports; it needs only the admin server's", tcp, udp)
	}
	terminate(first)

	first.standalone = false
	start(l.nodes...)
	l.awaitBalanced(l.nodes...)
	if tcp, udp := first.sockets(listening, "tcp", "tcp6"), first.sockets("", "udp", "udp6"); tcp != 4 || udp != 1 {
		t.Errorf("a cluster's node listens on %d TCP and %d UDP ports", tcp, udp)
	}
	l.awaitCrawling()
	l.finishAndCheck(exactlyOnce, l.nodes...)

	before := l.site.count("")
	start(l.nodes...)
	awaitExit(l.nodes...)
	if n := l.site.count("") - before; n > 0 {
		t.Errorf("a finished crawl made %d requests", n)
	}
	printed, _ := l.try("run", "-c", first.path(".toml"), "--worker-only")
	l.contains(printed, "give a worker a folder of its own")
	first.standalone = true
	first.prepare()
	printed, _ = l.try("run", "-c", first.path(".toml"))
	l.contains(printed, "[cluster]")
}

func (l *lab) runsWithDelay(want time.Duration) {
	l.Helper()
	l.until(fmt.Sprint("every host has a delay of ", want), func() bool {
		return !slices.ContainsFunc(l.site.origins, func(origin string) bool {
			control, err := l.nodes[0].control()
			if err != nil {
				return true
			}
			info, err := control.Host(l.Context(), hostOf(origin))
			return err != nil || info.DelayMS != want.Milliseconds()
		})
	})
}

func TestRollingRestartChangesSettingsAndRepeatsNothing(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	start(l.nodes...)
	l.awaitCrawling()
	l.keys["politeness.delay"] = "200ms"
	for i, n := range l.nodes {
		terminate(n)
		without(l.nodes, n)[0].awaitStatus(n.name+" gone with nothing", func(s status.Status) bool {
			return member(s, n.name).Health == status.Left && member(s, n.name).Partitions == 0
		})
		if log := n.log(); strings.Contains(log, "The crawl has 0 URLs") {
			t.Errorf("the summary of a node that left lacks the crawl's figures:\n%s", log)
		}
		start(n)
		l.awaitBalanced(l.nodes...)
		if i == 0 {
			n.awaitNote("differ from its file in politeness.delay")
			l.runsWithDelay(delay)
		}
	}
	l.runsWithDelay(200 * time.Millisecond)
	l.awaitCrawling()
	l.finishAndCheck(exactlyOnce, l.nodes...)
}

func TestRestartOfAllAtOnceChangesSettingsAndRepeatsNothing(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	start(l.nodes...)
	l.awaitCrawling()
	began := time.Now()
	terminate(l.nodes...)
	if time.Since(began) > longPermit*3/4 {
		t.Errorf("stopping took %v: a node has waited for its permit to expire", time.Since(began))
	}
	l.keys["politeness.delay"] = "200ms"
	start(l.nodes[1:]...)
	l.nodes[1].awaitNote("waiting for n1: the leader has not heard from it")
	l.nodes[0].address = l.newNode().address // as a container may
	start(l.nodes[0])
	l.runsWithDelay(200 * time.Millisecond)
	l.awaitCrawling()
	l.finishAndCheck(exactlyOnce, l.nodes[:3]...)
}

func TestDemoRunsACluster(t *testing.T) {
	l := newLab(t, 0)
	l.contains(l.troupe("demo", "--nodes", "3"), "node-3")
	l.dir = filepath.Join(l.dir, "troupe-demo")
	writers := map[string]bool{}
	for url, lines := range l.output() {
		writers[lines[0].Node] = true
		if len(lines) != 1 {
			t.Errorf("%s has %d lines", url, len(lines))
		}
	}
	if len(writers) != 3 {
		t.Errorf("the output is by %v", writers)
	}
}
