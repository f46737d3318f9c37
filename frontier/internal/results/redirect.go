package results

import (
	"fmt"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// redirect queues a redirect's target like a link, but ahead of the rest.
//
// A site may send a visitor through a page that sets a cookie, and back again. Only the
// last answer is then the URL's outcome. So while a chain stays on one host, the results
// of its hops wait in the entry of its newest target, in Hops.
func (x *Handler) redirect(h *partition.Host, e *queue.Entry, r *wire.Result, cookieChanged bool) {
	s, before := h.Partition, e.Extra()
	if len(before.Chain) >= x.Redirects {
		r.ErrorKind = string(model.ErrLimit)
		r.Error = fmt.Sprintf("more than limits.redirects (%d) in a row", x.Redirects)
		x.Outcomes.Conclude(h, e, r)
		return
	}
	next, known := target(e, r.Location, cookieChanged), x.Admission.Of(s)
	if x.Requisites {
		next.Referrer = e.ReferringPage() // as in a browser, a redirect does not change it
	}
	if known.LeadsFromSeed(e) {
		next.Flags |= queue.SeedHop
	}
	if known.IsSeedListed(e) {
		next.Flags |= queue.SeedListed
	}
	if urls.Split(next.URL).Host != h.Name || e.Kind == model.KindTask || before.Visits > 0 || e.Flags&queue.ExtraVisit != 0 {
		x.Outcomes.Conclude(h, e, r)
		if r.RetryAfter > 0 {
			// The site asks for a wait before the target is requested. That wait is spent in
			// the site's own queue, or any site could stall the host that it redirects to.
			next.Flags |= queue.Delayed
			x.Scheduler.Enqueue(h, h.Origin(urls.Split(e.URL).Origin), &next)
		} else {
			x.Admission.Send(s, &next)
		}
		return
	}
	hop, fits := queue.EncodeHop(e, r)
	if !fits {
		x.Outcomes.Conclude(h, e, r)
		x.Admission.Admit(s, &next)
		return
	}
	next.Hops = append(slices.Clone(before.Hops), hop)
	if x.repeatHop(h, &next) || x.Admission.Admit(s, &next) {
		return
	}
	for len(next.Hops) > 0 {
		x.Outcomes.ConcludeHop(h, &next)
	}
	if next.ReturnsWithCookie() && known.Seen(&next) {
		x.Admission.Admit(s, &next) // back to a hop that has its outcome, as after a login on another host
	}
}

// forward lets a seed that forwards by refresh widen the scope, as its redirect would. For
// any other page, and for the files of a folder, the target of a refresh is only a link.
func (x *Handler) forward(s *partition.State, e *queue.Entry, location string) {
	if x.Admission.Rules().HasStandIn() {
		return
	}
	if e.Kind == model.KindPage && x.Admission.Of(s).LeadsFromSeed(e) && len(e.Extra().Chain) < x.Redirects {
		next := target(e, location, false)
		next.Flags |= queue.SeedHop
		x.Admission.Send(s, &next)
	}
}

// target is the entry for the location that e redirects to.
func target(e *queue.Entry, location string, cookieChanged bool) queue.Entry {
	before := e.Extra()
	next := queue.Entry{
		URL: location, Seed: e.Seed, Parent: e.URL, Depth: e.Depth, Kind: e.Kind, Requisite: e.Requisite,
		Flags: queue.Redirected | e.Flags&(queue.Asked|queue.Nested),
		More: &queue.More{
			Priority: before.Priority, CookieAt: before.CookieAt, Level: e.Nesting(), ImportFolders: before.ImportFolders,
			Chain: append(slices.Clone(before.Chain), urls.FingerprintString(e.URL)),
		},
	}
	if e.Paging != queue.NoPaging {
		next.Paging = queue.NextPage
	}
	if cookieChanged {
		next.CookieAt = len(next.Chain)
	}
	if e.Kind == model.KindTask {
		next.Kind = model.KindPage
	}
	return next
}

// repeatHop queues a waiting hop again if next returns to it with a new cookie, and drops the result that the hop had.
func (x *Handler) repeatHop(h *partition.Host, next *queue.Entry) bool {
	if !next.ReturnsWithCookie() {
		return false
	}
	for i, encoded := range next.Hops {
		if hop, r := queue.DecodeHop(encoded); hop.URL == next.URL {
			x.Commit.ArchiveTry(r)
			next.Hops = slices.Delete(next.Hops, i, i+1)
			next.Kind, next.Parent, next.Flags = hop.Kind, hop.Parent, next.Flags|hop.Flags&(queue.Seed|queue.Trusted|queue.Requeued)
			x.Scheduler.Push(h, h.Origin(urls.Split(next.URL).Origin), partition.RankRedirect, next)
			return true
		}
	}
	return false
}
