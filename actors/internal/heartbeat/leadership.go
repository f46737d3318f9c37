package heartbeat

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// leadership runs the cluster.Leader while this node leads, and turns its decisions into messages.
type leadership struct {
	opts          cluster.LeaderOptions
	known         *groupState
	out           *message.Effects
	lastConfirmed func() time.Time

	leader   *cluster.Leader // nil unless this node leads
	term     uint64
	decideAt time.Time
	commands []pendingCommand
}

// pendingCommand is answered once the group state has reached version.
type pendingCommand struct {
	ask     *wire.Ask
	version uint64
}

// setTerm starts to lead in a term, or stops for term 0, and reports whether that is a change.
func (l *leadership) setTerm(now time.Time, term uint64, last *lastGrant) bool {
	if l.leader != nil && term == l.term {
		return false // a new Leader would not know of the proposal that is under way
	}
	l.stepDown()
	l.term = term
	if term != 0 && l.known.err == nil {
		opts := l.opts
		opts.Cold, opts.Predecessor, opts.LastConfirmed = last.update.Group == nil, last.leader, l.lastConfirmed()
		l.leader = cluster.NewLeader(now, opts, l.known.group)
	}
	return true
}

// stepDown drops the pending commands too; their callers ask the next leader.
func (l *leadership) stepDown() {
	l.leader, l.term, l.decideAt, l.commands = nil, 0, time.Time{}, nil
}

func (l *leadership) takeBeat(now time.Time, beat *wire.Beat) {
	if l.leader != nil {
		l.leader.Beat(now, beat)
	}
}

func (l *leadership) verified(now time.Time, m message.Verified) {
	if l.leader != nil && m.Leader == l.leader {
		l.leader.Verified(now, m.OK)
	}
}

func (l *leadership) proposed(now time.Time, m message.Proposed) {
	if l.leader == nil || m.Term != l.term {
		return
	}
	if !m.OK {
		l.stepDown()
		return
	}
	l.known.learn(m.State)
	// Once the lost nodes are out of the group, a later Leader must not drop those that join.
	l.opts.Alone = l.opts.Alone && len(l.known.group.Seats) > 1
	l.leader.Committed(now)
}

func (l *leadership) takeCommand(ask *wire.Ask) {
	if l.leader == nil {
		l.out.Add(message.Refuse(ask, message.ErrElsewhere))
		return
	}
	version, err := l.leader.Command(ask)
	if err != nil {
		l.out.Add(message.Refuse(ask, err))
		return
	}
	l.commands = append(l.commands, pendingCommand{ask, version})
}

func (l *leadership) decide(now time.Time) {
	if l.leader == nil {
		return
	}
	l.decideAt = now.Add(l.opts.Config.Cluster.Heartbeat / 4)
	d := l.leader.Decide(now)
	for _, g := range d.Grants {
		l.out.SendTo(g.To, message.Grant{Grant: g.Message})
	}
	if d.Verify {
		l.out.Send(message.Verify{Term: l.term, Leader: l.leader})
	}
	if d.Propose != nil {
		l.out.Send(message.Propose{Term: l.term, State: d.Propose})
	}
	if d.Resign {
		l.out.Send(message.Resign{})
	}
	if d.Voters != nil {
		l.out.Send(message.SetVoters(d.Voters))
	}
	l.commands = slices.DeleteFunc(l.commands, func(c pendingCommand) bool {
		done := c.version <= l.known.group.Version
		if done {
			l.out.Add(message.Reply(c.ask, true, nil))
		}
		return done
	})
}
