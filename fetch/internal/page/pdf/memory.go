package pdf

import "github.com/troupe-crawler/troupe/fetch/internal/extract/budget"

// memory is the memory of one sandbox. It implements experimental.LinearMemory.
//
// Where it can, it lies in one mapping outside Go's heap. It then grows without being
// copied, and goes back to the system at once, not at some later garbage collection.
type memory struct {
	meter   *budget.Meter
	counted int    // the size that meter knows of
	mapping []byte // nil where the system gives none
	bytes   []byte
}

// newMemory counts what a sandbox needs to start, since a sandbox that is refused its first
// memory cannot fail cleanly. The memory can grow to most bytes without a copy.
func newMemory(meter *budget.Meter, most int) (*memory, error) {
	if err := meter.Use(sandboxMemory); err != nil {
		return nil, err
	}
	mapping := mapMemory(most)
	return &memory{meter: meter, counted: sandboxMemory, mapping: mapping, bytes: mapping[:0]}, nil
}

// Reallocate returns nil if the budget refuses, which PDFium sees as a lack of memory.
func (m *memory) Reallocate(wanted uint64) []byte {
	size := int(wanted)
	mustCopy := size > cap(m.bytes)
	if growth := size - m.counted; growth > 0 && len(m.bytes) > 0 {
		if mustCopy {
			growth *= 2 // the old and the new bytes exist together
		}
		if m.meter.Use(growth) != nil {
			return nil
		}
		m.counted = size
	}
	if mustCopy {
		m.bytes = append(make([]byte, 0, size), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

// Free does nothing, since it may be called while a call that is being killed still runs.
func (m *memory) Free() {}

// release may be called only when no call in the sandbox runs, and none will.
func (m *memory) release() {
	if m.mapping != nil {
		unmapMemory(m.mapping)
	}
}
