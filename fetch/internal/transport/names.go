package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
)

const (
	nameLife    = 5 * time.Minute
	missingLife = 30 * time.Second
	generation  = 16 << 10 // names in each half of the cache
)

// names caches look-ups. That a name does not exist is remembered briefly, and a
// look-up that failed not at all, so that the next try really asks again.
type names struct {
	lookup Lookup

	mu         sync.Mutex
	young, old map[string]answer // old is dropped when young is full
}

type answer struct {
	addrs   []netip.Addr // none if the name does not exist
	expires time.Time
}

// resolve returns a host's addresses in the order in which to try them. The caller must not change them.
func (n *names) resolve(ctx context.Context, now time.Time, host string, timeout time.Duration) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if name := strings.TrimSuffix(host, "."); name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil // RFC 6761
	}
	known := n.get(host)
	if !now.Before(known.expires) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		addrs, err := n.lookup(ctx, host)
		if dns, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dns.IsNotFound) {
			return nil, &Error{model.ErrDNS, err}
		}
		if known = (answer{alternate(addrs), now.Add(nameLife)}); len(addrs) == 0 {
			known.expires = now.Add(missingLife)
		}
		n.set(host, known)
	}
	if len(known.addrs) == 0 {
		return nil, &Error{model.ErrNoSuchHost, fmt.Errorf("no such host: %s", host)}
	}
	return known.addrs, nil
}

func (n *names) get(host string) answer {
	n.mu.Lock()
	defer n.mu.Unlock()
	if known, ok := n.young[host]; ok {
		return known
	}
	return n.old[host]
}

func (n *names) set(host string, known answer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.young == nil || len(n.young) >= generation {
		n.young, n.old = map[string]answer{}, n.young
	}
	n.young[strings.Clone(host)] = known
}

// forget drops addresses that do not answer: the host may have moved.
func (n *names) forget(host string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.young, host)
	delete(n.old, host)
}

// alternate takes the two families in turn, IPv4 first, so that a broken one is soon passed.
func alternate(addrs []netip.Addr) []netip.Addr {
	var four, six []netip.Addr
	for _, addr := range addrs {
		if addr = addr.Unmap(); addr.Is4() {
			four = append(four, addr)
		} else {
			six = append(six, addr)
		}
	}
	for i, addr := range six {
		four = slices.Insert(four, min(2*i+1, len(four)), addr)
	}
	return four
}
