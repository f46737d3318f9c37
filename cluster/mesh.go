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

	"github.com/troupe-crawler/troupe/cluster/internal/bootstrap"
	"github.com/troupe-crawler/troupe/cluster/internal/gossip"
	"github.com/troupe-crawler/troupe/cluster/internal/raftnode"
	"github.com/troupe-crawler/troupe/cluster/internal/secure"
	"github.com/troupe-crawler/troupe/cluster/internal/transport"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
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
	// OnFailure, if set, is told why the node can take no further part in raft. Close the Mesh then.
	OnFailure func(error)
}

// Mesh is a node's sockets: gossip for who is there, messages between nodes,
// and raft for the group's state. It is safe for concurrent use.
type Mesh struct {
	o   MeshOptions
	dir string // has raft's files and the addresses of other nodes

	gossip       *gossip.Gossip
	transport    *transport.Transport
	raft         *raftnode.Node // nil on a worker-only node
	bootstrapper *bootstrapper

	stop       chan struct{} // closed to end monitor
	wake       chan struct{} // makes monitor look at once
	monitoring sync.WaitGroup
	close      func() error
}

// OpenMesh takes the node's ports and returns. It finds the other nodes in the background.
func OpenMesh(o MeshOptions) (*Mesh, error) {
	cfg, dir := o.Config.Cluster, meshDir(o.Config.Crawl.Dir)
	// The folder has the runner's id, so the group would go on giving partitions to the worker.
	if cfg.WorkerOnly && raftnode.Used(dir) {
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
	m := &Mesh{o: o, dir: dir, stop: make(chan struct{}), wake: make(chan struct{}, 1)}
	m.close = sync.OnceValue(m.shutDown)
	if err := m.open(keys, bind, public); err != nil {
		return nil, errors.Join(explainOpen(err, bind), m.Close())
	}
	if m.raft != nil {
		m.raft.Start()
	}
	m.monitoring.Go(m.monitor)
	return m, nil
}

func explainOpen(err error, bind netip.AddrPort) error {
	if full := storage.ExplainFullDisk(err); errors.Is(full, storage.ErrDiskLow) {
		return full
	}
	return fmt.Errorf("opening the cluster at %s and the next two ports (cluster.listen): %w", bind, err)
}

func (m *Mesh) onFailure(err error) {
	if m.o.OnFailure == nil {
		m.o.Logger.Error(err.Error())
		return
	}
	m.o.OnFailure(err)
}

func (m *Mesh) open(keys secure.Keys, bind, public netip.AddrPort) (err error) {
	o, cfg := m.o, m.o.Config.Cluster
	digest := settings.Share(o.Config).Digest()
	m.bootstrapper = &bootstrapper{id: o.ID, digest: digest, logger: o.Logger, decider: bootstrap.Decider{Size: max(cfg.Size, 1)}}
	m.gossip, err = gossip.Open(gossip.Options{
		Self: gossip.NodeInfo{
			ID: o.ID, Name: cfg.Name, Address: public, Started: time.Now().UnixNano(),
			WorkerOnly: cfg.WorkerOnly, Crawl: o.Crawl, Settings: gossip.Hash(digest), Format: storage.Format,
		},
		Bind: bind, Join: cfg.Join, Dir: m.dir, Digest: digest, Keys: keys, Logger: o.Logger,
		Lost: func(id string) { m.transport.Reset(id) }, Vote: m.bootstrapper.answer,
	})
	if err != nil {
		return err
	}
	if !cfg.WorkerOnly {
		m.raft, err = raftnode.Open(raftnode.Options{
			ID: o.ID, Bind: gossip.RaftPort.Of(bind).String(), Dir: m.dir, Keys: keys, Logger: o.Logger,
			Warn: m.gossip.Warn, Locate: m.gossip.Locate(gossip.RaftPort), OnState: o.OnState, OnLead: m.onLead, OnFailure: m.onFailure,
		})
		if err != nil {
			return err
		}
		m.gossipRaftState()
	}
	m.transport, err = transport.Open(transport.Options{
		ID: o.ID, Bind: gossip.ActorPort.Of(bind), System: o.System, Keys: keys, Logger: o.Logger,
		Locate: m.gossip.Locate(gossip.ActorPort), Deliver: o.Deliver,
		Crawl: func() string { return m.gossip.Self().Crawl }, Admits: m.gossip.Admits,
	})
	if err != nil {
		return err
	}
	m.bootstrapper.gossip, m.bootstrapper.raft = m.gossip, m.raft
	return m.gossip.Start()
}

// Peers gives the ids of the live nodes that may lead, this one among them if it may.
func (m *Mesh) Peers() (ids []string) {
	for _, node := range m.gossip.LiveNodes() {
		if !node.WorkerOnly {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// Send takes a message of up to 512 MB to the node with that id: at most once,
// in order, and without blocking. The caller must not change it afterwards. It
// is dropped if 64 MB already wait for that node, or if no connection is made
// within two seconds. A message to this node is delivered before Send returns.
func (m *Mesh) Send(to string, message []byte) { m.transport.Send(to, message) }

// SendUrgent is Send for a short message that overtakes those that wait. It may arrive out of order.
func (m *Mesh) SendUrgent(to string, message []byte) { m.transport.SendUrgent(to, message) }

// Leader gives the id of raft's leader, or "". A node that raft does not reach, because
// it is worker-only or not yet a voter, goes by gossip.
func (m *Mesh) Leader() string {
	if m.raft != nil {
		if id := m.raft.Leader(); id != "" {
			return id
		}
		if m.raft.HasServer(m.o.ID) && time.Since(m.raft.LastContact()) < leaderSilence {
			return "" // an election is under way, and gossip is behind
		}
	}
	var leader gossip.NodeInfo
	for _, node := range m.gossip.LiveNodes() {
		if node.LeaderTerm > leader.LeaderTerm && node.ID != m.o.ID {
			leader = node
		}
	}
	return leader.ID
}

// Propose replaces the group's state, and returns once OnState has had it. It
// fails, and has no effect, if the term has changed since OnLead(true). If
// leadership is lost during the call, the next leader may yet commit the state.
func (m *Mesh) Propose(state []byte) error {
	return m.withRaft(func(n *raftnode.Node) error { return n.Propose(state) })
}

// Verify confirms, with a majority of voters, that this node still leads.
func (m *Mesh) Verify() error { return m.withRaft((*raftnode.Node).Verify) }

// LastConfirmed is, on the leader, a time after which no successful [Mesh.Verify] of any node has begun.
func (m *Mesh) LastConfirmed() time.Time {
	if m.raft == nil {
		return time.Now()
	}
	return m.raft.LastConfirmed()
}

// SetVoters makes ids the nodes that take part in raft. Up to five of them vote, each from when it
// has caught up. A removal that would leave no live majority is refused. It ends [Mesh.Recovering].
func (m *Mesh) SetVoters(ids []string) error {
	_ = os.Remove(recoveredFile(m.dir)) // usually there is no such file
	return m.withRaft(func(n *raftnode.Node) error { return n.SetVoters(ids) })
}

// TransferLeadership hands leadership to another voter, within about a second.
func (m *Mesh) TransferLeadership() error { return m.withRaft((*raftnode.Node).TransferLeadership) }

func (m *Mesh) withRaft(call func(*raftnode.Node) error) error {
	if m.raft == nil {
		return raftnode.ErrNotLeader
	}
	return call(m.raft)
}

// SetCrawl gives the node its crawl's id. Nodes of other crawls are then kept out.
func (m *Mesh) SetCrawl(id string) { m.gossip.Update(func(n *gossip.NodeInfo) { n.Crawl = id }) }

// Close gives queued messages a moment to leave, and frees the ports and files.
// No callback comes after it.
func (m *Mesh) Close() error { return m.close() }

func (m *Mesh) shutDown() (err error) {
	close(m.stop)
	var parts sync.WaitGroup
	if m.raft != nil {
		parts.Go(func() { err = m.raft.Close() })
	}
	if m.transport != nil {
		m.transport.Close()
	}
	if m.gossip != nil {
		m.gossip.Close()
	}
	parts.Wait()
	m.monitoring.Wait()
	return err
}
