package sim

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
)

const raftTick = 100 * ms

// raft keeps only raft's promises: one order of states, and one leader at a time, who
// needs a connected majority. What a node is told of either may be late.
type raft struct {
	*world
	members []*node
	wanted  message.SetVoters
	state   []byte
	group   *cluster.Group

	leader  *process // nil between two
	terms   uint64
	timeout time.Duration // when a leader without a majority is given up
	// confirmedAt is when the last successful check of a leadership began: the earliest time that real raft could report.
	confirmedAt time.Duration
}

func (r *raft) bootstrap(w *world) {
	r.world, r.members = w, slices.Clone(w.nodes)
	r.tick()
}

func (r *raft) reaches(p *process, n *node) bool {
	q := n.process
	return q != nil && !q.frozen && !p.dead && !p.frozen && !r.isCut(p.node, n, nil) && !r.isCut(n, p.node, nil)
}

func (r *raft) majority(p *process, of []*node) bool {
	votes := 0
	for _, n := range of {
		if r.reaches(p, n) {
			votes++
		}
	}
	return 2*votes > len(of) && slices.Contains(of, p.node)
}

func (r *raft) leads(p *process, term uint64) bool {
	return r.leader == p && r.terms == term && r.majority(p, r.members)
}

func (r *raft) tick() {
	r.after(raftTick, r.tick)
	if r.leader != nil && !r.majority(r.leader, r.members) && r.now >= r.timeout {
		r.depose()
	}
	if p := pick(r.world, r.members...).process; r.leader == nil && p != nil && r.majority(p, r.members) {
		r.elect(p)
	}
	if r.leader == nil || !r.majority(r.leader, r.members) {
		return
	}
	r.timeout = r.now + r.between(0, 600*ms)
	r.updateVoters()
	for _, n := range r.members {
		if r.reaches(r.leader, n) {
			n.process.leader = r.leader.id
			r.apply(n.process)
		} else if n.process != nil && r.chance(5) {
			n.process.leader = ""
		}
	}
}

func (r *raft) elect(p *process) {
	r.note("election", p.node)
	r.terms++
	r.leader, r.wanted, p.term, p.committedState = p, nil, r.terms, r.state
	p.announce()
}

func (r *raft) depose() {
	p, term := r.leader, r.terms
	r.leader = nil
	late := r.between(0, 500*ms)
	if r.faultsActive() {
		late = r.between(0, 2*r.cfg.Cluster.Permit)
	}
	p.later(late, func() {
		if p.term == term {
			p.term, p.leader = 0, ""
			p.announce()
		}
	})
}

func (r *raft) apply(p *process) {
	if r.state != nil && (p.committedState == nil || &p.committedState[0] != &r.state[0]) {
		p.committedState = r.state
		p.heartbeat.send(message.GroupCommitted(r.state))
	}
}

// updateVoters changes the members as far as that costs no majority.
func (r *raft) updateVoters() {
	var members []*node
	for _, id := range r.wanted {
		if n := r.node(id); slices.Contains(r.members, n) || r.reaches(r.leader, n) {
			members = append(members, n)
		}
	}
	if r.majority(r.leader, members) {
		r.members = members
	}
}

func (p *process) announce() {
	if p.committedState != nil {
		p.heartbeat.send(message.GroupCommitted(p.committedState))
	}
	p.heartbeat.send(message.Leadership(p.term))
}

func (p *process) peers() (leader string, all []string) {
	for _, n := range p.nodes {
		if !n.workerOnly && !n.lost {
			all = append(all, n.id)
		}
	}
	if !slices.Contains(p.raft.members, p.node) {
		return "", all
	}
	return p.leader, all
}

func (p *process) lastConfirmed() time.Time {
	age := p.now - p.raft.confirmedAt
	return p.clock().Add(-(age - age/16))
}

func (p *process) toRaft(m message.Message) {
	r := &p.raft
	switch m := m.(type) {
	case message.SetVoters:
		if r.leader == p {
			r.wanted = m
		}
	case message.Resign:
		if r.leader == p && len(r.members) > 1 && r.majority(p, r.members) {
			r.note("the leader resigns", p.node)
			r.depose()
		}
	case message.Verify:
		began := r.now
		p.later(r.roundTrip(), func() {
			answer := message.Verified{Verify: m, OK: r.leads(p, m.Term)}
			if answer.OK {
				r.confirmedAt = max(r.confirmedAt, began)
			}
			p.later(r.roundTrip(), func() { p.heartbeat.send(answer) })
		})
	case message.Propose:
		sender := p.heartbeat
		p.after(r.roundTrip()+r.reviveDuring(m), func() { r.propose(p, sender, m) })
	}
}

// reviveDuring sometimes brings back a node that a proposal marks as dead, and returns how much
// longer the proposal takes. By chance alone, a heartbeat would hardly ever arrive in that moment.
func (r *raft) reviveDuring(m message.Propose) (delay time.Duration) {
	proposal, err := cluster.DecodeGroup(m.State)
	r.must(err)
	for _, n := range r.nodes {
		if r.group == nil || !isAlive(r.group, n.id) || isAlive(proposal, n.id) || n.lost || !r.faultsActive() || !r.chance(3) {
			continue
		}
		r.note("a node returns while it is being marked dead", n)
		r.net.cuts = slices.DeleteFunc(r.net.cuts, func(c cut) bool { return c.from == n || c.to == n })
		n.start()
		delay = 2 * r.cfg.Cluster.Heartbeat
	}
	return delay
}

// roundTrip is seldom long, since raft has a connection of its own and gives up soon.
func (r *raft) roundTrip() time.Duration {
	if r.noisy() && r.chance(3) {
		return r.between(0, 700*ms)
	}
	return r.between(100*time.Microsecond, 4*ms)
}

func (r *raft) propose(p *process, sender *actor, proposal message.Propose) {
	// The proposal of a Heartbeat that has been restarted was dealt with before the new one heard from raft.
	if sender != p.heartbeat {
		return
	}
	m := message.Proposed{Propose: proposal}
	m.OK = r.leads(p, m.Term) && (!r.noisy() || !r.chance(4))
	inOffice := r.leader == p && r.terms == m.Term
	if m.OK || inOffice && r.chance(2) {
		g, err := cluster.DecodeGroup(m.State)
		r.must(err)
		r.checker.groupCommitted(r.group, g)
		r.state, r.group = m.State, g
		if m.OK {
			r.apply(p)
		} else {
			r.note("a failed proposal commits", p.node)
		}
	}
	if inOffice && !m.OK {
		r.depose()
	}
	p.later(r.roundTrip(), func() {
		sender.send(m)
		if !m.OK {
			p.later(100*ms, p.announce)
		}
	})
}
