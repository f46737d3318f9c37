package transport

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"
)

// The timeouts of a request.
var (
	ErrTimeout     = errors.New("the request took longer than fetch.timeout")
	ErrIdleTimeout = errors.New("no byte arrived within fetch.idle_timeout")
)

// maxSendWait bounds the wait in Send, which cannot see what arrived before the request was written.
const maxSendWait = time.Second

// route is what two requests to an origin must have in common to share a connection.
// With allowPrivate in it, a request under the guard never gets a connection made without.
type route struct {
	proxy        *proxy
	allowPrivate bool
	standIn      bool // the connection is a pipe to a [settings.StandIn], and has no socket of the system
}

// Conn is a connection to one origin.
type Conn struct {
	socket       socket
	stream       net.Conn // socket, or TLS over it
	origin       string
	route        route
	addr         netip.Addr // the server's; behind a proxy it is the local look-up's, or invalid
	viaHTTPProxy bool       // an HTTP proxy reads the requests

	peer netip.Addr // the other end of the socket: the server, or the proxy

	unanswered bool // a request has been written, and no byte of its response has been read
	reused     bool
	hasSlot    bool // it counts against the limit of addr

	// Send's state lives here so that it needs no closure.
	request  []byte
	sendErr  error
	sendStep func(fd uintptr) bool

	idleSince    time.Time
	older, newer *Conn // among all idle connections
	nextOfOrigin *Conn // the next idle one of its origin
	watch        *watch
	watchIndex   int
}

func newConn(origin string, via route) *Conn {
	c := &Conn{origin: strings.Clone(origin), route: via}
	c.sendStep = c.send
	return c
}

// attach makes tcp the connection's socket.
//
// After an ordinary close the kernel goes on sending what the peer has not acknowledged, for minutes. A request
// that was cancelled while the link was down would then arrive when another node has the host. With a linger time
// of zero, closing discards it. That is set from the start, so that it also holds if the process is killed.
func (c *Conn) attach(tcp *net.TCPConn, timeout, idleTimeout time.Duration) error {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	if err := tcp.SetLinger(0); err != nil {
		return err
	}
	c.socket = socket{Conn: tcp, raw: raw, timeout: timeout, idleTimeout: idleTimeout}
	c.stream = &c.socket
	return nil
}

// abort closes the socket and discards what has not been delivered. Any goroutine may call it.
func (c *Conn) abort() { c.socket.Close() }

// close closes the socket, if there is one. It does so in the ordinary way unless a request may still be on its way.
func (c *Conn) close() {
	if tcp, ok := c.socket.Conn.(*net.TCPConn); ok && !c.unanswered {
		_ = tcp.SetLinger(-1) // fails only if the socket is closed already
	}
	if c.socket.Conn != nil {
		c.socket.Close()
	}
}

// Reused reports whether the connection waited in the pool, where the server may have closed it.
func (c *Conn) Reused() bool { return c.reused }

// Addr is the server's address, or invalid behind a proxy.
func (c *Conn) Addr() netip.Addr {
	if c.route.proxy != nil {
		return netip.Addr{}
	}
	return c.addr
}

// HTTPProxy reports whether requests go to an HTTP proxy, which wants the whole URL
// and, unless it is empty, this Proxy-Authorization.
func (c *Conn) HTTPProxy() (authorization string, proxied bool) {
	if !c.viaHTTPProxy {
		return "", false
	}
	return c.route.proxy.authorization, true
}

// Send starts the timeouts and writes a request. It reports whether any byte may have left.
//
// On a kept-alive connection it writes from inside a wait for input. That saves the read
// that would find nothing yet, and lets the caller take a buffer only once there is
// something to put in it.
func (c *Conn) Send(now time.Time, request []byte) (sent bool, err error) {
	s := &c.socket
	s.end, s.since, s.wrote = now.Add(s.timeout), now, false
	c.request, c.sendErr, c.unanswered = request, nil, true
	if c.reused && !c.route.standIn { // on a new connection the server may have spoken first
		s.setTimer(now, earlier(s.deadline(now), now.Add(maxSendWait)))
		_ = s.raw.Read(c.sendStep) // whatever cut the wait short, the next Read or Write meets it too
	}
	if c.request != nil {
		c.send(0)
	}
	return s.wrote, c.sendErr
}

// send writes on its first call and ends the wait on its second.
func (c *Conn) send(uintptr) (ready bool) {
	if c.request == nil {
		return true
	}
	_, c.sendErr = c.stream.Write(c.request)
	c.request = nil
	return c.sendErr != nil
}

// Read reads the answer.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	c.unanswered = c.unanswered && n == 0
	return n, err
}

// LimitTime gives the rest of the answer at most d.
func (c *Conn) LimitTime(d time.Duration) { c.socket.end = earlier(c.socket.end, time.Now().Add(d)) }

// AllowUntil lets the answer last until end, if its time limit is earlier.
func (c *Conn) AllowUntil(end time.Time) {
	if end.After(c.socket.end) {
		c.socket.end = end
	}
}

// socket puts both timeouts on a TCP connection.
type socket struct {
	net.Conn
	raw                  syscall.RawConn
	timeout, idleTimeout time.Duration

	end   time.Time // of the whole request
	since time.Time // when the wait for the answer began, until its first Read
	// Invariant: during a read or write, timerAt is no later than the true deadline. It is
	// moved later only once it has passed, so most requests touch no timer.
	timerAt time.Time
	wrote   bool
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func (s *socket) deadline(since time.Time) time.Time { return earlier(s.end, since.Add(s.idleTimeout)) }

func (s *socket) setTimer(now, deadline time.Time) {
	if s.timerAt.After(deadline) || !s.timerAt.After(now) {
		s.timerAt = deadline
		_ = s.SetDeadline(deadline) // fails only once closed, which the read or write reports
	}
}

// prepare sets the timer for a wait that began at since, or reports which timeout has passed.
func (s *socket) prepare(now, since time.Time) error {
	switch deadline := s.deadline(since); {
	case now.Before(deadline):
		s.setTimer(now, deadline)
		return nil
	case now.Before(s.end):
		return ErrIdleTimeout
	}
	return ErrTimeout
}

func (s *socket) Read(p []byte) (int, error) {
	now := time.Now()
	since := now
	if !s.since.IsZero() {
		since, s.since = s.since, time.Time{}
	}
	for ; ; now = time.Now() {
		if err := s.prepare(now, since); err != nil {
			return 0, err
		}
		if n, err := s.Conn.Read(p); err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
}

func (s *socket) Write(p []byte) (written int, err error) {
	now := time.Now()
	for since := now; ; {
		if err := s.prepare(now, since); err != nil {
			return written, err
		}
		n, err := s.Conn.Write(p[written:])
		written += n
		s.wrote = s.wrote || n > 0
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		if now = time.Now(); n > 0 {
			since, s.since = now, time.Time{}
		}
	}
}
