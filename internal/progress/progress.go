// Package progress follows open requests, so that the status can show those that take
// long. A download adds nothing to any total until it ends.
package progress

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

const (
	long  = 2 * time.Second
	shown = 10
)

// Request is the request that one slot has open. The slot reuses it. The zero value has none.
type Request struct {
	received atomic.Int64

	mu    sync.Mutex
	url   string // empty between two requests
	began time.Time
}

// Begin notes the start of a request.
func (r *Request) Begin(url string, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.url, r.began = url, now
	r.received.Store(0)
}

// End notes the end of the request.
func (r *Request) End() { r.Begin("", time.Time{}) }

// Receive counts bytes of the answer. It does nothing on a nil Request.
func (r *Request) Receive(bytes int) {
	if r != nil {
		r.received.Add(int64(bytes))
	}
}

// Received returns the bytes of the answer so far, or 0 for a nil Request.
func (r *Request) Received() int64 {
	if r == nil {
		return 0
	}
	return r.received.Load()
}

type contextKey struct{}

// NewContext returns a context that carries r to the code that reads the answer.
func NewContext(ctx context.Context, r *Request) context.Context {
	return context.WithValue(ctx, contextKey{}, r)
}

// FromContext returns the Request that ctx carries, or nil.
func FromContext(ctx context.Context) *Request {
	r, _ := ctx.Value(contextKey{}).(*Request)
	return r
}

// Registry has the Requests of a node's slots. The zero value is empty. It is safe for concurrent use.
type Registry struct{ requests sync.Map }

// Add includes r until remove is called.
func (g *Registry) Add(r *Request) (remove func()) {
	g.requests.Store(r, nil)
	return func() { g.requests.Delete(r) }
}

// Longest describes the requests that have been open longest, of those that are long.
func (g *Registry) Longest(now time.Time) []status.Download {
	var open []status.Download
	for key := range g.requests.Range {
		r := key.(*Request)
		r.mu.Lock()
		if age := now.Sub(r.began); r.url != "" && age >= long {
			open = append(open, status.Download{URL: r.url, Bytes: r.received.Load(), Seconds: age.Seconds()})
		}
		r.mu.Unlock()
	}
	return Longest(open)
}

// Longest sorts downloads, longest first, and keeps as many as a status shows.
func Longest(all []status.Download) []status.Download {
	slices.SortFunc(all, func(a, b status.Download) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return all[:min(len(all), shown)]
}
