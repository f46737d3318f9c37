package core

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	roundTimeout = 2 * time.Second
	roundPause   = 200 * time.Millisecond // after one in which something was refused
	seedsInRound = 2 << 20
)

// Sow adds seeds. The Answer with its ID goes out once their owners have secured them all.
type Sow struct {
	ID      uint64
	Parcels []*wire.LinkBatch
}

// courier takes links and seeds to the owners of their partitions, this node among
// them. It has one round out at a time, which is all the credit that a peer gets.
type courier struct {
	seeds   []seed
	sowings []*sowing

	round     uint64
	out       bool
	carrying  int // the first seeds are in the round
	targets   []model.Partition
	awaited   []string
	delivered [model.Partitions]bool
	until     time.Time // the round's deadline, or the end of a pause
}

type seed struct {
	parcel *wire.LinkBatch
	sowing *sowing
}

type sowing struct {
	id   uint64 // 0 for the seeds that the node started with
	left int
}

func (c *courier) sow(id uint64, parcels []*wire.LinkBatch) {
	if slices.ContainsFunc(c.sowings, func(s *sowing) bool { return s.id == id }) {
		return
	}
	s := &sowing{id, len(parcels)}
	c.sowings = append(c.sowings, s)
	for _, parcel := range parcels {
		c.seeds = append(c.seeds, seed{parcel, s})
	}
}

func (c *courier) busy() bool { return c.out || len(c.sowings) > 0 }

func (c *courier) seeded() bool { return len(c.sowings) == 0 || c.sowings[0].id != 0 }

func (c *courier) acknowledge(r *wire.Receipt) {
	if !c.out || r.Round != c.round {
		return
	}
	c.awaited = slices.DeleteFunc(c.awaited, func(node string) bool { return node == r.Node })
	for _, p := range r.Partitions {
		c.delivered[p%model.Partitions] = true
	}
}

// Seeded tells the node that the seeds that it started with are safe.
type Seeded struct{}

func (k *Keeper) deliver(now time.Time) {
	c := &k.courier
	if !k.loaded || k.stop.begun() {
		return
	}
	if c.out && (len(c.awaited) == 0 || !now.Before(c.until)) {
		k.settle(now)
	}
	c.sowings = slices.DeleteFunc(c.sowings, func(s *sowing) bool {
		if s.left == 0 && s.id == 0 {
			k.out.local(ToNode, Seeded{})
		} else if s.left == 0 {
			k.out.local(ToCaller, &wire.Answer{Id: s.id})
		}
		return s.left == 0
	})
	if !c.out && !now.Before(c.until) {
		k.startRound(now)
	}
}

func (k *Keeper) startRound(now time.Time) {
	c := &k.courier
	parcels := k.frontier.Mail()
	c.carrying = 0
	for size := 0; c.carrying < len(c.seeds) && size < seedsInRound; c.carrying++ {
		parcels = append(parcels, c.seeds[c.carrying].parcel)
		size += len(c.seeds[c.carrying].parcel.Entries)
	}
	if len(parcels) == 0 {
		return
	}
	c.round++
	c.out, c.until, c.delivered, c.awaited, c.targets = true, now.Add(roundTimeout), [model.Partitions]bool{}, nil, nil
	var deliveries []*wire.Delivery
	for _, parcel := range parcels {
		c.targets = append(c.targets, model.Partition(parcel.Partition))
		owner := k.orders.Group.Parts[parcel.Partition].Owner
		i := slices.Index(c.awaited, owner)
		if i < 0 {
			i, c.awaited = len(c.awaited), append(c.awaited, owner)
			deliveries = append(deliveries, &wire.Delivery{Node: k.opts.Node, Round: c.round})
		}
		deliveries[i].Batches = append(deliveries[i].Batches, parcel)
	}
	for i, d := range deliveries {
		k.out.send(ToFrontier, c.awaited[i], d)
	}
}

func (k *Keeper) settle(now time.Time) {
	c := &k.courier
	k.frontier.Settle(func(p model.Partition) bool { return c.delivered[p] })
	for _, s := range c.seeds[:c.carrying] {
		if c.delivered[s.parcel.Partition] {
			s.sowing.left--
		} else {
			c.seeds = append(c.seeds, s)
		}
	}
	clear(c.seeds[:c.carrying])
	c.seeds, c.out, c.until = c.seeds[c.carrying:], false, now
	if slices.ContainsFunc(c.targets, func(p model.Partition) bool { return !c.delivered[p] }) {
		c.until = now.Add(roundPause)
	}
}

// receive admits a delivery. The sender may forget a link only once it, or the commit
// that first saw it, is on the follower too; all such commits are up to the open one.
func (k *Keeper) receive(now time.Time, d *wire.Delivery) {
	var epochs [model.Partitions]uint64
	if !k.frontier.Full() && !k.lagging() && !k.stop.begun() {
		for _, parcel := range d.Batches {
			if k.frontier.Receive(now, parcel) {
				epochs[parcel.Partition] = k.parts[parcel.Partition].epoch
			}
		}
	}
	sender, round := d.Node, d.Round
	k.waiters = slices.DeleteFunc(k.waiters, func(w waiter) bool { return w.sender == sender })
	k.waiters = append(k.waiters, waiter{ticket: k.frontier.Ticket(), sender: sender, then: func() {
		receipt := &wire.Receipt{Node: k.opts.Node, Round: round}
		for p, epoch := range epochs {
			if epoch != 0 && epoch == k.parts[p].epoch { // else it was lost before it was secured
				receipt.Partitions = append(receipt.Partitions, uint32(p))
			}
		}
		k.out.send(ToFrontier, sender, receipt)
	}})
}
