package cluster

import (
	"maps"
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
	Cold        bool // this process has not yet seen the cluster at work
	Alone       bool // the operator has declared every other node lost
}

// Leader decides for the group while its node leads raft. It learns only from Beats.
type Leader struct {
	opts      LeaderOptions
	electedAt time.Time
	group     *Group // nil before the group is founded
	encoded   []byte
	limits    settings.Config // the group's settings
	proposal  *Group          // not yet known to be committed
	wanted    *Group          // the next proposal, as commands have changed it
	draft     Group           // plan's, which mostly finds nothing to change
	settled   bool            // no partition or copy of the group has a further step to take
	// Learners catch up one after another. News of them is gathered, or each would cost a state.
	gatherTill time.Time

	nodes map[string]*member
	// Beats wait in asking until a check of the leadership starts, and in checking until it ends.
	asking, checking []*wire.Beat
	census           census
	out              Decisions
}

type member struct {
	beat    *wire.Beat
	heardAt time.Time
	// Invariant: no permit that any leader gave this node is in force after lapsesAt.
	lapsesAt  time.Time
	allowance int64
}

// Decisions are what a Leader wants done.
type Decisions struct {
	Verify  bool     // check that this node still leads, then call Verified
	Propose []byte   // an encoded Group: commit it, then call Committed
	Voters  []string // if not nil, make these raft's members
	Grants  []Addressed[*wire.Grant]
}

// Addressed is a message for a node.
type Addressed[M any] struct {
	To      string
	Message M
}

// NewLeader starts to lead from the latest committed state, which is nil in a new cluster.
func NewLeader(now time.Time, o LeaderOptions, g *Group) *Leader {
	l := &Leader{opts: o, electedAt: now, nodes: map[string]*member{}}
	l.census.round = uint64(now.UnixNano())
	if g != nil {
		l.adopt(g)
	}
	return l
}

func (l *Leader) adopt(g *Group) {
	if l.group == nil || l.group.SettingsHash != g.SettingsHash {
		l.limits, _ = g.Settings.Apply(l.opts.Config) // the node reports settings that it cannot read
	}
	l.group, l.encoded, l.settled = g, g.encode(), false
	l.census.restart()
	if !l.opts.Alone {
		l.out.Voters = nil
		for _, s := range g.Seats {
			if s.Role != status.Worker {
				l.out.Voters = append(l.out.Voters, s.ID)
			}
		}
	}
}

func (l *Leader) member(id string) *member {
	m := l.nodes[id]
	if m == nil {
		m = new(member)
		if l.group != nil {
			// The last leader may have renewed any permit just before it was replaced.
			m.lapsesAt = l.electedAt.Add(Outlast(l.group.Permit))
		}
		l.nodes[id] = m
	}
	return m
}

// Beat takes a node's heartbeat.
func (l *Leader) Beat(now time.Time, b *wire.Beat) {
	m := l.member(b.Node)
	stale := m.beat != nil && b.Incarnation == m.beat.Incarnation && b.SentAt < m.beat.SentAt
	if stale || l.group != nil && b.Crawl != "" && b.Crawl != l.group.Crawl {
		return
	}
	if b.GetReport().GetFrontier() != m.beat.GetReport().GetFrontier() {
		m.allowance = 0
	}
	m.beat, m.heardAt = b, now
	l.asking = append(slices.DeleteFunc(l.asking, func(old *wire.Beat) bool { return old.Node == b.Node }), b)
}

// Verified ends the check that Decisions.Verify asked for. The check began after
// the Beats that it answers were sent, so a later leader's wait covers their permits.
func (l *Leader) Verified(now time.Time, leads bool) {
	if leads {
		for _, b := range l.checking {
			l.grant(now, b, true)
		}
	}
	l.checking = nil
}

// Committed ends the proposal. If it failed, the Leader must be dropped instead.
func (l *Leader) Committed(now time.Time) {
	if l.opts.Alone && len(l.proposal.Seats) == 1 {
		l.opts.Alone = false
	}
	l.adopt(l.proposal)
	l.proposal, l.gatherTill = nil, now.Add(l.opts.Config.Cluster.Heartbeat/8)
	l.tellAll(now)
}

// tellAll spreads news without waiting for the next Beats. It renews no permit.
func (l *Leader) tellAll(now time.Time) {
	for _, id := range slices.Sorted(maps.Keys(l.nodes)) {
		if m := l.nodes[id]; l.fresh(now, id) {
			l.grant(now, m.beat, false)
		}
	}
}

func (l *Leader) grant(now time.Time, b *wire.Beat, withPermit bool) {
	g, m := l.group, l.member(b.Node)
	grant := &wire.Grant{
		Node: l.opts.ID, Incarnation: b.Incarnation, Version: g.Version, Round: l.census.round,
		GiveUp: l.census.giveUp, Ended: l.over(), Silence: map[string]int64{},
	}
	if b.Version < g.Version {
		grant.Group = l.encoded
	}
	// A node that a proposal declares dead gets nothing, or its permit would outlive the verdict.
	if withPermit && g.alive(b.Node) && (l.proposal == nil || l.proposal.alive(b.Node)) {
		length := min(g.Permit, l.opts.Config.Cluster.Permit)
		grant.Permit = &wire.Permit{From: b.SentAt, Length: int64(length), Epochs: g.epochs(b.Node)}
		if lapse := now.Add(Outlast(length)); lapse.After(m.lapsesAt) {
			m.lapsesAt = lapse
		}
		l.allow(m, grant)
	}
	for id, other := range l.nodes {
		if other.beat != nil {
			grant.Silence[id] = int64(now.Sub(other.heardAt))
		}
	}
	l.out.Grants = append(l.out.Grants, Addressed[*wire.Grant]{b.Node, grant})
}

// over reports that the run of which this process is a part has ended.
func (l *Leader) over() bool {
	own := l.group.Seat(l.opts.ID)
	return l.group.End != nil && own != nil && own.Incarnation == l.opts.Incarnation
}

// Told reports that every node that is still heard knows the latest state.
func (l *Leader) Told(now time.Time) bool {
	for id, m := range l.nodes {
		if l.group != nil && l.fresh(now, id) && m.beat.Version < l.group.Version {
			return false
		}
	}
	return l.proposal == nil // raft may tell this node of a state before it tells the Leader
}

func (l *Leader) fresh(now time.Time, id string) bool {
	m := l.nodes[id]
	return m != nil && m.beat != nil && now.Sub(m.heardAt) < l.opts.Config.Cluster.Permit/2
}

// Decide looks at the group after any event, and every fraction of a heartbeat.
func (l *Leader) Decide(now time.Time) Decisions {
	if l.proposal == nil {
		if l.proposal = l.plan(now); l.proposal != nil {
			l.out.Propose = l.proposal.encode()
		}
	}
	switch {
	case l.group == nil || len(l.asking) == 0:
	case l.over():
		// Nodes are exiting, so raft may no longer be able to confirm anything.
		for _, b := range l.asking {
			l.grant(now, b, false)
		}
		l.asking = nil
	case l.checking == nil:
		l.checking, l.asking, l.out.Verify = l.asking, nil, true
	}
	out := l.out
	l.out = Decisions{}
	return out
}

func (l *Leader) report(id string) *wire.Report {
	if m := l.nodes[id]; m != nil {
		return m.beat.GetReport()
	}
	return nil
}
