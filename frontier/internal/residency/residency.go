// Package residency bounds the number of hosts in memory. Past the limit, the hosts that have
// nothing due soon become dormant: only the store has them, and their partition keeps sums.
//
//   - The evictor chooses hosts, and drops them once the store has their whole state.
//   - The sweeper reads through a partition's hosts when one is due, and brings those back.
//   - An entry for a host that is not in memory waits among its partition's arrivals, in the
//     same commit as its page. The placer looks the host up, and queues the entry.
//   - The ledger keeps the sums, as hosts leave and return.
//
// Nothing here waits for the store, and while a node is under the limit nothing here runs.
// Start with [Manager.Advance].
package residency

import (
	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/report"
	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	// DefaultLimit is the number of hosts in memory above which some become dormant.
	DefaultLimit = 50_000
	// readsAtOnce bounds the open reads of the sweeper, and those of the placer. A read waits
	// behind a commit, so on a slow disk this bounds how many hosts can return for each commit.
	readsAtOnce = 16
	// maxPending is the size of the open commit at which the sweeper and the placer wait
	// for a flush, since hosts can leave only after one.
	maxPending = 2 << 20
)

// Parts are what a Manager works with.
type Parts struct {
	Clock     *clock.Clock
	Table     *partition.Table
	Commit    *commit.Builder
	Reads     *reads.Queue
	Scheduler *scheduler.Scheduler
	Cache     *cache.Cache
	Admission *admission.Admission
	Robots    *robotstxt.Requests
	Outcomes  *outcomes.Recorder
	Report    *report.Hosts
}

// Manager joins the parts of this package.
type Manager struct {
	ledger  *ledger
	evictor *evictor
	sweeper *sweeper
	placer  *placer
	reads   *reads.Queue
}

// New returns a Manager that keeps about limit hosts in memory.
func New(limit int, p Parts) *Manager {
	l := &ledger{scheduler: p.Scheduler, report: p.Report, outcomes: p.Outcomes}
	return &Manager{
		ledger: l, reads: p.Reads,
		evictor: &evictor{limit: limit, ledger: l, clock: p.Clock, table: p.Table, commit: p.Commit, reads: p.Reads, scheduler: p.Scheduler, cache: p.Cache},
		sweeper: &sweeper{limit: limit, ledger: l, clock: p.Clock, table: p.Table, commit: p.Commit, reads: p.Reads, scheduler: p.Scheduler, wakeAt: clock.Never},
		placer:  &placer{ledger: l, commit: p.Commit, reads: p.Reads, admission: p.Admission, robots: p.Robots},
	}
}

// Adopt takes on a partition that was just loaded. Its dormant hosts are counted in the background.
func (m *Manager) Adopt(s *partition.State) {
	m.evictor.checkedCommit = 0
	if s.Dormancy.On {
		m.ledger.recount(m.ledger.open(s))
	}
}

// Expect is told that a batch of entries is about to be admitted. A long list of seeds comes
// faster than hosts can leave, so past the limit its entries must wait among the arrivals.
func (m *Manager) Expect(s *partition.State, entries int) {
	const longBatch = 16 // the shorter ones are too many to count the hosts for each
	if e := m.evictor; entries >= longBatch && !s.Dormancy.On && e.table.CountHosts() > e.limit {
		e.startDormancy(s)
	}
}

// Release forgets a partition.
func (m *Manager) Release(id model.Partition) { m.ledger.close(id) }

// Advance asks for the reads that are due. It must follow every other call of the frontier.
func (m *Manager) Advance() {
	m.evictor.advance()
	m.sweeper.wakeAt = clock.Never
	if len(m.ledger.accounts) > 0 {
		m.placer.advance()
		m.sweeper.advance()
	}
}

// WakeAt is when Advance next has a sweep to start, or clock.Never.
func (m *Manager) WakeAt() clock.Instant { return m.sweeper.wakeAt }

// Busy reports whether dormant hosts or arrivals keep the run going, or may.
func (m *Manager) Busy() bool {
	for _, a := range m.ledger.accounts {
		m.ledger.refresh(a)
		if a.sweep != nil && a.sweep.purpose != recalling || !a.state.Dormancy.Arrivals.Empty() {
			return true
		}
	}
	return len(m.ledger.accounts) > 0 && m.ledger.scheduler.DormantActive()
}

// GiveUp is scheduler.GiveUp for the dormant hosts.
func (m *Manager) GiveUp() {
	for _, a := range m.ledger.accounts {
		if !a.counting() && a.state.Dormancy.Work[partition.BudgetLeft].NeverAnswered > 0 {
			a.startSweep(givingUp)
		}
	}
}

// AddMendable adds the Mendable counts of the dormant hosts to sum.
func (m *Manager) AddMendable(sum *status.MendableCounts) {
	for _, a := range m.ledger.accounts {
		outcomes.AddMendable(sum, a.mendable, 1)
	}
}

// Install brings the hosts of a Lookup that has been done into memory.
func (m *Manager) Install(l *partition.Lookup) { m.ledger.install(l) }

// WithHost calls then once s.Knows(name): at once, or else when a read ends. By then the
// partition may be frozen or released, which then must check.
func (m *Manager) WithHost(s *partition.State, name string, then func()) {
	if s.Knows(name) {
		then()
		return
	}
	m.reads.Add(&lookupRead{Lookup: partition.Lookup{State: s, Names: []string{name}}, ledger: m.ledger, then: then})
}

// CountNow counts the dormant hosts that are not yet counted. It waits for the store, so it is for a stopped crawl.
func (m *Manager) CountNow(store storage.Reader) error {
	for _, a := range m.ledger.accounts {
		for m.ledger.refresh(a); a.counting(); {
			r := m.sweeper.nextRead(a)
			if err := r.Do(store); err != nil {
				return err
			}
			r.Apply()
		}
	}
	return nil
}

// lookupRead brings hosts into memory.
type lookupRead struct {
	partition.Lookup
	ledger *ledger
	then   func()
}

func (r *lookupRead) Apply() {
	r.ledger.install(&r.Lookup)
	r.then()
}
