package core

import (
	"cmp"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	commitEvery = 100 * time.Millisecond
	commitSize  = 4 << 20
	reviewEvery = 100 * time.Millisecond // while something waits on a peer or a timer
	defaultLag  = 32 << 20
)

// KeeperOptions describe a Frontier actor.
type KeeperOptions struct {
	Node     string
	Frontier frontier.Options
	// Incarnation is above every number that an earlier Keeper of this node has
	// counted up to from its own.
	Incarnation uint64
	Folder      Folder
	Seeds       []*wire.LinkBatch
	Restarted   bool // an earlier Master of this process may have lent permits
	// MaxLag is how many bytes the followers may fall behind before fetching waits for them; 0 is the default.
	MaxLag int64
	// Held, if set, keeps the crawl from ending while the program may add more. Recheck follows a change.
	Held func() bool
}

// Recheck makes a Keeper look at KeeperOptions.Held again.
type Recheck struct{}

// Keeper is the Frontier actor. Around package frontier it keeps this node's
// partitions: it loads and commits them, replicates them, delivers their links and
// hands them on. Without a cluster it also decides when the crawl has ended.
type Keeper struct {
	opts       KeeperOptions
	cfg        *settings.Config
	hash       string // of the settings that it runs by
	frontier   *frontier.Frontier
	replicator *cluster.Replicator // nil without a cluster

	orders    Orders
	parts     [model.Partitions]holding
	loadAfter time.Time
	loaded    bool              // every partition that it owns is in memory
	moving    []model.Partition // those of them that have a learner, or are being let go
	steady    bool              // all are loaded and open, under the orders that it has
	recalling bool              // a closed partition still has leases
	recallAt  time.Time

	capacity    Capacity
	outstanding int // leases given to the Master and not yet answered
	mayLease    bool

	commitAt  time.Time // when the open commit is due
	commits   int       // handed to the disk and not yet done
	busySince time.Time // since when the disk has had one
	durable   uint64
	following int  // owners' messages that the disk has
	hurry     bool // someone waits for the open commit

	courier  courier
	waiters  []waiter
	retry    retrying
	stop     stopping
	reporter reporter
	reviewAt time.Time
	out      effects
}

// NewKeeper returns a Keeper that has no partition yet.
func NewKeeper(now time.Time, o KeeperOptions) (*Keeper, error) {
	o.Frontier.FirstLease = o.Incarnation
	o.Frontier.Resumed = o.Restarted || o.Folder.Clustered || o.Folder.Crawl != ""
	f, err := frontier.New(now, o.Frontier)
	if err != nil {
		return nil, err
	}
	k := &Keeper{opts: o, frontier: f, durable: f.Ticket()}
	k.cfg = &k.opts.Frontier.Config
	k.hash, k.loadAfter = settings.Share(*k.cfg).Hash(), now
	k.courier.round = o.Incarnation
	k.courier.sow(0, o.Seeds)
	if k.cfg.Cluster.Listen != "" {
		k.replicator = cluster.NewReplicator(o.Node, o.Folder.Positions, o.Incarnation)
	}
	if k.cfg.Crawl.MaxPages > 0 {
		f.Allow(0) // until it is known how much is left
	}
	return k, nil
}

func (k *Keeper) solo() bool { return k.replicator == nil }

// Step implements Machine.
func (k *Keeper) Step(now time.Time, msg Message) []Effect {
	k.out.begin()
	if k.take(now, msg) || !now.Before(k.reviewAt) {
		k.review(now)
	}
	k.lease(now)
	k.commit(now)
	for _, r := range k.frontier.Reads() {
		k.out.local(ToDisk, readJob{r})
	}
	return k.out
}

// take handles a message, and reports whether it may have changed more than the
// next leases. Results and reads, which are most messages, do not.
func (k *Keeper) take(now time.Time, msg Message) bool {
	switch msg := msg.(type) {
	case *wire.Result:
		k.outstanding--
		k.reporter.progress++
		if !k.frontier.Finish(now, msg) {
			k.out.unspool(msg)
		}
		return false
	case readJob:
		k.frontier.Loaded(now, msg.read)
		return false
	case Capacity:
		k.capacity = msg
		return false
	case Tick:
		return false
	case committed:
		k.committed(now, msg)
	case Orders:
		k.obey(now, msg)
	case *loadJob:
		k.adopt(now, msg)
	case *wire.Delivery:
		k.receive(now, msg)
	case *wire.Receipt:
		k.courier.acknowledge(msg)
	case Sow:
		k.claim()
		k.courier.sow(msg.ID, msg.Parcels)
	case *wire.Ask:
		k.ask(now, msg)
	case Effect:
		k.out = append(k.out, msg) // what a DiskJob has made ready to go
	case Recheck:
	case Stop:
		k.beginStop(now, Ended{})
	default:
		k.replicate(now, msg)
	}
	return true
}

// WakeAt implements Machine.
func (k *Keeper) WakeAt() time.Time {
	at := k.reviewAt
	if k.commits == 0 {
		at = earliest(at, k.commitAt)
	}
	if k.leasing() {
		at = earliest(at, k.frontier.WakeAt())
	}
	return at
}

func (k *Keeper) leasing() bool {
	return k.mayLease && k.outstanding < int(k.capacity) && !k.frontier.Full()
}

func (k *Keeper) lease(now time.Time) {
	var leases Leases
	for k.leasing() {
		lease := k.frontier.Next(now)
		if lease == nil {
			break
		}
		leases = append(leases, lease)
		k.outstanding++
	}
	if len(leases) > 0 {
		k.out.local(ToMaster, leases)
	}
}

// review does all that is not on the path of a page.
func (k *Keeper) review(now time.Time) {
	k.frontier.Secured(k.secured())
	k.deliver(now)
	if k.solo() {
		k.referee(now)
	}
	k.hold(now)
	k.wake()
	k.finishRetry()
	if !k.solo() {
		k.ship(now)
	}
	k.drain(now)
	k.mayLease = !k.stop.begun() && !k.lagging()
	k.hurry = len(k.waiters) > 0 || k.stop.begun()
	k.report(now)
	k.reviewAt = k.reporter.nextAt
	if !k.solo() || k.stop.begun() || k.courier.busy() || k.recalling {
		k.reviewAt = earliest(k.reviewAt, now.Add(reviewEvery))
	}
}

func (k *Keeper) lagging() bool {
	return !k.solo() && k.replicator.Lag() > cmp.Or(k.opts.MaxLag, defaultLag)
}

// secured is the last ticket that is on disk, here and on every follower.
func (k *Keeper) secured() uint64 {
	if k.solo() {
		return k.durable
	}
	return k.replicator.Secured()
}

// waiter is an acknowledgement that may go out once its ticket is safe.
type waiter struct {
	ticket uint64
	local  bool   // this node's disk is enough
	sender string // a node has one delivery waiting at most
	then   func()
}

func (k *Keeper) wake() {
	if len(k.waiters) == 0 {
		return
	}
	waiters, secured := k.waiters, k.secured()
	k.waiters = nil
	for _, w := range waiters {
		if w.ticket <= secured || w.local && w.ticket <= k.durable {
			w.then()
		} else {
			k.waiters = append(k.waiters, w)
		}
	}
}
