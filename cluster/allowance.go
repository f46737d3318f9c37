package cluster

import "github.com/troupe-crawler/troupe/internal/wire"

// starved reports whether an idle node only waits for its share of max_pages, which may be on its way.
func (l *Leader) starved(reports map[string]*wire.Report) bool {
	left, waits := l.limits.Crawl.MaxPages, false
	for _, r := range reports {
		left -= r.Pages
		if queued := r.Totals().Queued > 0; queued && r.BudgetExhausted {
			waits = true
		} else if queued {
			left-- // it keeps one for its parked hosts
		}
	}
	return waits && left > 0
}

// unallowed is the part of max_pages that is neither used nor promised to a node other than except.
func (l *Leader) unallowed(reports map[string]*wire.Report, except string) int64 {
	left := l.limits.Crawl.MaxPages
	for id, r := range reports {
		if left -= r.Pages; id != except {
			left -= max(l.nodes[id].allowance-r.Spent, r.Totals().InFlight)
		}
	}
	return left
}

// allow gives a node its share of the pages that max_pages still permits. Every
// permit carries one, so a share that has been taken back lasts no longer than a permit.
func (l *Leader) allow(m *member, grant *wire.Grant) {
	if l.limits.Crawl.MaxPages == 0 {
		return
	}
	own, reports := m.beat.GetReport(), l.reports()
	if reports == nil || own == nil {
		grant.Frontier, grant.Allowance = own.GetFrontier(), m.allowance
		return
	}
	runners := int64(max(1, len(l.group.runners())))
	share := (max(0, l.unallowed(reports, m.beat.Node)) + runners - 1) / runners
	switch {
	case own.Totals().Queued == 0:
		share = 0
	case own.Idle && !own.BudgetExhausted:
		share = min(share, 1) // what it has queued is parked
	}
	m.allowance = own.Spent + share
	grant.Frontier, grant.Allowance = own.Frontier, m.allowance
}
