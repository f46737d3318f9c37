// Package transport provides connections, each for one request at a time.
//
// It resolves names, guards against private addresses, speaks to proxies, does
// TLS, keeps connections alive, and bounds them and the requests to one address.
// It knows nothing of what is said on them. Start with [Transport.Acquire].
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"code.dny.dev/ssrf"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	// A connection that has been idle this long is checked before use, for one system call.
	peekAfter = 20 * time.Millisecond
	// Without max_connections, at most this many connections are open beyond one for each Worker slot:
	// an idle TLS connection holds tens of kilobytes.
	spareConnections = 4096
)

// Error is a failure before anything was sent.
type Error struct {
	Kind  model.ErrorKind
	Fault model.OwnFault // set if this machine is to blame, and not the host
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func faultOf(err error) model.OwnFault {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Fault
	}
	return ""
}

// Target says where a request goes, and on what terms.
type Target struct {
	URL            urls.Parts
	AllowPrivate   bool
	Fresh          bool // do not reuse a connection
	NoAddressLimit bool // exempt from the limit per address
}

// Transport is safe for concurrent use.
type Transport struct {
	timeout, idleTimeout time.Duration
	allowPrivate         bool // fetch.allow_private
	userAgent            string

	standIn  *settings.StandIn // nil unless a folder is being audited
	guard    *ssrf.Guardian
	tls      *tls.Config
	resolver *resolver
	proxies  *proxies
	pool     *pool
	limiter  limiter
	watcher  watcher
	issuers  issuerCache
	network  localNetwork
}

// MaxRequests returns how many requests may run at once without using up the process's limit of open files.
// Each may have a connection and a body's file. The rest is left to the store, the output and the cluster.
func MaxRequests() int {
	limit := fileLimit()
	return max(1, (limit-limit/8-64)/2)
}

// New reads the CA file and the proxy settings.
func New(cfg settings.Config, lookup Lookup) (*Transport, error) {
	roots, err := secrets.RootCAs(cfg.Fetch.CAFile)
	if err != nil {
		return nil, err
	}
	proxies, err := newProxies(cfg.Fetch.Proxies)
	if err != nil {
		return nil, err
	}
	most := cfg.Fetch.MaxConnections
	if most <= 0 {
		most = cfg.Workers.Count*cfg.Workers.Slots + spareConnections
	}
	return &Transport{
		timeout: cfg.Fetch.Timeout, idleTimeout: cfg.Fetch.IdleTimeout, allowPrivate: cfg.Fetch.AllowPrivate, userAgent: cfg.Fetch.UserAgent,
		guard: ssrf.New(ssrf.WithAnyPort()), tls: newTLSConfig(roots), network: new(systemNetwork),
		resolver: newResolver(lookup), proxies: proxies, pool: newPool(min(most, MaxRequests())),
		limiter: limiter{limit: cfg.Politeness.PerAddress}, standIn: settings.StandInOf(cfg.Fetch),
	}, nil
}

// Acquire waits for the limits and returns a connection. If ctx ends before Release,
// the connection is closed. An error is an [*Error] or [ErrAddressBusy], unless ctx has ended.
func (t *Transport) Acquire(ctx context.Context, target *Target) (*Conn, error) {
	via := route{proxy: t.proxies.choose(&target.URL), allowPrivate: target.AllowPrivate}
	if t.standIn != nil {
		via = t.routeWithStandIn(target, via)
	}
	c, err := t.reuse(ctx, target, via)
	if c == nil && err == nil {
		c, err = t.dial(ctx, target, via)
	}
	if err != nil {
		return nil, err
	}
	t.watcher.add(ctx, c)
	return c, nil
}

func (t *Transport) reuse(ctx context.Context, target *Target, via route) (*Conn, error) {
	for !target.Fresh {
		c := t.pool.take(target.URL.Origin, via)
		if c == nil {
			break
		}
		if err := t.acquireSlot(ctx, c, target); err != nil {
			t.pool.put(c, time.Now())
			return nil, err
		}
		if time.Since(c.idleSince) < peekAfter || via.standIn || isOpenAndIdle(c.socket.raw) {
			c.reused = true
			return c, nil
		}
		t.releaseSlot(c)
		t.pool.discard(c)
	}
	return nil, nil
}

// acquireSlot waits for a slot at c's address. Room in the pool is always taken first, or the two could deadlock.
func (t *Transport) acquireSlot(ctx context.Context, c *Conn, target *Target) error {
	if target.NoAddressLimit || !t.limiter.covers(c.addr) {
		return nil
	}
	err := t.limiter.acquire(ctx, c.addr)
	c.hasSlot = err == nil
	return err
}

func (t *Transport) releaseSlot(c *Conn) {
	if c.hasSlot {
		c.hasSlot = false
		t.limiter.release(c.addr)
	}
}

// Disposition is what becomes of a connection after a request.
type Disposition uint8

// The dispositions.
const (
	Close Disposition = iota
	Keep
	Stale // the server had closed it while it was idle, so the origin's next request dials
)

// Release takes c back from its request.
func (t *Transport) Release(c *Conn, next Disposition) {
	aborted := t.watcher.remove(c)
	t.releaseSlot(c)
	if next == Keep && !aborted {
		t.pool.put(c, time.Now())
		return
	}
	if next == Stale {
		t.pool.markStale(c.origin)
	}
	t.pool.discard(c)
}

// Close closes the idle connections, and the others as they are released.
func (t *Transport) Close() {
	t.pool.close()
	t.watcher.close()
}
