package page

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// links collects one document's links: resolved, filtered, each once.
type links struct {
	filter     *urls.ParamFilter
	partitions *partitions

	base      urls.Base
	rebased   bool
	routes    bool   // links keep their #/route
	self      uint64 // the document's fingerprint
	origin    string
	partition model.Partition // of origin
	linksLeft int             // how many more links may be added
	bytesLeft int             // what is left of maxResolved
	truncated bool            // a limit was reached; once it is set, no link is added
	seen      set
	url       []byte
	packed    model.Links
	optional  model.Links // the optional requisites; see take
	forward   string      // the first URL given to addForward, other than the document's own
}

// maxResolved bounds the bytes of a document's resolved links, repeats included. Each
// link repeats the base, so the document's size does not bound them.
const maxResolved = 64 << 20

func (l *links) reset(url string, query encoding.Encoding, limit int) {
	l.url = append(l.url[:0], url...)
	url = urls.WithoutRoute(url)
	l.base.Reset(url, query)
	l.self, l.origin, l.partition = urls.Fingerprint(l.url), urls.Split(url).Origin, l.partitions.of(l.url)
	l.rebased, l.linksLeft, l.bytesLeft, l.truncated, l.packed = false, limit, maxResolved, false, l.packed[:0]
	l.forward, l.routes, l.optional = "", false, l.optional[:0]
	l.seen.empty(setSize)
}

func (l *links) rebase(href []byte) {
	l.base.Rebase(href)
	l.rebased = true
}

func (l *links) add(href []byte, kind model.Kind) { l.addAs(href, kind, model.PlainRequisite) }

func (l *links) addRequisite(href []byte, requisite model.RequisiteType) {
	l.addAs(href, model.KindRequisite, requisite)
}

func (l *links) addAs(href []byte, kind model.Kind, requisite model.RequisiteType) {
	if l.truncated {
		return
	}
	routed := l.routes && kind == model.KindPage && (bytes.Contains(href, []byte("#/")) || bytes.Contains(href, []byte("#!/")))
	if !routed && (len(href) == 0 || href[0] == '#') && (!l.rebased || kind == model.KindRequisite) {
		return
	}
	url, ok := l.base.Resolve(l.url[:0], href)
	if !ok {
		return
	}
	l.url = url
	l.bytesLeft -= len(url)
	if l.bytesLeft < 0 {
		l.truncated = true
		return
	}
	url = l.filter.Apply(url)
	if routed {
		url = []byte(urls.WithRoute(string(url), string(href)))
	}
	fingerprint := urls.Fingerprint(url)
	// A URL is kept once for each kind, since the scope may reject it as a link and
	// accept it as a requisite.
	if fingerprint == l.self || !l.seen.add(fingerprint+uint64(kind)+uint64(requisite)<<4) {
		return
	}
	if requisite != model.GuessedFavicon { // the page does not have that link
		if l.linksLeft == 0 {
			l.truncated = true
			return
		}
		l.linksLeft--
	}
	partition := l.partition
	if n := len(l.origin); len(url) <= n || url[n] != '/' || string(url[:n]) != l.origin {
		partition = l.partitions.of(url)
	}
	list := &l.packed
	if requisite.Optional() {
		list = &l.optional
	}
	*list = list.Append(model.Link{URL: url, Fingerprint: fingerprint, Partition: partition, Kind: kind, Requisite: requisite})
}

// addForward adds the target of a refresh that forwards the visitor.
func (l *links) addForward(href []byte) {
	l.add(href, model.KindPage)
	if l.forward != "" {
		return
	}
	if url, ok := l.base.Resolve(l.url[:0], href); ok {
		if url = l.filter.Apply(url); urls.Fingerprint(url) != l.self {
			l.forward = string(url)
		}
	}
}

// take returns a copy of the links. The optional requisites come last, so that a URL which the
// page also names in an ordinary way is queued as that.
func (l *links) take() model.Links {
	if len(l.optional) > 0 {
		return slices.Concat(l.packed, l.optional)
	}
	if len(l.packed) == 0 {
		return nil
	}
	return bytes.Clone(l.packed)
}

// set is a table of fingerprints with linear probing. Unlike a map, it is as cheap
// to empty after a large page as after a small one.
type set struct {
	slots []uint64 // a power of two, at most half full; 0 is free
	count int
	old   []uint64 // the slots while they grow
}

const setSize = 512

func (s *set) empty(size int) {
	s.slots, s.count = slices.Grow(s.slots[:0], size)[:size], 0
	clear(s.slots)
}

// add reports whether key is new.
func (s *set) add(key uint64) bool {
	key = max(key, 1)
	mask := uint64(len(s.slots) - 1)
	i := key & mask
	for ; s.slots[i] != 0; i = (i + 1) & mask {
		if s.slots[i] == key {
			return false
		}
	}
	s.slots[i] = key
	s.count++
	if 2*s.count > len(s.slots) {
		s.old = append(s.old[:0], s.slots...)
		s.empty(4 * len(s.old))
		for _, key := range s.old {
			if key != 0 {
				s.add(key)
			}
		}
	}
	return true
}

// partitions caches urls.PartitionOf, which searches the public suffix list. A slot
// holds the upper 56 bits of an origin's hash and its partition. The hash has a
// random seed, so that no site can name a host that collides with another.
type partitions struct {
	seed  maphash.Seed
	slots []atomic.Uint64
}

func (p *partitions) init() {
	p.seed, p.slots = maphash.MakeSeed(), make([]atomic.Uint64, 1<<14)
}

func (p *partitions) of(url []byte) model.Partition {
	origin := url
	if skip := len("https://"); len(url) > skip {
		if n := bytes.IndexByte(url[skip:], '/'); n >= 0 {
			origin = url[:skip+n+1]
		}
	}
	hash := maphash.Bytes(p.seed, origin)
	slot := &p.slots[hash&uint64(len(p.slots)-1)]
	if entry := slot.Load(); entry>>8 == hash>>8 {
		return model.Partition(entry & 0xFF)
	}
	partition := urls.PartitionOf(urls.Split(string(origin)).Host)
	slot.Store(hash&^0xFF | uint64(partition))
	return partition
}
