package core

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// reporter tells the Heartbeat how the Frontier is: at every interval, and at once
// when the leader waits for the news.
type reporter struct {
	nextAt   time.Time
	last     news
	progress uint64
	outbox   int64 // as last reported

	walkedAt uint64 // the ticket as of which stranded and hopeless hold
	broke    bool   // and the budget
	stranded int64
	hopeless bool
}

type news struct {
	version, round, changes     uint64
	yielded, synced             int
	seeded, loaded, idle, broke bool
}

func (k *Keeper) idle() bool {
	return k.outstanding == 0 && k.commits == 0 && k.frontier.Pending() == 0 && (k.opts.Held == nil || !k.opts.Held()) &&
		!k.courier.busy() && !k.frontier.Busy() && k.loaded && k.secured() >= k.durable
}

// stranded walks the hosts of an idle Frontier, once for each change.
func (k *Keeper) stranded() (urls int64, hopeless bool) {
	if r := &k.reporter; r.walkedAt != k.durable || r.broke != k.frontier.Broke() {
		r.walkedAt, r.broke = k.durable, k.frontier.Broke()
		r.stranded, r.hopeless = k.frontier.Stranded()
	}
	return k.reporter.stranded, k.reporter.hopeless
}

func (k *Keeper) report(now time.Time) {
	r := &wire.Report{
		Frontier: k.opts.Incarnation, Round: k.orders.Round, Changes: k.durable, Progress: k.reporter.progress,
		Seeded: k.courier.seeded(), Loaded: k.loaded, Idle: k.idle(), BudgetExhausted: k.frontier.Broke(),
	}
	if g := k.orders.Group; g != nil && !k.solo() {
		r.Version = g.Version
		for _, p := range k.moving {
			h := &k.parts[p]
			if h.gate.Frozen && k.replicator.SecuredIn(p) >= max(h.frozenAt, 1) {
				r.HandedOver = append(r.HandedOver, uint32(p))
			}
			if learner := g.Parts[p].Learner; learner != "" && k.replicator.Synced(p, learner) {
				r.Synced = append(r.Synced, uint32(p))
			}
		}
		r.Lag = k.replicator.Lag()
	}
	latest := news{r.Version, r.Round, 0, len(r.HandedOver), len(r.Synced), r.Seeded, r.Loaded, r.Idle, r.BudgetExhausted}
	if r.Idle {
		latest.changes = r.Changes
		r.ParkedUrls, r.NeverAnswered = k.stranded()
	}
	if latest == k.reporter.last && now.Before(k.reporter.nextAt) {
		return
	}
	k.reporter.last, k.reporter.nextAt = latest, now.Add(k.cfg.Cluster.Heartbeat)
	totals := k.frontier.Totals()
	r.Pages, r.Spent, r.Outbox = totals.Pages, totals.Spent, totals.Outbox
	k.reporter.outbox = totals.Outbox
	r.SetTotals(totals.Counts)
	r.Due = k.outstanding > 0 || k.commits > 0 || k.due(now) && k.mayLease
	k.out.local(ToHeartbeat, r)
}

func (k *Keeper) due(now time.Time) bool {
	at := k.frontier.WakeAt()
	return !at.IsZero() && !at.After(now)
}

// Status is this node's part of the crawl's. Its one NodeStatus has what only the Frontier knows.
func (k *Keeper) Status(now time.Time) status.Status {
	s := k.frontier.Report(now)
	node := status.NodeStatus{ID: k.opts.Node, Outbox: k.reporter.outbox}
	if s.State = status.Forming; k.orders.Group != nil {
		s.State = k.orders.Group.State()
	}
	if !k.solo() {
		node.Lag = k.replicator.Lag() + int64(k.frontier.Pending()) // followers lack the open commit too
	} else if k.stop.ended.Finished {
		s.State = status.Finished
	} else if k.stop.begun() {
		s.State = status.Stopping
	}
	switch s.Nodes = []status.NodeStatus{node}; {
	case k.frontier.Full() || k.commits > 0 && now.Sub(k.busySince) > time.Second:
		s.LimitedBy = status.ByDisk
	case k.lagging():
		s.LimitedBy = status.ByPeer
	case s.State != status.Running || !k.frontier.Busy():
		s.LimitedBy = status.ByNothing
	case k.due(now) && k.outstanding >= int(k.capacity):
		s.LimitedBy = status.BySlots
	default:
		s.LimitedBy = status.ByPoliteness
	}
	return s
}
