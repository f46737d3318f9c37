package seen

import "math/bits"

// Prefetcher brings the slots of coming searches into the processor's cache. A large set misses it at every
// search, and the processor overlaps the misses only in a loop that does nothing else.
type Prefetcher struct {
	slots [64]*uint64
	count int
	sum   uint64 // keeps the compiler from dropping the loads
}

// Add notes a search.
func (p *Prefetcher) Add(s *Set, fingerprint uint64) {
	if i, _ := bits.Mul64(fingerprint, uint64(len(s.slots))); i < uint64(len(s.slots)) {
		p.slots[p.count] = &s.slots[i]
		p.count++
		if p.count == len(p.slots) {
			p.Load()
		}
	}
}

// Load reads the slots that are noted, and lets go of them.
func (p *Prefetcher) Load() {
	var sum uint64
	for _, slot := range p.slots[:p.count] {
		sum += *slot
	}
	*p = Prefetcher{sum: sum}
}
