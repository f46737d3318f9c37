package core

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Orders are the group's, as the Heartbeat last heard them.
type Orders struct {
	Group  *cluster.Group
	Permit cluster.Permit
	Round  uint64
	GiveUp bool
	// Allowance bounds the pages of the Keeper whose incarnation is For.
	For       uint64
	Allowance int64
}

// holding is this node's hold on one partition.
type holding struct {
	epoch  uint64 // 0 unless it owns the partition, or is loading it
	loaded bool
	gate   frontier.Gate

	closedAt time.Time // since when its leases are being recalled
	yields   bool      // it has been told to let go
	frozenAt uint64    // the ticket of its last change
}

func (k *Keeper) obey(now time.Time, o Orders) {
	old, g := k.orders, o.Group
	if old.Group != nil && g.Version < old.Group.Version {
		return
	}
	if g.SettingsHash != k.hash && !k.stop.begun() {
		k.beginStop(now, Ended{Settings: g.Settings})
	}
	k.orders, k.steady = o, k.steady && g == old.Group && slices.Equal(o.Permit.Epochs, old.Permit.Epochs)
	k.out.local(ToMaster, Permitted{o.Permit, g.Permit})
	if o.For == k.opts.Incarnation {
		k.frontier.Allow(o.Allowance)
	}
	if o.GiveUp && o.Round != old.Round {
		k.frontier.GiveUp(now)
	}
	if old.Group == nil {
		k.join(g)
	}
	if g != old.Group {
		k.reassign(g)
	}
}

func (k *Keeper) join(g *cluster.Group) {
	if !k.opts.Folder.Clustered && !k.cfg.Cluster.WorkerOnly {
		k.note(storage.Ops{}.Put([]byte(keyCrawl), []byte(g.Crawl)).Put([]byte(storage.KeyClustered), nil), nil)
	}
	// Remote Workers may still be fetching for the Master that was here before.
	lent := k.opts.Folder.Clustered || k.opts.Restarted
	if lent && slices.ContainsFunc(g.Seats, func(s cluster.Seat) bool { return s.Role == status.Worker }) {
		k.loadAfter = k.loadAfter.Add(cluster.Outlast(g.Permit))
	}
}

// reassign lets go of what this node no longer owns, and tells replication who follows the rest.
func (k *Keeper) reassign(g *cluster.Group) {
	k.reporter.walkedAt = 0
	for i := range g.Parts {
		p, a, h := model.Partition(i), &g.Parts[i], &k.parts[i]
		switch {
		case h.epoch == 0:
		case a.Owner != k.opts.Node || a.Epoch != h.epoch:
			k.frontier.Release(p)
			k.replicator.Disown(p)
			*h = holding{}
		case h.loaded:
			k.replicator.Own(p, *a, k.frontier.Ticket())
		}
	}
	if writes := k.replicator.Discard(g); len(writes) > 0 {
		k.out.local(ToDisk, writeJob{commit: storage.Commit{Writes: writes}})
	}
}

// loadJob reads partitions that this node has come to own.
type loadJob struct {
	partitions []model.Partition
	epochs     []uint64
	shards     []*frontier.Shard
}

func (j *loadJob) Run(store storage.Store) (Message, error) {
	for _, p := range j.partitions {
		shard, err := frontier.Load(store, p)
		if err != nil {
			return nil, err
		}
		j.shards = append(j.shards, shard)
	}
	return j, nil
}

func (k *Keeper) adopt(now time.Time, j *loadJob) {
	c, ticket := k.flush(now)
	for i, p := range j.partitions {
		if h := &k.parts[p]; h.epoch == j.epochs[i] {
			h.loaded = true
			k.frontier.Adopt(now, j.shards[i], h.epoch)
			if !k.solo() {
				c.Writes = append(c.Writes, k.replicator.Own(p, k.orders.Group.Parts[p], ticket)...)
			}
		}
	}
	k.write(c, ticket)
	if k.solo() {
		k.loaded = true
		k.begin(now)
	}
}

// hold loads the partitions that are due, and sets each one's gate by the group's state.
func (k *Keeper) hold(now time.Time) {
	g := k.orders.Group
	if g == nil {
		return
	}
	running := g.State() == status.Running && !k.stop.begun()
	if k.steady && running {
		return
	}
	var load loadJob
	k.loaded, k.steady, k.moving = true, running, k.moving[:0]
	for i := range g.Parts {
		p, a, h := model.Partition(i), &g.Parts[i], &k.parts[i]
		switch {
		case h.loaded:
			k.setGate(p, a, running)
			k.steady = k.steady && h.gate.Fetch
			if a.Learner != "" || a.YieldsSince != 0 {
				k.moving = append(k.moving, p)
			}
		case a.Owner == k.opts.Node:
			k.loaded, k.steady = false, false
			if h.epoch == 0 && !now.Before(k.loadAfter) && !k.stop.begun() {
				h.epoch = a.Epoch
				load.partitions, load.epochs = append(load.partitions, p), append(load.epochs, a.Epoch)
			}
		}
	}
	if len(load.partitions) > 0 {
		k.out.local(ToDisk, &loadJob{partitions: load.partitions, epochs: load.epochs})
	}
	k.recall(now)
}

func (k *Keeper) setGate(p model.Partition, a *cluster.Assignment, running bool) {
	h, epochs := &k.parts[p], k.orders.Permit.Epochs
	gate := frontier.Gate{
		Fetch:  running && a.YieldsSince == 0 && len(epochs) > int(p) && epochs[p] == h.epoch,
		Direct: a.Follower == "" && a.Learner == "",
		Frozen: a.YieldsSince != 0 && k.frontier.Leased(p) == 0,
	}
	if gate.Frozen && !h.gate.Frozen {
		h.frozenAt = k.frontier.Ticket()
	}
	if h.yields = a.YieldsSince != 0; gate != h.gate {
		h.gate = gate
		k.frontier.SetGate(p, gate)
	}
}

// A closed partition's requests may finish for a while; a task's for longer, since
// it may not be possible to send it again.
const (
	recallEvery     = 100 * time.Millisecond
	abortAfter      = 2 * time.Second
	abortTasksAfter = 20 * time.Second
)

// recall asks for the leases of closed partitions. A pause lets open requests finish.
func (k *Keeper) recall(now time.Time) {
	var recalls [3]*Recall
	k.recalling = false
	for i := range k.parts {
		p, h := model.Partition(i), &k.parts[i]
		if !h.loaded || h.gate.Fetch || k.frontier.Leased(p) == 0 {
			h.closedAt = time.Time{}
			continue
		}
		if h.closedAt.IsZero() || !h.yields && !k.stop.begun() {
			h.closedAt = now
		}
		urgency := 0
		if waited := now.Sub(h.closedAt); waited >= abortTasksAfter {
			urgency = 2
		} else if waited >= abortAfter {
			urgency = 1
		}
		if recalls[urgency] == nil {
			recalls[urgency] = &Recall{Abort: urgency > 0, AbortTasks: urgency > 1}
		}
		recalls[urgency].Partitions[p], k.recalling = true, true
	}
	if !k.recalling {
		return
	}
	k.frontier.Disarm(now, func(p model.Partition) bool { return !k.parts[p].gate.Fetch })
	if now.Before(k.recallAt) {
		return
	}
	k.recallAt = now.Add(recallEvery)
	for _, r := range recalls {
		if r != nil {
			k.out.local(ToMaster, r)
		}
	}
}
