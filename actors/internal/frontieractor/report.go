package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// report describes the Frontier for the Heartbeat and the leader, but for its totals.
func (a *Actor) report(now time.Time) *wire.Report {
	update := &a.partitions.update
	r := &wire.Report{
		Frontier: a.opts.Incarnation, Round: update.Round, Changes: a.committer.durable,
		Progress: a.leaser.finished + a.committer.finished,
		Seeded:   a.forwarder.seeded(), Loaded: a.partitions.allLoaded, Idle: a.idle(), BudgetExhausted: a.frontier.BudgetExhausted(),
		Due: a.leaser.outstanding > 0 || a.committer.writing > 0 || a.leaser.enabled && a.leaser.hostDue(now),
	}
	if update.Group != nil && a.replication != nil {
		r.Version, r.Lag = update.Group.Version, a.replication.replicator.Lag()
		r.Stale = a.replication.replicator.Stale()
		r.HostChanges = a.hostChanger.toShare
		r.HandedOver, r.Synced = a.partitions.progress()
		if a.excluder.encoded != update.Group.Excludes {
			r.Excludes = a.excluder.encoded
		}
	}
	if a.uploads != nil {
		a.reportUploads(now, r)
	}
	if r.Idle {
		r.ParkedUrls, r.NeverAnswered = a.parked.count()
		r.BlockedUrls = a.parked.blocked
		r.LoginFailure = a.frontier.LoginFailure()
	}
	return r
}

// reporter sends the Heartbeat a report at every interval, and at once when something
// has changed that the leader may be waiting for.
type reporter struct {
	frontier *frontier.Frontier
	interval time.Duration
	out      *message.Effects

	nextAt time.Time
	last   awaited
	outbox int64 // as last reported
}

// awaited is the part of a report that the leader may be waiting for.
type awaited struct {
	version, round, changes, uploaded     uint64
	handedOver, synced                    int
	seeded, loaded, idle, budgetExhausted bool
	uploading, uploadFailed               bool
}

// sendIfDue adds the totals, which cost a walk over the partitions, only to a report that it sends.
func (rep *reporter) sendIfDue(now time.Time, r *wire.Report) {
	latest := awaited{
		r.Version, r.Round, 0, r.Uploaded, len(r.HandedOver), len(r.Synced), r.Seeded, r.Loaded, r.Idle, r.BudgetExhausted, r.Uploading, r.UploadFailure != "",
	}
	if r.Idle {
		latest.changes = r.Changes
	}
	if latest == rep.last && now.Before(rep.nextAt) {
		return
	}
	totals := rep.frontier.Totals()
	rep.last, rep.nextAt, rep.outbox = latest, now.Add(rep.interval), totals.Outbox
	r.Pages, r.Spent, r.Outbox = totals.Pages, totals.Spent, totals.Outbox
	r.SetTotals(totals.Counts)
	r.Writers, r.Selectors = rep.frontier.Writers(), wire.NewSelectors(rep.frontier.Selectors())
	if r.Idle && r.Version != 0 { // for the summary of a cluster, which is made once the other nodes are gone
		r.TurnedAway = map[string]int64{}
		for _, d := range rep.frontier.TurnedAway() {
			r.TurnedAway[d.Prefix] = d.Links
		}
	}
	r.Outage = totals.Outage
	rep.out.Send(message.Report{Report: r})
}

// parkedCount caches Frontier.ParkedURLs and BlockedURLs for an idle frontier, since each walks every host.
type parkedCount struct {
	frontier  *frontier.Frontier
	committer *committer

	// The cached answer is valid while these two have not changed.
	commit          uint64
	budgetExhausted bool

	urls          int64
	neverAnswered bool
	blocked       int64 // the URLs of blocked hosts, as of the last count
}

func (p *parkedCount) invalidate() { p.commit = 0 }

// count returns the URLs of parked hosts, and whether one of those hosts has never served a page.
func (p *parkedCount) count() (urls int64, neverAnswered bool) {
	if p.commit != p.committer.durable || p.budgetExhausted != p.frontier.BudgetExhausted() {
		p.commit, p.budgetExhausted = p.committer.durable, p.frontier.BudgetExhausted()
		p.urls, p.neverAnswered = p.frontier.ParkedURLs()
		p.blocked = p.frontier.BlockedURLs()
	}
	return p.urls, p.neverAnswered
}

// Status is this node's part of the crawl's status. Its one NodeStatus has what only the Frontier knows.
func (a *Actor) Status(now time.Time) status.Status {
	s := a.frontier.Report(now)
	s.Excludes = a.excluder.list.Patterns()
	node := status.NodeStatus{ID: a.opts.Node, Outbox: a.reporter.outbox, Uploads: a.uploads.describe()}
	if a.replication != nil {
		node.Lag = a.replication.replicator.Lag() + int64(a.frontier.Pending()) // followers lack the open commit too
	}
	if s.Rendering.Waiting > 0 && a.renderers.none() {
		s.Notes = append(s.Notes, "pages wait for a browser, and no node has one; install one, or set render.browser, and restart that node")
	}
	for i, note := range s.Notes {
		if a.standalone == nil {
			s.Notes[i] = "for the partitions of " + a.opts.Frontier.Node + ", " + note
		}
	}
	s.State, s.Nodes = a.state(), []status.NodeStatus{node}
	if s.LimitedBy == "" || s.State != status.Running { // the frontier itself names only an outage
		s.LimitedBy = a.limiter(now, s.State)
	}
	return s
}

func (a *Actor) state() status.State {
	switch group := a.partitions.update.Group; {
	case a.standalone != nil && a.shutdown.ended.Finished:
		return status.Finished
	case a.standalone != nil && a.shutdown.begun():
		return status.Stopping
	case group == nil:
		return status.Forming
	default:
		return group.State()
	}
}

func (a *Actor) limiter(now time.Time, state status.State) status.Limiter {
	switch {
	case a.frontier.Full() || a.committer.diskIsSlow(now) || a.uploads.waitsForRoom():
		return status.ByDisk
	case a.lagging():
		return status.ByPeer
	case state != status.Running || !a.frontier.Busy():
		return status.ByNothing
	case a.frontier.Rendering().Waiting() > 0:
		return status.ByRendering
	case a.leaser.hostDue(now) && a.leaser.masterFull():
		return status.BySlots
	}
	return status.ByPoliteness
}
