// Package raftnode keeps one small state the same on a cluster's nodes, by raft.
//
// The state is opaque here, and each proposal replaces it whole. Where nodes
// are, when to bootstrap a cluster and who belongs to it are decided elsewhere.
// Start with [Open].
package raftnode

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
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
	// leaderTimeout is how long a leader may go unheard before its followers replace it.
	leaderTimeout = 500 * time.Millisecond
	// electionStagger keeps voters from starting elections at the same moment and splitting the vote.
	electionStagger = 100 * time.Millisecond
	tick            = 50 * time.Millisecond
	enqueueTimeout  = 2 * time.Second
	closeGrace      = 200 * time.Millisecond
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
	// Locate gives the address of a server's raft port.
	Locate  func(id string) (string, bool)
	OnState func(state []byte)
	OnLead  func(leading bool)
	// OnFailure is told that raft has stopped, because its term or vote could not be written.
	OnFailure func(error)
}

// Node is one raft server: a voter, or a node that only receives the log. It is safe for concurrent use.
type Node struct {
	o         Options
	id        raft.ServerID
	raft      *raft.Raft
	store     store
	termStore *termStore
	fsm       *fsm
	transport *transport
	ready     chan struct{} // closed once raft is set
	// announcedTerm is the term for which OnLead(true) was last called, or 0 after OnLead(false).
	announcedTerm  atomic.Uint64
	changingVoters sync.Mutex // lets one change of the voters run at a time
	loops          sync.WaitGroup

	mu      sync.Mutex
	closing chan struct{}
	calls   sync.WaitGroup // added to under mu, and only before closing
}

func raftConfig(id string, logger hclog.Logger) *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(id)
	config.Logger = logger
	config.HeartbeatTimeout = leaderTimeout
	config.ElectionTimeout = leaderTimeout
	config.LeaderLeaseTimeout = leaderTimeout - 10*time.Millisecond // checkLeaderNow lowers the heartbeat timeout, which may not fall below this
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
	if err := files.initTerm(); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the cluster's state in %s: %w", o.Dir, err), listener.Close(), files.log.Close())
	}
	n := &Node{
		o: o, id: raft.ServerID(o.ID), store: files, termStore: &termStore{StableStore: files.log, dir: o.Dir, onFailure: o.OnFailure}, fsm: &fsm{announce: o.OnState},
		ready: make(chan struct{}), closing: make(chan struct{}),
	}
	network := &streamLayer{id: o.ID, locate: o.Locate, sockets: secure.NewSockets(o.Keys), accepted: make(chan net.Conn)}
	n.transport = newTransport(network, logger, n.replicatesTo)
	network.sockets.Serve(listener, network.handshake)
	n.raft, err = raft.NewRaft(raftConfig(o.ID, logger), n.fsm, warningLogStore{files.log, o.Warn}, n.termStore, files.snapshots, n.transport)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading the cluster state in %s: %w", o.Dir, err), n.transport.Close(), files.log.Close())
	}
	close(n.ready)
	return n, nil
}

// Start lets the node take part.
func (n *Node) Start() {
	n.loops.Go(func() { n.transport.relay(n.fsm.noteLeaderCommit) })
	n.loops.Go(n.watch)
	if voters := n.Voters(); len(voters) == 1 && voters[0] == n.o.ID {
		n.checkLeaderNow()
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

// HasState reports whether the node has any raft state.
func (n *Node) HasState() bool { return n.raft.CurrentTerm() > 0 || n.raft.LastIndex() > 0 }

// Bootstrap writes a new cluster's first voters, and starts an election. The
// others learn the list from this node.
func (n *Node) Bootstrap(ids []string) error {
	err := n.await(func() raft.Future { return n.raft.BootstrapCluster(firstConfiguration(ids)) })
	if err == nil {
		n.checkLeaderNow()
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

// LeaderTerm is the term in which this node leads, or 0.
func (n *Node) LeaderTerm() uint64 {
	if term := n.announcedTerm.Load(); n.leads(term) {
		return term
	}
	return 0
}

// Propose replaces the state. After an error other than [ErrNotLeader] it may yet be committed.
func (n *Node) Propose(state []byte) error {
	term := n.LeaderTerm()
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
	began, term := time.Now(), n.LeaderTerm()
	n.transport.confirmations.note(began) // this node counts itself among the majority
	for pause := time.Duration(0); n.leads(term) && time.Since(began) < 2*leaderTimeout; pause += time.Millisecond {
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

// TransferLeadership hands leadership to the voter that answers and has the longest log.
func (n *Node) TransferLeadership() error {
	term := n.raft.CurrentTerm()
	if !n.leads(term) {
		return ErrNotLeader
	}
	var successor raft.ServerID
	var best uint64
	voters := n.Voters()
	// Among equals any is chosen, or two nodes that both resign could pass the leadership back and forth.
	rand.Shuffle(len(voters), func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
	for _, voter := range voters {
		id := raft.ServerID(voter)
		if c := n.transport.contact(id, term); time.Since(c.sentAt) < leaderTimeout && c.index > best {
			successor, best = id, c.index
		}
	}
	if successor == "" {
		return errors.New("no other voter is there to lead")
	}
	return n.await(func() raft.Future { return n.raft.LeadershipTransferToServer(successor, raft.ServerAddress(successor)) })
}

func (n *Node) leads(term uint64) bool {
	return n.raft.State() == raft.Leader && n.raft.CurrentTerm() == term
}

// replicatesTo returns the commit index, if this node still leads in a term and id is still a server.
func (n *Node) replicatesTo(id raft.ServerID, term uint64) (commit uint64, ok bool) {
	<-n.ready
	commit = n.raft.CommitIndex() // read first, so that it is of this term if the node still leads
	return commit, n.leads(term) && n.HasServer(string(id))
}

// majoritySince reports whether most of voters accepted a request sent since a moment.
func (n *Node) majoritySince(moment time.Time, term uint64, voters []string) bool {
	count := 0
	for _, id := range voters {
		if id == n.o.ID || !n.transport.contact(raft.ServerID(id), term).sentAt.Before(moment) {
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

// watch calls OnLead when the leadership changes, and does the periodic work of a leader or a follower.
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
		if n.announcedTerm.Load() != 0 && n.LeaderTerm() == 0 {
			n.announcedTerm.Store(0)
			n.o.OnLead(false)
		}
		if n.raft.State() == raft.Leader {
			n.tickLeader()
		} else {
			n.tickFollower()
		}
	}
}

// tickLeader announces a new term once its state is up to date, and from then on fills vacant votes.
func (n *Node) tickLeader() {
	if n.announcedTerm.Load() != 0 {
		if n.changingVoters.TryLock() {
			defer n.changingVoters.Unlock()
			_ = n.promote(nil) // tried again at the next tick
		}
		return
	}
	term := n.raft.CurrentTerm()
	if n.await(func() raft.Future { return n.raft.Barrier(enqueueTimeout) }) == nil && n.leads(term) {
		n.fsm.finishReplay(0)
		n.announcedTerm.Store(term)
		n.o.OnLead(true)
	}
}

// tickFollower ends the replay of the log, and starts an election as soon as the leader is overdue.
func (n *Node) tickFollower() {
	if end, ok := n.fsm.replaying(); ok && n.raft.AppliedIndex() >= end {
		n.fsm.finishReplay(n.store.lastCommand(end))
	}
	if n.raft.State() == raft.Candidate && n.raft.ReloadableConfig().ElectionTimeout != n.termStore.electionTimeout() {
		n.checkLeaderNow()
	}
	if quiet := time.Since(n.raft.LastContact()); quiet > leaderTimeout && n.Leader() != "" {
		others := slices.DeleteFunc(n.Voters(), func(id string) bool { return id == n.Leader() })
		if quiet > leaderTimeout+electionStagger*time.Duration(slices.Index(others, n.o.ID)) {
			n.checkLeaderNow()
		}
	}
}

// checkLeaderNow makes a follower check now whether its leader is overdue, and a
// candidate use the election timeout that suits the disk. By itself raft checks only once
// in one or two timeouts, but it checks at once when its heartbeat timeout is lowered.
func (n *Node) checkLeaderNow() {
	config := n.raft.ReloadableConfig()
	config.ElectionTimeout = n.termStore.electionTimeout()
	for _, timeout := range []time.Duration{leaderTimeout - time.Millisecond, leaderTimeout} {
		config.HeartbeatTimeout = timeout
		_ = n.raft.ReloadConfig(config) // both values are valid
	}
}
