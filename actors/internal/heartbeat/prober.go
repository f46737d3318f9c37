package heartbeat

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// prober finds the members that this node cannot exchange messages with. The leader
// cannot see that by itself, since it may hear both nodes well.
type prober struct {
	node     string
	interval time.Duration
	// limit is how many probes in a row must go unanswered: those of one permit. Probes are
	// counted, and not time, so that a node that was frozen does not blame the others.
	limit int
	out   *message.Effects

	nextAt     time.Time
	unanswered map[string]int // by member
}

func newProber(node string, cfg settings.Cluster, out *message.Effects) prober {
	return prober{node: node, interval: cfg.Heartbeat, limit: int(cfg.Permit / max(cfg.Heartbeat, 1)), out: out}
}

// probe sends a round of probes, if one is due.
func (p *prober) probe(now time.Time, g *cluster.Group) {
	if g == nil || now.Before(p.nextAt) {
		return
	}
	before := p.unanswered
	p.nextAt, p.unanswered = now.Add(p.interval), map[string]int{}
	self := g.Member(p.node)
	for _, other := range g.Seats {
		// An excluded member counts as dead, but is still probed, to learn when its link works again.
		excluded := status.IsExcluded(g.BrokenLinks, other.ID)
		// Worker-only nodes send each other nothing.
		needed := self != nil && (self.Role != status.Worker || other.Role != status.Worker)
		if other.ID != p.node && needed && (!other.Gone || excluded) {
			p.unanswered[other.ID] = before[other.ID] + 1
			p.out.SendTo(other.ID, message.Probe{Probe: &wire.Probe{Node: p.node}})
		}
	}
}

func (p *prober) take(probe *wire.Probe) {
	if probe.Reply {
		delete(p.unanswered, probe.Node)
	} else {
		p.out.SendTo(probe.Node, message.Probe{Probe: &wire.Probe{Node: p.node, Reply: true}})
	}
}

// unreachable returns the members that have stopped answering, in order.
func (p *prober) unreachable() (ids []string) {
	for id, n := range p.unanswered {
		if n > p.limit {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
