package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// coldWait is how long a cluster that starts again waits for its known nodes before any failover.
const coldWait = time.Minute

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
	Verify  bool   // check that this node still leads, then call Verified
	Propose *Group // commit it, then call Committed
	Voters  []string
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
	l.group, l.encoded, l.settled = g, g.Encode(), false
	l.census.restart()
	if !l.opts.Alone {
		l.out.Voters = nil
		for _, s := range g.Seats {
			if s.Role != model.Worker {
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
		l.proposal = l.plan(now)
		l.out.Propose = l.proposal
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

// plan returns the next state, or nil if there is nothing to change.
func (l *Leader) plan(now time.Time) *Group {
	if l.group == nil {
		return l.found(now)
	}
	g := l.wanted
	if g == nil {
		g = l.group.next(&l.draft)
	}
	if l.wanted = nil; l.over() {
		return nil
	}
	if l.group.End != nil {
		if !l.fresh(now, l.opts.ID) {
			return nil // the new run must name this process
		}
		g.End = nil
	}
	l.roll(now, g)
	stirred := g.repair(func(id string) bool { return l.fresh(now, id) })
	for _, s := range g.Seats {
		if r := l.report(s.ID); r != nil && !s.Gone && !now.Before(l.gatherTill) {
			g.advance(s.ID, r.Version, r.Synced, r.Yielded)
			stirred = stirred || len(r.Synced)+len(r.Yielded) > 0
		}
	}
	if stirred || !l.settled || !slices.Equal(g.Seats, l.group.Seats) {
		g.balance()
		g.copyOut()
		l.settled = g.Parts == l.group.Parts
	}
	l.dismiss(g)
	l.agree(now, g)
	if l.settled && slices.Equal(g.Seats, l.group.Seats) && g.rules(l.group) && !l.conclude(now, g) {
		return nil
	}
	proposal := *g
	proposal.Seats = slices.Clone(g.Seats)
	return &proposal
}

func (l *Leader) report(id string) *wire.Report {
	if m := l.nodes[id]; m != nil {
		return m.beat.GetReport()
	}
	return nil
}

// found makes the first state, once enough nodes with this node's settings are heard.
func (l *Leader) found(now time.Time) *Group {
	shared, cfg := settings.Share(l.opts.Config), l.opts.Config.Cluster
	g := &Group{
		Format: groupFormat, Version: 1, Crawl: l.opts.ID, Settings: shared, SettingsHash: shared.Hash(),
		Permit: cfg.Permit, Backups: cfg.Backups,
	}
	var founders []*wire.Beat
	for id, m := range l.nodes {
		if l.fresh(now, id) && !m.beat.WorkerOnly && m.beat.SettingsHash == g.SettingsHash {
			founders = append(founders, m.beat)
		}
	}
	if len(founders) < cfg.Size || !l.fresh(now, l.opts.ID) {
		return nil
	}
	// One that brings a crawl comes first, so that it is a runner.
	slices.SortFunc(founders, func(a, b *wire.Beat) int {
		return cmp.Or(cmp.Compare(b.Crawl, a.Crawl), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Node, b.Node))
	})
	for i, b := range founders {
		role := model.Runner
		if i >= max(1, len(founders)-cfg.Backups) {
			role = model.SecondaryBackup
		}
		g.Seats = append(g.Seats, Seat{ID: b.Node, Name: b.Name, Role: role, Incarnation: b.Incarnation})
	}
	g.Runners = len(g.runners())
	g.namePrimary()
	if first := founders[0]; first.Crawl != "" {
		g.Crawl = first.Crawl
		g.deal(first.Node)
	} else {
		g.deal("")
	}
	return g
}

// roll seats the nodes that are heard, and buries those whose permits have lapsed.
func (l *Leader) roll(now time.Time, g *Group) {
	for _, id := range slices.Sorted(maps.Keys(l.nodes)) {
		if !l.fresh(now, id) {
			if m := l.nodes[id]; g.Seat(id) == nil && now.After(m.lapsesAt) {
				delete(l.nodes, id)
			}
			continue
		}
		b := l.nodes[id].beat
		switch s := g.Seat(id); {
		case b.Leaving && s != nil && !s.Gone && !s.Leaving:
			g.startLeaving(s)
		case b.Leaving:
		case s == nil || s.Gone || s.Leaving || s.Role == model.Worker && !b.WorkerOnly:
			g.seat(Seat{ID: id, Name: b.Name, Incarnation: b.Incarnation}, b.WorkerOnly)
		default:
			s.Name, s.Incarnation = b.Name, b.Incarnation
		}
	}
	for i := range g.Seats {
		s := &g.Seats[i]
		m := l.member(s.ID)
		awaited := l.opts.Cold && !l.opts.Alone && m.beat == nil && s.Role != model.Worker && now.Sub(l.electedAt) < coldWait
		if !s.Gone && !awaited && now.After(m.lapsesAt) && !l.fresh(now, s.ID) {
			g.bury(s, false)
		}
	}
	g.pruneWorkers()
	for _, s := range slices.Clone(g.Seats) {
		if l.opts.Alone && s.Gone && len(g.runners()) > 0 {
			g.forget(s.ID)
		}
	}
}

// dismiss lets leaving nodes go once they hold nothing, and ends the run if nobody stays.
func (l *Leader) dismiss(g *Group) {
	leaving := false
	for i := range g.Seats {
		s := &g.Seats[i]
		if !s.Leaving || s.Gone {
			continue
		}
		leaving = leaving || s.Role != model.Worker
		if !g.needs(s.ID) {
			g.bury(s, true)
		}
	}
	if leaving && len(g.runners()) == 0 {
		g.End = &Ending{Counts: l.counts()}
	}
}

// agree moves the group to settings that every live runner and backup has in its file.
func (l *Leader) agree(now time.Time, g *Group) {
	own := l.opts.Config.Cluster
	// A shorter permit is recorded only when the longer ones have run out.
	if own.Permit > g.Permit || now.Sub(l.electedAt) > Outlast(g.Permit) {
		g.Permit = own.Permit
	}
	g.Backups = own.Backups
	seeded := true
	var common *wire.Beat
	unanimous := true
	for _, s := range g.Seats {
		if s.Gone || s.Role == model.Worker {
			continue
		}
		b := l.member(s.ID).beat
		seeded = seeded && b.GetReport().GetSeeded()
		common = cmp.Or(common, b)
		unanimous = unanimous && b != nil && b.SettingsHash == common.SettingsHash
	}
	g.Seeded = g.Seeded || seeded
	var shared settings.Shared
	if unanimous && common != nil && common.SettingsHash != g.SettingsHash && json.Unmarshal(common.Settings, &shared) == nil {
		g.Settings, g.SettingsHash = shared, common.SettingsHash
	}
}

// ErrBusy asks for a command to be given again.
var ErrBusy = errors.New("the leader is not ready")

// Command takes an operator's command. It has taken effect once the group state reaches the returned version.
func (l *Leader) Command(ask *wire.Ask) (version uint64, err error) {
	latest := cmp.Or(l.wanted, l.proposal, l.group)
	if l.group == nil || latest.End != nil && !l.over() && ask.Verb != wire.Ask_STOP {
		return 0, ErrBusy
	}
	if latest.End != nil {
		return latest.Version, nil
	}
	g := cmp.Or(l.wanted, latest.next(new(Group)))
	switch ask.Verb {
	case wire.Ask_PAUSE, wire.Ask_RESUME:
		if g.Paused = ask.Verb == wire.Ask_PAUSE; g.Paused == latest.Paused {
			return latest.Version, nil
		}
	case wire.Ask_STOP:
		g.End = &Ending{Counts: l.counts()}
	default:
		if err := g.forgetNamed(ask.Subject); err != nil {
			return 0, err
		}
	}
	l.wanted = g
	return g.Version, nil
}

func (g *Group) forgetNamed(name string) error {
	named := func(s Seat) bool { return s.Name == name || s.ID == name }
	i := slices.IndexFunc(g.Seats, func(s Seat) bool { return named(s) && s.Gone })
	switch {
	case !slices.ContainsFunc(g.Seats, named):
		return fmt.Errorf("%w: no node is called %q", model.ErrNotFound, name)
	case i < 0:
		return fmt.Errorf("%w: %s is alive; stop it first", model.ErrInvalid, name)
	case len(g.runners()) == 0:
		return fmt.Errorf("%w: no runner is alive to take the partitions of %s", model.ErrInvalid, name)
	}
	g.forget(g.Seats[i].ID)
	return nil
}
