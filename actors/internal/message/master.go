package message

import (
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// From the Frontier to the Master.
type (
	// Leases are URLs to hand to Workers. Each is answered with one [LeaseEnded].
	Leases []*wire.Lease
	// Permitted gives the Master this node's permit to fetch.
	Permitted struct {
		cluster.Permit
		Length      time.Duration       // of the longest permit that the Master may grant a Worker
		BrokenLinks []status.BrokenLink // of the group; the Workers of an excluded node get no permit
	}
	// Recall asks Workers to give back those leases of some partitions that have not started.
	Recall struct {
		Partitions [model.Partitions]bool
		Abort      bool // cancel the open requests too, but for tasks
		AbortTasks bool // cancel those of tasks as well
	}
)

// From a Worker, on any node, to the Master.
type (
	// Hello announces a Worker, and asks for its permit to be renewed.
	Hello struct{ *wire.Hello }
	// Result answers one lease of an [Order].
	Result struct{ *wire.Result }
)

func (Leases) receiver() Receiver    { return ToMaster }
func (Permitted) receiver() Receiver { return ToMaster }
func (*Recall) receiver() Receiver   { return ToMaster }
func (Hello) receiver() Receiver     { return ToMaster }
func (Result) receiver() Receiver    { return ToMaster }
