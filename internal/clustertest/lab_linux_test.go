package clustertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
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
	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

const (
	programVariable = "TROUPE_TEST_PROGRAM"
	gossipPort      = 17946
	patience        = 45 * time.Second // less than a cold cluster waits for an absent node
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
		if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "../../cmd/troupe").CombinedOutput(); err != nil {
			log.Panicf("%v: %s", err, said)
		}
		os.Setenv(programVariable, program)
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
}

// newLab plans a cluster of nodes n1, n2…, on loopback addresses that no other test has.
func newLab(t *testing.T, size int) *lab {
	t.Parallel()
	for range 100 {
		subnet := netip.AddrFrom4([4]byte{127, byte(64 + rand.N(128)), byte(rand.N(256)), 1})
		if claim, err := net.Listen("tcp", netip.AddrPortFrom(subnet, gossipPort).String()); err == nil {
			t.Cleanup(func() { claim.Close() })
			return planLab(t, size, subnet, netip.MustParseAddr("127.0.0.2"))
		}
	}
	t.Fatalf("port %d is taken on every loopback address", gossipPort)
	return nil
}

func planLab(t *testing.T, size int, subnet, firstHost netip.Addr) *lab {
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
	}
	l.troupe("secret", "secret")
	return l
}

func (l *lab) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.Context(), os.Getenv(programVariable), args...)
	command.Dir, command.Env = l.dir, []string{"PATH=" + os.Getenv("PATH")}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func (l *lab) try(args ...string) (string, error) {
	command := l.command(args...)
	var said bytes.Buffer
	command.Stdout, command.Stderr = &said, &said
	must(l.T, command.Start())
	defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
	err := command.Wait()
	return said.String(), err
}

func (l *lab) troupe(args ...string) string {
	l.Helper()
	said, err := l.try(args...)
	if err != nil {
		l.Fatalf("troupe %v: %v: %s", args, err, said)
	}
	return said
}

func (l *lab) until(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			for _, n := range l.nodes {
				said, _ := l.try("status", "--dir", n.name)
				l.Logf("the status at %s:\n%s", n.name, said)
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

// crawls waits for a few more requests to every host but some.
func (l *lab) crawls(except ...string) {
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

// settles waits until all of these nodes see the partitions and their copies shared among them.
func (l *lab) settles(runners ...*node) {
	l.Helper()
	for _, asked := range runners {
		asked.sees("the partitions are shared and copied", func(s model.Status) bool {
			owned, copied := 0, 0
			for _, runner := range runners {
				n := seat(s, runner.name)
				if n.Health != model.Healthy || n.Partitions < model.Partitions/len(runners) {
					return false
				}
				owned, copied = owned+n.Partitions, copied+n.Follows
			}
			return s.State != model.Forming && owned == model.Partitions && (copied == owned || len(runners) == 1)
		})
	}
}

// seat finds the latest node with a name.
func seat(s model.Status, name string) model.NodeStatus {
	for _, n := range slices.Backward(s.Nodes) {
		if n.Name == name {
			return n
		}
	}
	return model.NodeStatus{}
}

func (l *lab) named(name string) *node {
	return l.nodes[slices.IndexFunc(l.nodes, func(n *node) bool { return n.name == name })]
}

func (l *lab) leader(asked *node) (leader *node) {
	l.Helper()
	asked.sees("a leader", func(s model.Status) bool {
		if i := slices.IndexFunc(s.Nodes, func(n model.NodeStatus) bool { return n.Leader }); i >= 0 {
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
func (l *lab) output() map[string][]model.Outcome {
	lines := map[string][]model.Outcome{}
	files, err := filepath.Glob(filepath.Join(l.dir, "*", "output", "*.jsonl"))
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

// finishes ends the site, and checks that the nodes exit with all of it, politely fetched.
func (l *lab) finishes(allowed repeats, nodes ...*node) {
	l.Helper()
	pages := l.site.end()
	exit(nodes...)
	lines, asked := l.output(), l.site.visits()
	for _, url := range pages {
		if len(lines[url]) == 0 || allowed == exactlyOnce && len(lines[url])+len(asked[url]) != 2 {
			l.Fatalf("%s was asked for %d times, and has %d lines", url, len(asked[url]), len(lines[url]))
		}
	}
	l.site.wasAskedPolitely(l.T)
}

// node is a folder, and the process that last ran in it.
type node struct {
	lab     *lab
	name    string
	address netip.Addr
	keys    map[string]any // over the lab's
	alone   bool           // it has no [cluster] table
	process *exec.Cmd
	exited  chan struct{}
}

func (l *lab) newNode() *node {
	n := &node{lab: l, name: fmt.Sprintf("n%d", len(l.nodes)+1), address: l.subnet, keys: map[string]any{}}
	l.nodes = append(l.nodes, n)
	for range l.nodes {
		n.address = n.address.Next()
	}
	l.Cleanup(func() {
		if n.process != nil {
			if <-n.exited; l.Failed() {
				l.Logf("the log of %s:\n%s", n.name, n.log())
			}
		}
	})
	return n
}

func (n *node) gossip() string            { return netip.AddrPortFrom(n.address, gossipPort).String() }
func (n *node) path(ending string) string { return filepath.Join(n.lab.dir, n.name+ending) }

// prepare writes the node's file, and returns the command that runs it.
func (n *node) prepare() *exec.Cmd {
	var file bytes.Buffer
	written := map[string]bool{}
	for _, keys := range []map[string]any{n.keys, n.lab.keys, {"crawl.dir": n.name, "cluster.name": n.name, "cluster.listen": n.gossip()}} {
		for key, value := range keys {
			if !written[key] && (!n.alone || !strings.HasPrefix(key, "cluster.")) {
				text, err := json.Marshal(value)
				must(n.lab.T, err)
				fmt.Fprintf(&file, "%s = %s\n", key, text)
			}
			written[key] = true
		}
	}
	must(n.lab.T, os.WriteFile(n.path(".toml"), file.Bytes(), 0o600))
	return n.lab.command("run", "-c", n.path(".toml"))
}

func (n *node) launch(command *exec.Cmd) {
	log, err := os.OpenFile(n.path(".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(n.lab.T, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	must(n.lab.T, command.Start())
	exited := make(chan struct{})
	n.process, n.exited = command, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
}

func start(nodes ...*node) {
	for _, n := range nodes {
		n.launch(n.prepare())
	}
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

// exit waits for nodes to exit with 0.
func exit(nodes ...*node) {
	for _, n := range nodes {
		n.lab.Helper()
		if n.lab.until(n.name+" exits", func() bool { return !n.running() }); !n.process.ProcessState.Success() {
			n.lab.Fatalf("%s: %v", n.name, n.process.ProcessState)
		}
	}
}

func terminate(nodes ...*node) {
	nodes[0].lab.Helper()
	for _, n := range nodes {
		must(n.lab.T, n.process.Process.Signal(syscall.SIGTERM))
	}
	exit(nodes...)
}

func kill(nodes ...*node) {
	for _, n := range nodes {
		must(n.lab.T, n.process.Process.Kill())
	}
	for _, n := range nodes {
		<-n.exited
	}
}

// destroy kills nodes and takes their disks.
func destroy(nodes ...*node) {
	kill(nodes...)
	for _, n := range nodes {
		must(n.lab.T, os.RemoveAll(n.path("")))
	}
}

func (n *node) log() string {
	text, _ := os.ReadFile(n.path(".log"))
	return string(text)
}

func (n *node) logs(text string) {
	n.lab.Helper()
	n.lab.until(n.name+" logs "+text, func() bool { return strings.Contains(n.log(), text) })
}

// troupe gives a command through this node.
func (n *node) troupe(args ...string) string {
	n.lab.Helper()
	return n.lab.troupe(append(args, "-c", n.path(".toml"))...)
}

func (n *node) control() (model.Control, error) {
	return admin.Find(settings.Config{Crawl: settings.Crawl{Dir: n.path("")}})
}

// sees waits for a status from this node, and returns it.
func (n *node) sees(what string, holds func(model.Status) bool) (status model.Status) {
	n.lab.Helper()
	n.lab.until(n.name+" sees "+what, func() bool {
		control, err := n.control()
		if err == nil {
			ctx, cancel := context.WithTimeout(n.lab.Context(), patience)
			defer cancel()
			status, err = control.Status(ctx)
		}
		return err == nil && holds(status)
	})
	return status
}

func (n *node) notes(text string) model.Status {
	n.lab.Helper()
	return n.sees("the note "+text, func(s model.Status) bool { return strings.Contains(strings.Join(s.Notes, "\n"), text) })
}

func (n *node) host(origin string) (info model.HostInfo) {
	n.lab.Helper()
	must(n.lab.T, json.Unmarshal([]byte(n.troupe("host", hostOf(origin), "--json")), &info))
	return info
}

func hostOf(origin string) string {
	name, _, _ := net.SplitHostPort(strings.TrimPrefix(origin, "http://"))
	return cmp.Or(name, origin)
}
