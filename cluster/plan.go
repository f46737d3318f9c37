package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// coldWait is how long a cluster that starts again waits for its known nodes before any failover.
const coldWait = time.Minute

// plan returns the next state, or nil if there is nothing to change.
func (l *Leader) plan(now time.Time) *Group {
	if l.group == nil {
		return l.found(now)
	}
	g := l.wanted
	if g == nil {
		g = l.group.next(&l.draft)
	}
	if l.wanted = nil; l.over() {
		return nil
	}
	if l.group.End != nil {
		if !l.fresh(now, l.opts.ID) {
			return nil // the new run must name this process
		}
		g.End = nil
	}
	l.roll(now, g)
	stirred := g.repair(func(id string) bool { return l.fresh(now, id) })
	for _, s := range g.Seats {
		if r := l.report(s.ID); r != nil && !s.Gone && !now.Before(l.gatherTill) {
			g.advance(s.ID, r.Version, r.Synced, r.HandedOver)
			stirred = stirred || len(r.Synced)+len(r.HandedOver) > 0
		}
	}
	if stirred || !l.settled || !slices.Equal(g.Seats, l.group.Seats) {
		g.balance()
		g.copyOut()
		l.settled = g.Parts == l.group.Parts
	}
	l.dismiss(g)
	l.agree(now, g)
	if l.settled && slices.Equal(g.Seats, l.group.Seats) && g.sameRules(l.group) && !l.conclude(now, g) {
		return nil
	}
	proposal := *g
	proposal.Seats = slices.Clone(g.Seats)
	return &proposal
}

// found makes the first state, once enough nodes with this node's settings are heard.
func (l *Leader) found(now time.Time) *Group {
	shared, cfg := settings.Share(l.opts.Config), l.opts.Config.Cluster
	g := &Group{
		Version: 1, Crawl: l.opts.ID, Settings: shared, SettingsHash: shared.Hash(),
		Permit: cfg.Permit, wants: places{Backups: cfg.Backups},
	}
	var founders []*wire.Beat
	for id, m := range l.nodes {
		if l.fresh(now, id) && !m.beat.WorkerOnly && m.beat.SettingsHash == g.SettingsHash {
			founders = append(founders, m.beat)
		}
	}
	if len(founders) < cfg.Size || !l.fresh(now, l.opts.ID) {
		return nil
	}
	// One that brings a crawl comes first, so that it is a runner.
	slices.SortFunc(founders, func(a, b *wire.Beat) int {
		return cmp.Or(cmp.Compare(b.Crawl, a.Crawl), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Node, b.Node))
	})
	for i, b := range founders {
		role := status.Runner
		if i >= max(1, len(founders)-cfg.Backups) {
			role = status.SecondaryBackup
		}
		g.Seats = append(g.Seats, Seat{ID: b.Node, Name: b.Name, Role: role, Incarnation: b.Incarnation})
	}
	g.wants.Runners = len(g.runners())
	g.namePrimary()
	if first := founders[0]; first.Crawl != "" {
		g.Crawl = first.Crawl
		g.deal(first.Node)
	} else {
		g.deal("")
	}
	return g
}

// roll seats the nodes that are heard, and buries those whose permits have lapsed.
func (l *Leader) roll(now time.Time, g *Group) {
	for _, id := range slices.Sorted(maps.Keys(l.nodes)) {
		if !l.fresh(now, id) {
			if m := l.nodes[id]; g.Seat(id) == nil && now.After(m.lapsesAt) {
				delete(l.nodes, id)
			}
			continue
		}
		b := l.nodes[id].beat
		switch s := g.Seat(id); {
		case b.Leaving && s != nil && !s.Gone && !s.Leaving:
			g.startLeaving(s)
		case b.Leaving:
		case s == nil || s.Gone || s.Leaving || s.Role == status.Worker && !b.WorkerOnly:
			g.seat(Seat{ID: id, Name: b.Name, Incarnation: b.Incarnation}, b.WorkerOnly)
		default:
			s.Name, s.Incarnation = b.Name, b.Incarnation
		}
	}
	for i := range g.Seats {
		s := &g.Seats[i]
		m := l.member(s.ID)
		awaited := l.opts.Cold && !l.opts.Alone && m.beat == nil && s.Role != status.Worker && now.Sub(l.electedAt) < coldWait
		if !s.Gone && !awaited && now.After(m.lapsesAt) && !l.fresh(now, s.ID) {
			g.bury(s, false)
		}
	}
	g.pruneWorkers()
	for _, s := range slices.Clone(g.Seats) {
		if l.opts.Alone && s.Gone && len(g.runners()) > 0 {
			g.forget(s.ID)
		}
	}
}

// dismiss lets leaving nodes go once they hold nothing, and ends the run if nobody stays.
func (l *Leader) dismiss(g *Group) {
	leaving := false
	for i := range g.Seats {
		s := &g.Seats[i]
		if !s.Leaving || s.Gone {
			continue
		}
		leaving = leaving || s.Role != status.Worker
		if !g.needs(s.ID) {
			g.bury(s, true)
		}
	}
	if leaving && len(g.runners()) == 0 {
		g.End = &Ending{Counts: l.counts()}
	}
}

// agree moves the group to settings that every live runner and backup has in its file.
func (l *Leader) agree(now time.Time, g *Group) {
	own := l.opts.Config.Cluster
	// A shorter permit is recorded only when the longer ones have run out.
	if own.Permit > g.Permit || now.Sub(l.electedAt) > Outlast(g.Permit) {
		g.Permit = own.Permit
	}
	g.wants.Backups = own.Backups
	seeded := true
	var common *wire.Beat
	unanimous := true
	for _, s := range g.Seats {
		if s.Gone || s.Role == status.Worker {
			continue
		}
		b := l.member(s.ID).beat
		seeded = seeded && b.GetReport().GetSeeded()
		common = cmp.Or(common, b)
		unanimous = unanimous && b != nil && b.SettingsHash == common.SettingsHash
	}
	g.Seeded = g.Seeded || seeded
	var shared settings.Shared
	if unanimous && common != nil && common.SettingsHash != g.SettingsHash && json.Unmarshal(common.Settings, &shared) == nil {
		g.Settings, g.SettingsHash = shared, common.SettingsHash
	}
}
