package tree

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// link joins a node's actors to the Mesh.
type link struct {
	tree    *Tree
	mesh    *cluster.Mesh
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	state   atomic.Pointer[[]byte] // the latest agreed
	reign   atomic.Uint64          // 0 unless this node leads
	seats   atomic.Pointer[core.Seat]
	changes chan core.Message // for raft, in order
	reseat  chan struct{}
	uploads sync.Map // the channel for acknowledgements, by uploadKey
}

// announce tells the Heartbeat again what raft has said. It waits its turn behind
// any proposal, so that the state that it gives is the latest.
type announce struct{}

func (t *Tree) connect(crawl string) (err error) {
	l := &link{tree: t, changes: make(chan core.Message, 16), reseat: make(chan struct{}, 1)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.mesh, err = cluster.OpenMesh(cluster.MeshOptions{
		ID: t.opts.ID, Config: t.opts.Config, Crawl: crawl, System: t.system, Logger: t.opts.Logger, Deliver: l.receive,
		OnState: func(state []byte) {
			l.state.Store(&state)
			t.send(core.ToHeartbeat, core.Agreed(state))
		},
		OnLead: func(leading bool) {
			if l.reign.Store(0); leading {
				l.reign.Store(t.fresh())
			}
			l.consult(announce{})
		},
	})
	if err != nil {
		l.cancel()
		return err
	}
	t.link.Store(l)
	l.running.Go(l.agree)
	l.running.Go(l.seat)
	l.running.Go(l.narrate)
	l.running.Go(l.sweep)
	return nil
}

func (l *link) close(abdicate bool) error {
	if abdicate && l.reign.Load() != 0 {
		_ = l.mesh.Abdicate() // the others elect a leader anyway, only later
	}
	l.cancel()
	err := l.mesh.Close()
	l.running.Wait()
	return err
}

func (l *link) peers() (leader string, all []string) { return l.mesh.Leader(), l.mesh.Peers() }

func (l *link) send(to string, e *wire.Envelope) {
	message, err := proto.Marshal(e)
	if err != nil {
		l.tree.opts.Logger.Error("a message cannot be sent", "to", to, "error", err)
		return
	}
	l.mesh.Send(to, message)
}

func (l *link) receive(from string, message []byte) {
	t, e := l.tree, new(wire.Envelope)
	if proto.Unmarshal(message, e) != nil || t.link.Load() == nil {
		return
	}
	if r := e.GetResult(); r.GetSpool() != "" {
		e = core.Seal(claimSpool(r, l.spoolPath(from, r.Lease)))
	}
	if piece := e.GetSpoolPiece(); piece != nil {
		l.receivePiece(from, piece)
	} else if ask := e.GetAsk(); ask != nil && ask.Verb == wire.Ask_STATUS {
		go func() {
			status, _, err := t.own(l.ctx)
			t.route(nil, core.Reply(ask, status, err))
		}()
	} else if effect, known := core.Unseal(e); known {
		t.route(t.crew.Load(), effect)
	}
}

// consult passes a message from the Heartbeat to raft, without waiting.
func (l *link) consult(m core.Message) {
	switch m := m.(type) {
	case core.Verify:
		go func() {
			m.OK = l.mesh.Verify() == nil && m.Reign == l.reign.Load()
			l.tree.send(core.ToHeartbeat, m)
		}()
	case core.Seat:
		l.seats.Store(&m)
		select {
		case l.reseat <- struct{}{}:
		default:
		}
	default:
		select {
		case l.changes <- m:
		default: // it is full of announcements, and the last of them will tell the same
		}
	}
}

func (l *link) agree() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case m := <-l.changes:
			if p, ok := m.(core.Propose); ok {
				p.OK = p.Reign == l.reign.Load() && l.mesh.Propose(p.State) == nil
				if l.tree.send(core.ToHeartbeat, p); p.OK {
					continue
				}
				l.pause(100 * time.Millisecond)
			}
			reign := l.reign.Load()
			if state := l.state.Load(); state != nil {
				l.tree.send(core.ToHeartbeat, core.Agreed(*state))
			}
			l.tree.send(core.ToHeartbeat, core.Leads(reign))
		}
	}
}

func (l *link) pause(d time.Duration) bool {
	select {
	case <-l.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// seat keeps raft's members those of the group. It repeats, since a new member votes only once it has caught up.
func (l *link) seat() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.reseat:
		case <-time.After(time.Second):
		}
		if seats := l.seats.Load(); seats == nil || l.reign.Load() == 0 {
			l.seats.CompareAndSwap(seats, nil)
		} else if err := l.mesh.Seat(*seats); err != nil {
			l.tree.opts.Logger.Debug("raft's members are not yet the group's", "error", err)
		}
	}
}
