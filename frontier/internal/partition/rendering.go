package partition

import (
	"slices"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// Rendering is an origin's part in the second stage. Few origins have one.
type Rendering struct {
	// Pages have been fetched, and wait for their rendering. They are stored as open
	// leases are, so a crash queues them again.
	Pages []*Lease
	// Subrequests wait for the host's turn, oldest first. They are not stored.
	Subrequests []*Subrequest
}

// Subrequest is a request of a page that is being rendered, from its arrival to its answer.
type Subrequest struct {
	*wire.Subrequest
	Host     *Host
	Origin   *Origin
	SameSite bool // it has the registrable domain of its page
	Tries    int
	Elapsed  int64 // nanoseconds, of all tries
	Ended    bool  // it has been answered, or its Renderer no longer waits for it
}

// RenderState is what the queue of pages for rendering knows of a host. It is not stored.
type RenderState struct {
	Waiting  uint16 // its pages that no Renderer has yet
	Expected bool   // its last page needed rendering, so the next probably will
	Held     bool   // it gets no lease for a page until the queue has room
}

// NeedRendering returns o.Rendering, which it adds if need be.
func (o *Origin) NeedRendering() *Rendering {
	if o.Rendering == nil {
		o.Rendering = new(Rendering)
	}
	return o.Rendering
}

// HasSubrequests reports whether any wait for their turn.
func (o *Origin) HasSubrequests() bool { return o.Rendering != nil && len(o.Rendering.Subrequests) > 0 }

// IsRendering reports whether the page at url is in the second stage. o may be nil.
func (o *Origin) IsRendering(url string) bool {
	return o != nil && o.Rendering != nil && slices.ContainsFunc(o.Rendering.Pages, func(l *Lease) bool { return l.Entry.URL == url })
}

// unfinished returns the entries that a crash must queue again: those that are leased or being rendered.
func (o *Origin) unfinished() []*Lease {
	if o.Rendering == nil {
		return o.Leases
	}
	all := append([]*Lease(nil), o.Rendering.Pages...)
	for _, l := range o.Leases {
		if l.Subrequest == nil {
			all = append(all, l)
		}
	}
	return all
}
