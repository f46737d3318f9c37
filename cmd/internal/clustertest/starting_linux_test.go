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
	l := newLab(t, 3).steady()
	n1, n2, n3 := l.nodes[0], l.nodes[1], l.nodes[2]
	start(n3)
	n3.logs("1 of 3 nodes are here (n3)")
	n3.notes("no answer from " + n1.gossip())

	l.troupe("secret", "other-secret")
	n1.keys["cluster.secret_file"], n2.keys["crawl.max_depth"] = "other-secret", 7
	start(n1, n2)
	n1.logs("secret")
	n2.logs("differ from this node's in crawl.max_depth")
	if s := n3.notes("crawl.max_depth"); s.State != status.Forming || l.site.count("") > 0 {
		t.Errorf("the crawl is %s, and has made %d requests", s.State, l.site.count(""))
	}
	said, _ := l.try("stop", "--dir", n1.name)
	l.contains(said, "only this node stops")
	exit(n1)
	terminate(n2)
	clear(n1.keys)
	clear(n2.keys)
	start(n2, n1)
	l.crawls()

	stranger := l.newNode()
	stranger.alone, stranger.keys["crawl.seeds"] = true, []string{newSite(t, l.subnet).origins[0] + "/leaf"}
	start(stranger)
	exit(stranger)
	stranger.alone = false
	start(stranger)
	stranger.logs("another crawl")
	if s := n1.sees("a status", func(status.Status) bool { return true }); len(s.Nodes) != 3 {
		t.Errorf("the nodes are %+v", s.Nodes)
	}
	terminate(stranger)
	l.finishes(exactlyOnce, n1, n2, n3)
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

func TestOneNodeGoesOnAsAClusterAndFinishesForGood(t *testing.T) {
	const listening = "0A"
	l := newLab(t, 3).steady()
	first := l.nodes[2]
	first.alone = true
	start(first)
	l.crawls()
	if tcp, udp := first.sockets(listening, "tcp", "tcp6"), first.sockets("", "udp", "udp6"); tcp != 1 || udp != 0 {
		t.Errorf("a node without a cluster listens on %d TCP and %d UDP ports; it needs only the admin server's", tcp, udp)
	}
	terminate(first)

	first.alone = false
	start(l.nodes...)
	l.settles(l.nodes...)
	if tcp, udp := first.sockets(listening, "tcp", "tcp6"), first.sockets("", "udp", "udp6"); tcp != 4 || udp != 1 {
		t.Errorf("a cluster's node listens on %d TCP and %d UDP ports", tcp, udp)
	}
	l.crawls()
	l.finishes(exactlyOnce, l.nodes...)

	before := l.site.count("")
	start(l.nodes...)
	exit(l.nodes...)
	if n := l.site.count("") - before; n > 0 {
		t.Errorf("a finished crawl made %d requests", n)
	}
	said, _ := l.try("run", "-c", first.path(".toml"), "--worker-only")
	l.contains(said, "give a worker a folder of its own")
	first.alone = true
	first.prepare()
	said, _ = l.try("run", "-c", first.path(".toml"))
	l.contains(said, "[cluster]")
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
	l := newLab(t, 3).steady()
	start(l.nodes...)
	l.crawls()
	l.keys["politeness.delay"] = "200ms"
	for i, n := range l.nodes {
		terminate(n)
		without(l.nodes, n)[0].sees(n.name+" gone with nothing", func(s status.Status) bool {
			return seat(s, n.name).Health == status.Left && seat(s, n.name).Partitions == 0
		})
		if log := n.log(); strings.Contains(log, "The crawl has 0 URLs") {
			t.Errorf("the summary of a node that left lacks the crawl's figures:\n%s", log)
		}
		start(n)
		l.settles(l.nodes...)
		if i == 0 {
			n.notes("differ from its file in politeness.delay")
			l.runsWithDelay(delay)
		}
	}
	l.runsWithDelay(200 * time.Millisecond)
	l.crawls()
	l.finishes(exactlyOnce, l.nodes...)
}

func TestRestartOfAllAtOnceChangesSettingsAndRepeatsNothing(t *testing.T) {
	l := newLab(t, 3).steady()
	start(l.nodes...)
	l.crawls()
	began := time.Now()
	if terminate(l.nodes...); time.Since(began) > steadyPermit*3/4 {
		t.Errorf("stopping took %v: a node has waited for its permit to lapse", time.Since(began))
	}
	l.keys["politeness.delay"] = "200ms"
	start(l.nodes[1:]...)
	l.nodes[1].notes("waiting for n1: the leader has not heard from it")
	l.nodes[0].address = l.newNode().address // as a container may
	start(l.nodes[0])
	l.runsWithDelay(200 * time.Millisecond)
	l.crawls()
	l.finishes(exactlyOnce, l.nodes[:3]...)
}

func TestDemoRunsACluster(t *testing.T) {
	l := newLab(t, 0)
	l.contains(l.troupe("demo", "--nodes", "3"), "node-3")
	l.dir = filepath.Join(l.dir, "troupe-demo")
	writers := map[string]bool{}
	for url, lines := range l.output() {
		if writers[lines[0].Node] = true; len(lines) != 1 {
			t.Errorf("%s has %d lines", url, len(lines))
		}
	}
	if len(writers) != 3 {
		t.Errorf("the output is by %v", writers)
	}
}
