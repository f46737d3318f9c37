package seen

import "math/bits"

// Table is a set of fingerprints in memory only. It takes 10 to 15 bytes a member. The zero value is empty.
type Table struct {
	slots []uint64 // open addressing; 0 is a free slot
	count int
}

// Stored is the form in which a Table keeps a fingerprint: 0 counts as 1.
func Stored(fingerprint uint64) uint64 { return max(fingerprint, 1) }

// Part says in which of n equal parts of all fingerprints this one lies.
func Part(fingerprint, n uint64) uint64 {
	part, _ := bits.Mul64(fingerprint, n)
	return part
}

// slot returns where fingerprint is, or where it would go.
func (t *Table) slot(fingerprint uint64) *uint64 {
	i := Part(fingerprint, uint64(len(t.slots)))
	for t.slots[i] != 0 && t.slots[i] != fingerprint {
		i++
		if i == uint64(len(t.slots)) {
			i = 0
		}
	}
	return &t.slots[i]
}

// Has reports whether fingerprint was added.
func (t *Table) Has(fingerprint uint64) bool {
	return len(t.slots) > 0 && *t.slot(Stored(fingerprint)) != 0
}

// Insert reports whether fingerprint is new.
func (t *Table) Insert(fingerprint uint64) bool {
	if (t.count+1)*5 > len(t.slots)*4 {
		t.resize(max(16, len(t.slots)*3/2))
	}
	fingerprint = Stored(fingerprint)
	slot := t.slot(fingerprint)
	if *slot != 0 {
		return false
	}
	*slot = fingerprint
	t.count++
	return true
}

func (t *Table) resize(size int) {
	old := t.slots
	t.slots = make([]uint64, size)
	for _, fingerprint := range old {
		if fingerprint != 0 {
			*t.slot(fingerprint) = fingerprint
		}
	}
}

// Len is the number of members.
func (t *Table) Len() int { return t.count }

// AppendParts appends the members whose Part of n is at least from and below to, in no order.
// It reads only their stretch of the table.
func (t *Table) AppendParts(members []uint64, from, to, n uint64) []uint64 {
	size := uint64(len(t.slots))
	first, last := from*size/n, to*size/n
	for i := first; i < first+size; i++ {
		slot := i
		if slot >= size {
			slot -= size
		}
		switch fingerprint := t.slots[slot]; {
		case fingerprint == 0 && i >= last: // a member never lies beyond a free slot
			return members
		case fingerprint != 0 && Part(fingerprint, n) >= from && Part(fingerprint, n) < to:
			members = append(members, fingerprint)
		}
	}
	return members
}
