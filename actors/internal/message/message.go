// Package message declares every message that a node's actors send, and the
// interface of the state machines that take them.
//
// The set is sealed: only this package can declare a [Message]. Each type has one
// receiver, and stands in the file that is named after that receiver. One URL travels as
//
//	[Leases]        Frontier → Master
//	[Order]         Master → Worker
//	[Fetch]         Worker → its slots
//	[Fetched]       slot → Worker
//	[Result]        Worker → Master
//	[LeaseEnded]    Master → Frontier
//	[Commit]        Frontier → disk
//	[Committed]     disk → Frontier
//
// A message that embeds a type of package wire can cross between nodes; package
// remote puts it into an envelope.
package message

import (
	"fmt"
	"time"
)

// Message is any of this package's message types.
type Message interface{ receiver() Receiver }

// Receiver is a kind of receiver.
type Receiver uint8

// The receivers on a node. The first five are state machines; the others do I/O for them.
const (
	ToMaster Receiver = iota
	ToFrontier
	ToHeartbeat
	ToWorker
	ToRenderer
	ToDisk       // the goroutine that works on the store
	ToSlots      // the goroutines that make the sending Worker's requests
	ToTabs       // the goroutines that drive the Renderer's browser
	ToRaft       // this node's member of the raft group
	ToSupervisor // the root of the tree
	ToControl    // the calls of an operator or a program
	ToSelf       // the actor whose timer has fired
)

// ReceiverOf returns the kind of receiver that takes m.
func ReceiverOf(m Message) Receiver { return m.receiver() }

// Machine is the logic of one actor. A Machine has no goroutine, lock, clock or
// socket, so the actors and the simulator run the same code.
type Machine interface {
	// Step handles a message. The effects are valid until the next Step. The first
	// message is a Tick. Step panics with [Unhandled] on another receiver's message.
	Step(now time.Time, m Message) []Effect
	// WakeAt is when the machine wants a Tick; the zero time is never. An early Tick does no harm.
	WakeAt() time.Time
}

// Tick tells a machine that time has passed.
type Tick struct{}

func (Tick) receiver() Receiver { return ToSelf }

// Unhandled is the error to panic with when a receiver has no case for a message.
// That is a bug, and the supervisor logs it with its stack and restarts the actor.
func Unhandled(receiver string, m Message) error {
	return fmt.Errorf("the %s does not handle the message %T", receiver, m)
}

// Effect is a message to send. Within a node, messages from one sender to one receiver
// arrive once and in order. Between nodes they may be lost, repeated, late or reordered.
type Effect struct {
	Node    string // the receiver's node; empty, or its own id, for the sender's node
	Message Message
}

// Effects collects what one Step returns.
type Effects []Effect

// Reset empties the list for the next Step, and keeps its memory.
func (e *Effects) Reset() {
	clear(*e)
	*e = (*e)[:0]
}

// Send adds a message for its receiver on this node.
func (e *Effects) Send(m Message) { *e = append(*e, Effect{Message: m}) }

// SendTo adds a message for its receiver on the given node.
func (e *Effects) SendTo(node string, m Message) { *e = append(*e, Effect{node, m}) }

// Add adds an effect that is already addressed, such as a [Reply].
func (e *Effects) Add(effect Effect) { *e = append(*e, effect) }

// Earliest combines wake-up times: it returns the first of them, where the zero time is never.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}
