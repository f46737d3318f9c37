package admission

import (
	"unsafe"

	"github.com/dchest/siphash"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// mark says what a member of the seen set stands for. The numbers are stored.
type mark uint64

const (
	markURL      mark = 0  // this URL was queued to be fetched in full
	markTask     mark = 7  // a task has this id
	markChecked  mark = 8  // this URL was queued as a link check; it can still be crawled if the scope grows
	markReturned mark = 9  // a redirect from another host has led back to this URL
	markSitemap  mark = 12 // this URL was named as a sitemap when it was already queued
	markGuessed  mark = 21 // this URL was queued as a guessed favicon; a page that names it still queues it in full

	// markFailureChange+n: this URL has begun or ceased to count as failed more than n times. See retried.go.
	markFailureChange mark = 1 << 32
	// markLossChange+n: this URL's original has been lost, or stored again, more than n times.
	markLossChange mark = 2 << 32
)

// of gives the fingerprint of the mark for the text with a hash.
func (m mark) of(hash uint64) uint64 { return scope.Mix(uint64(m), hash) }

// key is a partition's secret for SipHash. A site that does not know it cannot write a
// link whose fingerprint is that of another site's URL, which would then never be fetched.
// The key is stored with its partition, so it is the same wherever the partition goes.
type key [2]uint64

func (k *key) hash(text []byte) uint64 { return siphash.Hash(k[0], k[1], text) }

func (k *key) hashString(text string) uint64 {
	return k.hash(unsafe.Slice(unsafe.StringData(text), len(text))) // SipHash only reads it
}

// name is a URL or a task's id, hashed for the seen set.
type name struct {
	keyed   uint64
	unkeyed uint64 // 0 unless the partition has an old seen set
}

// seenSet holds the fingerprints of one partition.
type seenSet struct {
	key key
	// old is the seen set of formats 1 and 2, whose hash has no key. Invariant: nothing is
	// ever added to it, so a forged link can at worst make itself count as seen.
	old   seen.Set
	keyed sieve.Set
	// pinned never leaves memory. It has the few marks that are asked for outside admission, where nothing can wait for a batch.
	pinned seen.Set
}

func (s *seenSet) name(text string) name {
	n := name{keyed: s.key.hashString(text)}
	if s.old.Len() > 0 {
		n.unkeyed = urls.FingerprintString(text)
	}
	return n
}

// has may miss a mark that is spilled. See Partition.mayHaveOnDisk.
func (s *seenSet) has(m mark, n name) bool {
	return s.keyed.Has(m.of(n.keyed)) || s.old.Has(m.of(n.unkeyed))
}

// add reports whether the mark is new.
func (s *seenSet) add(m mark, n name) bool {
	return !s.old.Has(m.of(n.unkeyed)) && s.keyed.Add(m.of(n.keyed))
}

// pin is add for a mark that stays in memory.
func (s *seenSet) pin(m mark, n name) bool {
	return !s.old.Has(m.of(n.unkeyed)) && s.pinned.Add(m.of(n.keyed))
}

func (s *seenSet) isPinned(m mark, n name) bool {
	return s.pinned.Has(m.of(n.keyed)) || s.old.Has(m.of(n.unkeyed))
}

// logged counts the keyed members that are loaded with the partition.
func (s *seenSet) logged() int { return s.keyed.Logged() + s.pinned.Len() }

// fingerprint is the number under which the history has the name's record.
func (s *seenSet) fingerprint(m mark, n name) uint64 {
	if old := m.of(n.unkeyed); s.old.Has(old) {
		return old
	}
	return m.of(n.keyed)
}

// Hash, Has and Add implement scope.Values.
func (s *seenSet) Hash(text string) uint64 { return s.key.hashString(text) }
func (s *seenSet) Has(value uint64) bool   { return s.keyed.Has(value) }
func (s *seenSet) Add(value uint64) bool   { return s.keyed.Add(value) }

// markOf is the mark that e leaves once it is queued.
func markOf(e *queue.Entry) mark {
	switch e.Kind {
	case model.KindTask:
		return markTask
	case model.KindCheck:
		return markChecked
	case model.KindRequisite:
		if e.Requisite == model.GuessedFavicon {
			return markGuessed
		}
	}
	return markURL
}

// textOf is what tells e from other entries with its mark.
func textOf(e *queue.Entry) string {
	if e.Kind == model.KindTask {
		return e.TaskID
	}
	return e.URL
}
