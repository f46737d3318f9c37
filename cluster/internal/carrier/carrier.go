// Package carrier takes messages from node to node over Proto.Actor's remote.
//
// A message arrives at most once, in order, and only at the node whose id it
// was sent to; acknowledging and repeating are left to the sender. The remote
// has no bound on its queue and sleeps after a failed dial, so the carrier
// queues and dials itself, and lends it one connection and one frame at a time.
// Start with [Open].
package carrier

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
)

// MaxMessage is the size of the longest message.
const MaxMessage = 512 << 20

const (
	inboxName      = "cluster-inbox"
	protocolPrefix = "troupe-actors/2/" // the state's format, since replicas cross in it
	flushTimeout   = 200 * time.Millisecond
)

// Options configure a Carrier.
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

// Carrier is one node's end. It is safe for concurrent use.
type Carrier struct {
	o       Options
	run     uint64
	sockets *secure.Sockets
	remote  *remote.Remote
	inbox   *inbox
	closing chan struct{}
	pumps   sync.WaitGroup

	mu     sync.Mutex
	links  map[string]*link
	number uint64
	closed bool
}

// Open takes the port and starts to deliver.
func Open(o Options) (*Carrier, error) {
	c := &Carrier{
		o: o, run: rand.Uint64(), sockets: secure.NewSockets(o.Keys), closing: make(chan struct{}), links: map[string]*link{},
		inbox: &inbox{admits: o.Admits, deliver: o.Deliver, senders: map[string]*sender{}},
	}
	// Otherwise names start at 1 in each run, and a reply to the last run could meet a new future.
	o.System.ProcessRegistry.SequenceID = uint64(time.Now().UnixNano())
	o.System.ProcessRegistry.Add(c.inbox, inboxName)
	c.remote = remote.NewRemote(o.System, c.remoteConfig())
	if err := start(c.remote); err != nil {
		o.System.ProcessRegistry.Remove(o.System.NewLocalPID(inboxName))
		return nil, err
	}
	return c, nil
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
func (c *Carrier) Send(to string, message []byte) {
	if len(message) > MaxMessage {
		c.o.Logger.Error("a message is too long to send to another node", "bytes", len(message), "limit", MaxMessage)
		return
	}
	c.mu.Lock()
	closed := c.closed
	if !closed && to != c.o.ID && to != "" {
		c.enqueue(to, message)
	}
	c.mu.Unlock()
	if !closed && to == c.o.ID {
		c.o.Deliver(to, bytes.Clone(message))
	}
}

func (c *Carrier) enqueue(to string, message []byte) {
	l := c.links[to]
	if l == nil {
		l = &link{carrier: c, to: to, wake: make(chan struct{}, 1)}
		c.links[to] = l
		c.pumps.Go(l.pump)
	}
	c.number++
	l.queue.push(time.Now(), c.number, message)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Reset cuts the connection to a node that seems gone, unless its messages show
// otherwise; the next message dials again. TCP alone can take minutes to give
// up, or to resume after a split.
func (c *Carrier) Reset(id string) {
	if s := c.session(id); s != nil && !c.inbox.lively(id) {
		s.end()
	}
}

func (c *Carrier) session(id string) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.links[id]; l != nil {
		return l.session
	}
	return nil
}

// Close gives queued messages a moment to leave, and frees the port.
func (c *Carrier) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	close(c.closing)
	cut := time.AfterFunc(flushTimeout, c.sockets.Close)
	c.pumps.Wait()
	cut.Stop()
	c.sockets.Close()
	// The graceful shutdown can panic, and has nothing left to do.
	c.remote.Shutdown(false)
	c.o.System.ProcessRegistry.Remove(c.o.System.NewLocalPID(inboxName))
}
