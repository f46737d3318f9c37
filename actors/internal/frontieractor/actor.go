// Package frontieractor is the state machine of the Frontier actor. Package frontier
// decides which URL is next. Around it, this package loads a node's partitions, commits
// and replicates them, forwards their links and hands them over. On a standalone node
// it also decides when the crawl has ended.
//
// [Actor.Step] passes each message to one of the parts that are listed in [Actor].
package frontieractor

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// housekeepingEvery is the time between calls of doHousekeeping while something waits for a peer or a deadline.
const housekeepingEvery = 100 * time.Millisecond

// Options describe a Frontier actor.
type Options struct {
	Node     string
	Frontier frontier.Options
	// Incarnation is the first lease id, round and replication attempt. It is above
	// every one of those that an earlier Frontier actor of this node has used.
	Incarnation uint64
	Folder      Folder
	Seeds       []*wire.LinkBatch
	// MoreSeeds reads the rest of a long list, of which Seeds is the first piece. Without Seeds it is ignored.
	MoreSeeds []message.ReadSeeds
	Restarted bool // an earlier Master of this process may have granted permits
	Revisit   bool // the run was started with --revisit
	// MaxLag is how many bytes the followers may fall behind before fetching waits for them; 0 is the default.
	MaxLag int64
	// KeepOpen, if set, keeps the crawl from ending while it returns true. Send Recheck after a change.
	KeepOpen func() bool
}

// Actor is the Frontier actor's state machine.
type Actor struct {
	opts           Options
	settingsHash   string // of the last group settings that were found to be those that it runs by
	frontier       *frontier.Frontier
	housekeepingAt time.Time
	out            message.Effects

	leaser      *leaser      // gives leases to the Master, and takes their results
	committer   *committer   // writes changes to the disk, and knows which are safe
	partitions  *partitions  // loads, opens and releases this node's partitions
	recaller    *recaller    // takes leases back from partitions that have closed
	forwarder   *forwarder   // sends links to the owners of their partitions
	receiver    *receiver    // admits the links that forwarders send
	questions   *questions   // answers the operator
	excluder    *excluder    // keeps the patterns of `troupe exclude`
	hostChanger *hostChanger // applies what `troupe host` has changed on stopped nodes
	reporter    *reporter    // reports to the Heartbeat
	parked      *parkedCount // counts the URLs of parked hosts
	shutdown    *shutdown    // says when a stop is complete
	renderers   *renderers   // gives pages to the Renderers; nil while rendering is off
	uploads     *lastUploads // nil without output.upload, and on a worker-only node
	refetcher   *refetcher   // fetches again what lost nodes had not uploaded; nil if uploads is
	replication *replication // nil on a standalone node
	standalone  *standalone  // nil in a cluster
}

// New returns an Actor that has no partition yet.
func New(now time.Time, o Options) (*Actor, error) {
	o.Frontier.FirstLease, o.Frontier.NodeID, o.Frontier.Kept = o.Incarnation, o.Node, o.Folder.Kept
	o.Frontier.Resumed = o.Restarted || o.Folder.Clustered || o.Folder.Crawl != ""
	o.Frontier.Excludes, o.Frontier.LastSerial = o.Folder.Excludes.Patterns(), o.Folder.Serial
	f, err := frontier.New(now, o.Frontier)
	if err != nil {
		return nil, err
	}
	seeds, cfg := o.Seeds, o.Frontier.Config
	if len(seeds) == 0 {
		o.MoreSeeds = nil
	}
	o.Seeds = nil // the parts drop them once they are committed
	a := &Actor{opts: o, frontier: f}
	out := &a.out

	var replicator *cluster.Replicator
	if cfg.Cluster.Listen != "" {
		replicator = cluster.NewReplicator(o.Node, o.Folder.Positions, o.Incarnation)
		a.replication = &replication{replicator: replicator, maxLag: cmp.Or(o.MaxLag, defaultMaxLag), out: out}
	}
	a.leaser = &leaser{frontier: f, out: out}
	a.committer = &committer{frontier: f, replicator: replicator, durable: f.CommitNumber(), out: out}
	a.partitions = &partitions{node: o.Node, frontier: f, replicator: replicator, committer: a.committer, loadAfter: now, out: out}
	a.recaller = &recaller{frontier: f, partitions: a.partitions, out: out}
	a.forwarder = &forwarder{node: o.Node, frontier: f, lastRound: o.Incarnation, out: out}
	a.forwarder.addInitialSeeds(seeds, o.MoreSeeds)
	a.receiver = &receiver{node: o.Node, frontier: f, partitions: a.partitions, committer: a.committer, out: out}
	a.questions = &questions{frontier: f, partitions: a.partitions, committer: a.committer, out: out}
	a.questions.lookUps = lookUps{partitions: a.partitions, committer: a.committer, out: out}
	a.excluder = &excluder{
		frontier: f, committer: a.committer, stores: !cfg.Cluster.WorkerOnly, list: o.Folder.Excludes, encoded: o.Folder.Excludes.Encode(), out: out,
	}
	a.hostChanger = newHostChanger(f, a.partitions, o.Folder.HostChanges)
	a.reporter = &reporter{frontier: f, interval: cfg.Cluster.Heartbeat, out: out}
	a.parked = &parkedCount{frontier: f, committer: a.committer}
	if cfg.Output.Upload != "" && !cfg.Cluster.WorkerOnly {
		a.uploads, a.refetcher = &lastUploads{committer: a.committer}, &refetcher{node: o.Node, frontier: f, uploaded: map[string]storage.Serial{}}
	}
	a.shutdown = &shutdown{frontier: f, committer: a.committer, uploads: a.uploads, out: out}
	if replicator == nil {
		a.standalone = &standalone{
			opts: &a.opts, seeds: seeds, unchecked: o.MoreSeeds, frontier: f, partitions: a.partitions, committer: a.committer,
			parked: a.parked, shutdown: a.shutdown, uploads: a.uploads, idle: a.idle, out: out,
		}
	}
	if settings.Renders(cfg.Render) {
		a.renderers = &renderers{node: o.Node, frontier: f, silence: 2 * cfg.Cluster.Permit, lastOrder: o.Incarnation, out: out}
	}
	if cfg.Crawl.MaxPages > 0 {
		f.Allow(0) // until it is known how many pages are left
	}
	return a, nil
}

// Step implements message.Machine.
func (a *Actor) Step(now time.Time, msg message.Message) []message.Effect {
	a.out.Reset()
	if needsHousekeeping := a.handle(now, msg); needsHousekeeping || !now.Before(a.housekeepingAt) {
		a.doHousekeeping(now)
	}
	a.leaser.lease(now)
	if a.renderers != nil {
		a.renderers.send(now)
		a.leaser.lease(now) // a page that has found a tab may have made room for the next
	}
	a.committer.commitIfDue(now, a.leaser.outstanding == 0 && a.frontier.Rendering().Idle())
	a.sendReads()
	return a.out
}

// sendReads holds the reads back in a run that is refused, or may yet be. They
// would change the folder's crawl by that run's settings, as by judging its candidates.
func (a *Actor) sendReads() {
	if a.checkingSeeds() || a.shutdown.ended.OtherCrawl {
		return
	}
	for _, read := range a.frontier.Reads() {
		a.out.Send(message.Read{Read: read})
	}
}

// WakeAt implements message.Machine.
func (a *Actor) WakeAt() time.Time {
	return message.Earliest(a.housekeepingAt, a.committer.wakeAt(), a.leaser.wakeAt())
}

// handle passes a message on to its part. Results and reads, which are most messages,
// can only change the next leases, so they need no housekeeping.
func (a *Actor) handle(now time.Time, msg message.Message) (needsHousekeeping bool) {
	switch msg := msg.(type) {
	case message.LeaseEnded:
		a.leaser.finish(now, msg.Result)
		return false
	case message.ReadDone:
		a.frontier.Loaded(now, msg.Read)
		return false
	case message.Capacity:
		a.leaser.capacity = int(msg)
		return false
	case message.RendererHello, message.Rendered, message.Subrequest:
		if a.renderers != nil { // a node's settings may differ until it has taken up the cluster's
			a.renderers.handle(now, msg)
		}
		return false
	case message.Tick:
		return false
	case message.Committed:
		a.committer.committed(now, uint64(msg))
	case message.GroupUpdate:
		a.takeGroupUpdate(now, msg)
	case message.PartitionsLoaded:
		a.partitions.adopt(now, msg)
		if a.standalone != nil {
			a.standalone.start(now, nil)
		}
	case message.Delivery:
		a.receiver.receive(now, msg.Delivery, !a.frontier.Full() && !a.lagging() && !a.shutdown.begun())
	case message.Receipt:
		a.forwarder.takeReceipt(msg.Receipt)
	case message.SeedsRead:
		if a.checkingSeeds() {
			a.standalone.start(now, msg)
		} else {
			a.forwarder.takePiece(msg)
		}
	case message.AddSeeds:
		if a.standalone != nil {
			a.standalone.recordCrawl()
		}
		a.forwarder.addSeeds(msg.ID, msg.Batches)
	case message.Question:
		a.takeQuestion(now, msg.Ask)
	case message.UploadsChanged:
		if a.uploads != nil {
			a.uploads.take(now, storage.Uploads(msg))
			a.refetcher.nextAt = now
		}
	case message.ExcludesStored:
		a.excluder.writing--
	case message.LookedUp:
		a.questions.lookUps.finish(msg)
	case message.AnswerReady:
		a.out.Add(msg.Effect)
	case message.Replicate, message.FollowerCommitted, message.Applied, message.SnapshotRead:
		if group := a.partitions.update.Group; a.replication != nil && group != nil {
			a.replication.handle(now, msg, group, a.frontier.CommitNumber())
		}
	case message.Stop:
		a.shutdown.begin(now, message.Ended{})
	case message.Recheck: // doHousekeeping does that
	default:
		panic(message.Unhandled("Frontier", msg))
	}
	return true
}

// doHousekeeping does all the work that is not on the path of a page.
func (a *Actor) doHousekeeping(now time.Time) {
	a.frontier.Replicated(a.committer.replicated())
	if a.partitions.allLoaded && !a.shutdown.begun() && !a.checkingSeeds() {
		a.forwarder.forward(now, a.partitions.update.Group)
	}
	if group := a.partitions.update.Group; group != nil && !a.shutdown.begun() {
		a.frontier.SetPass(now, group.Pass)
	}
	if a.uploads != nil {
		a.tendUploads(now)
	}
	if a.standalone != nil {
		a.standalone.lead(now, a.forwarder.seeded())
	}
	if checked := a.partitions.reconcile(now, a.shutdown.begun()); checked {
		a.recaller.recall(now, a.shutdown.begun())
	}
	if a.renderers != nil {
		a.renderers.advance(now, a.partitions.update.Group)
	}
	if !a.shutdown.begun() {
		a.hostChanger.apply()
	}
	a.excluder.answer()
	a.committer.releaseWaiters()
	a.questions.finishRetry()
	if a.replication != nil {
		a.replication.ship(now, a.partitions.update.Group)
	}
	a.shutdown.advance(now, a.leaser.outstanding)
	a.leaser.enabled = !a.shutdown.begun() && !a.lagging() && !a.uploads.waitsForRoom()
	a.committer.urgent = len(a.committer.waiters) > 0 || a.shutdown.begun()
	a.reporter.sendIfDue(now, a.report(now))

	a.housekeepingAt = a.reporter.nextAt
	if a.replication != nil || a.shutdown.begun() || a.forwarder.busy() || a.recaller.active {
		a.housekeepingAt = message.Earliest(a.housekeepingAt, now.Add(housekeepingEvery))
	}
}

func (a *Actor) takeQuestion(now time.Time, ask *wire.Ask) {
	switch {
	case !a.questions.ready():
		a.out.Add(message.Refuse(ask, message.ErrElsewhere))
	case message.IsCommand(ask.Verb) && a.standalone != nil:
		a.standalone.takeCommand(now, ask)
	case ask.Verb == wire.Ask_EXCLUDE && a.shutdown.begun():
		// The change would be stored but not answered, so its sender would report a failure.
		a.out.Add(message.Refuse(ask, message.ErrElsewhere))
	case ask.Verb == wire.Ask_EXCLUDE || ask.Verb == wire.Ask_EXCLUDES:
		a.excluder.take(ask)
	default:
		a.questions.answer(now, ask)
	}
}

// takeGroupUpdate acts on what the leader has said.
func (a *Actor) takeGroupUpdate(now time.Time, update message.GroupUpdate) {
	old, group := a.partitions.update, update.Group
	if old.Group != nil && group.Version < old.Group.Version {
		return
	}
	if !a.shutdown.begun() && !a.hasSettingsOf(group) {
		a.shutdown.begin(now, message.Ended{Settings: group.Settings})
	}
	a.partitions.setUpdate(update, group.Permit)
	if update.AllowanceFor == a.opts.Incarnation {
		a.frontier.Allow(update.Allowance)
	}
	if update.GiveUp && update.Round != old.Round {
		a.frontier.GiveUp(now)
	}
	if old.Group == nil {
		a.join(group)
	}
	if group != old.Group {
		_ = a.excluder.merge(group.Excludes) // the leader has checked the list
		a.hostChanger.merge(group.HostChanges)
		a.parked.invalidate()
		a.partitions.reassign()
	}
}

// hasSettingsOf reports whether this Actor has the group's settings, as far as this release knows their keys.
func (a *Actor) hasSettingsOf(group *cluster.Group) bool {
	if group.SettingsHash == a.settingsHash {
		return true
	}
	if changes, err := group.Settings.Changes(a.opts.Frontier.Config); len(changes) > 0 || err != nil {
		return false // the supervisor reports the error
	}
	a.settingsHash = group.SettingsHash
	return true
}

// join runs at the first group state that this Actor sees.
func (a *Actor) join(group *cluster.Group) {
	if !a.opts.Folder.Clustered && !a.opts.Frontier.Config.Cluster.WorkerOnly {
		a.committer.writeLocal(storage.Ops{}.Put([]byte(keyCrawl), []byte(group.Crawl)).Put([]byte(storage.KeyClustered), nil), nil)
	}
	// Remote Workers may still be fetching for this node's previous Master, until their permits expire.
	hadMaster := a.opts.Folder.Clustered || a.opts.Restarted
	if hadMaster && slices.ContainsFunc(group.Seats, func(member cluster.Seat) bool { return member.Role == status.Worker }) {
		a.partitions.loadAfter = a.partitions.loadAfter.Add(cluster.ExpiryWait(group.Permit))
	}
}

// checkingSeeds reports that the run is neither accepted nor refused, so that no seed may be queued.
func (a *Actor) checkingSeeds() bool { return a.standalone != nil && a.standalone.checking }

func (a *Actor) lagging() bool { return a.replication != nil && a.replication.lagging() }

// idle reports that nothing is due, leased, uncommitted, unreplicated or on its way to another partition.
func (a *Actor) idle() bool {
	return a.leaser.outstanding == 0 && a.committer.flushed() && (a.opts.KeepOpen == nil || !a.opts.KeepOpen()) &&
		len(a.excluder.waiting) == 0 && !a.forwarder.busy() && !a.frontier.Busy() && a.partitions.allLoaded && a.committer.allReplicated()
}

// byPartition is a value for each partition.
type byPartition[T any] = [model.Partitions]T
