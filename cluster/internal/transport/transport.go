// Package transport takes messages from node to node over Proto.Actor's remote.
//
// A message arrives at most once, in order, and only at the node whose id it
// was sent to; acknowledging and repeating are left to the sender. The remote
// has no bound on its queue and sleeps after a failed dial, so the transport
// queues and dials itself, and gives the remote one connection and one frame at a time.
// Start with [Open].
package transport

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/troupe-crawler/troupe/cluster/internal/secure"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// MaxMessage is the size of the longest message.
const MaxMessage = 512 << 20

const (
	inboxName    = "cluster-inbox"
	flushTimeout = 200 * time.Millisecond
)

// protocol names the connections to a node. It has the state's format, so that the
// handshake fails between nodes that could not read each other's partitions.
func protocol(id string) string { return fmt.Sprintf("troupe-actors/%d/%s", storage.Format, id) }

// Options configure a Transport.
type Options struct {
	ID     string
	Bind   netip.AddrPort
	System *actor.ActorSystem // with no actor yet; its address becomes ID
	Keys   secure.Keys
	Logger *slog.Logger
	// Locate gives the address of a node's actor port.
	Locate func(id string) (string, bool)
	// Crawl gives the crawl that this node claims, and Admits judges another's claim.
	Crawl   func() string
	Admits  func(id, crawl string) bool
	Deliver func(from string, message []byte)
}

// Transport is one node's end of all connections. It is safe for concurrent use.
type Transport struct {
	o       Options
	run     uint64 // random; tells this process from earlier ones of the node
	sockets *secure.Sockets
	remote  *remote.Remote
	inbox   *inbox
	closing chan struct{}
	senders sync.WaitGroup

	mu     sync.Mutex
	peers  map[string]*peer
	number uint64 // of the last message queued
	closed bool
}

// Open takes the port and starts to deliver.
func Open(o Options) (*Transport, error) {
	t := &Transport{
		o: o, run: rand.Uint64(), sockets: secure.NewSockets(o.Keys), closing: make(chan struct{}), peers: map[string]*peer{},
		inbox: &inbox{admits: o.Admits, deliver: o.Deliver, senders: map[string]*sender{}},
	}
	// Otherwise names start at 1 in each run, and a reply to the last run could meet a new future.
	o.System.ProcessRegistry.SequenceID = uint64(time.Now().UnixNano())
	o.System.ProcessRegistry.Add(t.inbox, inboxName)
	t.remote = remote.NewRemote(o.System, t.remoteConfig())
	if err := start(t.remote); err != nil {
		o.System.ProcessRegistry.Remove(o.System.NewLocalPID(inboxName))
		return nil, err
	}
	return t, nil
}

// start turns the remote's panic over a port in use into an error.
func start(r *remote.Remote) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	r.Start()
	return nil
}

// Send queues a message, or drops it if too much waits for that node. The
// caller must not change the message afterwards.
func (t *Transport) Send(to string, message []byte) { t.send(to, message, (*queue).push) }

// SendUrgent is Send for a short message that overtakes those that wait. It may arrive out of order.
func (t *Transport) SendUrgent(to string, message []byte) { t.send(to, message, (*queue).pushUrgent) }

// pusher is one of the ways to add a message to a queue.
type pusher func(q *queue, now time.Time, number uint64, message []byte)

func (t *Transport) send(to string, message []byte, push pusher) {
	if len(message) > MaxMessage {
		t.o.Logger.Error("a message is too long to send to another node", "bytes", len(message), "limit", MaxMessage)
		return
	}
	t.mu.Lock()
	closed := t.closed
	if !closed && to != t.o.ID && to != "" {
		t.enqueue(to, message, push)
	}
	t.mu.Unlock()
	if !closed && to == t.o.ID {
		t.o.Deliver(to, bytes.Clone(message))
	}
}

func (t *Transport) enqueue(to string, message []byte, push pusher) {
	p := t.peers[to]
	if p == nil {
		p = &peer{transport: t, to: to, wake: make(chan struct{}, 1)}
		t.peers[to] = p
		t.senders.Go(p.run)
	}
	t.number++
	push(&p.queue, time.Now(), t.number, message)
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Reset cuts the connection to a node that seems gone, unless its messages show
// otherwise; the next message dials again. TCP alone can take minutes to give
// up, or to resume after a split.
func (t *Transport) Reset(id string) {
	if s := t.session(id); s != nil && !t.inbox.heardRecently(id) {
		s.end()
	}
}

func (t *Transport) session(id string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.peers[id]; p != nil {
		return p.session
	}
	return nil
}

// Close gives queued messages a moment to leave, and frees the port.
func (t *Transport) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	close(t.closing)
	cut := time.AfterFunc(flushTimeout, t.sockets.Close)
	t.senders.Wait()
	cut.Stop()
	t.sockets.Close()
	// The graceful shutdown can panic, and has nothing left to do.
	t.remote.Shutdown(false)
	t.o.System.ProcessRegistry.Remove(t.o.System.NewLocalPID(inboxName))
}
