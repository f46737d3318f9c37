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

// Lookup finds the addresses of a name.
type Lookup func(ctx context.Context, name string) ([]netip.Addr, error)

// SystemLookup asks the system's resolver.
func SystemLookup(ctx context.Context, name string) ([]netip.Addr, error) {
	return lookupWith(ctx, net.DefaultResolver, name)
}

// lookupWith reports a name as not found only if the queries for both families say so. Asked for both
// at once, package net says "not found" when one query fails and the other has an empty answer.
func lookupWith(ctx context.Context, r *net.Resolver, name string) (addrs []netip.Addr, err error) {
	for _, network := range [...]string{"ip", "ip4", "ip6"} {
		if addrs, err = r.LookupNetIP(ctx, network, name); !isNotFound(err) {
			break
		}
	}
	return addrs, err
}

func isNotFound(err error) bool {
	dns, ok := errors.AsType[*net.DNSError](err)
	return ok && dns.IsNotFound
}

// resolver caches look-ups. That a name does not exist is remembered briefly, and a
// look-up that failed not at all, so that the next try really asks again.
type resolver struct {
	lookup Lookup
	health *resolverHealth

	mu          sync.Mutex
	recent, old map[string]answer // old is dropped when recent is full
}

func newResolver(lookup Lookup) *resolver {
	return &resolver{lookup: lookup, health: newResolverHealth(lookup)}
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
	name := strings.TrimSuffix(host, ".")
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil // RFC 6761
	}
	known := r.get(host)
	if !now.Before(known.expires) && !strings.HasSuffix(name, ".invalid") { // RFC 6761: such a name never exists
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		addrs, err := r.lookup(ctx, host)
		if OutOfFiles(err) {
			return nil, &Error{model.ErrDNS, model.FaultFiles, err}
		}
		if err != nil && !isNotFound(err) {
			return nil, &Error{Kind: model.ErrDNS, Err: err}
		}
		known = answer{interleave(addrs), now.Add(addressTTL)}
		if len(addrs) == 0 {
			known.expires = now.Add(notFoundTTL)
		} else {
			r.health.noteResolved(host)
		}
		r.set(host, known)
	}
	if len(known.addrs) == 0 {
		return nil, &Error{Kind: model.ErrNoSuchHost, Err: fmt.Errorf("no such host: %s", host)}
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

// prefer puts the address that answered first, so that the host's next connections do not wait for a dead one.
func (r *resolver) prefer(host string, addr netip.Addr) {
	known := r.get(host)
	if i := slices.Index(known.addrs, addr); i > 0 {
		known.addrs = slices.Concat(known.addrs[i:i+1], known.addrs[:i], known.addrs[i+1:])
		r.set(host, known)
	}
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
