package admission

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// Formats 1 and 2 kept facts in the seen set, as hashes without a key, under these marks.
const (
	oldSeed    mark = 4
	oldPrivate mark = 6
	oldSeedHop mark = 10
)

// oldFact is a fact that the old seen set seems to have.
type oldFact struct {
	url   string
	flags queue.Flags // what it would make of that URL
}

// RecoverFacts finds the exact facts of a partition in format 1 or 2. each must call its
// argument for every entry that the partition has queued or finished, and may be run twice.
//
// Most facts follow from the flags of those entries. But a seed that was given when its
// URL was already known left only hashes. Those are believed unless a link accounts for
// them, so a fact that a link forged under the old format does not survive. One that a
// seed's redirect forged there can: a redirect that a rule refused added hashes and left no entry.
func (p *Partition) RecoverFacts(each func(visit func(*queue.Entry)) error) error {
	unflagged := map[uint64]oldFact{}
	note := func(m mark, text string, fact oldFact) bool {
		fingerprint := m.of(urls.FingerprintString(text))
		found := p.seen.old.Has(fingerprint)
		if found {
			unflagged[fingerprint] = fact
		}
		return found
	}
	err := each(func(e *queue.Entry) {
		if e.Flags&(queue.Seed|queue.SeedHop) != 0 {
			p.addSeedFacts(e.URL, e.Flags)
		}
		note(oldSeedHop, e.URL, oldFact{e.URL, queue.SeedHop})
		seed := e.Flags&queue.Seed != 0 || note(oldSeed, e.URL, oldFact{e.URL, queue.Seed})
		if seed && e.Flags&queue.Trusted == 0 {
			note(oldPrivate, urls.Split(e.URL).Host, oldFact{e.URL, queue.Trusted})
		}
	})
	if err != nil || len(unflagged) == 0 {
		return err
	}
	err = each(func(e *queue.Entry) {
		hash := urls.FingerprintString(textOf(e))
		for _, m := range [...]mark{markOf(e), markURL, markReturned, markSitemap} {
			delete(unflagged, m.of(hash))
		}
		values, n := scope.QueryValues(urls.FingerprintString, urls.Split(e.URL))
		for _, value := range values[:n] {
			delete(unflagged, value)
		}
	})
	p.addOldFacts(slices.Collect(maps.Values(unflagged)))
	return err
}

func (p *Partition) addOldFacts(found []oldFact) {
	// Seeds go first, since only a seed's host can be trusted. The order is fixed so that the stored log is too.
	slices.SortFunc(found, func(a, b oldFact) int { return cmp.Or(cmp.Compare(a.flags, b.flags), cmp.Compare(a.url, b.url)) })
	for _, fact := range found {
		switch host := urls.Split(fact.url).Host; fact.flags {
		case queue.Seed:
			p.addSeedFacts(fact.url, queue.Seed)
		case queue.SeedHop:
			p.addSeedFacts(fact.url, queue.SeedHop)
			p.facts.Add(facts.SeedHop, fact.url)
		case queue.Trusted:
			if p.IsSeed(fact.url) {
				p.facts.Add(facts.Private, host)
			}
		}
	}
}
