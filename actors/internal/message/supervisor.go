package message

import (
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// From the Frontier to the supervisor.
type (
	// RunAccepted says that a standalone node's folder holds no other crawl, so the run goes ahead.
	RunAccepted struct{}
	// Seeded says that the seeds that the node started with are committed and replicated.
	Seeded struct{}
)

// From the Heartbeat to the supervisor.
type (
	// Joined is sent when the node first knows which crawl it is in.
	Joined struct{ Crawl string }
	// MastersChanged lists the nodes whose Masters a worker-only node serves from now on.
	MastersChanged Masters
	// Ended says why the node's run is over. Everything is committed.
	Ended struct {
		cluster.Ending
		Settings   settings.Shared // if not nil, the node starts again with these, the cluster's settings
		OtherCrawl bool            // the folder holds a crawl that has none of the given seeds
	}
)

// BrowserFailed comes from the Renderer, when its browser has died or has not started.
type BrowserFailed struct {
	Err    error
	GiveUp bool // it has failed too often in a row
}

// Drained answers a [Drain], once the Worker's Masters have every result.
type Drained struct{}

func (RunAccepted) receiver() Receiver    { return ToSupervisor }
func (Seeded) receiver() Receiver         { return ToSupervisor }
func (Joined) receiver() Receiver         { return ToSupervisor }
func (MastersChanged) receiver() Receiver { return ToSupervisor }
func (Ended) receiver() Receiver          { return ToSupervisor }
func (Drained) receiver() Receiver        { return ToSupervisor }
func (BrowserFailed) receiver() Receiver  { return ToSupervisor }
