package fetch

import (
	"sync"
	"sync/atomic"
	"time"
)

// Each partial download has a file open. These bound them, since a URL's next lease may never come.
const (
	maxPartials     = 64
	partialLifetime = time.Hour
)

// partial is a download that broke, and waits for its URL's next lease.
type partial struct {
	response    response // its head, and its body so far, which takes no memory
	policy      bodyPolicy
	contentType string
	validator   string // for If-Range
	keptAt      time.Time
}

// partials holds a node's partial downloads. They are not stored: after a restart, a download starts again.
// It is safe for concurrent use.
type partials struct {
	count atomic.Int32 // len(byKey), so that most requests take no lock
	mu    sync.Mutex
	byKey map[string]*partial
}

// take removes a partial download and returns it, or returns nil.
func (ps *partials) take(key string) *partial {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byKey[key]
	delete(ps.byKey, key)
	ps.count.Store(int32(len(ps.byKey)))
	return p
}

// keep adds p, and reports whether there was room for it.
func (ps *partials) keep(key string, p *partial, now time.Time) bool {
	ps.drop(func(k string, old *partial) bool { return k == key || now.Sub(old.keptAt) > partialLifetime })
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if len(ps.byKey) >= maxPartials {
		return false
	}
	if ps.byKey == nil {
		ps.byKey = map[string]*partial{}
	}
	p.keptAt, ps.byKey[key] = now, p
	ps.count.Store(int32(len(ps.byKey)))
	return true
}

// drop removes the partial downloads that match, with their files.
func (ps *partials) drop(match func(key string, p *partial) bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for key, p := range ps.byKey {
		if match(key, p) {
			p.response.reset()
			delete(ps.byKey, key)
		}
	}
	ps.count.Store(int32(len(ps.byKey)))
}
