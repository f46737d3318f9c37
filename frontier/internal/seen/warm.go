package seen

import "math/bits"

// Warmer brings the slots of coming searches into the cache. A large set misses it at every
// search, and the processor overlaps the misses only in a loop that does nothing else.
type Warmer struct {
	slots [64]*uint64
	count int
	sum   uint64 // keeps the compiler from dropping the loads
}

// Add notes a search.
func (w *Warmer) Add(s *Set, fingerprint uint64) {
	if i, _ := bits.Mul64(fingerprint, uint64(len(s.slots))); i < uint64(len(s.slots)) {
		w.slots[w.count] = &s.slots[i]
		if w.count++; w.count == len(w.slots) {
			w.Load()
		}
	}
}

// Load reads the slots that are noted, and lets go of them.
func (w *Warmer) Load() {
	var sum uint64
	for _, slot := range w.slots[:w.count] {
		sum += *slot
	}
	*w = Warmer{sum: sum}
}
