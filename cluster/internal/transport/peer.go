package transport

import (
	"errors"
	"net"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// maxAge is how long a message waits for a connection, and so how late it
	// can reach a process that started after it was sent.
	maxAge      = 2 * time.Second
	dialTimeout = 2 * time.Second
	dialPause   = 100 * time.Millisecond
	// stallTimeout is how long a node may leave one frame unread.
	stallTimeout = 10 * time.Second
)

// peer sends to one node. It lasts while it has a connection or anything to send.
type peer struct {
	transport *Transport
	to        string
	wake      chan struct{}

	// Guarded by the transport's mu.
	queue   queue
	session *session
}

func (p *peer) run() {
	t := p.transport
	for p.pending() {
		conn, err := p.dial()
		if err == nil {
			p.sendOver(conn)
		} else {
			t.o.Logger.Debug("cannot reach a node", "node", p.to, "error", err)
		}
		select {
		case <-time.After(dialPause):
		case <-t.closing:
			return
		}
	}
}

// pending reports whether anything is worth a new connection, and removes the peer if not.
func (p *peer) pending() bool {
	p.transport.mu.Lock()
	defer p.transport.mu.Unlock()
	p.session = nil
	p.queue.expire(time.Now().Add(-maxAge))
	if p.queue.empty() {
		delete(p.transport.peers, p.to)
	}
	return !p.queue.empty()
}

func (p *peer) dial() (net.Conn, error) {
	address, ok := p.transport.o.Locate(p.to)
	if !ok {
		return nil, errors.New("its address is not known")
	}
	return p.transport.sockets.Dial(address, protocol(p.to), dialTimeout)
}

// sendOver sends over one connection until that ends.
func (p *peer) sendOver(conn net.Conn) {
	t, s := p.transport, newSession(conn)
	t.mu.Lock()
	p.queue.expire(time.Now().Add(-maxAge))
	p.session = s
	t.mu.Unlock()
	defer t.o.System.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: p.to})
	defer s.end()

	inbox := actor.NewPID(p.to, inboxName)
	stall := time.AfterFunc(stallTimeout, s.end)
	defer stall.Stop()
	for s.ctx.Err() == nil {
		t.mu.Lock()
		pieces, closed := p.queue.take(), t.closed
		t.mu.Unlock()
		switch {
		case len(pieces) > 0:
			stall.Reset(stallTimeout)
			t.o.System.Root.Send(inbox, &wire.Frame{From: t.o.ID, Crawl: []byte(t.o.Crawl()), Run: t.run, Pieces: pieces})
			if !s.awaitWritten() {
				return
			}
		case closed:
			s.finish()
		default:
			stall.Stop()
			select {
			case <-p.wake:
			case <-s.ctx.Done():
			case <-t.closing:
			}
		}
	}
}
