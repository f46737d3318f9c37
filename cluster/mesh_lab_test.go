package cluster

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/internal/settings"
)

const meshSecret = "0123456789abcdef0123456789abcdef"

// meshLab is a cluster on loopback, whose nodes join through the first three.
type meshLab struct {
	t     *testing.T
	nodes []*meshNode
}

// meshNode is a Mesh and all that it has reported in this run.
type meshNode struct {
	*Mesh
	t       *testing.T
	options MeshOptions
	port    int

	mu       sync.Mutex
	log      bytes.Buffer
	states   []string
	messages [][]byte
	senders  []string
	leading  bool
}

// Tests take ports in turn from below the range that the system hands out, so
// that none is taken while its node is down.
var (
	meshFirstPort = rand.IntN(3000)
	meshPortsUsed atomic.Int32
)

func meshFreePorts(t *testing.T) int {
	t.Helper()
	free := func(port int) bool {
		l, err := net.Listen("tcp", meshAddress(port))
		return err == nil && l.Close() == nil
	}
	for range 100 {
		port := 10000 + 3*((meshFirstPort+int(meshPortsUsed.Add(1)))%3000)
		if free(port) && free(port+1) && free(port+2) {
			return port
		}
	}
	t.Fatal("no three free ports in a row")
	return 0
}

func meshAddress(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func meshSecretFile(t *testing.T, secret string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newMeshLab(t *testing.T, count, size int) *meshLab {
	t.Helper()
	lab, secret := &meshLab{t: t}, meshSecretFile(t, meshSecret)
	var join []string
	for i := range count {
		n := &meshNode{t: t, port: meshFreePorts(t)}
		n.options.Config.Cluster = settings.Cluster{Name: fmt.Sprintf("n%d", i+1), Listen: meshAddress(n.port), SecretFile: secret, Size: size}
		n.wipe()
		lab.nodes = append(lab.nodes, n)
		if i < min(size, 3) {
			join = append(join, n.options.Config.Cluster.Listen)
		}
	}
	for _, n := range lab.nodes {
		n.options.Config.Cluster.Join = join
	}
	return lab
}

// wipe makes the stopped node a new one under the same name and address.
func (n *meshNode) wipe() {
	n.options.ID, n.options.Config.Crawl.Dir = fmt.Sprintf("%016x", rand.Uint64()), n.t.TempDir()
}

func (n *meshNode) id() string { return n.options.ID }

func (n *meshNode) open() error {
	n.locked(func() { n.states, n.messages, n.senders, n.leading = nil, nil, nil, false })
	o := n.options
	o.Logger = slog.New(slog.NewTextHandler(n, nil))
	o.System = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.NewTextHandler(n, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}))
	o.OnState = func(state []byte) { n.locked(func() { n.states = append(n.states, string(state)) }) }
	o.OnLead = func(leading bool) { n.locked(func() { n.leading = leading }) }
	o.Deliver = func(from string, message []byte) {
		n.locked(func() { n.senders, n.messages = append(n.senders, from), append(n.messages, message) })
	}
	mesh, err := OpenMesh(o)
	if err == nil {
		n.Mesh = mesh
		n.t.Cleanup(func() { _ = mesh.Close() })
	}
	return err
}

func (n *meshNode) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *meshNode) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *meshNode) logged() (text string) {
	n.locked(func() { text = n.log.String() })
	return text
}

func (n *meshNode) seenStates() (states []string) {
	n.locked(func() { states = slices.Clone(n.states) })
	return states
}

func (n *meshNode) received() (messages [][]byte) {
	n.locked(func() { messages = slices.Clone(n.messages) })
	return messages
}

func (n *meshNode) got(text string) bool {
	return slices.ContainsFunc(n.received(), func(m []byte) bool { return string(m) == text })
}

func (n *meshNode) leads() (leading bool) {
	n.locked(func() { leading = n.leading })
	return leading
}

func (l *meshLab) start(nodes ...*meshNode) {
	l.t.Helper()
	for _, n := range nodes {
		l.must(n.open())
	}
}

func (l *meshLab) stop(nodes ...*meshNode) {
	var stopping sync.WaitGroup
	for _, n := range nodes {
		stopping.Go(func() {
			if err := n.Close(); err != nil {
				l.t.Error(err)
			}
		})
	}
	stopping.Wait()
}

func (l *meshLab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *meshLab) until(what string, done func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().Before(deadline) {
			continue
		}
		for _, n := range l.nodes {
			if n.Mesh != nil {
				l.t.Logf("%s: leader %q, peers %v, states %q, %s\n%s", n.id(), n.Leader(), n.Peers(), n.seenStates(), n.Waiting(), n.logged())
			}
		}
		l.t.Fatalf("gave up waiting for %s", what)
	}
}

// leader waits until the nodes all name one of them, which knows that it leads.
func (l *meshLab) leader(nodes ...*meshNode) (leader *meshNode) {
	l.t.Helper()
	l.until("a leader", func() bool {
		i := slices.IndexFunc(nodes, (*meshNode).leads)
		if i < 0 {
			return false
		}
		leader = nodes[i]
		return !slices.ContainsFunc(nodes, func(n *meshNode) bool { return n.Leader() != leader.id() || n.Waiting() != "" })
	})
	return leader
}

// asLeader repeats a call until it succeeds, as a busy machine can change the leader at any time.
func (l *meshLab) asLeader(nodes []*meshNode, call func(leader *meshNode) error) {
	l.t.Helper()
	l.until("the leader's call to succeed", func() bool { return call(l.leader(nodes...)) == nil })
}

func (l *meshLab) commitState(state string, nodes ...*meshNode) {
	l.t.Helper()
	l.asLeader(nodes, func(leader *meshNode) error { return leader.Propose([]byte(state)) })
	l.awaitState(state, nodes...)
}

func (l *meshLab) awaitState(state string, nodes ...*meshNode) {
	l.t.Helper()
	for _, n := range nodes {
		l.until("the state "+state, func() bool { return slices.Contains(n.seenStates(), state) })
	}
}

func (l *meshLab) awaitPeers(count int, nodes ...*meshNode) {
	l.t.Helper()
	for _, n := range nodes {
		l.until(fmt.Sprint(count, " peers"), func() bool { return len(n.gossip.LiveNodes()) == count })
	}
}

func (l *meshLab) awaitWaiting(n *meshNode, words ...string) {
	l.t.Helper()
	l.until(fmt.Sprintf("a node to say %q", words), func() bool {
		text := n.Waiting()
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// reach repeats a message until it arrives.
func (l *meshLab) reach(from, to *meshNode, text string) {
	l.t.Helper()
	l.until("the message "+text, func() bool {
		from.Send(to.id(), []byte(text))
		return to.got(text)
	})
}

func meshIDs(nodes ...*meshNode) (ids []string) {
	for _, n := range nodes {
		ids = append(ids, n.id())
	}
	return ids
}

func meshWithout(nodes []*meshNode, gone ...*meshNode) []*meshNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *meshNode) bool { return slices.Contains(gone, n) })
}
