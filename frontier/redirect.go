package frontier

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxHeld bounds a redirect's answer that waits in a queue for the end of its chain.
const maxHeld = 16 << 10

// redirect queues a redirect's target like a link, but ahead of the rest.
//
// A site may bounce a visitor through a page that sets a cookie and back again.
// Only the last answer is then the URL's outcome, so while a chain stays on one
// host, the outcomes of its hops are held in the entry of its newest target.
func (f *Frontier) redirect(h *host, e *queue.Entry, r *wire.Result, cookieChanged bool) {
	before := e.Extra()
	if len(before.Chain) >= f.cfg.Limits.Redirects {
		r.ErrorKind = string(model.ErrLimit)
		r.Error = fmt.Sprintf("more than limits.redirects (%d) in a row", f.cfg.Limits.Redirects)
		f.conclude(h, e, r)
		return
	}
	next := target(e, r.Location, cookieChanged)
	if facts := &h.shard.seen; before.Visits == 0 && (facts.Has(scope.Seed.Of(e.URL)) || facts.Has(scope.Hop.Of(e.URL))) {
		next.Flags |= queue.SeedHop
	}
	u := urls.Split(next.URL)
	if u.Host != h.name || e.Kind == model.KindTask || before.Visits > 0 || e.Flags&queue.Single != 0 {
		f.conclude(h, e, r)
		f.send(h.shard, urls.PartitionOf(u.Host), &next)
		return
	}
	held, fits := hold(e, r)
	if !fits {
		f.conclude(h, e, r)
		f.admit(h.shard, &next)
		return
	}
	next.Held = append(slices.Clone(before.Held), held)
	if f.bounce(h, &next) || f.admit(h.shard, &next) {
		return
	}
	for len(next.Held) > 0 {
		f.concludeHeld(h, &next)
	}
	if returns(&next) && h.shard.seen.Has(fingerprint(&next)) {
		f.admit(h.shard, &next) // back to a hop that is no longer held, as after a login on another host
	}
}

func target(e *queue.Entry, location string, cookieChanged bool) queue.Entry {
	before := e.Extra()
	next := queue.Entry{
		URL: location, Seed: e.Seed, Parent: e.URL, Depth: e.Depth, Kind: e.Kind, Flags: queue.Redirected | e.Flags&(queue.Asked|queue.Nested),
		More: &queue.More{
			Priority: before.Priority, CookieAt: before.CookieAt, Level: nesting(e),
			Chain: append(slices.Clone(before.Chain), urls.FingerprintString(e.URL)),
		},
	}
	if cookieChanged {
		next.CookieAt = len(next.Chain)
	}
	if e.Flags&(queue.Seed|queue.SeedHop) != 0 {
		next.Flags |= queue.SeedHop
	}
	if e.Kind == model.KindTask {
		next.Kind = model.KindPage
	}
	return next
}

// returns reports whether e leads back into its own chain with a cookie that its URL has not had yet.
func returns(e *queue.Entry) bool {
	if e.More == nil || e.CookieAt == 0 {
		return false
	}
	fingerprint := urls.FingerprintString(e.URL)
	return slices.Contains(e.Chain[:e.CookieAt], fingerprint) && !slices.Contains(e.Chain[e.CookieAt:], fingerprint)
}

// bounce queues a held hop again if next returns to it, and drops the outcome that it had.
func (f *Frontier) bounce(h *host, next *queue.Entry) bool {
	if !returns(next) {
		return false
	}
	for i, held := range next.Held {
		if hop, r := unhold(held); hop.URL == next.URL {
			f.archive(r)
			next.Held = slices.Delete(next.Held, i, i+1)
			next.Kind, next.Parent, next.Flags = hop.Kind, hop.Parent, next.Flags|hop.Flags&(queue.Seed|queue.Again)
			f.push(h, h.origin(urls.Split(next.URL).Origin), rankRedirect, next)
			return true
		}
	}
	return false
}

// concludeHeld gives the oldest hop that e holds its outcome.
func (f *Frontier) concludeHeld(h *host, e *queue.Entry) {
	hop, r := unhold(e.Held[0])
	e.Held = e.Held[1:]
	f.conclude(h, &hop, r)
}

// fitBudget lets held hops go until the rest of the chain fits the page budget.
func (f *Frontier) fitBudget(h *host, e *queue.Entry) {
	for cost(e) > 1 && cost(e) > f.budget(h) && f.budget(h) > 0 {
		f.concludeHeld(h, e)
	}
}

func hold(e *queue.Entry, r *wire.Result) (held []byte, fits bool) {
	hop := *e
	hop.More = nil
	held, err := proto.MarshalOptions{}.MarshalAppend(new(queue.Codec).Append(nil, &hop), r)
	return held, err == nil && len(held) <= maxHeld && r.Spool == ""
}

func unhold(held []byte) (queue.Entry, *wire.Result) {
	in, r := pack.Reader{Rest: held}, new(wire.Result)
	hop := new(queue.Codec).Read(&in)
	_ = proto.Unmarshal(in.Rest, r) // hold wrote it, and the store checks its sums
	return hop, r
}
