package residency

import (
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/report"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

// ledger keeps the sums over the dormant hosts. None is stored, since the settings decide them.
type ledger struct {
	scheduler *scheduler.Scheduler
	report    *report.Hosts
	outcomes  *outcomes.Recorder

	accounts    []*account // of the partitions whose hosts may be dormant
	byPartition [model.Partitions]*account
	hosts       int64 // the sum of the accounts' hosts
}

// account is one partition's part of the ledger.
//
// Invariant: the sums here, in state.Dormancy.Work and in the report have each dormant host
// once. While a sweep counts the hosts, they have only those that the sweep has passed.
type account struct {
	state    *partition.State
	rules    scheduler.PassRules // under which the sums were made
	hosts    int64
	mendable status.MendableCounts
	// wakeAt is no later than the first turn of a dormant host. During a sweep it
	// leaves out the hosts that the sweep has yet to reach.
	wakeAt [partition.BudgetStates]clock.Instant

	sweep       *sweep // nil between two
	nextSweepAt clock.Instant
	placing     bool // a read of its arrivals is open
}

func (a *account) counting() bool { return a.sweep != nil && a.sweep.purpose == counting }

func (a *account) covers(h *partition.Host) bool { return !a.counting() || h.Name <= a.sweep.after }

// startSweep replaces the sweep that is under way, if any.
func (a *account) startSweep(p purpose) {
	a.sweep, a.wakeAt = &sweep{purpose: p}, [...]clock.Instant{clock.Never, clock.Never}
}

// open starts the account of a partition that has no dormant host yet.
func (l *ledger) open(s *partition.State) *account {
	a := &account{state: s, rules: l.scheduler.PassRules(s), wakeAt: [...]clock.Instant{clock.Never, clock.Never}}
	l.accounts, l.byPartition[s.ID] = append(l.accounts, a), a
	return a
}

func (l *ledger) close(id model.Partition) {
	if a := l.byPartition[id]; a != nil {
		l.hosts -= a.hosts
		l.accounts, l.byPartition[id] = slices.DeleteFunc(l.accounts, func(other *account) bool { return other == a }), nil
		a.sweep = nil
		l.report.ForgetDormant(id)
	}
}

// refresh counts a partition's dormant hosts anew if a pass over all pages has changed what they would do.
func (l *ledger) refresh(a *account) {
	if a.rules != l.scheduler.PassRules(a.state) {
		l.recount(a)
	}
}

func (l *ledger) recount(a *account) {
	l.hosts -= a.hosts
	a.rules, a.hosts, a.mendable = l.scheduler.PassRules(a.state), 0, status.MendableCounts{}
	clear(a.state.Dormancy.Work[:])
	l.report.ForgetDormant(a.state.ID)
	a.startSweep(counting)
}

func (l *ledger) outlooks(h *partition.Host) (o report.Outlooks) {
	for budget := range partition.BudgetStates {
		o[budget] = l.scheduler.Outlook(h, budget)
	}
	return o
}

// count adds a dormant host to the sums, or with sign -1 takes it out.
func (l *ledger) count(a *account, h *partition.Host, o *report.Outlooks, sign int64) {
	a.hosts += sign
	l.hosts += sign
	for budget := range o {
		a.state.Dormancy.Work[budget].Add(o[budget].Work, sign)
	}
	outcomes.AddMendable(&a.mendable, l.outcomes.Mendable(h), sign)
	l.report.CountDormant(h, o, sign)
}

// watch notes when a host that stays dormant is due, and how it ranks.
func (l *ledger) watch(a *account, h *partition.Host, o *report.Outlooks) {
	for budget := range o {
		a.wakeAt[budget] = min(a.wakeAt[budget], o[budget].WakeAt)
	}
	l.report.RankDormant(h, o)
}

// leave makes a host dormant. The caller then calls its partition's DropDormant.
func (l *ledger) leave(h *partition.Host) {
	a := l.byPartition[h.Partition.ID]
	l.refresh(a)
	l.scheduler.Leave(h)
	outcomes.AddMendable(&a.state.Counts.Mendable, l.outcomes.Mendable(h), -1)
	if a.covers(h) {
		o := l.outlooks(h)
		l.count(a, h, &o, 1)
		l.watch(a, h, &o)
	}
}

// install brings the hosts of a Lookup into memory, unless their partition has been released.
func (l *ledger) install(lookup *partition.Lookup) {
	a := l.byPartition[lookup.State.ID]
	if a == nil || lookup.State.Released {
		return
	}
	l.refresh(a)
	lookup.Apply(func(h *partition.Host) {
		l.scheduler.Prepare(h)
		if a.covers(h) {
			o := l.outlooks(h)
			l.count(a, h, &o, -1)
		}
		outcomes.AddMendable(&a.state.Counts.Mendable, l.outcomes.Mendable(h), 1)
		l.scheduler.Return(h)
	})
}
