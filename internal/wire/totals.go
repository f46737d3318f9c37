package wire

import "github.com/troupe-crawler/troupe/internal/status"

// SetTotals fills in Counts.
func (r *Report) SetTotals(c status.Counts) {
	r.Counts = nil
	for _, n := range status.Numbers(&c) {
		r.Counts = append(r.Counts, *n)
	}
}

// Totals reads Counts. Those that an older node does not send are 0.
func (r *Report) Totals() (c status.Counts) {
	for i, n := range status.Numbers(&c) {
		if i < len(r.GetCounts()) {
			*n = r.Counts[i]
		}
	}
	return c
}
