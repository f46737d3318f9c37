package cluster

import "github.com/troupe-crawler/troupe/internal/wire"

// pageBudget shares crawl.max_pages among the nodes, as of one set of reports. Every permit
// carries the node's allowance, so an allowance that was lowered lasts no longer than a permit.
type pageBudget struct {
	limit   int64
	reports map[string]*wire.Report // from tracker.currentReports, so perhaps nil
}

// updateAllowance gives a node its share of the pages that are left. Without current
// reports, the node keeps the allowance that it has.
func (b pageBudget) updateAllowance(t *tracker, id string, runners int) {
	own := t.report(id)
	if b.reports == nil || own == nil {
		return
	}
	shares := int64(max(1, runners))
	share := (max(0, b.available(t, id)) + shares - 1) / shares
	switch {
	case own.Totals().Queued == 0:
		share = 0
	case own.Idle && !own.BudgetExhausted:
		share = min(share, 1) // all its queued URLs wait for parked hosts
	}
	t.node(id).allowance = own.Spent + share
}

// available is the part of the limit that is neither used nor allowed to a node other than except.
func (b pageBudget) available(t *tracker, except string) int64 {
	left := b.limit
	for id, r := range b.reports {
		left -= r.Pages
		if id != except {
			left -= max(t.node(id).allowance-r.Spent, r.Totals().InFlight)
		}
	}
	return left
}

// awaited reports whether some node is idle only because its next allowance has not yet arrived.
func (b pageBudget) awaited() bool {
	left, waits := b.limit, false
	for _, r := range b.reports {
		left -= r.Pages
		if queued := r.Totals().Queued > 0; queued && r.BudgetExhausted {
			waits = true
		} else if queued {
			left-- // the node keeps one page for its parked hosts
		}
	}
	return waits && left > 0
}
