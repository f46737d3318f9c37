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
	// With these bounds a Card fits gossip's metadata, beyond which memberlist panics.
	maxName  = 160
	maxCrawl = 64

	leaveTimeout = 150 * time.Millisecond
	maxWarnings  = 1024
)

// Options configure a Gossip.
type Options struct {
	Self   Card
	Bind   netip.AddrPort
	Join   []string
	Dir    string
	Digest map[string]string
	Keys   secure.Keys
	Logger *slog.Logger
	// Lost is told of a node that gossip has dropped, or that has moved. It must not block.
	Lost func(id string)
	// Pledge answers a node that asks for a promise, or gives one back.
	Pledge func(to string, request Request) bool
}

// Gossip is one node's view of the others. It is safe for concurrent use.
type Gossip struct {
	o         Options
	transport *transport
	list      *memberlist.Memberlist
	members   atomic.Pointer[[]Card]
	changed   chan struct{}
	cancel    context.CancelFunc
	seekers   sync.WaitGroup
	// announcing keeps UpdateNode apart from itself and from Leave.
	announcing sync.Mutex

	// mu is taken under memberlist's lock, so memberlist is never called under mu.
	mu        sync.Mutex
	book      book
	calls     map[string]Call           // by join entry; "" stands for the remembered nodes
	aliases   map[netip.AddrPort]string // join addresses, and the id that answered there
	complaint Complaint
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
		book:  book{self: o.Self, entries: map[string]entry{}},
		calls: map[string]Call{}, aliases: map[netip.AddrPort]string{}, warned: map[string]bool{},
	}
	g.recall()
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
		g.seekers.Go(func() { g.seek(ctx, func() bool { return g.callEntry(ctx, entry) }) })
	}
	g.seekers.Go(func() { g.seek(ctx, g.callAbsent) })
	g.seekers.Go(func() { g.remember(ctx) })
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
	g.seekers.Wait()
}

// Members gives the live nodes of this crawl, this one included, by id. The slice is shared.
func (g *Gossip) Members() []Card { return *g.members.Load() }

// Changed signals that Members may differ. It serves one listener.
func (g *Gossip) Changed() <-chan struct{} { return g.changed }

// Self is this node's card.
func (g *Gossip) Self() Card {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.book.self
}

// Find gives the last known card of another node of this crawl, live or not.
func (g *Gossip) Find(id string) (Card, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e, ok := g.book.entries[id]
	return e.Card, ok && !g.book.foreign(e)
}

// Locate returns a function that gives the last known address of a node's port.
func (g *Gossip) Locate(port Port) func(id string) (string, bool) {
	return func(id string) (string, bool) {
		card, ok := g.Find(id)
		return port.Of(card.Address).String(), ok
	}
}

// Update changes this node's card and, if it differs, spreads it.
func (g *Gossip) Update(change func(*Card)) {
	g.announcing.Lock()
	defer g.announcing.Unlock()
	g.mu.Lock()
	before := g.book.self
	change(&g.book.self)
	g.book.self.Crawl = crawlTag(g.book.self.Crawl)
	news := g.book.self != before && !g.closed
	if news {
		g.publish()
	}
	g.mu.Unlock()
	if news && g.list != nil {
		_ = g.list.UpdateNode(time.Nanosecond) // queued; there is no need to see it go
	}
}

// crawlTag makes a crawl's id safe to put on a card.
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
	if !otherCrawl(g.book.self.Crawl, crawl) {
		return true
	}
	card := g.book.entries[id].Card
	card.ID, card.Crawl = id, crawl
	g.refuse(card)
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
func (g *Gossip) refuse(card Card) string {
	who := card.ID
	if card.Address.IsValid() {
		who = card.String()
	}
	text := fmt.Sprintf("node %s belongs to another crawl (%s, and this folder to %s): correct cluster.join, or give one of them an empty folder",
		who, card.Crawl, g.book.self.Crawl)
	g.warn("crawl "+card.ID, text)
	return text
}

// publish renews the list of members. The caller holds mu.
func (g *Gossip) publish() {
	members := g.book.members()
	g.members.Store(&members)
	for _, e := range g.book.entries {
		if e.live && g.book.foreign(e) {
			g.refuse(e.Card)
		}
	}
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

func (g *Gossip) heard(node *memberlist.Node, live bool) {
	var card Card
	if json.Unmarshal(node.Meta, &card) != nil || card.ID != node.Name {
		return
	}
	g.mu.Lock()
	before, known := g.book.entries[card.ID]
	g.book.note(card, live)
	g.publish()
	lost := known && !g.closed && (!live || before.Address != card.Address)
	g.mu.Unlock()
	if lost {
		g.o.Lost(card.ID)
	}
}

// accept sorts a new connection by the protocol that it names.
func (g *Gossip) accept(raw net.Conn) {
	conn, err := g.transport.sockets.Greet(raw, gossipProtocol, askProtocol)
	switch {
	case errors.Is(err, secure.ErrWrongSecret):
		host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
		text := wrongSecret("a node calling from " + host)
		g.mu.Lock()
		g.complaint = Complaint{Text: text, At: time.Now()}
		g.warn(text, text)
		g.mu.Unlock()
	case err != nil:
		g.o.Logger.Debug("gossip: refused a connection", "from", raw.RemoteAddr(), "error", err)
	case conn.Protocol() == askProtocol:
		g.answer(conn)
	default:
		g.transport.handOver(conn)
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

func (d delegate) NotifyJoin(n *memberlist.Node)   { d.g.heard(n, true) }
func (d delegate) NotifyUpdate(n *memberlist.Node) { d.g.heard(n, true) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.g.heard(n, false) }
func (delegate) NotifyMsg([]byte)                  {}
func (delegate) GetBroadcasts(int, int) [][]byte   { return nil }
func (delegate) LocalState(bool) []byte            { return nil }
func (delegate) MergeRemoteState([]byte, bool)     {}
