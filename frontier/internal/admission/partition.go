package admission

import (
	"fmt"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Partition is what one partition knows of URLs: which it has seen, and what its seeds allow.
type Partition struct {
	state *partition.State
	// seen holds the fingerprints of URLs and of facts. Invariant: a URL's fingerprint is
	// added in the commit that queues it, so a URL that counts as seen is never lost.
	seen seen.Set
}

// Load reads a partition's seen set, which must have size members.
func Load(store storage.Reader, s *partition.State, size int) (*Partition, error) {
	set, err := seen.Load(store, s.ID, partition.KeySeen, size)
	if err == nil && set.Len() != size {
		err = fmt.Errorf("the seen set has %d of its %d members", set.Len(), size)
	}
	return &Partition{state: s, seen: set}, err
}

// Len is the size of the seen set.
func (p *Partition) Len() int { return p.seen.Len() }

// Flush adds the new members of the seen set to ops.
func (p *Partition) Flush(ops storage.Ops) storage.Ops { return p.seen.Flush(ops, partition.KeySeen) }

// Fingerprint names an entry in the seen set and in the history.
func (p *Partition) Fingerprint(e *queue.Entry) uint64 {
	switch e.Kind {
	case model.KindTask:
		return scope.Task.Of(e.TaskID)
	case model.KindCheck:
		return scope.Checked.Of(e.URL) // so that it can still be crawled if the scope grows
	}
	return urls.FingerprintString(e.URL)
}

// Seen reports whether e has been queued before.
func (p *Partition) Seen(e *queue.Entry) bool { return p.seen.Has(p.Fingerprint(e)) }

// SeenPage reports whether url has been queued to be fetched in full.
func (p *Partition) SeenPage(url string) bool { return p.Seen(&queue.Entry{URL: url}) }

// Fingerprints returns those under which url has been queued: in full, then as a link check.
func (p *Partition) Fingerprints(url string) (found []uint64) {
	for _, kind := range []model.Kind{model.KindPage, model.KindCheck} {
		if e := (queue.Entry{URL: url, Kind: kind}); p.Seen(&e) {
			found = append(found, p.Fingerprint(&e))
		}
	}
	return found
}

// IsSeed reports whether the user gave url.
func (p *Partition) IsSeed(url string) bool { return p.seen.Has(scope.Seed.Of(url)) }

// IsSeedHop reports whether a seed redirected to url when url was already queued.
func (p *Partition) IsSeedHop(url string) bool { return p.seen.Has(scope.Hop.Of(url)) }

// LeadsFromSeed reports whether e is a seed, or the target of a seed's redirects.
func (p *Partition) LeadsFromSeed(e *queue.Entry) bool {
	return e.Flags&(queue.Seed|queue.SeedHop) != 0 || e.Extra().Visits == 0 && (p.IsSeed(e.URL) || p.IsSeedHop(e.URL))
}

// IsSeedListed reports whether a sitemap that is a seed lists e, directly or through indexes.
func (p *Partition) IsSeedListed(e *queue.Entry) bool {
	return e.Flags&queue.SeedListed != 0 || e.Kind == model.KindSitemap && p.seen.Has(scope.SeedListed.Of(e.URL))
}

// IsSeedOrigin reports whether the user gave a URL with this origin.
func (p *Partition) IsSeedOrigin(origin string) bool { return p.seen.Has(scope.Origin.Of(origin)) }

// IsSitemap reports whether url was named as a sitemap when it was already queued.
func (p *Partition) IsSitemap(url string) bool { return p.seen.Has(scope.Listed.Of(url)) }

// AllowsPrivate reports whether host may be dialled at a private address.
func (p *Partition) AllowsPrivate(host string) bool { return p.seen.Has(scope.Private.Of(host)) }
