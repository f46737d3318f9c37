// Package core has the state machine of each actor: [Master], [Keeper] (of the
// Frontier), [Worker] and [Pulse] (of the Heartbeat).
//
// A machine is given the time and a message, and returns messages. It has no
// goroutine, lock, clock or socket, so the actors and the simulator run the same code.
package core

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// Message is one of this package's message types, or of package wire's.
type Message any

// Machine is the logic of one actor.
type Machine interface {
	// Step returns effects that are valid until the next Step. The first message is a Tick.
	Step(now time.Time, m Message) []Effect
	// WakeAt is when it wants a Tick; the zero time is never. An early Tick does no harm.
	WakeAt() time.Time
}

// Tick tells a machine that time has passed.
type Tick struct{}

// Effect is a message to send. Between two addresses of one node, messages are
// delivered once and in order; between nodes, nothing is sure.
type Effect struct {
	To      Address
	Message Message
}

// Address names a receiver.
type Address struct {
	Part   Part
	Node   string // empty, or its own id, for this node
	Worker uint32
}

// Part is a kind of receiver.
type Part uint8

// The parts of a node. The first four are machines; the others do I/O for them.
const (
	ToMaster Part = iota
	ToFrontier
	ToHeartbeat
	ToWorker
	ToDisk   // runs each DiskJob in order, and sends its message to the Frontier
	ToSlots  // of the Worker that sends: *Job, *Abort
	ToRaft   // Verify, Propose, Seat
	ToNode   // Begun, Ended, Drained, Joined, Masters, Seeded
	ToCaller // whoever waits for a *wire.Answer
)

// effects collects what one Step returns.
type effects []Effect

func (e *effects) begin() {
	clear(*e)
	*e = (*e)[:0]
}

func (e *effects) local(to Part, m Message) { *e = append(*e, Effect{Address{Part: to}, m}) }

func (e *effects) send(to Part, node string, m Message) {
	*e = append(*e, Effect{Address{Part: to, Node: node}, m})
}

// earliest returns the first of some times, of which zero ones are never.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// Seal wraps a message for another node. It returns nil for one that never crosses.
func Seal(m Message) *wire.Envelope {
	e := new(wire.Envelope)
	switch m := m.(type) {
	case *wire.Hello:
		e.Message = &wire.Envelope_Hello{Hello: m}
	case *wire.Order:
		e.Message = &wire.Envelope_Order{Order: m}
	case *wire.Result:
		e.Message = &wire.Envelope_Result{Result: m}
	case *wire.Delivery:
		e.Message = &wire.Envelope_Delivery{Delivery: m}
	case *wire.Receipt:
		e.Message = &wire.Envelope_Receipt{Receipt: m}
	case *wire.Replicate:
		e.Message = &wire.Envelope_Replicate{Replicate: m}
	case *wire.Applied:
		e.Message = &wire.Envelope_Applied{Applied: m}
	case *wire.Beat:
		e.Message = &wire.Envelope_Beat{Beat: m}
	case *wire.Grant:
		e.Message = &wire.Envelope_Grant{Grant: m}
	case *wire.Ask:
		e.Message = &wire.Envelope_Ask{Ask: m}
	case *wire.Answer:
		e.Message = &wire.Envelope_Answer{Answer: m}
	default:
		return nil
	}
	return e
}

// Unseal returns a message from another node with its receiver, or false for a kind that no machine takes.
func Unseal(e *wire.Envelope) (Effect, bool) {
	to := func(part Part, m Message) (Effect, bool) { return Effect{Address{Part: part}, m}, true }
	switch m := e.Message.(type) {
	case *wire.Envelope_Hello:
		return to(ToMaster, m.Hello)
	case *wire.Envelope_Order:
		return Effect{Address{Part: ToWorker, Worker: m.Order.Worker}, m.Order}, true
	case *wire.Envelope_Result:
		return to(ToMaster, m.Result)
	case *wire.Envelope_Delivery:
		return to(ToFrontier, m.Delivery)
	case *wire.Envelope_Receipt:
		return to(ToFrontier, m.Receipt)
	case *wire.Envelope_Replicate:
		return to(ToFrontier, m.Replicate)
	case *wire.Envelope_Applied:
		return to(ToFrontier, m.Applied)
	case *wire.Envelope_Beat:
		return to(ToHeartbeat, m.Beat)
	case *wire.Envelope_Grant:
		return to(ToHeartbeat, m.Grant)
	case *wire.Envelope_Ask:
		if IsCommand(m.Ask.Verb) {
			return to(ToHeartbeat, m.Ask)
		}
		return to(ToFrontier, m.Ask)
	case *wire.Envelope_Answer:
		return to(ToCaller, m.Answer)
	}
	return Effect{}, false
}

// IsCommand reports whether a verb is for the whole crawl, so that in a cluster the leader takes it.
func IsCommand(v wire.Ask_Verb) bool {
	return v == wire.Ask_PAUSE || v == wire.Ask_RESUME || v == wire.Ask_STOP || v == wire.Ask_FORGET
}
