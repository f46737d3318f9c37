package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxAttempts is how many of a host's addresses share the time for connecting.
const maxAttempts = 4

// Port is the port of a URL, also where it is the default.
func Port(url *urls.Parts) string {
	switch {
	case url.Port != "":
		return url.Port
	case url.Scheme == "https":
		return "443"
	}
	return "80"
}

// setupTimeout bounds each of looking up, connecting and shaking hands.
func (t *Transport) setupTimeout() time.Duration { return min(t.timeout, t.idleTimeout) }

func (t *Transport) dial(ctx context.Context, target *Target, via route) (*Conn, error) {
	if err := t.pool.reserve(ctx); err != nil {
		return nil, err
	}
	c := &Conn{origin: strings.Clone(target.URL.Origin), route: via}
	c.sendStep = c.send
	ready := false
	defer func() {
		if !ready {
			t.releaseSlot(c)
			t.pool.discard(c)
		}
	}()
	open := t.openDirect
	if via.proxy != nil {
		open = t.openProxied
	}
	if err := open(ctx, c, target); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	c.socket.end = time.Now().Add(t.setupTimeout())
	if via.proxy != nil {
		if err := t.tunnel(c, &target.URL); err != nil {
			return nil, via.proxy.failure(err)
		}
	}
	if target.URL.Scheme == "https" {
		if err := t.handshake(c, target.URL.Host); err != nil {
			return nil, &Error{handshakeKind(err), fmt.Errorf("TLS handshake: %w", err)}
		}
	}
	ready = true
	return c, nil
}

func (t *Transport) private(addr netip.Addr) bool { return t.guard.SafeAddr(addr) != nil }

func privateAddressError(addr netip.Addr) error {
	return &Error{model.ErrPrivate, fmt.Errorf("%s is not a public address; set fetch.allow_private to fetch from it", addr)}
}

// openDirect dials only addresses that the guard has seen, so a name cannot change its answer in between.
func (t *Transport) openDirect(ctx context.Context, c *Conn, target *Target) error {
	addrs, err := t.resolver.resolve(ctx, time.Now(), target.URL.Host, t.setupTimeout())
	if err != nil {
		return err
	}
	if first := addrs[0]; !target.AllowPrivate {
		if addrs = slices.DeleteFunc(slices.Clone(addrs), t.private); len(addrs) == 0 {
			return privateAddressError(first)
		}
	}
	err = t.tryEach(addrs, func(addr netip.Addr, timeout time.Duration) error {
		t.releaseSlot(c)
		c.addr = addr
		if err := t.acquireSlot(ctx, c, target); err != nil {
			return err
		}
		return t.connect(ctx, c, addr, Port(&target.URL), timeout)
	})
	if err != nil && !errors.Is(err, ErrAddressBusy) {
		t.resolver.forget(target.URL.Host)
		return &Error{model.ErrConnect, err}
	}
	return err
}

func (t *Transport) openProxied(ctx context.Context, c *Conn, target *Target) error {
	// Without the guard, the target's name is told to the proxy alone.
	if !target.AllowPrivate || urls.IsAddressOrLocalhost(target.URL.Host) {
		// A name that cannot be looked up here is left to the proxy: many networks behind one have no DNS.
		addrs, _ := t.resolver.resolve(ctx, time.Now(), target.URL.Host, t.setupTimeout())
		if i := slices.IndexFunc(addrs, t.private); i >= 0 && !target.AllowPrivate {
			return privateAddressError(addrs[i])
		}
		if len(addrs) > 0 {
			c.addr = addrs[0]
		}
	}
	if err := t.acquireSlot(ctx, c, target); err != nil {
		return err
	}
	via := c.route.proxy
	addrs, err := t.resolver.resolve(ctx, time.Now(), via.host, t.setupTimeout())
	if err == nil {
		err = t.tryEach(addrs, func(addr netip.Addr, timeout time.Duration) error {
			return t.connect(ctx, c, addr, via.port, timeout)
		})
	}
	if err != nil {
		t.resolver.forget(via.host)
		return via.failure(err)
	}
	return nil
}

// tryEach stops at the first success or busy address, and otherwise returns the first failure.
func (t *Transport) tryEach(addrs []netip.Addr, try func(netip.Addr, time.Duration) error) (first error) {
	addrs = addrs[:min(len(addrs), maxAttempts)]
	for _, addr := range addrs {
		err := try(addr, t.setupTimeout()/time.Duration(len(addrs)))
		if err == nil || errors.Is(err, ErrAddressBusy) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (t *Transport) connect(ctx context.Context, c *Conn, addr netip.Addr, port string, timeout time.Duration) error {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return err
	}
	dialer := net.Dialer{Timeout: timeout, KeepAlive: -1} // the timeouts notice a dead peer
	// Not DialTCP: it binds first, so each connection takes a local port from all hosts,
	// and a broad crawl runs out of them.
	tcp, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, uint16(number)).String())
	if err != nil {
		return err
	}
	raw, err := tcp.(*net.TCPConn).SyscallConn()
	if err != nil {
		tcp.Close()
		return err
	}
	c.socket = socket{Conn: tcp, raw: raw, timeout: t.timeout, idleTimeout: t.idleTimeout}
	c.stream = &c.socket
	return nil
}

func (t *Transport) handshake(c *Conn, host string) error {
	config := t.tls.Clone()
	config.ServerName = strings.Clone(strings.Trim(host, "[]"))
	secure := tls.Client(c.stream, config)
	c.stream = secure
	return secure.Handshake()
}

// handshakeKind tells a connection that broke, which is worth another try, from a peer that TLS refuses.
func handshakeKind(err error) model.ErrorKind {
	op, ok := errors.AsType[*net.OpError](err)
	if ok && (op.Op == "read" || op.Op == "write") || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, ErrTimeout) || errors.Is(err, ErrIdleTimeout) {
		return model.ErrConnect
	}
	return model.ErrTLS
}
