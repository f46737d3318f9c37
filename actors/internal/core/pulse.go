package core

import (
	"bytes"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// PulseOptions describe a Heartbeat actor.
type PulseOptions struct {
	Node        string
	Incarnation uint64          // of the process
	Start       time.Time       // of the process
	Config      settings.Config // as its own file has it
	Crawl       string          // that its folder holds
	Once        bool
	Alone       bool // the operator has declared every other node lost
	// Peers returns raft's leader, if this node knows it, and the ids of all nodes that may lead.
	Peers func() (leader string, all []string)
}

// Messages between the Heartbeat and its node.
type (
	// Leave makes the node hand on its partitions and stop.
	Leave struct{}
	// Joined is sent when the node first knows which crawl it is in.
	Joined struct{ Crawl string }
)

// Pulse is the Heartbeat actor. It watches this node's progress; in a cluster it also
// renews the node's permit, passes the group's state on, and leads if raft says so.
type Pulse struct {
	opts   PulseOptions
	shared settings.Shared
	hash   string
	watch  watchdog
	report *wire.Report

	group     *cluster.Group // the latest that it has heard of
	learnt    []byte         // the last that it has decoded
	orders    Orders         // its Group is nil until a leader has confirmed that the state is current
	from      int64          // of the permit
	granter   string
	grantedAt time.Time
	silence   map[string]int64
	beatAt    time.Time      // of the next one
	assumed   *cluster.Group // the state that masters is from
	masters   Masters

	lead    leading
	leaving bool
	stopped uint64 // the Frontier that has been told to stop
	over    bool   // the run has ended, for this node at least
	ended   *Ended // what the Frontier said when it had drained
	endedAt time.Time
	err     error
	out     effects
}

// NewPulse returns a Heartbeat that has heard nothing yet.
func NewPulse(now time.Time, o PulseOptions) *Pulse {
	shared := settings.Share(o.Config)
	return &Pulse{opts: o, shared: shared, hash: shared.Hash(), watch: watchdog{heardAt: now, movedAt: now}}
}

func (p *Pulse) solo() bool { return p.opts.Config.Cluster.Listen == "" }

// Step implements Machine.
func (p *Pulse) Step(now time.Time, msg Message) []Effect {
	p.out.begin()
	switch msg := msg.(type) {
	case *wire.Report:
		if p.orders.Group != nil && msg.Frontier != p.report.GetFrontier() {
			p.out.local(ToFrontier, p.orders) // a new Frontier need not wait for the next grant
		}
		p.report, p.beatAt = msg, now
		p.watch.hear(now, msg)
	case *wire.Grant:
		p.granted(now, msg)
	case Leave:
		p.leaving, p.beatAt = true, now
	case Ended:
		if p.ended == nil {
			p.ended, p.endedAt = &msg, now
		}
	default:
		p.govern(now, msg)
	}
	if !p.solo() {
		p.beat(now)
		p.decide(now)
		p.assume()
	}
	p.end(now)
	return p.out
}

// WakeAt implements Machine.
func (p *Pulse) WakeAt() time.Time {
	if p.solo() {
		return time.Time{}
	}
	return earliest(p.beatAt, p.lead.decideAt)
}

func (p *Pulse) beat(now time.Time) {
	if now.Before(p.beatAt) {
		return
	}
	cfg := p.opts.Config.Cluster
	b := &wire.Beat{
		Node: p.opts.Node, Name: cfg.Name, Incarnation: p.opts.Incarnation, SentAt: int64(now.Sub(p.opts.Start)),
		WorkerOnly: cfg.WorkerOnly, Leaving: p.leaving, Once: p.opts.Once, Crawl: p.opts.Crawl,
		SettingsHash: p.hash, Report: p.report,
	}
	if g := p.group; g != nil {
		if b.Version = g.Version; g.SettingsHash != p.hash {
			b.Settings = p.shared.Encode()
		}
	}
	// The Frontier's reports set the pace. The timer steps in when they, or the leader, are missing.
	leader, all := p.opts.Peers()
	p.beatAt = now.Add(cfg.Heartbeat * 5 / 4)
	if now.Sub(p.grantedAt) > 2*cfg.Heartbeat {
		p.beatAt = now.Add(cfg.Heartbeat / 4)
	} else if leader == "" {
		leader = p.granter
	}
	if leader != "" {
		all = []string{leader}
	}
	for _, node := range all {
		p.out.send(ToHeartbeat, node, b)
	}
}

// learn takes a committed state, from raft or from the leader.
func (p *Pulse) learn(encoded []byte) {
	if bytes.Equal(encoded, p.learnt) {
		return
	}
	p.learnt = encoded
	g, err := cluster.DecodeGroup(encoded)
	if err != nil {
		p.err, p.leaving = err, true
	} else if p.group == nil || g.Version > p.group.Version {
		p.group = g
	}
}

func (p *Pulse) granted(now time.Time, g *wire.Grant) {
	if g.Incarnation != p.opts.Incarnation {
		return
	}
	if len(g.Group) > 0 && (p.group == nil || g.Version > p.group.Version) {
		p.learn(g.Group)
		p.beatAt = now
	}
	if p.group == nil || p.group.Version != g.Version {
		return
	}
	p.granter, p.grantedAt, p.silence = g.Node, now, g.Silence
	p.over = p.over || g.Ended
	if permit := g.Permit; permit != nil && permit.From >= p.from {
		p.from = permit.From
		p.orders.Permit = cluster.Permit{Until: p.opts.Start.Add(time.Duration(permit.From + permit.Length)), Epochs: permit.Epochs}
		if p.orders.Group == nil {
			p.opts.Crawl = p.group.Crawl
			p.out.local(ToNode, Joined{p.group.Crawl})
		}
	} else if p.orders.Group == nil {
		return // only a leader that has just been confirmed vouches for the state
	}
	p.orders.Group, p.orders.Round, p.orders.GiveUp = p.group, g.Round, g.GiveUp
	if g.Frontier != 0 {
		p.orders.For, p.orders.Allowance = g.Frontier, g.Allowance
	}
	p.out.local(ToFrontier, p.orders)
}

// assume is the one place where a role becomes a workflow. A runner's and a backup's
// is the Frontier's, which owns and follows what the state gives it; a worker lends
// its Workers to every node that owns partitions.
func (p *Pulse) assume() {
	g := p.orders.Group
	if g == nil || g == p.assumed {
		return
	}
	p.assumed = g
	masters := Masters{p.opts.Node}
	if seat := g.Seat(p.opts.Node); seat == nil || seat.Role == status.Worker {
		masters = Masters{}
		for _, s := range g.Seats {
			if owns, _ := g.Holds(s.ID); seat != nil && !s.Gone && (owns > 0 || s.Role == status.Runner) {
				masters = append(masters, s.ID)
			}
		}
	}
	if p.opts.Config.Cluster.WorkerOnly && (p.masters == nil || !slices.Equal(masters, p.masters)) {
		p.masters = masters
		p.out.local(ToNode, masters)
	}
}

// end stops the Frontier when the run is over or the node has left, and then the node.
func (p *Pulse) end(now time.Time) {
	const tellFor = 2 * time.Second
	var seat *cluster.Seat
	if p.group != nil {
		seat = p.group.Seat(p.opts.Node)
	}
	if seat != nil && p.group.End != nil && seat.Incarnation == p.opts.Incarnation {
		p.over = true
	}
	left := p.leaving && (seat == nil || seat.Gone || !now.Before(p.orders.Permit.Until))
	if p.ended == nil {
		// Once for each Frontier: its report of the stop must not bring another.
		if (p.over || left) && p.stopped != p.report.GetFrontier() {
			p.stopped = p.report.GetFrontier()
			p.out.local(ToFrontier, Stop{})
		}
		return
	}
	ended := *p.ended
	if p.over || left {
		ended.Settings = nil
	}
	if p.over && p.group.End != nil {
		ended.Ending = *p.group.End
	}
	if l := p.lead.leader; l == nil || ended.Settings != nil || l.Told(now) || now.Sub(p.endedAt) > tellFor {
		p.ended = nil
		p.out.local(ToNode, ended)
	}
}

// View is what a Heartbeat knows of the cluster.
type View struct {
	Group     *cluster.Group // nil before it has joined
	Leader    string
	Permitted bool
	HeardAt   map[string]time.Time
	Err       error    // why this node cannot stay in the cluster
	Differs   []string // keys whose values in this node's file are not the group's
}

// View returns it.
func (p *Pulse) View(now time.Time) View {
	v := View{Err: p.err, Group: p.orders.Group, Leader: p.granter, Permitted: now.Before(p.orders.Permit.Until), HeardAt: map[string]time.Time{}}
	for id, silence := range p.silence {
		v.HeardAt[id] = p.grantedAt.Add(-time.Duration(silence))
	}
	if v.Group != nil && v.Group.SettingsHash != p.hash {
		v.Differs = p.shared.Differences(v.Group.Settings)
	}
	return v
}
