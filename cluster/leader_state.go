package cluster

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// coldStartWait is how long a cluster that starts again waits for its members before any failover.
const coldStartWait = time.Minute

// nextState returns the state to propose, or nil if there is nothing to change.
func (l *Leader) nextState(now time.Time) *Group {
	committed := l.state.committed
	if committed == nil {
		return l.firstState(now)
	}
	g := l.state.commanded
	if g == nil {
		g = committed.next(&l.state.scratch)
	}
	l.state.commanded = nil
	if l.runEnded() {
		return nil
	}
	if committed.End != nil {
		if !l.tracker.heardRecently(now, l.opts.ID) {
			return nil // the new run's first state must have this process's incarnation: see runEnded
		}
		g.End = nil
	}
	l.links.update(now, g, &l.tracker)
	l.updateMembers(now, g)
	l.placer.update(now, g, committed, &l.tracker)
	l.releaseLeavingMembers(g)
	l.updateClusterSettings(now, g)
	l.updateSeeded(g)
	l.updateCrawlSettings(g)
	l.mergeLists(g)
	l.updatePass(now, g)
	if l.placer.stable && slices.Equal(g.Seats, committed.Seats) && g.sameCrawlState(committed) {
		g.End = l.detectEnd(now, &g.Pass)
		if g.End == nil && g.Pass == committed.Pass {
			return nil
		}
	}
	proposal := *g
	proposal.Seats = slices.Clone(g.Seats)
	return &proposal
}

// firstState returns a new cluster's state, or nil until cluster.size nodes with this node's settings are heard.
func (l *Leader) firstState(now time.Time) *Group {
	shared, cfg := settings.Share(l.opts.Config), l.opts.Config.Cluster
	g := &Group{
		Version: 1, Crawl: l.opts.ID, Settings: shared, SettingsHash: shared.Hash(),
		Permit: cfg.Permit, wanted: wantedCounts{Backups: cfg.Backups},
	}
	var beats []*wire.Beat
	for id, n := range l.tracker.nodes {
		if l.tracker.heardRecently(now, id) && !n.beat.WorkerOnly && n.beat.SettingsHash == g.SettingsHash {
			beats = append(beats, n.beat)
		}
	}
	if len(beats) < cfg.Size || !l.tracker.heardRecently(now, l.opts.ID) {
		return nil
	}
	// A node whose folder already has a crawl comes first, so that it becomes a runner.
	slices.SortFunc(beats, func(a, b *wire.Beat) int {
		return cmp.Or(cmp.Compare(b.Crawl, a.Crawl), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Node, b.Node))
	})
	for i, b := range beats {
		role := status.Runner
		if i >= max(1, len(beats)-cfg.Backups) {
			role = status.SecondaryBackup
		}
		g.Seats = append(g.Seats, Seat{ID: b.Node, Name: b.Name, Role: role, Incarnation: b.Incarnation})
	}
	g.wanted.Runners = len(g.runners())
	g.choosePrimaryBackup()
	if first := beats[0]; first.Crawl != "" {
		g.Crawl = first.Crawl
		g.assignAllTo(first.Node)
	} else {
		g.assignEvenly()
	}
	return g
}

// updateMembers adds the nodes with a recent heartbeat, and marks those with an expired permit as dead.
func (l *Leader) updateMembers(now time.Time, g *Group) {
	for _, id := range l.tracker.ids() {
		n := l.tracker.node(id)
		switch s, heard := g.Member(id), l.tracker.heardRecently(now, id); {
		case heard && s != nil && l.shutOut(g, id):
			s.Incarnation = n.beat.Incarnation // so that it exits when the run ends
		case heard:
			g.updateMember(n.beat)
		case s == nil && now.After(n.permitExpiry):
			l.tracker.remove(id)
		}
	}
	// A leader that hears nobody first tries to resign. If it marked the others dead, it
	// would be left with the only copies, on a node that nobody can reach.
	isolated, permit := l.isolatedFor(now), l.opts.Config.Cluster.Permit
	resigning := isolated > permit/2 && isolated < 2*permit
	coldStart := l.opts.Cold && !l.opts.Alone && now.Sub(l.electedAt) < coldStartWait
	for i := range g.Seats {
		s := &g.Seats[i]
		n := l.tracker.node(s.ID)
		mayBeStarting := coldStart && n.beat == nil && s.Role != status.Worker
		silent := !l.tracker.heardRecently(now, s.ID) && !mayBeStarting && !resigning
		if !s.Gone && now.After(n.permitExpiry) && (silent || l.shutOut(g, s.ID)) {
			g.markDead(s)
		}
	}
	g.pruneWorkers()
	for _, s := range slices.Clone(g.Seats) {
		if l.opts.Alone && s.Gone && len(g.runners()) > 0 {
			g.forget(s.ID)
		}
	}
}

// updateMember brings a node's record in line with its recent heartbeat.
func (g *Group) updateMember(b *wire.Beat) {
	switch s := g.Member(b.Node); {
	case b.Leaving && s != nil && !s.Gone && !s.Leaving:
		g.startLeaving(s)
	case b.Leaving:
	case s == nil || s.Gone || s.Leaving || s.Role == status.Worker && !b.WorkerOnly:
		g.addMember(Seat{ID: b.Node, Name: b.Name, Incarnation: b.Incarnation}, b.WorkerOnly)
	default:
		s.Name, s.Incarnation = b.Name, b.Incarnation
	}
}

// placer moves the assignments towards an even spread with two copies of each partition.
type placer struct {
	// stable means that the committed assignments need no further step, so that update can skip its search.
	stable bool
	// batchUntil delays acting on owners' reports for a moment after each commit. Learners
	// catch up one after another, and each would otherwise cost a state of its own.
	batchUntil time.Time
}

// update changes the assignments of g, which is to follow committed.
func (p *placer) update(now time.Time, g, committed *Group, t *tracker) {
	changed := g.failOver(func(id string) bool { return t.heardRecently(now, id) })
	for _, s := range g.Seats {
		if r := t.report(s.ID); r != nil && !s.Gone && !now.Before(p.batchUntil) {
			g.applyProgress(s.ID, r.Version, r.Synced, r.HandedOver)
			changed = changed || len(r.Synced)+len(r.HandedOver) > 0
		}
	}
	if changed || !p.stable || !slices.Equal(g.Seats, committed.Seats) {
		g.rebalance()
		g.startCopies()
		p.stable = g.Parts == committed.Parts
	}
}

// releaseLeavingMembers marks a leaving member as gone once no partition needs it. If
// the last runner is leaving, it ends the run.
func (l *Leader) releaseLeavingMembers(g *Group) {
	leaving := false
	for i := range g.Seats {
		s := &g.Seats[i]
		if !s.Leaving || s.Gone {
			continue
		}
		leaving = leaving || s.Role != status.Worker
		if !g.stillNeeds(s.ID) && (s.Role == status.Worker || !l.awaitsUploadsOf(s.ID)) {
			s.markGone()
		}
	}
	if leaving && len(g.runners()) == 0 {
		g.End = l.tracker.ending(l.state.committed)
	}
}

// updateClusterSettings takes cluster.permit and cluster.backups from the leader's own file.
func (l *Leader) updateClusterSettings(now time.Time, g *Group) {
	own := l.opts.Config.Cluster
	// A shorter permit is recorded only when the longer permits of earlier leaders have expired.
	if own.Permit > g.Permit || now.Sub(l.electedAt) > ExpiryWait(g.Permit) {
		g.Permit = own.Permit
	}
	g.wanted.Backups = own.Backups
}

// storingMemberBeats returns the latest heartbeat of each live runner and backup, with nil for one not yet heard.
func (l *Leader) storingMemberBeats(g *Group) (beats []*wire.Beat) {
	for _, s := range g.Seats {
		if !s.Gone && s.Role != status.Worker {
			beats = append(beats, l.tracker.node(s.ID).beat)
		}
	}
	return beats
}

// updateSeeded starts the crawl once every live runner and backup has committed its seeds.
func (l *Leader) updateSeeded(g *Group) {
	g.Seeded = g.Seeded || !slices.ContainsFunc(l.storingMemberBeats(g), func(b *wire.Beat) bool { return !b.GetReport().GetSeeded() })
}

// mergeLists merges the lists that nodes report into the group's. A member that is gone counts too:
// it may have taken a command while the state that marks it as gone was being committed.
func (l *Leader) mergeLists(g *Group) {
	for _, s := range g.Seats {
		report := l.tracker.node(s.ID).beat.GetReport()
		g.Excludes = mergeEncoded(g.Excludes, report.GetExcludes(), excludes.Decode)
		g.HostChanges = mergeEncoded(g.HostChanges, report.GetHostChanges(), hostchanges.Decode)
	}
}

// mergeable is a list of which each node may have its own version.
type mergeable[L any] interface {
	Merge(L) L
	Encode() string
}

// mergeEncoded returns agreed if it cannot decode both lists.
func mergeEncoded[L mergeable[L]](agreed, reported string, decode func(string) (L, error)) string {
	if reported == "" || reported == agreed {
		return agreed
	}
	own, errOwn := decode(agreed)
	theirs, errTheirs := decode(reported)
	if errOwn != nil || errTheirs != nil {
		return agreed
	}
	return own.Merge(theirs).Encode()
}

// updateCrawlSettings moves the group to new settings once every live runner and backup has them in its file.
func (l *Leader) updateCrawlSettings(g *Group) {
	beats := l.storingMemberBeats(g)
	if len(beats) == 0 || slices.ContainsFunc(beats, func(b *wire.Beat) bool { return b == nil || b.SettingsHash != beats[0].SettingsHash }) {
		return
	}
	var shared settings.Shared
	if first := beats[0]; first.SettingsHash != g.SettingsHash && json.Unmarshal(first.Settings, &shared) == nil {
		g.Settings, g.SettingsHash = shared, first.SettingsHash
	}
}
