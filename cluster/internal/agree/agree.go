// Package agree keeps one small state the same on a cluster's nodes, by raft.
//
// The state is opaque here, and each proposal replaces it whole. Where nodes
// are, when to found a cluster and who belongs to it are decided elsewhere.
// Start with [Open].
package agree

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

const (
	// silence is how long a leader may go unheard before its followers replace it.
	silence = 500 * time.Millisecond
	// stagger keeps voters from standing at the same moment and splitting the vote.
	stagger        = 100 * time.Millisecond
	tick           = 50 * time.Millisecond
	enqueueTimeout = 2 * time.Second
	closeGrace     = 200 * time.Millisecond
)

// Errors of the calls that only a leader can make.
var (
	ErrNotLeader = errors.New("this node does not lead the cluster")
	ErrClosed    = errors.New("this node has left the cluster")
)

// Options configure a Node.
type Options struct {
	ID     string
	Bind   string
	Dir    string
	Keys   secure.Keys
	Logger *slog.Logger
	// Warn logs what an operator must act on, once for each key.
	Warn func(key, text string)
	// Locate gives the address of a member's raft port.
	Locate  func(id string) (string, bool)
	OnState func(state []byte)
	OnLead  func(leading bool)
}

// Node is one member of raft. It is safe for concurrent use.
type Node struct {
	o         Options
	id        raft.ServerID
	raft      *raft.Raft
	store     store
	votes     *votes
	machine   *machine
	transport *transport
	ready     chan struct{} // closed once raft is set
	// reign is the term for which OnLead(true) was last called, or 0 after OnLead(false).
	reign   atomic.Uint64
	seating sync.Mutex
	loops   sync.WaitGroup

	mu      sync.Mutex
	closing chan struct{}
	calls   sync.WaitGroup // added to under mu, and only before closing
}

func raftConfig(id string, logger hclog.Logger) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(id)
	config.Logger = logger
	config.HeartbeatTimeout = silence
	config.ElectionTimeout = silence
	config.LeaderLeaseTimeout = silence - 10*time.Millisecond // leaves room for hurry
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	config.SnapshotInterval = 30 * time.Second
	config.SnapshotThreshold = 256
	config.TrailingLogs = 128
	return config
}

// Open takes the port and the files. No callback is made before [Node.Start].
func Open(o Options) (*Node, error) {
	listener, err := net.Listen("tcp", o.Bind)
	if err != nil {
		return nil, err
	}
	logger := debugLogger(o.Logger)
	files, err := openStore(o.Dir, logger)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	n := &Node{
		o: o, id: raft.ServerID(o.ID), store: files, votes: &votes{StableStore: files.log}, machine: &machine{announce: o.OnState},
		ready: make(chan struct{}), closing: make(chan struct{}),
	}
	network := &streams{id: o.ID, locate: o.Locate, sockets: secure.NewSockets(o.Keys), accepted: make(chan net.Conn)}
	n.transport = newTransport(network, logger, n.replicates)
	network.sockets.Serve(listener, network.greet)
	n.raft, err = raft.NewRaft(raftConfig(o.ID, logger), n.machine, loudLog{files.log, o.Warn}, n.votes, files.snapshots, n.transport)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading the cluster state in %s: %w", o.Dir, err), n.transport.Close(), files.log.Close())
	}
	close(n.ready)
	return n, nil
}

// Start lets the node take part.
func (n *Node) Start() {
	n.loops.Go(func() { n.transport.relay(n.machine.heard) })
	n.loops.Go(n.watch)
	if voters := n.Voters(); len(voters) == 1 && voters[0] == n.o.ID {
		n.hurry()
	}
}

// Close stops the node. It makes no callback afterwards.
func (n *Node) Close() error {
	n.mu.Lock()
	close(n.closing)
	n.mu.Unlock()
	// Raft never answers some calls that its shutdown overtakes, so let them finish first.
	idle := make(chan struct{})
	go func() {
		n.calls.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(closeGrace):
	}
	stopped := n.raft.Shutdown()
	err := errors.Join(n.transport.Close(), stopped.Error())
	n.loops.Wait()
	return errors.Join(err, n.store.log.Close())
}

// Formed reports whether the node has any raft state.
func (n *Node) Formed() bool { return n.raft.CurrentTerm() > 0 || n.raft.LastIndex() > 0 }

// Found writes a new cluster's first members, and stands for election. The
// others learn the list from this node.
func (n *Node) Found(ids []string) error {
	err := n.await(func() raft.Future { return n.raft.BootstrapCluster(firstMembers(ids)) })
	if err == nil {
		n.hurry()
	}
	return err
}

// Leader gives the leader's id, or "".
func (n *Node) Leader() string {
	_, id := n.raft.LeaderWithID()
	return string(id)
}

// LastContact is when a leader was last heard, or this node last led.
func (n *Node) LastContact() time.Time { return n.raft.LastContact() }

// Reign is the term in which this node leads, or 0.
func (n *Node) Reign() uint64 {
	if term := n.reign.Load(); n.leads(term) {
		return term
	}
	return 0
}

// Propose replaces the state. After an error other than [ErrNotLeader] it may yet be committed.
func (n *Node) Propose(state []byte) error {
	term := n.Reign()
	if term == 0 {
		return ErrNotLeader
	}
	var applied raft.ApplyFuture
	err := n.await(func() raft.Future {
		applied = n.raft.Apply(proposal(term, state), enqueueTimeout)
		return applied
	})
	if err == nil {
		err, _ = applied.Response().(error)
	}
	return err
}

// Verify confirms that this node led at some moment after the call began.
// Raft's own check also counts non-voters, and answers to earlier heartbeats.
func (n *Node) Verify() error {
	began, term := time.Now(), n.Reign()
	for pause := time.Duration(0); n.leads(term) && time.Since(began) < 2*silence; pause += time.Millisecond {
		time.Sleep(pause)
		if err := n.await(n.raft.VerifyLeader); err != nil {
			return err
		}
		if n.majoritySince(began, term, n.Voters()) {
			return nil
		}
	}
	return ErrNotLeader
}

// Abdicate hands leadership to the voter that is best placed to take it.
func (n *Node) Abdicate() error {
	term := n.raft.CurrentTerm()
	if !n.leads(term) {
		return ErrNotLeader
	}
	var heir raft.ServerID
	var best uint64
	for _, voter := range n.Voters() {
		id := raft.ServerID(voter)
		if c := n.transport.contact(id, term); time.Since(c.asked) < silence && c.index > best {
			heir, best = id, c.index
		}
	}
	if heir == "" {
		return errors.New("no other voter is there to lead")
	}
	return n.await(func() raft.Future { return n.raft.LeadershipTransferToServer(heir, raft.ServerAddress(heir)) })
}

func (n *Node) leads(term uint64) bool {
	return n.raft.State() == raft.Leader && n.raft.CurrentTerm() == term
}

func (n *Node) replicates(id raft.ServerID, term uint64) (commit uint64, ok bool) {
	<-n.ready
	commit = n.raft.CommitIndex() // read first, so that it is of this term if the node still leads
	return commit, n.leads(term) && n.Member(string(id))
}

// majoritySince reports whether most of voters accepted a request sent since a moment.
func (n *Node) majoritySince(moment time.Time, term uint64, voters []string) bool {
	count := 0
	for _, id := range voters {
		if id == n.o.ID || !n.transport.contact(raft.ServerID(id), term).asked.Before(moment) {
			count++
		}
	}
	return 2*count > len(voters)
}

// await makes a call to raft and waits for its outcome, or for the node's end.
func (n *Node) await(call func() raft.Future) error {
	outcome := make(chan error, 1)
	n.mu.Lock()
	select {
	case <-n.closing:
		outcome <- ErrClosed
	default:
		n.calls.Go(func() { outcome <- call().Error() })
	}
	n.mu.Unlock()
	select {
	case err := <-outcome:
		return err
	case <-n.transport.done:
		return ErrClosed
	}
}

func (n *Node) watch() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-n.raft.LeaderCh():
		case <-n.closing:
			return
		}
		if n.reign.Load() != 0 && n.Reign() == 0 {
			n.reign.Store(0)
			n.o.OnLead(false)
		}
		if n.raft.State() == raft.Leader {
			n.lead()
		} else {
			n.follow()
		}
	}
}

func (n *Node) lead() {
	if n.reign.Load() != 0 {
		if n.seating.TryLock() {
			defer n.seating.Unlock()
			_ = n.promote(nil) // tried again at the next tick
		}
		return
	}
	term := n.raft.CurrentTerm()
	if n.await(func() raft.Future { return n.raft.Barrier(enqueueTimeout) }) == nil && n.leads(term) {
		n.machine.finishReplay(0)
		n.reign.Store(term)
		n.o.OnLead(true)
	}
}

func (n *Node) follow() {
	if end, ok := n.machine.replaying(); ok && n.raft.AppliedIndex() >= end {
		n.machine.finishReplay(n.store.lastCommand(end))
	}
	if n.raft.State() == raft.Candidate && n.raft.ReloadableConfig().ElectionTimeout != n.votes.electionTimeout() {
		n.hurry()
	}
	if quiet := time.Since(n.raft.LastContact()); quiet > silence && n.Leader() != "" {
		others := slices.DeleteFunc(n.Voters(), func(id string) bool { return id == n.Leader() })
		if quiet > silence+stagger*time.Duration(slices.Index(others, n.o.ID)) {
			n.hurry()
		}
	}
}

// hurry makes a follower check now whether its leader is overdue, and a
// candidate take up the election timeout that suits the disk. Left alone raft
// looks only once in one or two timeouts; it looks at once when one is lowered.
func (n *Node) hurry() {
	config := n.raft.ReloadableConfig()
	config.ElectionTimeout = n.votes.electionTimeout()
	for _, timeout := range []time.Duration{silence - time.Millisecond, silence} {
		config.HeartbeatTimeout = timeout
		_ = n.raft.ReloadConfig(config) // both values are valid
	}
}
