package carrier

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

// link sends to one node. It lasts while it has a connection or anything to send.
type link struct {
	carrier *Carrier
	to      string
	wake    chan struct{}

	// Guarded by the carrier's mu.
	queue   queue
	session *session
}

func (l *link) pump() {
	c := l.carrier
	for l.pending() {
		conn, err := l.dial()
		if err == nil {
			l.converse(conn)
		} else {
			c.o.Logger.Debug("cannot reach a node", "node", l.to, "error", err)
		}
		select {
		case <-time.After(dialPause):
		case <-c.closing:
			return
		}
	}
}

// pending reports whether anything is worth a new connection, and retires the link if not.
func (l *link) pending() bool {
	l.carrier.mu.Lock()
	defer l.carrier.mu.Unlock()
	l.session = nil
	l.queue.expire(time.Now().Add(-maxAge))
	if l.queue.empty() {
		delete(l.carrier.links, l.to)
	}
	return !l.queue.empty()
}

func (l *link) dial() (net.Conn, error) {
	address, ok := l.carrier.o.Locate(l.to)
	if !ok {
		return nil, errors.New("its address is not known")
	}
	return l.carrier.sockets.Dial(address, protocolPrefix+l.to, dialTimeout)
}

// converse sends over one connection until that ends.
func (l *link) converse(conn net.Conn) {
	c, s := l.carrier, newSession(conn)
	c.mu.Lock()
	l.queue.expire(time.Now().Add(-maxAge))
	l.session = s
	c.mu.Unlock()
	defer c.o.System.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: l.to})
	defer s.end()

	inbox := actor.NewPID(l.to, inboxName)
	stall := time.AfterFunc(stallTimeout, s.end)
	defer stall.Stop()
	for s.ctx.Err() == nil {
		c.mu.Lock()
		pieces, closed := l.queue.take(), c.closed
		c.mu.Unlock()
		switch {
		case len(pieces) > 0:
			stall.Reset(stallTimeout)
			c.o.System.Root.Send(inbox, &wire.Frame{From: c.o.ID, Crawl: []byte(c.o.Crawl()), Run: c.run, Pieces: pieces})
			if !s.awaitWritten() {
				return
			}
		case closed:
			s.finish()
		default:
			stall.Stop()
			select {
			case <-l.wake:
			case <-s.ctx.Done():
			case <-c.closing:
			}
		}
	}
}
