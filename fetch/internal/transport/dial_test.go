package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/troupe-crawler/troupe/internal/model"
)

func TestRace(t *testing.T) {
	const ms, silent = time.Millisecond, time.Hour
	type server struct {
		after   time.Duration
		refuses bool
	}
	for _, c := range []struct {
		why     string
		servers []server
		winner  int // -1 for none
		took    time.Duration
		tried   int32
	}{
		{"a quick first address is the only one tried", []server{{10 * ms, false}, {0, false}}, 0, 10 * ms, 1},
		{"a dead one costs the attempt delay", []server{{silent, false}, {10 * ms, false}}, 1, 260 * ms, 2},
		{"a refusal costs no delay", []server{{5 * ms, true}, {10 * ms, false}}, 1, 15 * ms, 2},
		{"a slow one may still win", []server{{400 * ms, false}, {silent, false}, {0, false}}, 0, 400 * ms, 2},
		{"of two at once, one is discarded", []server{{300 * ms, false}, {50 * ms, false}}, 2, 300 * ms, 2},
		{"all fail", []server{{300 * ms, true}, {0, true}}, -1, 300 * ms, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var addrs []netip.Addr
			for i := range c.servers {
				addrs = append(addrs, netip.AddrFrom4([4]byte{127, 0, 0, byte(i)}))
			}
			var tried, open atomic.Int32
			start := time.Now()
			winner, failures := race(t.Context(), addrs, func(ctx context.Context, addr netip.Addr) attempt {
				tried.Add(1)
				s, cancelled := c.servers[addr.As4()[3]], ctx.Done()
				if s.after != silent {
					cancelled = nil // it answers whatever happens
				}
				select {
				case <-cancelled:
				case <-time.After(s.after):
					if !s.refuses {
						open.Add(1)
						return attempt{addr: addr}
					}
				}
				return attempt{addr: addr, err: syscall.ECONNREFUSED}
			}, func(attempt) { open.Add(-1) })
			either := c.winner == len(addrs)
			right := c.winner < 0 && len(failures) == len(addrs) || c.winner >= 0 && open.Load() == 1 && (either || winner.addr == addrs[c.winner])
			if !right || time.Since(start) != c.took || tried.Load() != c.tried {
				t.Errorf("%s: %v won after %v; %d tried, %d open", c.why, winner.addr, time.Since(start), tried.Load(), open.Load())
			}
		})
	}
}

func TestAddressThatAnsweredIsTriedFirst(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	transport := &Transport{timeout: time.Minute, idleTimeout: time.Minute, resolver: newResolver(nil)}
	addrs := []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.1")}
	transport.resolver.set("a.test", answer{addrs: addrs})
	c := newConn("", route{})
	defer c.close()
	if _, err := transport.connect(t.Context(), c, "a.test", addrs, port, true); err != nil || transport.resolver.get("a.test").addrs[0] != addrs[1] {
		t.Errorf("got %v, and the order %v", err, transport.resolver.get("a.test").addrs)
	}
}

type fakeNetwork struct{ four, six bool }

func (n fakeNetwork) hasRoute(addr netip.Addr) bool {
	return addr.Is4() && n.four || addr.Is6() && n.six
}
func (n fakeNetwork) isIPv4Only() bool { return n.four && !n.six }

func TestWhoIsToBlameForAFailedConnection(t *testing.T) {
	four := func(err error) attempt { return attempt{addr: netip.MustParseAddr("192.0.2.1"), err: err} }
	six := func(err error) attempt { return attempt{addr: netip.MustParseAddr("2001:db8::1"), err: err} }
	offline, ipv4 := fakeNetwork{}, fakeNetwork{four: true}
	for _, c := range []struct {
		why      string
		network  fakeNetwork
		failures []attempt
		fault    model.OwnFault
		text     string
	}{
		{"no route", offline, []attempt{four(syscall.ENETUNREACH), six(syscall.ENETUNREACH)}, model.FaultNetwork, "unreachable"},
		{"the route went while it waited", offline, []attempt{four(context.DeadlineExceeded)}, model.FaultNetwork, "deadline"},
		{"a router near the host says unreachable", ipv4, []attempt{four(syscall.ENETUNREACH)}, "", "unreachable"},
		{"a refusal is an answer", ipv4, []attempt{six(syscall.ENETUNREACH), four(syscall.ECONNREFUSED)}, "", "refused"},
		{"a host that needs IPv6", ipv4, []attempt{six(syscall.ENETUNREACH)}, "", "only IPv6"},
		{"no files", ipv4, []attempt{four(syscall.ECONNREFUSED), four(syscall.EMFILE)}, model.FaultFiles, "open files"},
		{"no ports", ipv4, []attempt{four(syscall.EADDRNOTAVAIL)}, model.FaultNetwork, "assign"},
	} {
		if err := connectError(c.failures, c.network); faultOf(err) != c.fault || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%s: got %v, with the fault %q", c.why, err, faultOf(err))
		}
	}
}

// dnsServer gives empty answers, with a code for each type of query.
func dnsServer(t *testing.T, codes map[dnsmessage.Type]dnsmessage.RCode) *net.Resolver {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := server.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response, m.Authoritative, m.RCode = true, true, codes[m.Questions[0].Type]
			reply, _ := m.Pack()
			_, _ = server.WriteTo(reply, from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
}

func TestServerFailureIsNotAnUnknownName(t *testing.T) {
	const failure, unknown = dnsmessage.RCodeServerFailure, dnsmessage.RCodeNameError
	for _, c := range []struct {
		a, aaaa  dnsmessage.RCode
		notFound bool
	}{{failure, 0, false}, {0, failure, false}, {0, 0, true}, {unknown, unknown, true}} {
		r := dnsServer(t, map[dnsmessage.Type]dnsmessage.RCode{dnsmessage.TypeA: c.a, dnsmessage.TypeAAAA: c.aaaa})
		for range 10 { // the order of the two answers varies
			if _, err := lookupWith(t.Context(), r, "a.test."); err == nil || isNotFound(err) != c.notFound {
				t.Fatalf("A %v and AAAA %v gave %v", c.a, c.aaaa, err)
			}
		}
	}
}

func TestResolverIsBlamedOnlyIfItFailsForEveryName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		var probes atomic.Int32
		transport := &Transport{timeout: time.Minute, idleTimeout: time.Minute}
		transport.resolver = newResolver(func(_ context.Context, name string) ([]netip.Addr, error) {
			time.Sleep(time.Millisecond)
			probe := strings.HasPrefix(name, "troupe-probe-")
			if probe {
				probes.Add(1)
			}
			switch {
			case down.Load() || !strings.Contains(name, ".corp"): // a closed network
				return nil, errors.New("server misbehaving")
			case probe:
				return nil, &net.DNSError{IsNotFound: true}
			}
			return []netip.Addr{netip.IPv6Loopback()}, nil
		})
		if _, err := transport.resolve(t.Context(), "wiki.corp"); err != nil {
			t.Fatal(err)
		}
		for _, want := range []model.OwnFault{"", model.FaultResolver, ""} {
			down.Store(want != "")
			probes.Store(0)
			faults := make(chan error)
			for i := range 100 {
				go func() {
					_, err := transport.resolve(t.Context(), fmt.Sprintf("%d.test", i))
					faults <- err
				}()
			}
			for range 100 {
				if err := <-faults; err == nil || faultOf(err) != want {
					t.Errorf("got %v with the fault %q, want %q", err, faultOf(err), want)
				}
			}
			if n := probes.Load(); n > 2 {
				t.Errorf("%d probes for one burst of failures", n)
			}
			time.Sleep(failureMargin)
		}
	})
}
