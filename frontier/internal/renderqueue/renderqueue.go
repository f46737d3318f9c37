// Package renderqueue keeps the pages that have been fetched and need a browser, until
// their rendering gives them an outcome. It holds back the hosts that would fill it.
// Start with [Queue.Add].
package renderqueue

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// These bound the pages that wait for a Renderer. Those that have one are bounded by its window.
const (
	// A host whose last page needed rendering is held back at any of these three.
	perHost   = 2   // for each request that the host may have open
	holdPages = 256 // with the leases that are expected to bring one
	holdBytes = 32 << 20
	// maxBytes is for the pages that came unexpected. One that does not fit is fetched again later.
	maxBytes = 64 << 20
	// pageOverhead counts against the bytes, so that they bound the number of tiny pages too.
	pageOverhead = 4 << 10
)

// Page is a fetched page that has no outcome yet.
type Page struct {
	Lease         *partition.Lease // closed; its id names the page
	Served        *wire.Result     // the Worker's
	CookieChanged bool             // by that result
	GiveUp        string           // why it is to be taken as served; see wire.RenderJob
	waiting       bool
}

func (p *Page) size() int { return pageOverhead + len(p.Served.Response.Body) + len(p.Served.Warc) }

// Queue holds the pages of the owned partitions.
//
// Invariant: a page is here only while its partition may be fetched from. It keeps its share
// of the page budget and its domain's cookie jar, as its lease did, but not its host.
type Queue struct {
	scheduler *scheduler.Scheduler
	commit    *commit.Builder

	pages    map[uint64]*Page
	waiting  []*Page            // for a Renderer, oldest first
	bytes    int                // the sum of their sizes
	expected []*partition.Lease // open leases that will probably bring a page
	held     []*partition.Host  // those whose Render.Held is set, longest first
}

// New returns an empty Queue.
func New(s *scheduler.Scheduler, next *commit.Builder) *Queue {
	return &Queue{scheduler: s, commit: next, pages: map[uint64]*Page{}}
}

// Len counts the pages.
func (q *Queue) Len() int { return len(q.pages) }

// Waiting counts the pages that no Renderer has.
func (q *Queue) Waiting() int { return len(q.waiting) }

// Page returns the page with an id, or nil.
func (q *Queue) Page(id uint64) *Page { return q.pages[id] }

func (q *Queue) room() int {
	if q.bytes >= holdBytes {
		return 0
	}
	return holdPages - len(q.waiting) - len(q.expected)
}

func hostFull(h *partition.Host) bool { return int(h.Render.Waiting) >= perHost*h.Concurrency() }

// HoldIfFull holds back a host whose next page is expected to need rendering, if there
// is no room for that page, and reports whether it did. The caller must then call Update.
func (q *Queue) HoldIfFull(h *partition.Host) bool {
	if q.room() > 0 && !hostFull(h) {
		return false
	}
	h.Render.Held, q.held = true, append(q.held, h)
	return true
}

// Expect keeps room for the page that an open lease will probably bring.
func (q *Queue) Expect(l *partition.Lease) { q.expected = append(q.expected, l) }

// LeaseEnded frees the room that was kept for a lease.
func (q *Queue) LeaseEnded(l *partition.Lease) {
	if i := slices.Index(q.expected, l); i >= 0 {
		q.expected = slices.Delete(q.expected, i, i+1)
		q.releaseHosts()
	}
}

// releaseHosts lets as many hosts go on as there is room for. When nothing waits or is
// expected, it lets all go: no later call may come, since those that it lets go may bring no page.
func (q *Queue) releaseHosts() {
	room := q.room()
	if len(q.waiting)+len(q.expected) == 0 {
		room = len(q.held)
	}
	q.held = slices.DeleteFunc(q.held, func(h *partition.Host) bool {
		if room <= 0 || hostFull(h) {
			return false
		}
		room--
		h.Render.Held = false
		q.scheduler.Update(h)
		return true
	})
}

// Add takes a page whose lease has just been closed. If it cannot stay, its URL is queued again.
func (q *Queue) Add(p *Page) {
	l := p.Lease
	l.Host.Render.Expected = true
	if !l.Host.Partition.Gate.Fetch || len(q.waiting) > 0 && q.bytes+p.size() > maxBytes {
		q.queueAgain(p)
		return
	}
	q.pages[l.ID] = p
	rendering := l.Origin.NeedRendering()
	rendering.Pages = append(rendering.Pages, l)
	q.scheduler.Reserve(l.Host, l.Cost)
	l.Host.Domain.JarUsers++
	q.wait(p, len(q.waiting))
}

func (q *Queue) wait(p *Page, place int) {
	p.waiting, q.waiting = true, slices.Insert(q.waiting, place, p)
	q.bytes += p.size()
	p.Lease.Host.Render.Waiting++
}

func (q *Queue) endWait(p *Page) {
	i := slices.Index(q.waiting, p)
	p.waiting, q.waiting = false, slices.Delete(q.waiting, i, i+1)
	q.bytes -= p.size()
	p.Lease.Host.Render.Waiting--
	q.releaseHosts()
}

// Next returns the page that has waited longest, for a Renderer, or nil.
func (q *Queue) Next() *Page {
	if len(q.waiting) == 0 {
		return nil
	}
	p := q.waiting[0]
	q.endWait(p)
	return p
}

// TakeBack makes a page wait for a Renderer again, ahead of the others.
func (q *Queue) TakeBack(p *Page) {
	if !p.waiting {
		q.wait(p, 0)
	}
}

// Remove takes a page out. The caller must give it an outcome, and then call Update and CheckBudget.
func (q *Queue) Remove(p *Page) {
	l := p.Lease
	if p.waiting {
		q.endWait(p)
	}
	delete(q.pages, l.ID)
	rendering := l.Origin.Rendering
	rendering.Pages = slices.DeleteFunc(rendering.Pages, func(other *partition.Lease) bool { return other == l })
	q.scheduler.Reserve(l.Host, -l.Cost)
	l.Host.Domain.JarUsers--
}

// Abandon takes a page out, and makes its URL the next of its origin. That is how it was stored, so no commit is needed.
func (q *Queue) Abandon(p *Page) {
	q.Remove(p)
	q.queueAgain(p)
	q.scheduler.Update(p.Lease.Host)
	q.scheduler.CheckBudget()
}

func (q *Queue) queueAgain(p *Page) {
	q.commit.Archive(p.Served)
	p.Lease.Origin.PushFront(p.Lease.Entry)
}

// Close abandons the pages of a partition that may no longer be fetched from, or is released.
func (q *Queue) Close(s *partition.State) {
	var ids []uint64
	for id, p := range q.pages {
		if p.Lease.Host.Partition == s {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Backward(ids) {
		q.Abandon(q.pages[id])
	}
	q.expected = slices.DeleteFunc(q.expected, func(l *partition.Lease) bool { return l.Host.Partition.Released })
	q.releaseHosts()
}
