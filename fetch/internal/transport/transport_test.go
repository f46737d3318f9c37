package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Nothing here is dialled.
func TestGuardsVerdicts(t *testing.T) {
	cfg := settings.Default()
	cfg.Fetch.Proxies = []string{"proxy.test"} // so that the environment's are not read
	transport, err := New(cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"127.0.0.1": true, "10.1.2.3": true, "100.64.0.1": true, "169.254.1.1": true, "0.0.0.0": true, "::1": true,
		"fd00::1": true, "fe80::1%eth0": true, "::ffff:10.1.2.3": true, "64:ff9b::a01:203": true, "2002:a01:203::": true,
		"93.184.216.34": false, "2606:2800:220:1::1": false,
	} {
		if got := transport.private(netip.MustParseAddr(text)); got != want {
			t.Errorf("%s is private: %v", text, got)
		}
	}
}

func TestResolverCacheExpires(t *testing.T) {
	var asked int
	var failure error
	n := newResolver(func(context.Context, string) ([]netip.Addr, error) {
		if asked++; failure != nil {
			return nil, failure
		}
		return []netip.Addr{netip.IPv6Loopback(), netip.MustParseAddr("::ffff:127.0.0.2"), netip.MustParseAddr("127.0.0.3")}, nil
	})
	missing, timeout := &net.DNSError{IsNotFound: true}, &net.DNSError{IsTimeout: true}
	for _, step := range []struct {
		why     string
		second  int64
		failure error
		asked   int
		kind    model.ErrorKind
	}{
		{"a failure", 0, timeout, 1, model.ErrDNS},
		{"is not remembered", 0, missing, 2, model.ErrNoSuchHost},
		{"a missing name is", 29, nil, 2, model.ErrNoSuchHost},
		{"but briefly", 30, nil, 3, ""},
		{"addresses are cached", 329, missing, 3, ""},
		{"until they expire", 330, missing, 4, model.ErrNoSuchHost},
	} {
		failure = step.failure
		addrs, err := n.resolve(t.Context(), time.Unix(step.second, 0), "a.test", time.Minute)
		var kind model.ErrorKind
		if known, ok := errors.AsType[*Error](err); ok {
			kind = known.Kind
		}
		if kind != step.kind || asked != step.asked || err == nil && fmt.Sprint(addrs) != "[127.0.0.2 ::1 127.0.0.3]" {
			t.Fatalf("%s: got %v, %v after %d look-ups", step.why, addrs, err, asked)
		}
	}
	for i := range 3 * cacheHalf {
		n.set(strconv.Itoa(i), answer{})
	}
	if size := len(n.recent) + len(n.old); size > 2*cacheHalf {
		t.Errorf("the cache holds %d names", size)
	}
}

func TestLimiterKeepsItsLimitThroughCancellations(t *testing.T) {
	g, addr := limiter{limit: 3}, netip.MustParseAddr("192.0.2.1")
	var inside atomic.Int32
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			for range 50 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*20*time.Microsecond)
				if g.acquire(ctx, addr) == nil {
					if n := inside.Add(1); n > 3 {
						t.Errorf("%d are inside", n)
					}
					time.Sleep(10 * time.Microsecond)
					inside.Add(-1)
					g.release(addr)
				}
				cancel()
			}
		})
	}
	if group.Wait(); len(g.queues) > 0 {
		t.Errorf("the limiter remembers %v", g.queues)
	}
}

type countedConn struct {
	net.Conn
	open *int
}

func (c countedConn) Close() error {
	*c.open--
	return nil
}

func TestPoolStaysWithinItsRoomAndExpires(t *testing.T) {
	const most = 8
	p, random, now := newPool(most), rand.New(rand.NewPCG(1, 2)), time.Now()
	defer p.close()
	var open int
	var inUse []*Conn
	for range 5000 {
		origin, via := strconv.Itoa(random.IntN(4)), route{allowPrivate: random.IntN(2) == 0}
		switch n := random.IntN(20); {
		case n == 0:
			if p.markStale(origin); p.take(origin, via) != nil {
				t.Fatal("a stale origin got an idle connection")
			}
		case len(inUse) == most || n < 11 && len(inUse) > 0:
			p.put(inUse[0], now)
			inUse = inUse[1:]
		default:
			c := p.take(origin, via)
			if c == nil && p.reserve(t.Context()) == nil {
				c = &Conn{origin: origin, route: via, socket: socket{Conn: countedConn{open: &open}}}
				open++
			}
			if inUse = append(inUse, c); c.origin != origin || c.route != via || open > most {
				t.Fatalf("asked for %s and got %s, with %d open", origin, c.origin, open)
			}
		}
	}
	for _, c := range inUse {
		p.put(c, now)
	}
	if p.closeExpired(now.Add(maxIdleTime - 1)); open == 0 {
		t.Error("connections expired early")
	}
	if p.closeExpired(now.Add(maxIdleTime)); open != 0 || len(p.idle) > 0 || !p.room.TryAcquire(most) {
		t.Errorf("%d connections outlived their time", open)
	}
}
