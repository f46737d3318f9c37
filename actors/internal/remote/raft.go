package remote

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
)

// Raft makes the calls to raft that block, and answers the Heartbeat with messages.
type Raft struct {
	mesh    *cluster.Mesh
	deliver func(message.Message)
	newTerm func() uint64
	log     *slog.Logger

	state atomic.Pointer[[]byte] // the latest committed group state
	term  atomic.Uint64          // 0 unless this node leads

	// proposals are made in order. A nil one only asks for an announcement, which must
	// wait behind the proposals so that the state that it gives is the latest.
	proposals     chan *message.Propose
	voters        atomic.Pointer[message.SetVoters]
	votersChanged chan struct{}
}

func newRaft(o Options) *Raft {
	return &Raft{
		deliver: o.Deliver, newTerm: o.NewTerm, log: o.Logger,
		proposals: make(chan *message.Propose, 16), votersChanged: make(chan struct{}, 1),
	}
}

// Send takes a message from the Heartbeat, without waiting.
func (r *Raft) Send(m message.Message) {
	switch m := m.(type) {
	case message.Verify:
		go func() { r.deliver(message.Verified{Verify: m, OK: r.mesh.Verify() == nil && m.Term == r.term.Load()}) }()
	case message.Propose:
		r.enqueue(&m)
	case message.Resign:
		go func() {
			if r.mesh.TransferLeadership() == nil {
				r.log.Warn("handed the leadership over, because this node cannot exchange messages with some of the others")
			}
		}()
	case message.SetVoters:
		r.voters.Store(&m)
		select {
		case r.votersChanged <- struct{}{}:
		default:
		}
	default:
		panic(message.Unhandled("raft member", m))
	}
}

// Announce tells the Heartbeat the latest group state, and whether this node leads.
func (r *Raft) Announce() { r.enqueue(nil) }

func (r *Raft) enqueue(p *message.Propose) {
	select {
	case r.proposals <- p:
	default: // the queue is full of announcements, and the last of them will say the same
	}
}

func (r *Raft) stateCommitted(state []byte) {
	r.state.Store(&state)
	r.deliver(message.GroupCommitted(state))
}

func (r *Raft) leadershipChanged(leading bool) {
	r.term.Store(0)
	if leading {
		r.term.Store(r.newTerm())
	}
	r.Announce()
}

// propose works through the queue. A failed proposal is followed by an announcement.
func (r *Raft) propose(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case p := <-r.proposals:
			if p != nil {
				ok := p.Term == r.term.Load() && r.mesh.Propose(p.State) == nil
				r.deliver(message.Proposed{Propose: *p, OK: ok})
				if ok {
					continue
				}
				sleep(ctx, 100*time.Millisecond)
			}
			term := r.term.Load()
			if state := r.state.Load(); state != nil {
				r.deliver(message.GroupCommitted(*state))
			}
			r.deliver(message.Leadership(term))
		}
	}
}

// updateVoters keeps raft's voters those of the group. It repeats, since a new member votes only once it has caught up.
func (r *Raft) updateVoters(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.votersChanged:
		case <-time.After(time.Second):
		}
		if voters := r.voters.Load(); voters == nil || r.term.Load() == 0 {
			r.voters.CompareAndSwap(voters, nil)
		} else if err := r.mesh.SetVoters(*voters); err != nil {
			r.log.Debug("raft's voters are not yet the group's", "error", err)
		}
	}
}
