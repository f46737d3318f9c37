package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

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
	c, ready := newConn(target.URL.Origin, via), false
	defer func() {
		if !ready {
			t.releaseSlot(c)
			t.pool.discard(c)
		}
	}()
	if err := t.open(ctx, c, target); err != nil {
		return nil, err
	}
	ready = true
	return c, nil
}

// open connects c to the target, through its proxy if it has one, and starts TLS. The caller closes c, also after an error.
func (t *Transport) open(ctx context.Context, c *Conn, target *Target) error {
	if c.route.standIn {
		t.openStandIn(c)
		return nil
	}
	via, connect := c.route.proxy, t.openDirect
	if via != nil {
		connect = t.openProxied
	}
	if err := connect(ctx, c, target); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.abort)()
	c.socket.end = time.Now().Add(t.setupTimeout())
	if via != nil {
		if err := t.tunnel(ctx, c, &target.URL); err != nil {
			return via.failure(err)
		}
	}
	if target.URL.Scheme == "https" {
		if err := t.handshake(ctx, c, target.URL.Host, target.AllowPrivate); err != nil {
			return t.handshakeError(c, err)
		}
	}
	return nil
}

func (t *Transport) private(addr netip.Addr) bool { return t.guard.SafeAddr(addr) != nil }

func privateAddressError(addr netip.Addr) error {
	return &Error{Kind: model.ErrPrivate, Err: fmt.Errorf("%s is not a public address; set fetch.allow_private to fetch from it", addr)}
}

// openDirect dials only addresses that the guard has seen, so a name cannot change its answer in between.
func (t *Transport) openDirect(ctx context.Context, c *Conn, target *Target) error {
	addrs, err := t.resolve(ctx, target.URL.Host)
	if err != nil {
		return err
	}
	if first := addrs[0]; !target.AllowPrivate {
		if addrs = slices.DeleteFunc(slices.Clone(addrs), t.private); len(addrs) == 0 {
			return privateAddressError(first)
		}
	}
	winner, err := t.connect(ctx, c, target.URL.Host, addrs, Port(&target.URL), !target.NoAddressLimit)
	c.addr, c.hasSlot = winner.addr, winner.hasSlot
	return err
}

func (t *Transport) openProxied(ctx context.Context, c *Conn, target *Target) error {
	// Without the guard, the target's name is told to the proxy alone.
	if !target.AllowPrivate || urls.IsAddressOrLocalhost(target.URL.Host) {
		// A name that cannot be looked up here is left to the proxy: many networks behind one have no DNS.
		addrs, err := t.resolver.resolve(ctx, time.Now(), target.URL.Host, t.setupTimeout())
		if faultOf(err) != "" {
			return err
		}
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
	addrs, err := t.resolve(ctx, via.host)
	if err == nil {
		_, err = t.connect(ctx, c, via.host, addrs, via.port, false)
	}
	if err != nil {
		return via.failure(err)
	}
	return nil
}

// resolve returns a host's addresses. If the look-up fails, it finds out whether the resolver is to blame.
func (t *Transport) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	began := time.Now()
	addrs, err := t.resolver.resolve(ctx, began, host, t.setupTimeout())
	failure, ok := errors.AsType[*Error](err)
	if ok && failure.Kind == model.ErrDNS && failure.Fault == "" && t.resolver.health.wasDown(ctx, began, t.setupTimeout()) {
		failure.Fault = model.FaultResolver
	}
	return addrs, err
}

// connect gives c a socket to one of host's addresses. If limited, each attempt needs a slot at its address.
func (t *Transport) connect(ctx context.Context, c *Conn, host string, addrs []netip.Addr, port string, limited bool) (attempt, error) {
	dialCtx, cancel := context.WithTimeout(ctx, t.setupTimeout())
	defer cancel()
	winner, failures := race(dialCtx, addrs, func(raceCtx context.Context, addr netip.Addr) attempt {
		return t.attempt(raceCtx, addr, port, limited)
	}, t.discardAttempt)
	if failures != nil {
		if ctx.Err() != nil {
			return attempt{}, ctx.Err()
		}
		err := connectError(failures, t.network)
		if !errors.Is(err, ErrAddressBusy) && faultOf(err) == "" {
			t.resolver.forget(host)
		}
		return attempt{}, err
	}
	if err := c.attach(winner.tcp, t.timeout, t.idleTimeout); err != nil {
		t.discardAttempt(winner)
		return attempt{}, &Error{Kind: model.ErrConnect, Err: err}
	}
	c.peer = winner.addr
	if winner.addr != addrs[0] {
		t.resolver.prefer(host, winner.addr)
	}
	return winner, nil
}

func (t *Transport) attempt(ctx context.Context, addr netip.Addr, port string, limited bool) attempt {
	a := attempt{addr: addr, hasSlot: limited && t.limiter.covers(addr)}
	if a.hasSlot {
		// The wait for a slot has its own bound. Running out of time in it is no failure of the host.
		if t.limiter.acquire(ctx, addr) != nil {
			return attempt{addr: addr, err: ErrAddressBusy}
		}
	}
	dialer := net.Dialer{KeepAlive: -1} // the timeouts notice a dead peer
	// Not DialTCP: it binds first, so each connection takes a local port from all hosts,
	// and a broad crawl runs out of them.
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(addr.String(), port))
	if err != nil {
		t.discardAttempt(a)
		return attempt{addr: addr, err: err}
	}
	a.tcp = conn.(*net.TCPConn)
	return a
}

func (t *Transport) discardAttempt(a attempt) {
	if a.tcp != nil {
		a.tcp.Close()
	}
	if a.hasSlot {
		t.limiter.release(a.addr)
	}
}
