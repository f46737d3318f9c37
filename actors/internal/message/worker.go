package message

import "github.com/troupe-crawler/troupe/internal/wire"

// Order comes from a Master, on any node, with leases, a permit, a recall, or several of those.
type Order struct{ *wire.Order }

// Fetched comes from a slot, and returns a Job with its Result.
type Fetched struct{ *Job }

// From the supervisor to each Worker.
type (
	// Masters lists the nodes whose Masters the Worker serves from now on.
	Masters []string
	// Drain makes the Worker give up its work. It answers with [Drained].
	Drain struct{}
)

func (Order) receiver() Receiver   { return ToWorker }
func (Fetched) receiver() Receiver { return ToWorker }
func (Masters) receiver() Receiver { return ToWorker }
func (Drain) receiver() Receiver   { return ToWorker }
