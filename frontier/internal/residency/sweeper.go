package residency

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	sweepStep = 512 // hosts in one read
	// lead is how long before a dormant host's turn its sweep starts.
	lead = 250 * time.Millisecond
	// While the node has other work, two sweeps of a partition start this far apart for each
	// dormant host of the node. So sweeping takes a fixed small share of the time.
	gapPerHost = 20 * time.Microsecond
	// overLimit is how far hosts that cannot leave may take a node over twice its limit before recalls wait.
	overLimit = 10_000
)

// lookAhead is how soon a host's turn must be for the host to stay in memory, or to be
// read ahead by a sweep. It spans two gaps, so that the host does not wait for the next sweep.
func lookAhead(dormantHosts int64) time.Duration {
	return 10*time.Second + 2*gapPerHost*time.Duration(dormantHosts)
}

// sweep is one pass over the records of a partition's hosts, in the order of their names.
// It needs no index on disk, which every change of the settings would outdate.
type sweep struct {
	purpose purpose
	after   string // the last name that it has passed
	reading bool
}

type purpose uint8

const (
	recalling purpose = iota // brings back the hosts that are due
	counting                 // makes the ledger's sums
	givingUp                 // brings back the hosts that have never answered, and fails their URLs
)

// sweeper runs the sweeps.
type sweeper struct {
	limit     int
	ledger    *ledger
	clock     *clock.Clock
	table     *partition.Table
	commit    *commit.Builder
	reads     *reads.Queue
	scheduler *scheduler.Scheduler

	reading int
	first   int           // the account to look at first, so that partitions take turns
	wakeAt  clock.Instant // when the next sweep is to start
	// recalled are the hosts that came back because they were due, oldest first. Each is
	// pinned until it has had its turn, and sweeps wait while there are many. So hosts
	// come back as fast as they are served, and none leaves again for nothing.
	recalled []recalledHost
}

type recalledHost struct {
	host   *partition.Host
	wakeAt clock.Instant
}

func (w *sweeper) advance() {
	w.unpinServed()
	accounts, budget := w.ledger.accounts, w.scheduler.BudgetState()
	if w.reading >= readsAtOnce || w.commit.Pending() >= maxPending {
		return
	}
	mayRecall := len(w.recalled) <= w.limit/4 && w.table.CountHosts() < 2*w.limit+overLimit
	for i := 0; i < len(accounts) && w.reading < readsAtOnce; i++ {
		a := accounts[(w.first+i)%len(accounts)]
		w.ledger.refresh(a)
		recalls := mayRecall && a.state.Gate.Fetch
		if a.sweep == nil && recalls && a.wakeAt[budget] != clock.Never {
			w.startIfDue(a, a.wakeAt[budget].Add(-lead))
		}
		if s := a.sweep; s != nil && !s.reading && (recalls || s.purpose != recalling) {
			w.reads.Add(w.nextRead(a))
		}
	}
}

func (w *sweeper) startIfDue(a *account, at clock.Instant) {
	if w.scheduler.Active() > 0 || w.scheduler.Leased() > 0 {
		at = max(at, a.nextSweepAt)
	}
	if now := w.clock.Now(); at > now {
		w.wakeAt = min(w.wakeAt, at)
	} else {
		a.startSweep(recalling)
		a.nextSweepAt = now.Add(gapPerHost * time.Duration(w.ledger.hosts))
	}
}

func (w *sweeper) unpinServed() {
	for len(w.recalled) > 0 {
		h := w.recalled[0].host
		if h.Leased == 0 && h.Schedule.WakeAt <= w.recalled[0].wakeAt && h.Partition.Gate.Fetch && !h.Partition.Released {
			return
		}
		h.Residence.Pins--
		w.recalled[0], w.recalled = recalledHost{}, w.recalled[1:]
	}
}

func (w *sweeper) nextRead(a *account) *sweepRead {
	a.sweep.reading = true
	w.reading++
	r := &sweepRead{sweeper: w, account: a, sweep: a.sweep, after: a.sweep.after, limit: sweepStep}
	if a.sweep.purpose == recalling {
		r.limit = min(sweepStep, 1+w.limit/4)
	}
	return r
}

// sweepRead is one step of a sweep.
type sweepRead struct {
	sweeper *sweeper
	account *account
	sweep   *sweep
	after   string
	limit   int
	run     partition.StoredHosts
}

func (r *sweepRead) Do(store storage.Reader) (err error) {
	r.run, err = r.account.state.ReadHosts(store, r.after, r.limit)
	return err
}

func (r *sweepRead) Apply() {
	w, a := r.sweeper, r.account
	if !a.state.Released {
		w.ledger.refresh(a)
	}
	if a.sweep != r.sweep {
		w.reading--
		return
	}
	wanted := w.pass(a, r.run.Hosts)
	if r.run.More {
		r.sweep.after = r.run.Last()
	}
	if len(wanted) == 0 {
		r.end()
		return
	}
	w.reads.Add(&lookupRead{Lookup: partition.Lookup{State: a.state, Names: wanted}, ledger: w.ledger, then: func() {
		if !a.state.Released {
			w.takeReturned(a.state, wanted, r.sweep.purpose)
		}
		r.end()
	}})
}

func (r *sweepRead) end() {
	w, a := r.sweeper, r.account
	w.reading--
	r.sweep.reading = false
	if a.sweep == r.sweep && !r.run.More {
		a.sweep = nil
		w.first++
		if r.sweep.purpose == counting {
			w.ledger.report.Invalidate()
		}
	}
}

// pass takes the dormant ones among a run of hosts, and returns the names of those that are to come back.
func (w *sweeper) pass(a *account, hosts []*partition.Host) (wanted []string) {
	now, budget, room := w.clock.Now(), w.scheduler.BudgetState(), w.limit-w.table.CountHosts()
	for _, h := range hosts {
		if a.state.Host(h.Name) != nil {
			continue
		}
		w.scheduler.Prepare(h)
		o, comesBack := w.ledger.outlooks(h), false
		switch at := o[budget].WakeAt; a.sweep.purpose {
		case counting:
			w.ledger.count(a, h, &o, 1)
		case givingUp:
			comesBack = o[partition.BudgetLeft].Work.NeverAnswered > 0
		case recalling:
			comesBack = at <= now.Add(lead) || at <= now.Add(lookAhead(w.ledger.hosts)) && len(wanted) < room
		}
		if comesBack {
			wanted = append(wanted, h.Name)
		} else {
			w.ledger.watch(a, h, &o)
		}
	}
	return wanted
}

func (w *sweeper) takeReturned(s *partition.State, names []string, p purpose) {
	for _, name := range names {
		switch h := s.Host(name); {
		case p == givingUp:
			w.scheduler.GiveUpHost(h)
		case h.Schedule.WakeAt <= w.clock.Now().Add(lead):
			h.Residence.Pins++
			w.recalled = append(w.recalled, recalledHost{h, h.Schedule.WakeAt})
		}
	}
}
