package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// network loses, repeats and delays one message in noise, and all that a cut stops.
type network struct {
	noise int // 0 for none
	cuts  []cut
	// While the faults last, every message of one kind from one node may be late.
	laggard *node
	lagging reflect.Type
}

// cut works one way.
type cut struct {
	from, to *node        // nil for any
	only     reflect.Type // of message; nil for all, and for raft too
	until    time.Duration
}

func (w *world) isCut(from, to *node, kind reflect.Type) bool {
	return from != to && slices.ContainsFunc(w.net.cuts, func(c cut) bool {
		return w.now < c.until && (c.from == nil || c.from == from) && (c.to == nil || c.to == to) && (c.only == nil || c.only == kind)
	})
}

func (w *world) noisy() bool { return w.net.noise > 0 && w.chance(w.net.noise) }

// latency is that of one hop.
func (w *world) latency() time.Duration {
	if w.noisy() {
		return w.between(0, pick(w, 50*ms, 500*ms, 2*w.cfg.Cluster.Permit))
	}
	return w.between(100*time.Microsecond, 3*ms)
}

func (p *process) transmit(id string, m core.Message) {
	from, to, kind := p.node, p.world.node(id), reflect.TypeOf(m)
	envelope := core.Seal(m)
	if envelope == nil || to == nil {
		p.fail("no errors", "%s sends a %T to %q", p.id, m, id)
	}
	p.spring(from, to, kind)
	if p.isCut(from, to, kind) || p.noisy() {
		return
	}
	data, err := proto.Marshal(envelope)
	p.must(err)
	arrive := func() {
		// A frozen process reads no socket, and what its buffers hold is bounded.
		if q := to.process; q != nil && !from.lost && len(q.backlog) < maxMailbox/4 {
			q.later(0, func() { q.receive(data) })
		}
	}
	takes := p.latency()
	if from == p.net.laggard && kind == p.net.lagging && p.stormy() {
		takes += p.between(p.cfg.Cluster.Permit/4, p.cfg.Cluster.Permit/2)
	}
	for p.after(takes, arrive); p.noisy(); {
		p.after(p.between(0, 2*p.cfg.Cluster.Permit), arrive)
	}
}

func (p *process) receive(data []byte) {
	envelope := new(wire.Envelope)
	p.must(proto.Unmarshal(data, envelope))
	if e, ok := core.Unseal(envelope); ok && p.file.Cluster.Listen != "" {
		p.route(p.crew, e)
	}
}

// describe gives a message's line in the trace: the same text on every run.
func describe(m core.Message) string {
	text := fmt.Sprintf("%T", m)
	switch m := m.(type) {
	case *wire.Beat:
		text += fmt.Sprintf(" %s v%d leaving=%t %s", m.Node, m.Version, m.Leaving, describe(m.Report))
	case *wire.Report:
		text += fmt.Sprintf(" v%d seeded=%t loaded=%t idle=%t pages=%d outbox=%d lag=%d yielded=%d synced=%d",
			m.GetVersion(), m.GetSeeded(), m.GetLoaded(), m.GetIdle(), m.GetPages(), m.GetOutbox(), m.GetLag(), len(m.GetHandedOver()), len(m.GetSynced()))
	case *wire.Grant:
		text += fmt.Sprintf(" %s v%d permit=%t ended=%t allowance=%d", m.Node, m.Version, m.Permit != nil, m.Ended, m.Allowance)
	case *wire.Replicate:
		text += fmt.Sprintf(" %s pieces=%d", m.Node, len(m.Pieces))
	case *wire.Applied:
		text += fmt.Sprintf(" %s copies=%d", m.Node, len(m.Copies))
	case *wire.Delivery:
		text += fmt.Sprintf(" %s round=%d parcels=%d", m.Node, m.Round%1000, len(m.Batches))
	case *wire.Receipt:
		text += fmt.Sprintf(" %s round=%d %v", m.Node, m.Round%1000, m.Partitions)
	case *wire.Result:
		text += fmt.Sprintf(" lease=%d status=%d cancelled=%t", m.Lease%1000, m.Status, m.Cancelled)
	case core.Leases:
		for _, l := range m {
			text += fmt.Sprintf(" lease=%d %s", l.Id%1000, l.Url)
		}
	case core.Leads, core.Capacity, core.Masters:
		text += fmt.Sprint(" ", m)
	}
	if m, ok := m.(proto.Message); ok {
		data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m) // transmit reports errors
		text += fmt.Sprintf(" #%04x", uint16(xxhash.Sum64(data)))
	}
	return text
}
