package raftnode

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
)

const (
	protocolPrefix = "troupe-raft/1/"
	rpcTimeout     = 2 * time.Second
	retryPause     = 150 * time.Millisecond
)

// streamLayer is raft's network. A server's raft address is its id, which is looked
// up at each dial and checked in the handshake.
type streamLayer struct {
	id       string
	locate   func(id string) (string, bool)
	sockets  *secure.Sockets
	accepted chan net.Conn
}

func (s *streamLayer) handshake(raw net.Conn) {
	conn, err := s.sockets.Handshake(raw, protocolPrefix+s.id)
	if err != nil {
		return
	}
	select {
	case s.accepted <- conn:
	case <-s.sockets.Done():
	}
}

func (s *streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.sockets.Done():
		return nil, net.ErrClosed
	}
}

func (s *streamLayer) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	address, ok := s.locate(string(id))
	if !ok {
		return nil, errors.New("its address is not known")
	}
	conn, err := s.sockets.Dial(address, protocolPrefix+string(id), timeout)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (s *streamLayer) Close() error {
	s.sockets.Close()
	return nil
}

func (s *streamLayer) Addr() net.Addr  { return s }
func (s *streamLayer) Network() string { return "troupe" }
func (s *streamLayer) String() string  { return s.id }

// contact is a server's latest successful answer to this node as leader.
type contact struct {
	term   uint64
	sentAt time.Time // when the last request that it accepted was sent
	index  uint64    // how far its log is known to match
}

// transport is raft's network transport, which also records each server's contact and retries replication.
type transport struct {
	*raft.NetworkTransport
	done <-chan struct{}
	// replicatesTo is Node.replicatesTo.
	replicatesTo func(id raft.ServerID, term uint64) (commit uint64, ok bool)
	inbound      chan raft.RPC
	// handling lets Close wait for heartbeats, which raft handles on the network's goroutines.
	handling      sync.RWMutex
	confirmations confirmations

	mu       sync.Mutex
	contacts map[raft.ServerID]contact
}

func newTransport(s *streamLayer, logger hclog.Logger, replicatesTo func(raft.ServerID, uint64) (uint64, bool)) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: s, Logger: logger, Timeout: rpcTimeout, MaxPool: 3,
			MaxRPCsInFlight: 1, // no pipeline, so every call passes AppendEntries below
		}),
		done: s.sockets.Done(), replicatesTo: replicatesTo, inbound: make(chan raft.RPC), contacts: map[raft.ServerID]contact{},
		confirmations: confirmations{latest: time.Now()},
	}
}

// AppendEntries retries replication itself. Raft doubles its pause after each
// failure, up to ten seconds, and a server that came back would wait that long.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		sentAt := time.Now()
		err := t.NetworkTransport.AppendEntries(id, to, request, response)
		if err == nil && response.Success {
			t.recordContact(id, contact{term: request.Term, sentAt: sentAt, index: request.PrevLogEntry + uint64(len(request.Entries))})
		}
		if err == nil || heartbeat {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-t.done:
			return err
		}
		commit, ok := t.replicatesTo(id, request.Term)
		if !ok {
			return err
		}
		request.LeaderCommitIndex = commit // a server that starts takes the first commit index as the end of its backlog
	}
}

func (t *transport) recordContact(id raft.ServerID, c contact) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.contacts[id]
	if before.term > c.term {
		return
	}
	if before.term == c.term {
		c.index = max(c.index, before.index)
		if before.sentAt.After(c.sentAt) {
			c.sentAt = before.sentAt
		}
	}
	t.contacts[id] = c
}

// contact gives what is known of a server in a term.
func (t *transport) contact(id raft.ServerID, term uint64) contact {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.contacts[id]; c.term == term {
		return c
	}
	return contact{}
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbound }

// relay passes calls on to raft, and gives each commit index in them to noteLeaderCommit.
func (t *transport) relay(noteLeaderCommit func(commit uint64)) {
	for {
		select {
		case call := <-t.NetworkTransport.Consumer():
			switch request := call.Command.(type) {
			case *raft.AppendEntriesRequest:
				t.confirmations.note(time.Now())
				noteLeaderCommit(request.LeaderCommitIndex)
			case *raft.RequestVoteRequest:
				call = t.stampAnswer(call)
			}
			select {
			case t.inbound <- call:
			case <-t.done:
			}
		case <-t.done:
			return
		}
	}
}

func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(func(call raft.RPC) {
		t.handling.RLock()
		defer t.handling.RUnlock()
		select {
		case <-t.done:
		default:
			t.confirmations.note(time.Now())
			handle(call)
		}
	})
}

// Close returns once no heartbeat can touch raft's files any more.
func (t *transport) Close() error {
	err := t.NetworkTransport.Close()
	t.handling.Lock()
	defer t.handling.Unlock()
	return err
}
