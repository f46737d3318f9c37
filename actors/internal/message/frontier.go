package message

import (
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// From the Master to the Frontier.
type (
	// Capacity is how many leases the Master can have unanswered.
	Capacity int
	// LeaseEnded gives a lease's result, or says that the lease was cancelled.
	LeaseEnded struct{ *wire.Result }
)

// From the Heartbeat to the Frontier. A standalone node's supervisor sends Stop itself.
type (
	// GroupUpdate passes on what the leader last said.
	GroupUpdate struct {
		Group  *cluster.Group
		Permit cluster.Permit
		Round  uint64 // of the leader's termination detector
		GiveUp bool   // the whole crawl is idle, so hosts that never answered are given up
		// Allowance is how many pages the Frontier with the incarnation AllowanceFor may fetch.
		AllowanceFor uint64
		Allowance    int64
		// Writers say what each node has uploaded. They are nil while the leader cannot tell.
		Writers   *wire.Writers
		Finishing bool // the whole crawl is idle, and ends once its output is in the bucket
	}
	// Stop makes the Frontier finish or take back its leases, commit, and send [FrontierStopped].
	Stop struct{}
)

// From one Frontier to another, or to itself.
type (
	// Delivery takes link batches to the owner of their partitions.
	Delivery struct{ *wire.Delivery }
	// Receipt acknowledges a Delivery once its links are committed and replicated.
	Receipt struct{ *wire.Receipt }
	// Replicate takes an owner's commits or snapshots to a follower.
	Replicate struct{ *wire.Replicate }
	// Applied tells an owner what a follower has on disk.
	Applied struct{ *wire.Applied }
)

// From a Renderer, on any node, to the Frontier.
type (
	// RendererHello offers tabs, and says what the Renderer has of this Frontier's. A [RenderOrder] answers it.
	RendererHello struct{ *wire.RendererHello }
	// Rendered answers a job of a RenderOrder. If it is cancelled, the page goes back to its queue.
	Rendered struct{ *wire.Result }
	// Subrequest is a request of a page in a tab, to a host of this node. A [SubrequestAnswer] follows.
	Subrequest struct{ *wire.Subrequest }
)

// From an operator or a program to the Frontier.
type (
	// Question asks about a partition's URLs, hosts or tasks, or changes them. A
	// standalone Frontier also takes the verbs of a [Command]. An [Answer] follows.
	Question struct{ *wire.Ask }
	// AddSeeds is answered, by an [Answer] with its ID, once all its seeds are committed and replicated.
	AddSeeds struct {
		ID      uint64
		Batches []*wire.LinkBatch
	}
	// Recheck makes the Frontier ask again whether the program keeps the crawl open.
	Recheck struct{}
)

// From the disk to the Frontier. Each answers a job of disk.go.
type (
	// Committed is the number of a commit that is now on disk.
	Committed uint64
	// FollowerCommitted says that what an owner sent is on this node's disk.
	FollowerCommitted struct {
		Owner   string
		Applied *wire.Applied
	}
	// ReadDone returns a [Read] with its data.
	ReadDone struct{ Read frontier.Read }
	// PartitionsLoaded answers [LoadPartitions].
	PartitionsLoaded []LoadedPartition
	// SeedsRead answers [ReadSeeds].
	SeedsRead []*wire.LinkBatch
	// SnapshotRead returns a snapshot with its next part.
	SnapshotRead struct{ Snapshot *cluster.Snapshot }
	// AnswerReady has an Answer that had to wait for the disk. The Frontier sends it on.
	AnswerReady struct{ Effect Effect }
	// ExcludesStored says that a changed list of the operator's patterns is on disk.
	ExcludesStored struct{}
	// LookedUp answers a [LookUp].
	LookedUp struct {
		Ask    *wire.Ask
		Answer Effect
	}
)

// UploadsChanged is from the store to the Frontier, at the start and whenever the uploads have changed.
type UploadsChanged storage.Uploads

// LoadedPartition is a partition that has been read for one epoch of ownership.
type LoadedPartition struct {
	Partition model.Partition
	Epoch     uint64
	State     *frontier.Shard
}

func (Capacity) receiver() Receiver          { return ToFrontier }
func (LeaseEnded) receiver() Receiver        { return ToFrontier }
func (GroupUpdate) receiver() Receiver       { return ToFrontier }
func (Stop) receiver() Receiver              { return ToFrontier }
func (Delivery) receiver() Receiver          { return ToFrontier }
func (Receipt) receiver() Receiver           { return ToFrontier }
func (Replicate) receiver() Receiver         { return ToFrontier }
func (Applied) receiver() Receiver           { return ToFrontier }
func (Question) receiver() Receiver          { return ToFrontier }
func (AddSeeds) receiver() Receiver          { return ToFrontier }
func (Recheck) receiver() Receiver           { return ToFrontier }
func (Committed) receiver() Receiver         { return ToFrontier }
func (FollowerCommitted) receiver() Receiver { return ToFrontier }
func (ReadDone) receiver() Receiver          { return ToFrontier }
func (PartitionsLoaded) receiver() Receiver  { return ToFrontier }
func (SeedsRead) receiver() Receiver         { return ToFrontier }
func (SnapshotRead) receiver() Receiver      { return ToFrontier }
func (ExcludesStored) receiver() Receiver    { return ToFrontier }
func (LookedUp) receiver() Receiver          { return ToFrontier }
func (AnswerReady) receiver() Receiver       { return ToFrontier }
func (RendererHello) receiver() Receiver     { return ToFrontier }
func (Rendered) receiver() Receiver          { return ToFrontier }
func (UploadsChanged) receiver() Receiver    { return ToFrontier }
func (Subrequest) receiver() Receiver        { return ToFrontier }
