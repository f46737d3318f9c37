package agree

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

// streams is raft's network. A member's raft address is its id, which is looked
// up at each dial and checked in the handshake.
type streams struct {
	id       string
	locate   func(id string) (string, bool)
	sockets  *secure.Sockets
	accepted chan net.Conn
}

func (s *streams) greet(raw net.Conn) {
	conn, err := s.sockets.Greet(raw, protocolPrefix+s.id)
	if err != nil {
		return
	}
	select {
	case s.accepted <- conn:
	case <-s.sockets.Done():
	}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.sockets.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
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

func (s *streams) Close() error {
	s.sockets.Close()
	return nil
}

func (s *streams) Addr() net.Addr  { return s }
func (s *streams) Network() string { return "troupe" }
func (s *streams) String() string  { return s.id }

// contact is the last that a leader knows of a member.
type contact struct {
	term  uint64
	asked time.Time // when the last request that it accepted was sent
	index uint64    // how far its log is known to match
}

// transport watches and steadies raft's calls.
type transport struct {
	*raft.NetworkTransport
	done <-chan struct{}
	// wanted gives the commit index if this node still leads in a term, with that member.
	wanted  func(id raft.ServerID, term uint64) (commit uint64, ok bool)
	inbound chan raft.RPC
	// handling lets Close wait for heartbeats, which raft handles on the network's goroutines.
	handling sync.RWMutex

	mu       sync.Mutex
	contacts map[raft.ServerID]contact
}

func newTransport(s *streams, logger hclog.Logger, wanted func(raft.ServerID, uint64) (uint64, bool)) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: s, Logger: logger, Timeout: rpcTimeout, MaxPool: 3,
			MaxRPCsInFlight: 1, // no pipeline, so every call passes AppendEntries below
		}),
		done: s.sockets.Done(), wanted: wanted, inbound: make(chan raft.RPC), contacts: map[raft.ServerID]contact{},
	}
}

// AppendEntries retries replication itself. Raft doubles its pause after each
// failure, up to ten seconds, and a member that came back would wait that long.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		asked := time.Now()
		err := t.NetworkTransport.AppendEntries(id, to, request, response)
		if err == nil && response.Success {
			t.note(id, contact{term: request.Term, asked: asked, index: request.PrevLogEntry + uint64(len(request.Entries))})
		}
		if err == nil || heartbeat {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-t.done:
			return err
		}
		commit, ok := t.wanted(id, request.Term)
		if !ok {
			return err
		}
		request.LeaderCommitIndex = commit // a member that starts takes the first one for the present
	}
}

func (t *transport) note(id raft.ServerID, c contact) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.contacts[id]
	if before.term > c.term {
		return
	}
	if before.term == c.term {
		c.index = max(c.index, before.index)
		if before.asked.After(c.asked) {
			c.asked = before.asked
		}
	}
	t.contacts[id] = c
}

// contact gives what is known of a member in a term.
func (t *transport) contact(id raft.ServerID, term uint64) contact {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.contacts[id]; c.term == term {
		return c
	}
	return contact{}
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbound }

// relay passes calls on to raft, and tells heard each commit index in them.
func (t *transport) relay(heard func(commit uint64)) {
	for {
		select {
		case call := <-t.NetworkTransport.Consumer():
			if request, ok := call.Command.(*raft.AppendEntriesRequest); ok {
				heard(request.LeaderCommitIndex)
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
