package core

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Messages between the Heartbeat and raft. A reign tells the answers to one spell
// of leadership from those to an earlier one.
type (
	// Agreed is a committed group state.
	Agreed []byte
	// Leads is the reign in which this node leads, or 0. It comes after Agreed has given the latest state.
	Leads uint64
	// Verify asks whether this node still leads. It comes back with OK set.
	Verify struct {
		Reign uint64
		OK    bool
		asker *cluster.Leader // one reign has several, if a proposal fails or the Heartbeat restarts
	}
	// Propose commits a state, and comes back with OK set. After a failure the
	// outcome is unknown, so leadership must be given up or announced anew.
	Propose struct {
		Reign uint64
		State []byte
		OK    bool
	}
	// Seat makes these nodes raft's members.
	Seat []string
)

// leading is the Heartbeat's state while its node leads.
type leading struct {
	leader   *cluster.Leader
	reign    uint64
	decideAt time.Time
	commands []command
}

// command is answered when the group's state reaches a version.
type command struct {
	ask     *wire.Ask
	version uint64
}

func (p *Pulse) govern(now time.Time, msg Message) {
	l := p.lead.leader
	switch msg := msg.(type) {
	case Agreed:
		p.learn(msg)
		p.beatAt = now
	case Leads:
		if l != nil && uint64(msg) == p.lead.reign {
			return // a new Leader would not know of the proposal that is under way
		}
		p.lead, p.beatAt = leading{reign: uint64(msg)}, now
		if msg != 0 && p.err == nil {
			p.lead.leader = cluster.NewLeader(now, cluster.LeaderOptions{
				ID: p.opts.Node, Incarnation: p.opts.Incarnation, Config: p.opts.Config,
				Cold: p.orders.Group == nil, Alone: p.opts.Alone,
			}, p.group)
		}
	case *wire.Beat:
		if l != nil {
			l.Beat(now, msg)
		}
	case Verify:
		if l != nil && msg.asker == l {
			l.Verified(now, msg.OK)
		}
	case Propose:
		if l == nil || msg.Reign != p.lead.reign {
			return
		}
		if !msg.OK {
			p.lead = leading{}
			return
		}
		p.learn(msg.State)
		p.opts.Alone = p.opts.Alone && len(p.group.Seats) > 1
		l.Committed(now)
	case *wire.Ask:
		p.command(msg)
	}
}

func (p *Pulse) command(ask *wire.Ask) {
	if p.lead.leader == nil {
		p.out = append(p.out, refuse(ask, errElsewhere))
		return
	}
	if version, err := p.lead.leader.Command(ask); err != nil {
		p.out = append(p.out, refuse(ask, err))
	} else {
		p.lead.commands = append(p.lead.commands, command{ask, version})
	}
}

func (p *Pulse) decide(now time.Time) {
	if p.lead.leader == nil {
		return
	}
	p.lead.decideAt = now.Add(p.opts.Config.Cluster.Heartbeat / 4)
	d := p.lead.leader.Decide(now)
	for _, g := range d.Grants {
		p.out.send(ToHeartbeat, g.To, g.Message)
	}
	if d.Verify {
		p.out.local(ToRaft, Verify{Reign: p.lead.reign, asker: p.lead.leader})
	}
	if d.Propose != nil {
		p.out.local(ToRaft, Propose{Reign: p.lead.reign, State: d.Propose})
	}
	if d.Voters != nil {
		p.out.local(ToRaft, Seat(d.Voters))
	}
	p.lead.commands = slices.DeleteFunc(p.lead.commands, func(c command) bool {
		done := c.version <= p.group.Version
		if done {
			p.out = append(p.out, Reply(c.ask, true, nil))
		}
		return done
	})
}
