package wire

import "github.com/troupe-crawler/troupe/internal/model"

// SetTotals fills in Counts.
func (r *Report) SetTotals(c model.Counts) {
	r.Counts = nil
	for _, n := range model.Numbers(&c) {
		r.Counts = append(r.Counts, *n)
	}
}

// Totals reads Counts. Those that an older node does not send are 0.
func (r *Report) Totals() (c model.Counts) {
	for i, n := range model.Numbers(&c) {
		if i < len(r.GetCounts()) {
			*n = r.Counts[i]
		}
	}
	return c
}
