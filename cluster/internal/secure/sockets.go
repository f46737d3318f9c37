package secure

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	handshakeTimeout = 5 * time.Second
	acceptPause      = 50 * time.Millisecond
)

// ErrWrongSecret means that the other end has a different secret.
var ErrWrongSecret = errors.New("the secrets do not match")

// Sockets opens and accepts connections, and can cut them all at once, so that
// no frozen peer delays a shutdown.
//
// Both ends name a protocol in the handshake, which fails if they differ. A
// protocol name that includes a node's id therefore reaches that node alone,
// whoever has its address now.
type Sockets struct {
	keys    Keys
	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup
}

// Conn is a connection to a node that has the secret.
type Conn struct {
	*tls.Conn
	release func() bool
}

// Close skips TLS's close_notify alert, which blocks when the peer does not read.
func (c *Conn) Close() error {
	c.release()
	return c.NetConn().Close()
}

// Protocol is the one that both ends named.
func (c *Conn) Protocol() string { return c.ConnectionState().NegotiatedProtocol }

// NewSockets returns an empty set of connections.
func NewSockets(keys Keys) *Sockets {
	ctx, cancel := context.WithCancel(context.Background())
	return &Sockets{keys: keys, ctx: ctx, cancel: cancel}
}

// Dial connects and does the TLS handshake within timeout.
func (s *Sockets) Dial(address, protocol string, timeout time.Duration) (*Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return s.finishHandshake(ctx, tls.Client(raw, s.config(protocol)))
}

// Handshake does the TLS handshake on an accepted connection, and closes it on failure.
func (s *Sockets) Handshake(raw net.Conn, protocols ...string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, handshakeTimeout)
	defer cancel()
	return s.finishHandshake(ctx, tls.Server(raw, s.config(protocols...)))
}

// Serve takes over l, and calls handle for each connection on a goroutine of its own.
func (s *Sockets) Serve(l net.Listener, handle func(raw net.Conn)) {
	s.serving.Go(func() {
		<-s.ctx.Done()
		_ = l.Close()
	})
	s.serving.Go(func() {
		for s.ctx.Err() == nil {
			raw, err := l.Accept()
			if err == nil {
				s.serving.Go(func() { handle(raw) })
				continue
			}
			select { // perhaps out of file descriptors
			case <-time.After(acceptPause):
			case <-s.ctx.Done():
			}
		}
	})
}

// Done is closed when Close begins.
func (s *Sockets) Done() <-chan struct{} { return s.ctx.Done() }

// Close cuts every listener and connection, and refuses new ones.
func (s *Sockets) Close() {
	s.cancel()
	s.serving.Wait()
}

func (s *Sockets) config(protocols ...string) *tls.Config {
	config := s.keys.tls.Clone()
	config.NextProtos = protocols
	return config
}

func (s *Sockets) finishHandshake(ctx context.Context, secured *tls.Conn) (*Conn, error) {
	conn := &Conn{Conn: secured, release: context.AfterFunc(s.ctx, func() { _ = secured.NetConn().Close() })}
	err := conn.HandshakeContext(ctx)
	if err == nil && conn.Protocol() == "" {
		err = errors.New("the other end names no protocol")
	}
	if err == nil {
		return conn, nil
	}
	_ = conn.Close()
	if certificateRefused(err) {
		return nil, ErrWrongSecret
	}
	return nil, err
}

// certificateRefused reports whether either end refused the other's certificate. The
// type of a peer's alert is not exported, which leaves its text.
func certificateRefused(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && alert.Err.Error() == "tls: bad certificate"
}
