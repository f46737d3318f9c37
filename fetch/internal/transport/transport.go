// Package transport lends out connections, one request at a time.
//
// It resolves names, guards against private addresses, speaks to proxies, does
// TLS, keeps connections alive, and bounds them and the requests to one address.
// It knows nothing of what is said on them. Start with [Transport.Acquire].
package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"time"

	"code.dny.dev/ssrf"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/textfile"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	// A connection that has been idle this long is checked before use, for one system call.
	peekAfter = 20 * time.Millisecond
	// Without max_connections, at most this many are open beyond one a slot:
	// an idle TLS connection holds tens of kilobytes.
	spareConnections = 4096
	maxCAFile        = 16 << 20
	tlsSessions      = 4096
)

// Lookup finds the addresses of a name.
type Lookup func(ctx context.Context, name string) ([]netip.Addr, error)

// SystemLookup asks the system's resolver.
func SystemLookup(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// Error is a failure before anything was sent.
type Error struct {
	Kind model.ErrorKind
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Target says where a request goes, and on what terms.
type Target struct {
	URL          urls.Parts
	AllowPrivate bool
	Fresh        bool // do not reuse a connection
	Unlimited    bool // exempt from the limit per address
}

// Transport is safe for concurrent use.
type Transport struct {
	timeout, idleTimeout time.Duration

	guard   *ssrf.Guardian
	tls     *tls.Config
	names   *names
	proxies *proxies
	pool    *pool
	gate    gate
	watcher watcher
}

// New reads the CA file and the proxy settings.
func New(cfg settings.Config, lookup Lookup) (*Transport, error) {
	roots, err := readRoots(cfg.Fetch.CAFile)
	if err != nil {
		return nil, fmt.Errorf("fetch.ca_file: %w", err)
	}
	proxies, err := newProxies(cfg.Fetch.Proxies)
	if err != nil {
		return nil, err
	}
	most := cfg.Fetch.MaxConnections
	if most <= 0 {
		// The other half is for the store, the output, spooled bodies and look-ups.
		most = max(1, min(fileLimit()/2, cfg.Workers.Count*cfg.Workers.Slots+spareConnections))
	}
	return &Transport{
		timeout: cfg.Fetch.Timeout, idleTimeout: cfg.Fetch.IdleTimeout,
		guard: ssrf.New(ssrf.WithAnyPort()),
		tls: &tls.Config{
			RootCAs: roots, NextProtos: []string{"http/1.1"}, Renegotiation: tls.RenegotiateOnceAsClient,
			ClientSessionCache: tls.NewLRUClientSessionCache(tlsSessions),
		},
		names: &names{lookup: lookup}, proxies: proxies, pool: newPool(most),
		gate: gate{limit: cfg.Politeness.PerAddress},
	}, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, maxCAFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no certificate; give a PEM file, with -----BEGIN CERTIFICATE-----", path)
	}
	return roots, nil
}

// Acquire waits for the limits and returns a connection, which ctx's end closes
// until it is released. An error is an [*Error] or [ErrCrowded], unless ctx has ended.
func (t *Transport) Acquire(ctx context.Context, target *Target) (*Conn, error) {
	way := route{proxy: t.proxies.choose(&target.URL), allowPrivate: target.AllowPrivate}
	c, err := t.reuse(ctx, target, way)
	if c == nil && err == nil {
		c, err = t.dial(ctx, target, way)
	}
	if err != nil {
		return nil, err
	}
	t.watcher.add(ctx, c)
	return c, nil
}

func (t *Transport) reuse(ctx context.Context, target *Target, way route) (*Conn, error) {
	for !target.Fresh {
		c := t.pool.take(target.URL.Origin, way)
		if c == nil {
			break
		}
		if err := t.enter(ctx, c, target); err != nil {
			t.pool.put(c, time.Now())
			return nil, err
		}
		if time.Since(c.idleSince) < peekAfter || quiet(c.socket.raw) {
			c.reused = true
			return c, nil
		}
		t.leave(c)
		t.pool.discard(c)
	}
	return nil, nil
}

// enter waits for a turn at c's address. Room in the pool is always taken first, or the two could deadlock.
func (t *Transport) enter(ctx context.Context, c *Conn, target *Target) error {
	if target.Unlimited || t.gate.limit <= 0 || !c.addr.IsValid() || c.addr.IsLoopback() {
		return nil
	}
	err := t.gate.enter(ctx, c.addr)
	c.entered = err == nil
	return err
}

func (t *Transport) leave(c *Conn) {
	if c.entered {
		c.entered = false
		t.gate.leave(c.addr)
	}
}

// Fate is what becomes of a connection after a request.
type Fate uint8

// The fates.
const (
	Close Fate = iota
	Keep
	Stale // it had died while idle, so the origin's next request gets a new one
)

// Release ends the loan of c.
func (t *Transport) Release(c *Conn, fate Fate) {
	aborted := t.watcher.remove(c)
	t.leave(c)
	if fate == Keep && !aborted {
		t.pool.put(c, time.Now())
		return
	}
	if fate == Stale {
		t.pool.distrust(c.origin)
	}
	t.pool.discard(c)
}

// Close closes the idle connections, and the others as they are released.
func (t *Transport) Close() {
	t.pool.close()
	t.watcher.close()
}
