package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/cluster/internal/agree"
	"github.com/troupe-crawler/troupe/cluster/internal/carrier"
	"github.com/troupe-crawler/troupe/cluster/internal/forming"
	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
	"github.com/troupe-crawler/troupe/cluster/internal/secure"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// MeshOptions configure a [Mesh]. The callbacks come from several goroutines,
// perhaps before [OpenMesh] has returned, and must not block.
type MeshOptions struct {
	// ID is the node's random id, 16 hex digits.
	ID     string
	Config settings.Config
	// Crawl is the id of the crawl that the folder belongs to, or "" if none yet.
	Crawl string
	// System must have no actor yet, and serves one Mesh.
	System *actor.ActorSystem
	Logger *slog.Logger
	// Deliver owns the message that it is given.
	Deliver func(from string, message []byte)
	// OnState is given each committed state in order. A node that starts hears
	// nothing until there is a leader, and then skips to the latest state.
	OnState func(state []byte)
	// OnLead(true) comes only once OnState has had the latest state.
	OnLead func(leading bool)
}

// Mesh is a node's sockets: gossip for who is there, messages between nodes,
// and raft for the group's state. It is safe for concurrent use.
type Mesh struct {
	o       MeshOptions
	dir     string            // has raft's files and the addresses of other nodes
	digest  map[string]string // a short hash of each setting that must agree, by its dotted key
	gossip  *gossip.Gossip
	carrier *carrier.Carrier
	raft    *agree.Node // nil on a node that only lends Workers
	stop    chan struct{}
	wake    chan struct{}
	tending sync.WaitGroup
	close   func() error

	mu        sync.Mutex
	planner   forming.Planner
	pledge    forming.Pledge
	differing map[string][]string // replaced whole, never changed
}

// OpenMesh takes the node's ports and returns. Finding the others goes on behind.
func OpenMesh(o MeshOptions) (*Mesh, error) {
	cfg, dir := o.Config.Cluster, meshDir(o.Config.Crawl.Dir)
	// The group would take it for the runner that it was, and trust it with partitions.
	if cfg.WorkerOnly && agree.Used(dir) {
		return nil, errors.New("cluster.worker_only is set, but crawl.dir is the folder of a runner or backup; give a worker a folder of its own")
	}
	keys, err := secure.ReadKeys(cfg.SecretFile)
	if err != nil {
		return nil, err
	}
	bind, public, err := gossip.Addresses(cfg.Listen, cfg.Advertise, cfg.Join)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	m := &Mesh{
		o: o, dir: dir, digest: settings.Share(o.Config).Digest(),
		stop: make(chan struct{}), wake: make(chan struct{}, 1), planner: forming.Planner{Size: max(cfg.Size, 1)},
	}
	m.close = sync.OnceValue(m.shutDown)
	if err := m.open(keys, bind, public); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the cluster at %s and the next two ports (cluster.listen): %w", bind, err), m.Close())
	}
	if m.raft != nil {
		m.raft.Start()
	}
	m.tending.Go(m.tend)
	return m, nil
}

func (m *Mesh) open(keys secure.Keys, bind, public netip.AddrPort) (err error) {
	o, cfg := m.o, m.o.Config.Cluster
	m.gossip, err = gossip.Open(gossip.Options{
		Self: gossip.Card{
			ID: o.ID, Name: cfg.Name, Address: public, Started: time.Now().UnixNano(),
			WorkerOnly: cfg.WorkerOnly, Crawl: o.Crawl, Settings: gossip.Hash(m.digest),
		},
		Bind: bind, Join: cfg.Join, Dir: m.dir, Digest: m.digest, Keys: keys, Logger: o.Logger,
		Lost: func(id string) { m.carrier.Reset(id) }, Pledge: m.answerFounder,
	})
	if err != nil {
		return err
	}
	if !cfg.WorkerOnly {
		m.raft, err = agree.Open(agree.Options{
			ID: o.ID, Bind: gossip.RaftPort.Of(bind).String(), Dir: m.dir, Keys: keys, Logger: o.Logger,
			Warn: m.gossip.Warn, Locate: m.gossip.Locate(gossip.RaftPort), OnState: o.OnState, OnLead: m.onLead,
		})
		if err != nil {
			return err
		}
		m.announce()
	}
	m.carrier, err = carrier.Open(carrier.Options{
		ID: o.ID, Bind: gossip.ActorPort.Of(bind), System: o.System, Keys: keys, Logger: o.Logger,
		Locate: m.gossip.Locate(gossip.ActorPort), Deliver: o.Deliver,
		Crawl: func() string { return m.gossip.Self().Crawl }, Admits: m.gossip.Admits,
	})
	if err != nil {
		return err
	}
	return m.gossip.Start()
}

// Peers gives the ids of the live nodes that may lead, this one among them if it may.
func (m *Mesh) Peers() (ids []string) {
	for _, card := range m.gossip.Members() {
		if !card.WorkerOnly {
			ids = append(ids, card.ID)
		}
	}
	return ids
}

// Send takes a message of up to 512 MB to the node with that id: at most once,
// in order, and without blocking. The caller must not change it afterwards. It
// is dropped if 64 MB already wait for that node, or if no connection is made
// within two seconds. A message to this node is delivered before Send returns.
func (m *Mesh) Send(to string, message []byte) { m.carrier.Send(to, message) }

// Leader gives the id of raft's leader, or "". A node that raft does not reach,
// as it only lends Workers or has no seat, goes by gossip.
func (m *Mesh) Leader() string {
	if m.raft != nil {
		if id := m.raft.Leader(); id != "" {
			return id
		}
		if m.raft.Member(m.o.ID) && time.Since(m.raft.LastContact()) < meshUnheard {
			return "" // an election is under way, and gossip is behind
		}
	}
	var leader gossip.Card
	for _, card := range m.gossip.Members() {
		if card.Leading > leader.Leading && card.ID != m.o.ID {
			leader = card
		}
	}
	return leader.ID
}

// Propose replaces the group's state, and returns once OnState has had it. It
// fails, and has no effect, if the term has changed since OnLead(true). If
// leadership is lost during the call, the next leader may yet commit the state.
func (m *Mesh) Propose(state []byte) error {
	return m.withRaft(func(n *agree.Node) error { return n.Propose(state) })
}

// Verify confirms, with a majority of voters, that this node still leads.
func (m *Mesh) Verify() error { return m.withRaft((*agree.Node).Verify) }

// Seat makes raft's members exactly ids. Up to five vote, each from when it has
// caught up. A removal that would leave no live majority is refused. It ends [Mesh.Alone].
func (m *Mesh) Seat(ids []string) error {
	_ = os.Remove(recoveredFile(m.dir)) // mostly there is none
	return m.withRaft(func(n *agree.Node) error { return n.Seat(ids) })
}

// Abdicate hands leadership to another voter, within about a second.
func (m *Mesh) Abdicate() error { return m.withRaft((*agree.Node).Abdicate) }

func (m *Mesh) withRaft(call func(*agree.Node) error) error {
	if m.raft == nil {
		return agree.ErrNotLeader
	}
	return call(m.raft)
}

// SetCrawl gives the node its crawl's id. Nodes of other crawls are then kept out.
func (m *Mesh) SetCrawl(id string) { m.gossip.Update(func(c *gossip.Card) { c.Crawl = id }) }

// Close gives queued messages a moment to leave, and frees the ports and files.
// No callback comes after it.
func (m *Mesh) Close() error { return m.close() }

func (m *Mesh) shutDown() (err error) {
	close(m.stop)
	var parts sync.WaitGroup
	if m.raft != nil {
		parts.Go(func() { err = m.raft.Close() })
	}
	if m.carrier != nil {
		m.carrier.Close()
	}
	if m.gossip != nil {
		m.gossip.Close()
	}
	parts.Wait()
	m.tending.Wait()
	return err
}
