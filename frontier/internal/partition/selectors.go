package partition

import (
	"encoding/json"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Selectors counts what the selectors of the [extract] settings have found in a partition's pages.
//
// Invariant: the counts change in the commit that has the page's outcome, so no crash or failover counts a page twice.
type Selectors struct {
	Counts    []status.SelectorCounts
	unflushed bool
}

// Add adds the counts of one page. The caller touches the partition.
func (s *Selectors) Add(page []status.SelectorCounts) {
	s.Counts, s.unflushed = status.AddSelectors(s.Counts, page...), true
}

// Flush adds the counts to ops, if they have changed.
func (s *Selectors) Flush(ops storage.Ops) storage.Ops {
	if !s.unflushed {
		return ops
	}
	s.unflushed = false
	value, _ := json.Marshal(s.Counts) // plain values
	return ops.Put([]byte{KeySelectors}, value)
}

// Load reads the counts.
func (s *Selectors) Load(store storage.Reader, p model.Partition) error {
	value, err := store.Get(p, []byte{KeySelectors})
	if value == nil || err != nil {
		return err
	}
	return json.Unmarshal(value, &s.Counts)
}
