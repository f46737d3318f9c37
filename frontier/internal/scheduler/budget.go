package scheduler

import (
	"math"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
)

// budget is the node's share of max_pages.
//
// Invariant: a page is leased only while spent+reserved is below allowance, so the limit
// is exact however many leases are open.
type budget struct {
	allowance int64
	spent     int64 // outcomes since New
	reserved  int64 // the sum of the open leases' Cost
	exhausted bool  // as of the last CheckBudget, which the heap agrees with
}

func (b *budget) left() int64 { return b.allowance - b.spent - b.reserved }

// Allow lets pages be leased until Spent reaches limit.
func (s *Scheduler) Allow(limit int64) {
	s.budget.allowance = limit
	s.CheckBudget()
}

// Spend counts pages of h against the budgets. A negative number gives them back.
func (s *Scheduler) Spend(h *partition.Host, pages int64) {
	h.Pages += pages
	h.Partition.Pages += pages
	s.budget.spent += pages
}

// Reserve keeps pages of the budgets for an outcome of h that is still to come. A negative number frees them.
func (s *Scheduler) Reserve(h *partition.Host, pages int64) {
	h.Reserved += pages
	s.budget.reserved += pages
}

// Spent is the number of pages counted since New.
func (s *Scheduler) Spent() int64 { return s.budget.spent }

// BudgetExhausted reports that the allowance is used up.
func (s *Scheduler) BudgetExhausted() bool { return s.budget.exhausted }

// BudgetState is BudgetExhausted as an index.
func (s *Scheduler) BudgetState() partition.BudgetState {
	if s.budget.exhausted {
		return partition.BudgetExhausted
	}
	return partition.BudgetLeft
}

// CheckBudget reschedules every host if the node's budget has run out or come back.
func (s *Scheduler) CheckBudget() {
	exhausted := s.budget.left() <= 0
	if exhausted == s.budget.exhausted {
		return
	}
	s.budget.exhausted = exhausted
	for h := range s.partitions.Hosts {
		s.Update(h)
	}
}

// PagesLeft is the number of pages that may still be leased from h, by its own budget and the node's.
func (s *Scheduler) PagesLeft(h *partition.Host) int64 {
	return min(s.budget.left(), s.ownPagesLeft(h))
}

func (s *Scheduler) ownPagesLeft(h *partition.Host) int64 {
	limit := s.cfg.Crawl.MaxPagesPerHost
	if h.Settings != nil && h.Settings.MaxPages > 0 {
		limit = h.Settings.MaxPages
	}
	if limit <= 0 {
		return math.MaxInt64
	}
	return limit - h.Pages - h.Reserved
}

// LimitKey names the key whose limit h has reached, given that it has no pages left.
func (s *Scheduler) LimitKey(h *partition.Host) string {
	switch {
	case s.budget.left() <= 0:
		return "crawl.max_pages"
	case h.Settings != nil && h.Settings.MaxPages > 0:
		return "max_pages in its [[host]] table"
	}
	return "crawl.max_pages_per_host"
}
