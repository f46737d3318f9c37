package transport

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// probeInterval is the least time between the starts of two probes.
	probeInterval = 250 * time.Millisecond
	// failureMargin is how long after a failed probe a new look-up may still fail for the same reason.
	failureMargin = time.Second
)

// resolverHealth tells a name that cannot be resolved from a resolver that fails for every name.
//
// After a failed look-up it probes: it asks for a random name, which no cache can know. A
// resolver that works says that the name does not exist. Concurrent callers share a probe.
type resolverHealth struct {
	lookup Lookup
	turn   chan struct{} // holds a value while a caller probes

	mu        sync.Mutex
	startedAt time.Time // of the last probe that has ended
	failedAt  time.Time // when a probe last ended in failure
	goodTLD   string    // of the last name that had addresses
}

func newResolverHealth(lookup Lookup) *resolverHealth {
	return &resolverHealth{lookup: lookup, turn: make(chan struct{}, 1)}
}

// noteResolved remembers a top-level domain that the resolver serves. In a closed network that may not be "com".
func (h *resolverHealth) noteResolved(name string) {
	name = strings.TrimSuffix(name, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.goodTLD = strings.Clone(name[dot+1:])
	}
}

// wasDown reports whether the resolver is to blame for a look-up that began at began and has just failed.
// It says no only if a probe that started after the failure was answered.
func (h *resolverHealth) wasDown(ctx context.Context, began time.Time, timeout time.Duration) bool {
	failed := time.Now()
	if down, known := h.verdict(began, failed); known {
		return down
	}
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return true
	}
	if down, known := h.verdict(began, failed); known {
		return down
	}
	return !h.probe(ctx, timeout)
}

func (h *resolverHealth) verdict(began, failed time.Time) (down, known bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	down = began.Before(h.failedAt.Add(failureMargin))
	return down, down || h.startedAt.After(failed)
}

func (h *resolverHealth) probe(ctx context.Context, timeout time.Duration) (answered bool) {
	h.mu.Lock()
	wait, domains := time.Until(h.startedAt.Add(probeInterval)), []string{h.goodTLD, "com"}
	h.mu.Unlock()
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return false
	}
	started := time.Now()
	answered = slices.ContainsFunc(slices.Compact(domains), func(tld string) bool {
		if tld == "" {
			return false
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := h.lookup(ctx, "troupe-probe-"+strings.ToLower(rand.Text())+"."+tld+".")
		return err == nil || isNotFound(err)
	})
	if ctx.Err() != nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.startedAt = started
	if !answered {
		h.failedAt = time.Now()
	}
	return answered
}
