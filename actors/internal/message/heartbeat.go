package message

import "github.com/troupe-crawler/troupe/internal/wire"

// From the Frontier to the Heartbeat.
type (
	// Report says how the Frontier is doing.
	Report struct{ *wire.Report }
	// FrontierStopped says that the Frontier has no lease left, and has committed everything.
	FrontierStopped struct{ Ended Ended }
)

// From one Heartbeat to another, or to itself.
type (
	// Beat takes a node's Report to the leader, and asks for a permit.
	Beat struct{ *wire.Beat }
	// Grant is the leader's answer to a Beat.
	Grant struct{ *wire.Grant }
	// Probe asks another member for a reply, or is that reply.
	Probe struct{ *wire.Probe }
)

// Command is an operator's order for the whole crawl, which the leader carries out. An [Answer] follows.
type Command struct{ *wire.Ask }

// IsCommand reports whether a verb is that of a Command.
func IsCommand(v wire.Ask_Verb) bool {
	return v == wire.Ask_PAUSE || v == wire.Ask_RESUME || v == wire.Ask_STOP || v == wire.Ask_FORGET
}

// Leave comes from the supervisor, and makes the node hand over its partitions and stop.
type Leave struct{}

// From raft to the Heartbeat.
type (
	// GroupCommitted is a group state that raft has committed.
	GroupCommitted []byte
	// Leadership is the term in which this node leads, or 0. It follows the latest GroupCommitted.
	// A term is this node's own number for one spell of its leadership, not raft's.
	Leadership uint64
	// Verified answers [Verify].
	Verified struct {
		Verify
		OK bool
	}
	// Proposed answers [Propose]. After a failure the state may or may not be
	// committed, so the Heartbeat stops leading until raft announces leadership again.
	Proposed struct {
		Propose
		OK bool
	}
)

func (Report) receiver() Receiver          { return ToHeartbeat }
func (FrontierStopped) receiver() Receiver { return ToHeartbeat }
func (Beat) receiver() Receiver            { return ToHeartbeat }
func (Grant) receiver() Receiver           { return ToHeartbeat }
func (Probe) receiver() Receiver           { return ToHeartbeat }
func (Command) receiver() Receiver         { return ToHeartbeat }
func (Leave) receiver() Receiver           { return ToHeartbeat }
func (GroupCommitted) receiver() Receiver  { return ToHeartbeat }
func (Leadership) receiver() Receiver      { return ToHeartbeat }
func (Verified) receiver() Receiver        { return ToHeartbeat }
func (Proposed) receiver() Receiver        { return ToHeartbeat }
