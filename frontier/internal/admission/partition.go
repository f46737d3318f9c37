package admission

import (
	"errors"
	"fmt"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/candidates"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/frontier/internal/pack"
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
	// Invariant: a URL's fingerprint is added in the commit that queues it, so a URL
	// that counts as seen is never lost.
	seen       seenSet
	facts      facts.Set
	candidates candidates.List

	turnedAway turnedAway
	staleAgain bool // the turned-away entries need another review after the one that is running
}

// Meta is the part of a partition's meta record that belongs to admission.
type Meta struct {
	OldSeen     int // the size of the seen set of formats 1 and 2
	key         key
	seen, facts int
	review      partition.Review
	turnedAway  turnedAway
}

// ReadMeta is the inverse of AppendMeta.
func ReadMeta(r *pack.Reader) Meta {
	m := Meta{OldSeen: int(r.Int()), key: key{uint64(r.Int()), uint64(r.Int())}, seen: int(r.Int()), facts: int(r.Int())}
	m.review = partition.Review{Rules: uint64(r.Int()), Need: partition.ReviewNeed(r.Int())}
	m.turnedAway = turnedAway{lane: queue.NewBuffered(queue.ReadCursor(r)), links: r.Int()}
	return m
}

// AppendMeta adds what Load needs.
func (p *Partition) AppendMeta(b []byte) []byte {
	s := &p.seen
	for _, n := range [...]int64{int64(s.old.Len()), int64(s.key[0]), int64(s.key[1]), int64(s.logged()), int64(p.facts.Len())} {
		b = pack.Int(b, n)
	}
	b = pack.Int(pack.Int(b, int64(p.state.Review.Rules)), int64(p.state.Review.Need))
	t := &p.turnedAway
	return pack.Int(t.lane.AppendCursor(b), t.links)
}

// Load reads a partition's seen set and facts.
func Load(store storage.Reader, s *partition.State, m Meta) (*Partition, error) {
	p := &Partition{state: s, seen: seenSet{key: m.key}, turnedAway: m.turnedAway}
	s.Review = m.review
	p.candidates = candidates.NewList(s, &p.seen.keyed)
	if m.OldSeen == 0 && m.key == (key{}) { // the partition has never been stored
		return p, nil
	}
	var errOld, errSeen, errPinned, errFacts error
	p.seen.old, errOld = seen.Load(store, s.ID, partition.KeyOldSeen, 0, m.OldSeen)
	p.seen.keyed, errSeen = sieve.Load(store, s.ID, m.seen)
	p.seen.pinned, errPinned = seen.Load(store, s.ID, partition.KeyPinned, 0, 0)
	p.facts, errFacts = facts.Load(store, s.ID, partition.KeyFacts)
	if err := errors.Join(errOld, errSeen, errPinned, errFacts, p.candidates.Load(store), p.turnedAway.destinations.load(store, s.ID)); err != nil {
		return nil, err
	}
	if got, want := p.seen.old.Len()+p.seen.logged()+p.facts.Len(), m.OldSeen+m.seen+m.facts; got != want {
		return nil, fmt.Errorf("%w: the seen set and the facts have %d of their %d members", storage.ErrDamaged, got, want)
	}
	return p, nil
}

// Empty reports that the partition has never had a URL.
func (p *Partition) Empty() bool { return p.InMemory() && p.seen.logged()+p.seen.old.Len() == 0 }

// Flush adds the new fingerprints, facts, candidates and turned-away entries to ops.
func (p *Partition) Flush(ops storage.Ops) storage.Ops {
	var space [16]byte
	ops = p.turnedAway.lane.Flush(ops, append(space[:0], partition.KeyTurnedAway))
	ops = p.turnedAway.destinations.flush(ops)
	ops = p.seen.pinned.Flush(p.seen.keyed.Flush(ops), partition.KeyPinned)
	return p.facts.Flush(p.candidates.Flush(ops), partition.KeyFacts)
}

// Fingerprint names an entry in the history.
func (p *Partition) Fingerprint(e *queue.Entry) uint64 {
	return p.seen.fingerprint(markOf(e), p.seen.name(textOf(e)))
}

// Seen reports whether memory knows that e has been queued before. Trace asks the store too.
func (p *Partition) Seen(e *queue.Entry) bool { return p.seen.has(markOf(e), p.seen.name(textOf(e))) }

// SeenPage reports whether memory knows that url has been queued to be fetched in full.
func (p *Partition) SeenPage(url string) bool {
	n := p.seen.name(url)
	return p.seen.has(markURL, n) || p.seen.isPinned(markURL, n)
}

// Fingerprints returns those under which url may have been queued: in full, then as a link check.
func (p *Partition) Fingerprints(url string) (found []uint64) {
	n := p.seen.name(url)
	for _, m := range []mark{markURL, markChecked} {
		if p.seen.has(m, n) || p.seen.keyed.Spilled() {
			found = append(found, p.seen.fingerprint(m, n))
		}
	}
	return found
}

// IsSitemap reports whether url was named as a sitemap when it was already queued.
func (p *Partition) IsSitemap(url string) bool { return p.seen.isPinned(markSitemap, p.seen.name(url)) }

// IsSeed reports whether the user gave url.
func (p *Partition) IsSeed(url string) bool { return p.facts.Has(facts.Seed, url) }

// IsSeedHop reports whether a seed redirected to url when url was already queued.
func (p *Partition) IsSeedHop(url string) bool { return p.facts.Has(facts.SeedHop, url) }

// LeadsFromSeed reports whether e is a seed, or the target of a seed's redirects.
func (p *Partition) LeadsFromSeed(e *queue.Entry) bool {
	return e.Flags&(queue.Seed|queue.SeedHop) != 0 || e.Extra().Visits == 0 && (p.IsSeed(e.URL) || p.IsSeedHop(e.URL))
}

// IsSeedListed reports whether a sitemap that is a seed lists e, directly or through indexes.
func (p *Partition) IsSeedListed(e *queue.Entry) bool {
	return e.Flags&queue.SeedListed != 0 || e.Kind == model.KindSitemap && p.facts.Has(facts.SeedListed, e.URL)
}

// IsSeedOrigin reports whether the user gave a URL with this origin.
func (p *Partition) IsSeedOrigin(origin string) bool { return p.facts.Has(facts.Origin, origin) }

// AllowsPrivate reports whether host may be dialled at a private address.
func (p *Partition) AllowsPrivate(host string) bool { return p.facts.Has(facts.Private, host) }

// addSeedFacts adds what follows from the flags of a seed, or of a seed's redirect.
func (p *Partition) addSeedFacts(url string, flags queue.Flags) {
	u := urls.Split(url)
	if flags&queue.Seed != 0 {
		p.facts.Add(facts.Seed, url) // first, since the others are parts of it
		p.facts.Add(facts.Origin, u.Origin)
	}
	scope.Widen(&p.facts, url, u)
	if flags&queue.Trusted != 0 {
		p.facts.Add(facts.Private, u.Host)
	}
}
