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
	addressTTL  = 5 * time.Minute
	notFoundTTL = 30 * time.Second
	cacheHalf   = 16 << 10 // names in each half of the cache
)

// resolver caches look-ups. That a name does not exist is remembered briefly, and a
// look-up that failed not at all, so that the next try really asks again.
type resolver struct {
	lookup Lookup

	mu          sync.Mutex
	recent, old map[string]answer // old is dropped when recent is full
}

type answer struct {
	addrs   []netip.Addr // none if the name does not exist
	expires time.Time
}

// resolve returns a host's addresses in the order in which to try them. The caller must not change them.
func (r *resolver) resolve(ctx context.Context, now time.Time, host string, timeout time.Duration) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if name := strings.TrimSuffix(host, "."); name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil // RFC 6761
	}
	known := r.get(host)
	if !now.Before(known.expires) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		addrs, err := r.lookup(ctx, host)
		if dns, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !dns.IsNotFound) {
			return nil, &Error{model.ErrDNS, err}
		}
		known = answer{interleave(addrs), now.Add(addressTTL)}
		if len(addrs) == 0 {
			known.expires = now.Add(notFoundTTL)
		}
		r.set(host, known)
	}
	if len(known.addrs) == 0 {
		return nil, &Error{model.ErrNoSuchHost, fmt.Errorf("no such host: %s", host)}
	}
	return known.addrs, nil
}

func (r *resolver) get(host string) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known, ok := r.recent[host]; ok {
		return known
	}
	return r.old[host]
}

func (r *resolver) set(host string, known answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recent == nil || len(r.recent) >= cacheHalf {
		r.recent, r.old = map[string]answer{}, r.recent
	}
	r.recent[strings.Clone(host)] = known
}

// forget drops addresses that do not answer: the host may have moved.
func (r *resolver) forget(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.recent, host)
	delete(r.old, host)
}

// interleave takes the two address families in turn, IPv4 first, so that a broken family causes little delay.
func interleave(addrs []netip.Addr) []netip.Addr {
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
