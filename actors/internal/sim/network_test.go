package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/remote"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// network loses, repeats and delays one message in noise, and all that a cut stops.
type network struct {
	noise int // 0 for none
	cuts  []cut
	// While the faults last, every message of one kind from one node may be late.
	slowNode *node
	slowKind reflect.Type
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

func (p *process) transmit(id string, m message.Message) {
	from, to, kind := p.node, p.world.node(id), reflect.TypeOf(m)
	envelope := remote.Wrap(m)
	if to == nil {
		p.fail("no errors", "%s sends a %T to %q", p.id, m, id)
	}
	p.fireTrigger(from, to, kind)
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
	if from == p.net.slowNode && kind == p.net.slowKind && p.faultsActive() {
		takes += p.between(p.cfg.Cluster.Permit/4, p.cfg.Cluster.Permit/2)
	}
	if _, is := m.(message.Subrequest); is && p.chance(8) { // noise alone seldom repeats a POST
		p.after(takes+ms, arrive)
	}
	for p.after(takes, arrive); p.noisy(); {
		p.after(p.between(0, 2*p.cfg.Cluster.Permit), arrive)
	}
}

func (p *process) receive(data []byte) {
	envelope := new(wire.Envelope)
	p.must(proto.Unmarshal(data, envelope))
	if m := remote.Unwrap(envelope); m != nil && p.file.Cluster.Listen != "" {
		p.route(p.generation, message.Effect{Message: m})
	}
}

// describe gives a message's line in the trace: the same text on every run.
func describe(m message.Message) string {
	text := fmt.Sprintf("%T", m)
	switch m := m.(type) {
	case message.Beat:
		text += fmt.Sprintf(" %s v%d leaving=%t %s", m.Node, m.Version, m.Leaving, describe(message.Report{Report: m.Report}))
	case message.Report:
		text += fmt.Sprintf(" v%d seeded=%t loaded=%t idle=%t pages=%d outbox=%d lag=%d handed_over=%d synced=%d",
			m.GetVersion(), m.GetSeeded(), m.GetLoaded(), m.GetIdle(), m.GetPages(), m.GetOutbox(), m.GetLag(), len(m.GetHandedOver()), len(m.GetSynced()))
	case message.Grant:
		text += fmt.Sprintf(" %s v%d permit=%t ended=%t allowance=%d", m.Node, m.Version, m.Permit != nil, m.Ended, m.Allowance)
	case message.Replicate:
		text += fmt.Sprintf(" %s pieces=%d", m.Node, len(m.Pieces))
	case message.Applied:
		text += fmt.Sprintf(" %s copies=%d", m.Node, len(m.Copies))
	case message.Delivery:
		text += fmt.Sprintf(" %s round=%d batches=%d", m.Node, m.Round%1000, len(m.Batches))
	case message.Receipt:
		text += fmt.Sprintf(" %s round=%d %v", m.Node, m.Round%1000, m.Partitions)
	case message.Result:
		text += describeResult(m.Result)
	case message.LeaseEnded:
		text += describeResult(m.Result)
	case message.Leases:
		for _, l := range m {
			text += fmt.Sprintf(" lease=%d %s", l.Id%1000, l.Url)
		}
	case message.Leadership, message.Capacity, message.Masters:
		text += fmt.Sprint(" ", m)
	}
	if m, ok := m.(proto.Message); ok {
		data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m) // transmit reports errors
		text += fmt.Sprintf(" #%04x", uint16(xxhash.Sum64(data)))
	}
	return text
}

func describeResult(r *wire.Result) string {
	return fmt.Sprintf(" lease=%d status=%d cancelled=%t", r.Lease%1000, r.Status, r.Cancelled)
}
