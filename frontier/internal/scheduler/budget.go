package scheduler

import (
	"math"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// budget is the node's share of max_pages, and each host's own limit.
//
// Invariant: a page is leased only while spent+reserved is below allowance, so the limit
// is exact however many leases are open.
type budget struct {
	cfg *settings.Config

	allowance int64
	spent     int64 // outcomes since New
	reserved  int64 // the sum of the open leases' Cost
	exhausted bool  // as of the last CheckBudget, which the heap agrees with
}

func (b *budget) left() int64 { return b.allowance - b.spent - b.reserved }

// Spend counts pages of h against the budgets. A negative number gives them back.
func (b *budget) Spend(h *partition.Host, pages int64) {
	h.Pages += pages
	h.Partition.Pages += pages
	b.spent += pages
}

// Reserve keeps pages of the budgets for an outcome of h that is still to come. A negative number frees them.
func (b *budget) Reserve(h *partition.Host, pages int64) {
	h.Reserved += pages
	b.reserved += pages
}

// Spent is the number of pages counted since New.
func (b *budget) Spent() int64 { return b.spent }

// BudgetExhausted reports that the allowance is used up.
func (b *budget) BudgetExhausted() bool { return b.exhausted }

// BudgetState is BudgetExhausted as an index.
func (b *budget) BudgetState() partition.BudgetState {
	if b.exhausted {
		return partition.BudgetExhausted
	}
	return partition.BudgetLeft
}

// PagesLeft is the number of pages that may still be leased from h, by its own budget and the node's.
func (b *budget) PagesLeft(h *partition.Host) int64 {
	return min(b.left(), b.ownPagesLeft(h))
}

func (b *budget) ownPagesLeft(h *partition.Host) int64 {
	limit := b.cfg.Crawl.MaxPagesPerHost
	if h.Settings != nil && h.Settings.MaxPages > 0 {
		limit = h.Settings.MaxPages
	}
	if limit <= 0 {
		return math.MaxInt64
	}
	return limit - h.Pages - h.Reserved
}

// LimitKey names the key whose limit h has reached, given that it has no pages left.
func (b *budget) LimitKey(h *partition.Host) string {
	switch {
	case b.left() <= 0:
		return "crawl.max_pages"
	case h.Settings != nil && h.Settings.MaxPages > 0:
		return "max_pages in its [[host]] table"
	}
	return "crawl.max_pages_per_host"
}
