// Package heartbeat is the state machine of the Heartbeat. It watches its node's
// progress. In a cluster it also renews the node's permit to fetch, passes the group
// state on to the Frontier, and runs the cluster.Leader while raft says that this node
// leads. Start with [Heartbeat.Step].
package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Options describe a Heartbeat.
type Options struct {
	Node        string
	Incarnation uint64          // of the process
	Start       time.Time       // of the process; Beats and permits count time from here
	Config      settings.Config // as this node's own file has it
	Crawl       string          // the id of the crawl that this node's folder holds
	Once        bool
	Revisit     bool
	Alone       bool // the operator has declared every other node lost
	// Peers returns raft's leader, if this node knows it, and the ids of all nodes that may lead.
	Peers func() (leader string, all []string)
	// LastConfirmed is cluster.Mesh.LastConfirmed.
	LastConfirmed func() time.Time
}

// Heartbeat is one node's link to the leader.
type Heartbeat struct {
	opts         Options
	settings     settings.Shared // of this node's file
	settingsHash string
	out          message.Effects

	report *wire.Report // the Frontier's latest
	// writers are those of the whole crawl, as last known: from the leader or, on a standalone node, from the report.
	writers *wire.Writers
	beatAt  time.Time // when the next Beat is due

	known      groupState
	grant      lastGrant
	leadership leadership
	prober     prober
	watchdog   watchdog
	exit       exit

	masters   message.Masters // as last told to the supervisor of a worker-only node
	mastersOf *cluster.Group  // the state that they were last worked out from
}

// lastGrant is what the leader last said to this node.
type lastGrant struct {
	// Invariant: update.Group is nil until a leader that raft has just confirmed has sent
	// a permit. An older state could give this node partitions that have since moved.
	update      message.GroupUpdate
	permitStart int64 // when the Beat that the permit answers was sent
	leader      string
	at          time.Time
	silence     map[string]int64 // by node: nanoseconds since the leader had heard from it
}

// New returns a Heartbeat that has heard nothing yet.
func New(now time.Time, o Options) *Heartbeat {
	shared := settings.Share(o.Config)
	h := &Heartbeat{opts: o, settings: shared, settingsHash: shared.Hash(), watchdog: newWatchdog(now, o.Config)}
	h.leadership = leadership{
		known: &h.known, out: &h.out, lastConfirmed: o.LastConfirmed,
		opts: cluster.LeaderOptions{ID: o.Node, Incarnation: o.Incarnation, Config: o.Config, Alone: o.Alone},
	}
	h.prober = newProber(o.Node, o.Config.Cluster, &h.out)
	h.exit = exit{node: o.Node, incarnation: o.Incarnation, known: &h.known, out: &h.out}
	return h
}

func (h *Heartbeat) standalone() bool { return h.opts.Config.Cluster.Listen == "" }

// Step implements message.Machine.
func (h *Heartbeat) Step(now time.Time, msg message.Message) []message.Effect {
	h.out.Reset()
	switch msg := msg.(type) {
	case message.Report:
		h.takeReport(now, msg.Report)
	case message.Grant:
		h.takeGrant(now, msg.Grant)
	case message.Probe:
		h.prober.take(msg.Probe)
	case message.Leave:
		h.exit.interrupted, h.beatAt = true, now
	case message.FrontierStopped:
		h.exit.frontierStopped(now, msg.Ended)
	case message.GroupCommitted:
		h.known.learn(msg)
		h.beatAt = now
	case message.Leadership:
		if h.leadership.setTerm(now, uint64(msg), &h.grant) {
			h.beatAt = now
		}
	case message.Beat:
		h.leadership.takeBeat(now, msg.Beat)
	case message.Verified:
		h.leadership.verified(now, msg)
	case message.Proposed:
		h.leadership.proposed(now, msg)
	case message.Command:
		h.leadership.takeCommand(msg.Ask)
	case message.Tick:
	default:
		panic(message.Unhandled("Heartbeat", msg))
	}
	if !h.standalone() {
		h.prober.probe(now, h.known.group)
		h.beat(now)
		h.leadership.decide(now)
		h.updateMasters()
	}
	h.exit.advance(now, h.grant.update.Permit, h.report.GetFrontier(), h.leadership.leader)
	return h.out
}

// WakeAt implements message.Machine.
func (h *Heartbeat) WakeAt() time.Time {
	if h.standalone() {
		return time.Time{}
	}
	return message.Earliest(h.beatAt, h.leadership.decideAt, h.prober.nextAt)
}

func (h *Heartbeat) takeReport(now time.Time, r *wire.Report) {
	if h.grant.update.Group != nil && r.Frontier != h.report.GetFrontier() {
		h.out.Send(h.grant.update) // a restarted Frontier need not wait for the next Grant
	}
	h.report, h.beatAt = r, now
	if h.standalone() && r.Loaded {
		h.writers = &wire.Writers{All: r.Writers}
	}
	h.watchdog.takeReport(now, r)
}

// beat sends a Beat to the leader, or to every node that may lead, if one is due.
func (h *Heartbeat) beat(now time.Time) {
	if now.Before(h.beatAt) {
		return
	}
	cfg := h.opts.Config.Cluster
	b := &wire.Beat{
		Node: h.opts.Node, Name: cfg.Name, Incarnation: h.opts.Incarnation, SentAt: int64(now.Sub(h.opts.Start)),
		WorkerOnly: cfg.WorkerOnly, Leaving: h.exit.leaving(), Once: h.opts.Once, Revisit: h.opts.Revisit, Crawl: h.opts.Crawl,
		SettingsHash: h.settingsHash, Report: h.report, Unreachable: h.prober.unreachable(),
	}
	if g := h.known.group; g != nil {
		b.Version = g.Version
		if g.SettingsHash != h.settingsHash {
			b.Settings = h.settings.Encode()
		}
	}
	// The Frontier's reports set the pace. The timer steps in when reports or Grants are missing.
	leader, receivers := h.opts.Peers()
	h.beatAt = now.Add(cfg.Heartbeat * 5 / 4)
	if now.Sub(h.grant.at) > 2*cfg.Heartbeat {
		h.beatAt = now.Add(cfg.Heartbeat / 4)
	} else if leader == "" {
		leader = h.grant.leader
	}
	if leader != "" {
		receivers = []string{leader}
	}
	for _, node := range receivers {
		h.out.SendTo(node, message.Beat{Beat: b})
	}
}

// takeGrant passes the leader's answer on to the Frontier.
func (h *Heartbeat) takeGrant(now time.Time, g *wire.Grant) {
	if g.Incarnation != h.opts.Incarnation {
		return
	}
	if len(g.Group) > 0 && (h.known.group == nil || g.Version > h.known.group.Version) {
		h.known.learn(g.Group)
		h.beatAt = now
	}
	group, last := h.known.group, &h.grant
	if group == nil || group.Version != g.Version {
		return
	}
	last.leader, last.at, last.silence = g.Node, now, g.Silence
	h.writers = cmp.Or(g.Writers, h.writers)
	h.exit.runEnded = h.exit.runEnded || g.Ended
	if permit := g.Permit; permit != nil && permit.From >= last.permitStart {
		last.permitStart = permit.From
		last.update.Permit = cluster.Permit{Until: h.opts.Start.Add(time.Duration(permit.From + permit.Length)), Epochs: permit.Epochs}
		if last.update.Group == nil {
			h.opts.Crawl = group.Crawl
			h.out.Send(message.Joined{Crawl: group.Crawl})
		}
	} else if last.update.Group == nil {
		return
	}
	last.update.Group, last.update.Round, last.update.GiveUp = group, g.Round, g.GiveUp
	last.update.Writers, last.update.Finishing = g.Writers, g.Finishing
	if g.Frontier != 0 {
		last.update.AllowanceFor, last.update.Allowance = g.Frontier, g.Allowance
	}
	h.out.Send(last.update)
}

// updateMasters tells a worker-only node whom to serve: every node that owns partitions,
// or may come to. On any other node the Workers serve only their own Master.
func (h *Heartbeat) updateMasters() {
	g := h.grant.update.Group
	if g == nil || g == h.mastersOf {
		return
	}
	h.mastersOf = g
	masters := message.Masters{h.opts.Node}
	if self := g.Member(h.opts.Node); self == nil || self.Role == status.Worker {
		masters = message.Masters{}
		for _, member := range g.Seats {
			if owns, _ := g.PartitionCounts(member.ID); self != nil && !member.Gone && (owns > 0 || member.Role == status.Runner) {
				masters = append(masters, member.ID)
			}
		}
	}
	if h.opts.Config.Cluster.WorkerOnly && (h.masters == nil || !slices.Equal(masters, h.masters)) {
		h.masters = masters
		h.out.Send(message.MastersChanged(masters))
	}
}
