package cluster

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// LeaderOptions describe the node that leads.
type LeaderOptions struct {
	ID          string
	Incarnation uint64
	Config      settings.Config
	Cold        bool // this process has not yet seen the cluster at work, so the others may still be starting
	Alone       bool // the operator has declared every other node lost, with [Recover]
	// Predecessor is the node that led before, if that is known, and LastConfirmed is [Mesh.LastConfirmed].
	// Every permit in force runs from before that time.
	Predecessor   string
	LastConfirmed time.Time
}

// Leader changes the group's state and grants permits, while its node leads raft.
// All that it knows of other nodes comes from their heartbeats.
type Leader struct {
	opts       LeaderOptions
	electedAt  time.Time
	resignedAt time.Time // when it last asked to transfer the leadership

	state       groupStates
	tracker     tracker
	requests    permitRequests
	links       linkMonitor
	placer      placer
	termination terminationDetector

	out Decisions // collected for the next Decide
}

// groupStates are the committed state and the states that are on their way to follow it.
type groupStates struct {
	committed *Group          // nil until the first state is committed
	encoded   []byte          // committed, as grants carry it
	config    settings.Config // this node's settings, with those of committed in their place
	// Invariant: at most one proposal is under way, so each state is made from the one before.
	proposed *Group
	// commanded is the next proposal, if an operator's command has already changed it.
	commanded *Group
	// scratch is reused by each look for changes, since most find none.
	scratch Group
}

// Decisions are what a Leader wants done.
type Decisions struct {
	Verify  bool     // check with raft that this node still leads, then call Verified
	Propose []byte   // an encoded Group: commit it, then call Committed
	Voters  []string // if not nil, pass these to [Mesh.SetVoters]
	Resign  bool     // another node would lead better: call [Mesh.TransferLeadership]
	Grants  []Addressed[*wire.Grant]
}

// Addressed is a message for a node.
type Addressed[M any] struct {
	To      string
	Message M
}

// NewLeader starts to lead from the latest committed state, which is nil in a new cluster.
func NewLeader(now time.Time, o LeaderOptions, g *Group) *Leader {
	l := &Leader{
		opts: o, electedAt: now,
		tracker:     tracker{nodes: map[string]*trackedNode{}, recentFor: o.Config.Cluster.Permit / 2},
		links:       linkMonitor{wait: o.Config.Cluster.Permit, leader: o.ID, needsWorkers: o.Config.Workers.Count == 0, electedAt: now},
		termination: terminationDetector{round: uint64(now.UnixNano())}, // unlike any round of an earlier leader
	}
	if g != nil {
		l.setCommitted(g)
	}
	return l
}

func (l *Leader) setCommitted(g *Group) {
	if old := l.state.committed; old == nil || old.SettingsHash != g.SettingsHash {
		l.state.config, _ = g.Settings.Apply(l.opts.Config) // the Heartbeat actor reports settings that cannot be read
	}
	l.state.committed, l.state.encoded = g, g.encode()
	l.tracker.inherit(l.electedAt, g.Permit, &l.opts)
	l.placer.stable = false
	l.termination.restart()
	if !l.opts.Alone {
		l.out.Voters = nil
		for _, s := range g.Seats {
			if s.Role != status.Worker {
				l.out.Voters = append(l.out.Voters, s.ID)
			}
		}
	}
}

// Beat takes a node's heartbeat, which is also its request for a permit.
func (l *Leader) Beat(now time.Time, b *wire.Beat) {
	n, g := l.tracker.node(b.Node), l.state.committed
	otherCrawl := g != nil && b.Crawl != "" && b.Crawl != g.Crawl
	if n.overtaken(b) || otherCrawl {
		return
	}
	n.recordBeat(now, b)
	l.requests.add(b)
}

// Verified ends the check that Decisions.Verify asked for. If this node still leads,
// the heartbeats that arrived before the check are answered with permits.
func (l *Leader) Verified(now time.Time, leads bool) {
	checked := l.requests.endCheck()
	if !leads {
		return
	}
	for _, b := range checked {
		l.addPermit(now, b, l.answer(now, b))
	}
}

// Committed tells the Leader that its proposal is committed. If the proposal failed,
// the caller must drop the Leader instead.
func (l *Leader) Committed(now time.Time) {
	if l.opts.Alone && len(l.state.proposed.Seats) == 1 {
		l.opts.Alone = false
	}
	l.setCommitted(l.state.proposed)
	l.state.proposed = nil
	l.placer.batchUntil = now.Add(l.opts.Config.Cluster.Heartbeat / 8)
	l.broadcast(now)
}

// broadcast sends the latest state and round to the nodes without waiting for their next heartbeats. It renews no permit.
func (l *Leader) broadcast(now time.Time) {
	for _, id := range l.tracker.ids() {
		if l.tracker.heardRecently(now, id) {
			l.answer(now, l.tracker.node(id).beat)
		}
	}
}

// answer queues a grant without a permit, in answer to a heartbeat, and returns it.
func (l *Leader) answer(now time.Time, b *wire.Beat) *wire.Grant {
	g := l.state.committed
	grant := &wire.Grant{
		Node: l.opts.ID, Incarnation: b.Incarnation, Version: g.Version, Round: l.termination.round,
		GiveUp: l.termination.giveUp, Ended: l.runEnded(), Silence: l.tracker.silences(now), Writers: l.tracker.writers(g),
		Finishing: l.termination.finishing,
	}
	if b.Version < g.Version {
		grant.Group = l.state.encoded
	}
	l.out.Grants = append(l.out.Grants, Addressed[*wire.Grant]{b.Node, grant})
	return grant
}

// addPermit puts a permit in the answer to a live member's heartbeat.
func (l *Leader) addPermit(now time.Time, b *wire.Beat, grant *wire.Grant) {
	g, proposed, n := l.state.committed, l.state.proposed, l.tracker.node(b.Node)
	// A node that the proposal marks dead gets no permit: its partitions are about to move.
	if !g.alive(b.Node) || proposed != nil && !proposed.alive(b.Node) || l.shutOut(g, b.Node) {
		return
	}
	length := min(g.Permit, l.opts.Config.Cluster.Permit)
	grant.Permit = &wire.Permit{From: b.SentAt, Length: int64(length), Epochs: g.epochs(b.Node)}
	n.recordPermit(now, length)
	if limit := l.state.config.Crawl.MaxPages; limit != 0 {
		budget := pageBudget{limit: limit, reports: l.tracker.currentReports(g)}
		budget.updateAllowance(&l.tracker, b.Node, len(g.runners()))
		grant.Frontier, grant.Allowance = n.beat.GetReport().GetFrontier(), n.allowance
	}
}

// shutOut reports whether a node must count as dead though its heartbeats arrive: it is the
// excluded end of a broken link, or its folder is stale. It gets no permit, so its
// partitions fail over as those of a dead node do.
func (l *Leader) shutOut(g *Group, id string) bool {
	return g.excluded(id) || l.tracker.report(id).GetStale()
}

// isolatedFor is how long the leader has heard from no other runner or backup, or 0 if it
// expects none. Raft needs a majority, so if this lasts, the fault is with the leader's own port.
func (l *Leader) isolatedFor(now time.Time) time.Duration {
	expected := slices.ContainsFunc(l.state.committed.Seats, func(s Seat) bool { return s.ID != l.opts.ID && s.Role != status.Worker })
	if !expected || l.opts.Alone {
		return 0
	}
	heardAt := l.electedAt
	for id, n := range l.tracker.nodes {
		if id != l.opts.ID && n.beat != nil && !n.beat.WorkerOnly && n.heardAt.After(heardAt) {
			heardAt = n.heardAt
		}
	}
	return now.Sub(heardAt)
}

// resignDue reports whether to transfer the leadership, because this node seems to be the one that
// others cannot reach. A transfer may fail, so it is asked for again after a while.
func (l *Leader) resignDue(now time.Time) bool {
	permit := l.opts.Config.Cluster.Permit
	var atFault bool
	if l.state.committed == nil {
		// The first state needs the heartbeats of all nodes, and another leader may get them.
		atFault = l.state.proposed == nil && now.Sub(l.electedAt) > permit
	} else {
		atFault = l.links.leaderAtFault || l.isolatedFor(now) > permit
	}
	if !atFault || now.Sub(l.resignedAt) < 2*permit {
		return false
	}
	l.resignedAt = now
	return true
}

// runEnded reports whether the run that this process is part of has ended. An Ending
// that names an earlier process of this node is left over from the run before.
func (l *Leader) runEnded() bool {
	g := l.state.committed
	own := g.Member(l.opts.ID)
	return g.End != nil && own != nil && own.Incarnation == l.opts.Incarnation
}

// AllUpToDate reports whether every node with a recent heartbeat has the latest state.
func (l *Leader) AllUpToDate(now time.Time) bool {
	g := l.state.committed
	for id, n := range l.tracker.nodes {
		if g != nil && l.tracker.heardRecently(now, id) && n.beat.Version < g.Version {
			return false
		}
	}
	return l.state.proposed == nil // raft may give this node a state before Committed is called
}

// Decide returns what is to be done. Call it after any event, and several times in each heartbeat interval.
func (l *Leader) Decide(now time.Time) Decisions {
	if l.state.proposed == nil {
		l.state.proposed = l.nextState(now)
		if l.state.proposed != nil {
			l.out.Propose = l.state.proposed.encode()
		}
	}
	switch {
	case l.state.committed == nil:
		l.out.Resign = l.resignDue(now)
	case l.runEnded():
		// Nodes are exiting, so raft may no longer be able to confirm the leadership.
		for _, b := range l.requests.takeWaiting() {
			l.answer(now, b)
		}
	default:
		l.out.Verify, l.out.Resign = l.requests.startCheck(), l.resignDue(now)
	}
	out := l.out
	l.out = Decisions{}
	return out
}
