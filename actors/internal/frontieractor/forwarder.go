package frontieractor

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	roundTimeout = 2 * time.Second
	// roundPause follows a round in which a batch was not acknowledged.
	roundPause        = 200 * time.Millisecond
	seedBytesPerRound = 2 << 20
	// initialSeeds is the id of the request for the seeds that the node started with.
	initialSeeds = 0
)

// forwarder takes link batches, from the outboxes and from seeds, to the owners of their
// partitions, this node among them. One round of Deliveries is out at a time, so a slow
// peer is never sent more than one.
type forwarder struct {
	node     string
	frontier *frontier.Frontier
	out      *message.Effects

	seeds    []seedBatch // not yet acknowledged
	requests []*seedRequest

	lastRound   uint64
	round       *round // nil between two
	nextRoundAt time.Time
}

// round is one Delivery to each of some owners.
type round struct {
	deadline     time.Time
	seeds        int               // it carries this many of the forwarder's first seed batches
	partitions   []model.Partition // of its batches
	awaited      []string          // the owners that have not sent a Receipt
	acknowledged byPartition[bool]
}

type seedBatch struct {
	batch   *wire.LinkBatch
	request *seedRequest
}

// seedRequest is one AddSeeds, or the initial seeds.
type seedRequest struct {
	id             uint64
	unacknowledged int // batches
	// unread are the further pieces of a long list. The next is read once all batches
	// so far are acknowledged, so memory holds one piece.
	unread  []message.ReadSeeds
	reading bool
}

// addSeeds ignores a request that it already has, since a caller repeats until it is answered.
func (f *forwarder) addSeeds(id uint64, batches []*wire.LinkBatch) {
	if slices.ContainsFunc(f.requests, func(r *seedRequest) bool { return r.id == id }) {
		return
	}
	request := &seedRequest{id: id}
	f.requests = append(f.requests, request)
	f.queue(request, batches)
}

// addInitialSeeds must come before any other request.
func (f *forwarder) addInitialSeeds(first []*wire.LinkBatch, rest []message.ReadSeeds) {
	f.addSeeds(initialSeeds, first)
	f.requests[0].unread = rest
}

// takePiece takes the piece of the initial seeds that was being read.
func (f *forwarder) takePiece(batches []*wire.LinkBatch) {
	f.requests[0].reading = false
	f.queue(f.requests[0], batches)
}

func (f *forwarder) queue(request *seedRequest, batches []*wire.LinkBatch) {
	request.unacknowledged += len(batches)
	for _, batch := range batches {
		f.seeds = append(f.seeds, seedBatch{batch, request})
	}
}

func (f *forwarder) busy() bool { return f.round != nil || len(f.requests) > 0 }

// seeded reports whether the initial seeds are all acknowledged.
func (f *forwarder) seeded() bool { return len(f.requests) == 0 || f.requests[0].id != initialSeeds }

func (f *forwarder) takeReceipt(r *wire.Receipt) {
	if f.round == nil || r.Round != f.lastRound {
		return
	}
	f.round.awaited = slices.DeleteFunc(f.round.awaited, func(node string) bool { return node == r.Node })
	for _, p := range r.Partitions {
		f.round.acknowledged[p%model.Partitions] = true
	}
}

// forward ends the round if it is complete or overdue, and starts the next.
func (f *forwarder) forward(now time.Time, group *cluster.Group) {
	if f.round != nil && (len(f.round.awaited) == 0 || !now.Before(f.round.deadline)) {
		f.endRound(now)
	}
	f.answerRequests()
	if f.round == nil && !now.Before(f.nextRoundAt) {
		f.startRound(now, group)
	}
}

func (f *forwarder) answerRequests() {
	f.requests = slices.DeleteFunc(f.requests, func(r *seedRequest) bool {
		switch {
		case r.unacknowledged > 0 || r.reading:
			return false
		case len(r.unread) > 0:
			f.out.Send(r.unread[0])
			r.unread, r.reading = r.unread[1:], true
			return false
		case r.id == initialSeeds:
			f.out.Send(message.Seeded{})
		default:
			f.out.Send(message.Answer{Answer: &wire.Answer{Id: r.id}})
		}
		return true
	})
}

func (f *forwarder) startRound(now time.Time, group *cluster.Group) {
	batches, seeds := f.frontier.NextBatches(), 0
	for size := 0; seeds < len(f.seeds) && size < seedBytesPerRound; seeds++ {
		batches = append(batches, f.seeds[seeds].batch)
		size += len(f.seeds[seeds].batch.Entries)
	}
	if len(batches) == 0 {
		return
	}
	f.lastRound++
	r := &round{deadline: now.Add(roundTimeout), seeds: seeds}
	var deliveries []*wire.Delivery // one for each of r.awaited
	for _, batch := range batches {
		r.partitions = append(r.partitions, model.Partition(batch.Partition))
		owner := group.Parts[batch.Partition].Owner
		i := slices.Index(r.awaited, owner)
		if i < 0 {
			i, r.awaited = len(r.awaited), append(r.awaited, owner)
			deliveries = append(deliveries, &wire.Delivery{Node: f.node, Round: f.lastRound})
		}
		deliveries[i].Batches = append(deliveries[i].Batches, batch)
	}
	for i, delivery := range deliveries {
		f.out.SendTo(r.awaited[i], message.Delivery{Delivery: delivery})
	}
	f.round = r
}

// endRound drops the batches that were acknowledged. The others go to the back of their queues.
func (f *forwarder) endRound(now time.Time) {
	r := f.round
	f.frontier.AckBatches(func(p model.Partition) bool { return r.acknowledged[p] })
	for _, seed := range f.seeds[:r.seeds] {
		if r.acknowledged[seed.batch.Partition] {
			seed.request.unacknowledged--
		} else {
			f.seeds = append(f.seeds, seed)
		}
	}
	clear(f.seeds[:r.seeds])
	f.seeds, f.round, f.nextRoundAt = f.seeds[r.seeds:], nil, now
	if slices.ContainsFunc(r.partitions, func(p model.Partition) bool { return !r.acknowledged[p] }) {
		f.nextRoundAt = now.Add(roundPause)
	}
}
