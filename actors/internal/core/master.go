package core

import (
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Messages between the Frontier and the Master. A *wire.Result goes from one to the other as it is.
type (
	// Leases are to be handed to Workers.
	Leases []*wire.Lease
	// Capacity is how many leases the Master can have unanswered.
	Capacity int
	// Permitted is this node's permit, and the longest that it lends one for.
	Permitted struct {
		cluster.Permit
		Length time.Duration
	}
	// Recall asks Workers to give back the leases of some partitions that have not started.
	Recall struct {
		Partitions [model.Partitions]bool
		Abort      bool // also those that have, tasks aside
		AbortTasks bool
	}
)

// Master hands leases to Workers by mailbox depth.
//
// Invariant: each lease that it takes is answered to the Frontier exactly once, and
// as cancelled only when its Worker can no longer be making the request.
type Master struct {
	node     string
	sessions uint64
	permit   Permitted
	posts    []*post
	capacity Capacity
	out      effects
}

// post is what the Master knows of one Worker.
type post struct {
	hello   *wire.Hello
	helloAt time.Time
	session uint64
	orders  uint64
	// unanswered is the Worker's mailbox as counted by the sender. A Worker's own
	// word would come too late: a quiet one would be flooded, or starved.
	unanswered map[uint64]sent
	usableTill time.Time
	lapsesAt   time.Time
	next       *wire.Order // being filled in this Step
}

type sent struct {
	order     uint64
	partition model.Partition
	task      bool
}

// NewMaster returns a Master without Workers. No earlier one of this node may have used firstSession or above.
func NewMaster(node string, firstSession uint64) *Master {
	return &Master{node: node, sessions: firstSession}
}

// Step implements Machine.
func (m *Master) Step(now time.Time, msg Message) []Effect {
	m.out.begin()
	switch msg := msg.(type) {
	case Leases:
		for _, lease := range msg {
			m.dispatch(now, lease)
		}
	case *wire.Result:
		m.answer(now, msg)
	case *wire.Hello:
		m.greet(now, msg)
	case Permitted:
		m.permit = msg
		for _, p := range m.posts {
			m.lend(p)
		}
	case *Recall:
		m.recall(msg)
	case Tick:
		m.dismiss(now, func(p *post) bool { return !now.Before(p.lapsesAt) })
	}
	m.announce(now)
	for _, p := range m.posts {
		if p.next != nil {
			m.out = append(m.out, Effect{Address{ToWorker, p.hello.Node, p.hello.Worker}, p.next})
			p.next = nil
		}
	}
	return m.out
}

// WakeAt implements Machine.
func (m *Master) WakeAt() (at time.Time) {
	for _, p := range m.posts {
		at = earliest(at, p.lapsesAt)
	}
	return at
}

// Depths visits each Worker's name and mailbox depth.
func (m *Master) Depths(visit func(worker string, depth int)) {
	for _, p := range m.posts {
		visit(p.hello.Name, len(p.unanswered))
	}
}

func (p *post) window(now time.Time) int {
	if now.Before(p.usableTill) {
		return int(p.hello.Window)
	}
	return 0
}

func (m *Master) announce(now time.Time) {
	var capacity Capacity
	for _, p := range m.posts {
		capacity += Capacity(max(p.window(now), len(p.unanswered)))
	}
	if capacity != m.capacity {
		m.capacity = capacity
		m.out.local(ToFrontier, capacity)
	}
}

func (m *Master) order(p *post) *wire.Order {
	if p.next == nil {
		p.orders++
		p.next = &wire.Order{Node: m.node, Worker: p.hello.Worker, Incarnation: p.hello.Incarnation, Session: p.session, Number: p.orders}
	}
	return p.next
}

func (m *Master) dispatch(now time.Time, lease *wire.Lease) {
	var best *post
	for _, p := range m.posts {
		if len(p.unanswered) < p.window(now) && (best == nil || len(p.unanswered) < len(best.unanswered)) {
			best = p
		}
	}
	if best == nil {
		m.announce(now)
		m.out.local(ToFrontier, &wire.Result{Lease: lease.Id, Cancelled: true, Unsent: true})
		return
	}
	order := m.order(best)
	order.Leases = append(order.Leases, lease)
	best.unanswered[lease.Id] = sent{order.Number, model.Partition(lease.Partition), model.Kind(lease.Kind) == model.KindTask}
}

func (m *Master) answer(now time.Time, r *wire.Result) {
	for _, p := range m.posts {
		if _, ok := p.unanswered[r.Lease]; ok {
			delete(p.unanswered, r.Lease)
			m.announce(now) // first, or the Frontier would fill a place that has gone
			m.out.local(ToFrontier, r)
			return
		}
	}
	m.out.unspool(r)
}

func (m *Master) greet(now time.Time, hello *wire.Hello) {
	same := func(p *post) bool {
		return p.hello.Node == hello.Node && p.hello.Worker == hello.Worker && p.hello.Incarnation == hello.Incarnation
	}
	if hello.Gone {
		m.dismiss(now, same)
		return
	}
	i := slices.IndexFunc(m.posts, same)
	if i < 0 {
		m.sessions++
		i, m.posts = len(m.posts), append(m.posts, &post{hello: hello, session: m.sessions, unanswered: map[uint64]sent{}})
	}
	p := m.posts[i]
	if hello.SentAt < p.hello.SentAt {
		return
	}
	p.hello, p.helloAt = hello, now
	if hello.Session == p.session {
		// The Worker is past these Orders and holds nothing of them: the Order or the result was lost.
		m.takeBack(p, func(id uint64, s sent) bool {
			_, held := slices.BinarySearch(hello.Unanswered, id)
			return s.order <= hello.Order && !held
		})
	}
	m.lend(p)
	m.order(p).AllReceived = hello.Window == 0 && len(p.unanswered) == 0
}

// lend gives a Worker a permit that ends no later than this node's. It counts from
// when the Worker sent its Hello, which was before the Hello arrived.
func (m *Master) lend(p *post) {
	length := max(0, min(m.permit.Length, m.permit.Until.Sub(p.helloAt)))
	if p.hello.Node != m.node {
		length -= length / 32 // its clock may be slower than ours
	}
	p.usableTill = p.helloAt.Add(length)
	if lapse := p.helloAt.Add(cluster.Outlast(max(length, time.Second))); lapse.After(p.lapsesAt) {
		p.lapsesAt = lapse
	}
	m.order(p).Permit = &wire.Permit{From: p.hello.SentAt, Length: int64(length), Epochs: m.permit.Epochs}
}

func (m *Master) takeBack(p *post, lost func(uint64, sent) bool) {
	var ids []uint64
	for id, s := range p.unanswered {
		if lost(id, s) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		delete(p.unanswered, id)
		m.out.local(ToFrontier, &wire.Result{Lease: id, Cancelled: true})
	}
}

func (m *Master) dismiss(now time.Time, gone func(*post) bool) {
	all := slices.Clone(m.posts)
	m.posts = slices.DeleteFunc(m.posts, gone)
	m.announce(now)
	for _, p := range all {
		if gone(p) {
			m.takeBack(p, func(uint64, sent) bool { return true })
		}
	}
}

func (m *Master) recall(r *Recall) {
	for _, p := range m.posts {
		for _, id := range slices.Sorted(maps.Keys(p.unanswered)) {
			if s := p.unanswered[id]; r.Partitions[s.partition] && (!s.task || !r.Abort || r.AbortTasks) {
				order := m.order(p)
				order.Recall, order.Abort = append(order.Recall, id), r.Abort
			}
		}
	}
}
