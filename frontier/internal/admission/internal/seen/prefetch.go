package seen

// Prefetcher brings the slots of coming searches into the processor's cache. A large set misses it at every
// search, and the processor overlaps the misses only in a loop that does nothing else.
type Prefetcher struct {
	slots [64]*uint64
	count int
	sum   uint64 // keeps the compiler from dropping the loads
}

// Add notes a search.
func (p *Prefetcher) Add(s *Set, fingerprint uint64) {
	if slots := s.table.slots; len(slots) > 0 {
		p.slots[p.count] = &slots[Part(fingerprint, uint64(len(slots)))]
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
