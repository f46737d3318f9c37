package clustertest

import (
	"bytes"
	"encoding/json"
	"flag"
	"log"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/troupe-crawler/troupe/cmd/cli" // so that a change to the program voids cached results
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

const (
	programVariable = "TROUPE_TEST_PROGRAM"
	longPermit      = 12 * time.Second
	gossipPort      = 17946
	waitLimit       = 45 * time.Second // less than a cold cluster waits for an absent node
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "7"); err != nil {
		log.Fatal(err)
	}
	if os.Getenv(programVariable) == "" {
		dir, err := os.MkdirTemp("", "troupe")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir)
		program := filepath.Join(dir, "troupe")
		if printed, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../../troupe").CombinedOutput(); err != nil {
			log.Panicf("%v: %s", err, printed)
		}
		os.Setenv(programVariable, program)
	}
	// Dozens of nodes that sync to one disk stall each other until their permits expire.
	if memory := new(syscall.Statfs_t); syscall.Statfs("/dev/shm", memory) == nil && memory.Bavail*uint64(memory.Bsize) > 1<<30 {
		os.Setenv("TMPDIR", "/dev/shm")
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lab is a site, and the nodes that crawl it.
type lab struct {
	*testing.T
	site   *site
	dir    string
	subnet netip.Addr // node N has the Nth address after it
	nodes  []*node
	keys   map[string]any // of every node's file, dotted
	env    []string       // of every process, beside PATH
}

// newLab prepares a cluster of nodes n1, n2…, on loopback addresses that no other test has.
func newLab(t *testing.T, size int) *lab {
	t.Parallel()
	for range 100 {
		subnet := netip.AddrFrom4([4]byte{127, byte(64 + rand.N(128)), byte(rand.N(256)), 1})
		if claim, err := net.Listen("tcp", netip.AddrPortFrom(subnet, gossipPort).String()); err == nil {
			t.Cleanup(func() { claim.Close() })
			return newLabAt(t, size, subnet, netip.MustParseAddr("127.0.0.2"))
		}
	}
	t.Fatalf("port %d is taken on every loopback address", gossipPort)
	return nil
}

func newLabAt(t *testing.T, size int, subnet, firstHost netip.Addr) *lab {
	l := &lab{T: t, site: newSite(t, firstHost), dir: t.TempDir(), subnet: subnet}
	var join []string
	for range size {
		join = append(join, l.newNode().gossip())
	}
	l.keys = map[string]any{
		"crawl.seeds": l.site.seeds(), "crawl.scope": "host", "crawl.max_depth": 100_000,
		"politeness.delay": delay.String(), "politeness.latency_factor": 0,
		"workers.count": 1, "output.formats": []string{"jsonl"}, "admin.listen": "127.0.0.1:0",
		"cluster.size": size, "cluster.join": join, "cluster.secret_file": "secret",
		// Twice the defaults, since dozens of nodes share the cores here. The benchmark measures the defaults.
		"cluster.heartbeat": "500ms", "cluster.permit": "3s",
	}
	l.troupe("secret", "secret")
	return l
}

// withLongPermit is for a test in which no node may be taken for dead, however busy the machine is.
func (l *lab) withLongPermit() *lab {
	l.keys["cluster.permit"] = longPermit.String()
	return l
}

func (l *lab) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.Context(), os.Getenv(programVariable), args...)
	command.Dir, command.Env = l.dir, append([]string{"PATH=" + os.Getenv("PATH")}, l.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func (l *lab) try(args ...string) (string, error) {
	command := l.command(args...)
	var printed bytes.Buffer
	command.Stdout, command.Stderr = &printed, &printed
	must(l.T, command.Start())
	defer time.AfterFunc(waitLimit, func() { _ = command.Process.Kill() }).Stop()
	err := command.Wait()
	return printed.String(), err
}

func (l *lab) troupe(args ...string) string {
	l.Helper()
	printed, err := l.try(args...)
	if err != nil {
		l.Fatalf("troupe %v: %v: %s", args, err, printed)
	}
	return printed
}

func (l *lab) until(what string, done func() bool) {
	l.Helper()
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			for _, n := range l.nodes {
				printed, _ := l.try("status", "--dir", n.name)
				l.Logf("the status at %s:\n%s", n.name, printed)
			}
			l.Fatalf("never: %s", what)
		}
	}
}

func (l *lab) contains(text string, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			l.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// awaitCrawling waits for a few more requests to every host but some.
func (l *lab) awaitCrawling(except ...string) {
	l.Helper()
	before := map[string]int{}
	for _, origin := range l.site.origins {
		before[origin] = l.site.count(origin)
	}
	l.until("every host is being crawled", func() bool {
		return !slices.ContainsFunc(l.site.origins, func(origin string) bool {
			return !slices.Contains(except, origin) && l.site.count(origin) < before[origin]+3
		})
	})
}

// awaitBalanced waits until all of these nodes see the partitions and their copies shared among them.
func (l *lab) awaitBalanced(runners ...*node) {
	l.Helper()
	for _, asked := range runners {
		asked.awaitStatus("the partitions are shared and copied", func(s status.Status) bool {
			owned, copied := 0, 0
			for _, runner := range runners {
				n := member(s, runner.name)
				if n.Health != status.Healthy || n.Partitions < model.Partitions/len(runners) {
					return false
				}
				owned, copied = owned+n.Partitions, copied+n.Follows
			}
			return s.State != status.Forming && owned == model.Partitions && (copied == owned || len(runners) == 1)
		})
	}
}

// member finds the latest node with a name.
func member(s status.Status, name string) status.NodeStatus {
	for _, n := range slices.Backward(s.Nodes) {
		if n.Name == name {
			return n
		}
	}
	return status.NodeStatus{}
}

func (l *lab) named(name string) *node {
	return l.nodes[slices.IndexFunc(l.nodes, func(n *node) bool { return n.name == name })]
}

func (l *lab) leader(asked *node) (leader *node) {
	l.Helper()
	asked.awaitStatus("a leader", func(s status.Status) bool {
		if i := slices.IndexFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Leader }); i >= 0 {
			leader = l.named(s.Nodes[i].Name)
		}
		return leader != nil
	})
	return leader
}

func without(nodes []*node, these ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return slices.Contains(these, n) })
}

// output is the lines in the folders that are left, by URL.
func (l *lab) output() map[string][]model.Outcome { return l.outputIn("*") }

// outputIn is output for the folders whose names match a pattern.
func (l *lab) outputIn(folders string) map[string][]model.Outcome {
	lines := map[string][]model.Outcome{}
	files, err := filepath.Glob(filepath.Join(l.dir, folders, "output", "*.jsonl"))
	must(l.T, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(l.T, err)
		for line := range bytes.Lines(text) {
			var outcome model.Outcome
			must(l.T, json.Unmarshal(line, &outcome))
			lines[outcome.URL] = append(lines[outcome.URL], outcome)
		}
	}
	return lines
}

type repeats bool

const (
	exactlyOnce repeats = false
	atLeastOnce repeats = true
)

// finishAndCheck ends the site, and checks that the nodes exit with all of it, politely fetched.
func (l *lab) finishAndCheck(allowed repeats, nodes ...*node) {
	l.Helper()
	pages := l.site.end()
	awaitExit(nodes...)
	lines, asked := l.output(), l.site.visits()
	for _, url := range pages {
		if len(lines[url]) == 0 || allowed == exactlyOnce && len(lines[url])+len(asked[url]) != 2 {
			l.Fatalf("%s was asked for %d times, and has %d lines", url, len(asked[url]), len(lines[url]))
		}
	}
	l.site.wasAskedPolitely(l.T)
}
