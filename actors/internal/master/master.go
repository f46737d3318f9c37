// Package master is the state machine of the Master, which hands the Frontier's leases
// to Workers by mailbox depth, and grants Workers their permits. Start with [Master.Step].
package master

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Master hands leases to Workers.
//
// Invariant: each lease is answered to the Frontier exactly once, and as cancelled
// only when its Worker can no longer be making the request. Otherwise the Frontier
// would lease the host again, and the host could see two requests at once.
type Master struct {
	node        string
	lastSession uint64
	permit      message.Permitted
	sessions    []*session
	capacity    message.Capacity  // as last told to the Frontier
	partials    map[string]string // by URL, the node that keeps the start of a broken download
	out         message.Effects
}

// maxPartials bounds Master.partials, in which an entry stays if its URL is never leased again.
const maxPartials = 4096

// New returns a Master without Workers. No earlier Master of this node may have used firstSession or above.
func New(node string, firstSession uint64) *Master {
	return &Master{node: node, lastSession: firstSession}
}

// Step implements message.Machine.
func (m *Master) Step(now time.Time, msg message.Message) []message.Effect {
	m.out.Reset()
	switch msg := msg.(type) {
	case message.Leases:
		for _, lease := range msg {
			m.dispatch(now, lease)
		}
	case message.Result:
		m.takeResult(now, msg.Result)
	case message.Hello:
		m.takeHello(now, msg.Hello)
	case message.Permitted:
		m.permit = msg
		for _, s := range m.sessions {
			s.grant(m.permit)
		}
	case *message.Recall:
		for _, s := range m.sessions {
			s.recall(msg)
		}
	case message.Tick:
		for _, s := range m.sessions {
			s.breaker.tick(now)
		}
		m.endSessions(now, func(s *session) bool { return !now.Before(s.expiresAt) })
	default:
		panic(message.Unhandled("Master", msg))
	}
	m.announceCapacity(now)
	for _, s := range m.sessions {
		if s.next != nil {
			m.out.SendTo(s.hello.Node, message.Order{Order: s.next})
			s.next = nil
		}
	}
	return m.out
}

// WakeAt implements message.Machine.
func (m *Master) WakeAt() (at time.Time) {
	for _, s := range m.sessions {
		at = message.Earliest(at, s.expiresAt, s.breaker.pausedUntil)
	}
	return at
}

// ShortOfSlots reports whether leases wait for a slot in any Worker.
func (m *Master) ShortOfSlots() bool {
	return slices.ContainsFunc(m.sessions, func(s *session) bool { return s.hello.ShortOfSlots })
}

// Downloads returns the slow requests of the Workers on any node, as of their last Hellos, without URLs.
func (m *Master) Downloads() (all []status.Download) {
	for _, s := range m.sessions {
		for _, d := range s.hello.Downloads {
			all = append(all, status.Download{Bytes: d.Bytes, Seconds: time.Duration(d.Elapsed).Seconds()})
		}
	}
	return all
}

// Depths visits each Worker's name and mailbox depth.
func (m *Master) Depths(visit func(worker string, depth int)) {
	for _, s := range m.sessions {
		visit(s.hello.Name, len(s.unanswered))
	}
}

// dispatch gives a lease to the preferred Worker among those that have room, if any has. A broken
// download goes back to the node that has its start, if that has room: any other would start again.
func (m *Master) dispatch(now time.Time, lease *wire.Lease) {
	var best *session
	if node, ok := m.partials[lease.Url]; ok {
		delete(m.partials, lease.Url)
		best = m.preferred(now, node)
	}
	if best == nil {
		best = m.preferred(now, "")
	}
	if best == nil {
		m.announceCapacity(now)
		m.out.Send(message.LeaseEnded{Result: &wire.Result{Lease: lease.Id, Cancelled: true, Unsent: true}})
		return
	}
	best.assign(lease)
}

// preferred returns the best Worker with room on a node, or on any if node is "".
func (m *Master) preferred(now time.Time, node string) (best *session) {
	for _, s := range m.sessions {
		if len(s.unanswered) < s.window(now) && (node == "" || s.hello.Node == node) && (best == nil || s.preferredTo(best)) {
			best = s
		}
	}
	return best
}

func (m *Master) notePartial(url, node string) {
	if m.partials == nil || len(m.partials) >= maxPartials {
		m.partials = map[string]string{}
	}
	m.partials[url] = node
}

func (m *Master) takeResult(now time.Time, r *wire.Result) {
	for _, s := range m.sessions {
		if _, ok := s.unanswered[r.Lease]; ok {
			delete(s.unanswered, r.Lease)
			s.breaker.take(now, r)
			if r.Partial != "" {
				m.notePartial(r.Partial, s.hello.Node)
			}
			m.announceCapacity(now) // first, or the Frontier would lease against capacity that is gone
			m.out.Send(message.LeaseEnded{Result: r})
			return
		}
	}
	if r.Spool != "" {
		m.out.Send(message.RemoveSpool(r.Spool))
	}
}

// takeHello opens or renews a Worker's session, or ends it if the Worker is gone.
func (m *Master) takeHello(now time.Time, hello *wire.Hello) {
	sameWorker := func(s *session) bool {
		return s.hello.Node == hello.Node && s.hello.Worker == hello.Worker && s.hello.Incarnation == hello.Incarnation
	}
	if hello.Gone {
		m.endSessions(now, sameWorker)
		return
	}
	// An excluded node may be heard while no Order reaches it. Its sessions must expire, or their leases would never end.
	if hello.Node != m.node && status.IsExcluded(m.permit.BrokenLinks, hello.Node) {
		return
	}
	i := slices.IndexFunc(m.sessions, sameWorker)
	if i < 0 {
		m.lastSession++
		i, m.sessions = len(m.sessions), append(m.sessions, newSession(m.node, m.lastSession, hello))
	}
	s := m.sessions[i]
	if hello.SentAt < s.hello.SentAt {
		return
	}
	s.hello, s.helloAt = hello, now
	if hello.Session == s.id {
		// A lease that the Worker does not list, of an Order that it is past, was lost, or its result was.
		m.cancel(s.takeBack(func(id uint64, lease sentLease) bool {
			_, listed := slices.BinarySearch(hello.Unanswered, id)
			return lease.order <= hello.Order && !listed
		}))
	}
	s.grant(m.permit)
	s.nextOrder().AllReceived = hello.Window == 0 && len(s.unanswered) == 0
}

// endSessions drops the sessions that match, and cancels their leases.
func (m *Master) endSessions(now time.Time, match func(*session) bool) {
	all := slices.Clone(m.sessions)
	m.sessions = slices.DeleteFunc(m.sessions, match)
	m.announceCapacity(now)
	for _, s := range all {
		if match(s) {
			m.cancel(s.takeBack(func(uint64, sentLease) bool { return true }))
		}
	}
}

func (m *Master) cancel(leases []uint64) {
	for _, id := range leases {
		m.out.Send(message.LeaseEnded{Result: &wire.Result{Lease: id, Cancelled: true}})
	}
}

func (m *Master) announceCapacity(now time.Time) {
	var capacity message.Capacity
	for _, s := range m.sessions {
		capacity += message.Capacity(max(s.window(now), len(s.unanswered)))
	}
	if capacity != m.capacity {
		m.capacity = capacity
		m.out.Send(capacity)
	}
}
