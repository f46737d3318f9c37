// Package gossip finds a cluster's nodes and keeps track of who is where.
//
// It runs memberlist on the first of a node's ports, calls the join addresses
// and absent nodes for ever, and lets one node ask another directly. It takes
// no decision from what it learns. Start with [Open].
package gossip

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

const (
	// With these bounds a NodeInfo fits gossip's metadata, beyond which memberlist panics.
	maxName  = 160
	maxCrawl = 64

	leaveTimeout = 150 * time.Millisecond
	maxWarnings  = 1024
)

// Options configure a Gossip.
type Options struct {
	Self   NodeInfo
	Bind   netip.AddrPort
	Join   []string
	Dir    string
	Digest map[string]string
	Keys   secure.Keys
	Logger *slog.Logger
	// Lost is told of a node that gossip has dropped, or that has moved. It must not block.
	Lost func(id string)
	// Vote answers a RequestVote or a ReleaseVote, and reports whether the candidate has this node's vote.
	Vote func(candidate string, request Request) bool
}

// Gossip is one node's view of the others. It is safe for concurrent use.
type Gossip struct {
	o         Options
	transport *transport
	list      *memberlist.Memberlist
	liveNodes atomic.Pointer[[]NodeInfo]
	changed   chan struct{}
	cancel    context.CancelFunc
	loops     sync.WaitGroup
	// announcing keeps UpdateNode apart from itself and from Leave.
	announcing sync.Mutex

	// mu is taken under memberlist's lock, so memberlist is never called under mu.
	mu        sync.Mutex
	directory directory
	joins     map[string]JoinResult     // by join entry; "" stands for the remembered nodes
	aliases   map[netip.AddrPort]string // join addresses, and the id that answered there
	rejection Rejection
	warned    map[string]bool
	closed    bool
}

// Open takes the port. Nothing is said or answered before [Gossip.Start].
func Open(o Options) (*Gossip, error) {
	if name, _ := json.Marshal(o.Self.Name); len(name) > maxName {
		return nil, errors.New("cluster.name is too long; use a name of up to 100 letters and digits")
	}
	o.Self.Crawl = crawlTag(o.Self.Crawl)
	t, err := listen(o.Bind, o.Self.Address, o.Keys)
	if err != nil {
		return nil, err
	}
	g := &Gossip{
		o: o, transport: t, changed: make(chan struct{}, 1),
		directory: directory{self: o.Self, entries: map[string]entry{}},
		joins:     map[string]JoinResult{}, aliases: map[netip.AddrPort]string{}, warned: map[string]bool{},
	}
	g.loadPeers()
	g.publish()
	return g, nil
}

// Start begins to gossip and to look for other nodes.
func (g *Gossip) Start() error {
	config := memberlist.DefaultLANConfig()
	config.Name = g.o.Self.ID
	config.Transport = g.transport
	config.SecretKey = g.o.Keys.Packets
	config.Delegate = delegate{g}
	config.Events = delegate{g}
	config.Logger = slog.NewLogLogger(g.o.Logger.Handler(), slog.LevelDebug)
	config.EnableCompression = false
	config.ProbeInterval = 500 * time.Millisecond
	config.ProbeTimeout = 250 * time.Millisecond
	config.GossipInterval = 100 * time.Millisecond
	config.PushPullInterval = 5 * time.Second
	config.TCPTimeout = callTimeout
	config.AwarenessMaxMultiplier = 2             // also bounds how long a probe outlives Close
	config.DeadNodeReclaimTime = time.Millisecond // a node may come back at another address
	list, err := memberlist.Create(config)
	if err != nil {
		return fmt.Errorf("starting gossip: %w", err)
	}
	g.list = list
	g.transport.serve(g.accept)

	ctx, cancel := context.WithCancel(context.Background())
	g.cancel = cancel
	for _, entry := range g.o.Join {
		g.loops.Go(func() { g.discover(ctx, func() bool { return g.callEntry(ctx, entry) }) })
	}
	g.loops.Go(func() { g.discover(ctx, g.callAbsent) })
	g.loops.Go(func() { g.savePeers(ctx) })
	return nil
}

// Close tells the others that this node leaves, and frees the port.
func (g *Gossip) Close() {
	g.announcing.Lock()
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.announcing.Unlock()
	if g.list == nil {
		_ = g.transport.Shutdown()
		return
	}
	g.cancel()
	_ = g.list.Leave(leaveTimeout) // whoever misses it finds out by probing
	_ = g.list.Shutdown()
	g.loops.Wait()
}

// LiveNodes gives the live nodes of this crawl, this one included, by id. The slice is shared.
func (g *Gossip) LiveNodes() []NodeInfo { return *g.liveNodes.Load() }

// Changed signals that LiveNodes may differ. It serves one listener.
func (g *Gossip) Changed() <-chan struct{} { return g.changed }

// Self is what this node says of itself.
func (g *Gossip) Self() NodeInfo {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.directory.self
}

// Find gives the last known NodeInfo of another node of this crawl, live or not.
func (g *Gossip) Find(id string) (NodeInfo, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e, ok := g.directory.entries[id]
	return e.NodeInfo, ok && !g.directory.ofOtherCrawl(e)
}

// MissesKnownNodes reports whether a node that this one has met, in this run or an earlier one, is not live.
func (g *Gossip) MissesKnownNodes() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.directory.list(func(e entry) bool { return !e.live })) > 0
}

// Locate returns a function that gives the last known address of a node's port.
func (g *Gossip) Locate(port Port) func(id string) (string, bool) {
	return func(id string) (string, bool) {
		info, ok := g.Find(id)
		return port.Of(info.Address).String(), ok
	}
}

// Update changes this node's NodeInfo and, if it differs, spreads it.
func (g *Gossip) Update(change func(*NodeInfo)) {
	g.announcing.Lock()
	defer g.announcing.Unlock()
	g.mu.Lock()
	before := g.directory.self
	change(&g.directory.self)
	g.directory.self.Crawl = crawlTag(g.directory.self.Crawl)
	changed := g.directory.self != before && !g.closed
	if changed {
		g.publish()
	}
	g.mu.Unlock()
	if changed && g.list != nil {
		_ = g.list.UpdateNode(time.Nanosecond) // queued; there is no need to see it go
	}
}

// crawlTag makes a crawl's id short enough for a NodeInfo.
func crawlTag(id string) string {
	if text, _ := json.Marshal(id); len(text) > maxCrawl+2 {
		return Hash(map[string]string{"crawl": id})
	}
	return id
}

// Admits reports whether a node that claims a crawl may be listened to, and logs once why not.
func (g *Gossip) Admits(id, crawl string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !otherCrawl(g.directory.self.Crawl, crawl) {
		return true
	}
	info := g.directory.entries[id].NodeInfo
	info.ID, info.Crawl = id, crawl
	g.refuse(info)
	return false
}

// Warn logs what an operator must act on, once for each key.
func (g *Gossip) Warn(key, text string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.warn(key, text)
}

func (g *Gossip) warn(key, text string) {
	if !g.warned[key] && len(g.warned) < maxWarnings && !g.closed {
		g.warned[key] = true
		g.o.Logger.Warn(text)
	}
}

// refuse logs that a node is of another crawl, and returns the sentence.
func (g *Gossip) refuse(info NodeInfo) string {
	who := info.ID
	if info.Address.IsValid() {
		who = info.String()
	}
	text := fmt.Sprintf("node %s belongs to another crawl (%s, and this folder to %s): correct cluster.join, or give one of them an empty folder",
		who, info.Crawl, g.directory.self.Crawl)
	g.warn("crawl "+info.ID, text)
	return text
}

// publish renews the list of live nodes. The caller has locked mu.
func (g *Gossip) publish() {
	liveNodes := g.directory.liveNodes()
	g.liveNodes.Store(&liveNodes)
	for _, e := range g.directory.entries {
		if e.live && g.directory.ofOtherCrawl(e) {
			g.refuse(e.NodeInfo)
		}
	}
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// onNodeEvent takes memberlist's news that a node has joined, changed or left.
func (g *Gossip) onNodeEvent(node *memberlist.Node, live bool) {
	var info NodeInfo
	if json.Unmarshal(node.Meta, &info) != nil || info.ID != node.Name {
		return
	}
	g.mu.Lock()
	before, known := g.directory.entries[info.ID]
	g.directory.update(info, live)
	g.publish()
	lost := known && !g.closed && (!live || before.Address != info.Address)
	g.mu.Unlock()
	if lost {
		g.o.Lost(info.ID)
	}
}

// accept sorts a new connection by the protocol that it names.
func (g *Gossip) accept(raw net.Conn) {
	conn, err := g.transport.sockets.Handshake(raw, gossipProtocol, askProtocol)
	switch {
	case errors.Is(err, secure.ErrWrongSecret):
		host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
		text := wrongSecret("a node calling from " + host)
		g.mu.Lock()
		g.rejection = Rejection{Text: text, At: time.Now()}
		g.warn(text, text)
		g.mu.Unlock()
	case err != nil:
		g.o.Logger.Debug("gossip: refused a connection", "from", raw.RemoteAddr(), "error", err)
	case conn.Protocol() == askProtocol:
		g.answer(conn)
	default:
		g.transport.passToMemberlist(conn)
	}
}

func wrongSecret(who string) string {
	return "the secret of " + who + " does not match this node's: give every node a copy of the same cluster.secret_file"
}

// delegate is what memberlist calls, under its own lock.
type delegate struct{ g *Gossip }

func (d delegate) NodeMeta(int) []byte {
	meta, _ := json.Marshal(d.g.Self())
	return meta
}

func (d delegate) NotifyJoin(n *memberlist.Node)   { d.g.onNodeEvent(n, true) }
func (d delegate) NotifyUpdate(n *memberlist.Node) { d.g.onNodeEvent(n, true) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.g.onNodeEvent(n, false) }
func (delegate) NotifyMsg([]byte)                  {}
func (delegate) GetBroadcasts(int, int) [][]byte   { return nil }
func (delegate) LocalState(bool) []byte            { return nil }
func (delegate) MergeRemoteState([]byte, bool)     {}
