// Package remote carries a node's messages to and from other nodes, and to and from raft.
//
// [Link.Send] wraps a message in a wire.Envelope and gives its bytes to the cluster.Mesh.
// On the other node, the Link unwraps it and delivers it like a local message.
package remote

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Options describe a Link.
type Options struct {
	ID       string
	Config   settings.Config
	Crawl    string // the id of the crawl that this node's folder holds, if any
	SpoolDir string
	System   *actor.ActorSystem
	Logger   *slog.Logger
	// Deliver hands a message to its receiver on this node. It must not block.
	Deliver func(message.Message)
	// Fail ends the run with an error. It must not block.
	Fail func(error)
	// NewTerm returns a number above any that it has returned before, in any process of this node.
	NewTerm func() uint64
}

// Link joins a node's actors to the cluster.
type Link struct {
	Mesh   *cluster.Mesh
	Raft   *Raft
	Spools *Spools

	opts    Options
	open    atomic.Bool // Mesh is set
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Open starts to look for the other nodes.
func Open(o Options) (*Link, error) {
	l := &Link{opts: o, Raft: newRaft(o)}
	l.Spools = &Spools{node: o.ID, dir: o.SpoolDir, log: o.Logger, send: l.sendEnvelope}
	mesh, err := cluster.OpenMesh(cluster.MeshOptions{
		ID: o.ID, Config: o.Config, Crawl: o.Crawl, System: o.System, Logger: o.Logger,
		Deliver: l.receive, OnState: l.Raft.stateCommitted, OnLead: l.Raft.leadershipChanged, OnFailure: o.Fail,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	l.Mesh, l.Raft.mesh, l.cancel = mesh, mesh, cancel
	l.open.Store(true)
	l.running.Go(func() { l.Raft.propose(ctx) })
	l.running.Go(func() { l.Raft.updateVoters(ctx) })
	l.running.Go(func() { l.Spools.removeAbandoned(ctx) })
	return l, nil
}

// Close leaves the cluster. With transferLeadership, a leader first lets another node take over.
func (l *Link) Close(transferLeadership bool) error {
	if transferLeadership && l.Raft.term.Load() != 0 {
		_ = l.Mesh.TransferLeadership() // the others elect a leader anyway, only later
	}
	l.cancel()
	err := l.Mesh.Close()
	l.running.Wait()
	return err
}

// Peers returns raft's leader, if this node knows it, and the ids of all nodes that may lead.
func (l *Link) Peers() (leader string, all []string) { return l.Mesh.Leader(), l.Mesh.Peers() }

// Send sends a message to another node, without waiting. It may be lost.
func (l *Link) Send(node string, m message.Message) { l.sendEnvelope(node, Wrap(m)) }

func (l *Link) sendEnvelope(node string, e *wire.Envelope) {
	data, err := proto.Marshal(e)
	if err != nil {
		l.opts.Logger.Error("a message cannot be sent", "to", node, "error", err)
		return
	}
	// Behind the snapshots that follow one failover, these would come so late as to cause the next.
	if e.GetBeat() != nil || e.GetGrant() != nil || e.GetProbe() != nil {
		l.Mesh.SendUrgent(node, data)
	} else {
		l.Mesh.Send(node, data)
	}
}

func (l *Link) receive(from string, data []byte) {
	e := new(wire.Envelope)
	if proto.Unmarshal(data, e) != nil || !l.open.Load() {
		return
	}
	if piece := e.GetSpoolPiece(); piece != nil {
		l.Spools.receivePiece(from, piece)
	} else if r := e.GetResult(); r.GetSpool() != "" {
		l.opts.Deliver(message.Result{Result: l.Spools.claim(r, l.Spools.path(from, r.Lease))})
	} else if m := Unwrap(e); m != nil {
		l.opts.Deliver(m)
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
