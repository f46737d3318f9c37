package cluster

import (
	"maps"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// terminationDetector finds the end of a crawl. The leader sends a round number with its
// grants, and each node's report names the last round that the node had seen.
//
// A link is always in its sender's outbox or in a commit of its receiver. So if two rounds
// in a row find every node idle, with no commit between them, there was a moment at which
// no work was anywhere.
type terminationDetector struct {
	round uint64
	// previous is each node's commit count in the round before, if that round found every node idle.
	previous map[string]commitCount
	// giveUp tells the nodes that the whole crawl is idle, so that they fail the parked
	// hosts that have never answered.
	giveUp bool
	// finishing tells the nodes that only uploads are left. They seal their open files, and
	// fetch again what the nodes that are gone had not uploaded.
	finishing bool
}

// commitCount changes whenever a Frontier commits or restarts.
type commitCount struct{ incarnation, commits uint64 }

// restart begins a new round that does not build on the last.
func (d *terminationDetector) restart() {
	d.round++
	d.previous, d.giveUp, d.finishing = nil, false, false
}

// allIdle reports whether every node has answered this round, and is idle.
func (d *terminationDetector) allIdle(reports map[string]*wire.Report) bool {
	for _, r := range reports {
		if !r.Idle || r.Round != d.round {
			return false
		}
	}
	return true
}

// endRound takes a round in which every node is idle, and reports whether the crawl has
// terminated. If not, it begins the next round.
func (d *terminationDetector) endRound(reports map[string]*wire.Report, hostsToGiveUp bool) (terminated bool) {
	counts := map[string]commitCount{}
	for id, r := range reports {
		counts[id] = commitCount{r.Frontier, r.Changes}
	}
	unchanged := maps.Equal(counts, d.previous)
	if unchanged && !hostsToGiveUp {
		return true
	}
	d.round++
	d.previous, d.giveUp = counts, unchanged
	return false
}

// detectEnd returns the run's ending, or nil while the run goes on.
// It ends the pass over all pages once no work is left, even if the run goes on.
func (l *Leader) detectEnd(now time.Time, pass *model.Pass) *Ending {
	g, cfg := l.state.committed, &l.state.config
	if limit := int64(cfg.Crawl.MaxBytes); limit > 0 && l.tracker.ending(g).Counts.Bytes >= limit {
		return l.tracker.ending(g)
	}
	reports := l.tracker.currentReports(g)
	if reports == nil || g.State() != status.Running || !g.allOwnersAlive() || !l.termination.allIdle(reports) {
		l.termination.finishing = l.termination.finishing && !anyBusy(reports)
		return nil
	}
	if budget := (pageBudget{limit: cfg.Crawl.MaxPages, reports: reports}); budget.awaited() {
		return nil
	}
	var parkedURLs int64
	var hostsToGiveUp, once, blocked bool
	var outage, loginFailure string
	for id, r := range reports {
		parkedURLs += r.ParkedUrls
		if r.Outage != "" { // of several, always the same one, whatever the map's order
			outage = max(outage, "on the node "+l.tracker.node(id).beat.Name+", "+r.Outage)
		}
		loginFailure = max(loginFailure, r.LoginFailure)
		hostsToGiveUp = hostsToGiveUp || r.NeverAnswered
		blocked = blocked || r.BlockedUrls > 0 // only a running crawl can be told to unblock them
		once = once || l.tracker.node(id).beat.Once
	}
	waitsForWork := (cfg.Crawl.Daemon || cfg.Recrawl.Enabled && !once) && !l.revisitRequested(g)
	if (waitsForWork || blocked) && !hostsToGiveUp {
		if !l.revisitRequested(g) {
			*pass = pass.Finished(parkedURLs)
		}
		return nil
	}
	uploadsAwaited, uploadFailure := l.lastUploads(reports)
	if uploadsAwaited && l.termination.finishing && !hostsToGiveUp {
		return nil
	}
	if l.termination.endRound(reports, hostsToGiveUp) {
		if !uploadsAwaited {
			*pass = pass.Finished(parkedURLs)
			end := l.tracker.ending(g)
			end.Finished, end.TurnedAway, end.Stranded, end.Outage = uploadFailure == "", mostLinked(reports), parkedURLs, outage
			end.LoginFailure, end.UploadFailure = loginFailure, uploadFailure
			return end
		}
		l.termination.restart()
		l.termination.finishing = true
	}
	l.broadcast(now)
	return nil
}

func anyBusy(reports map[string]*wire.Report) bool {
	for _, r := range reports {
		if !r.Idle {
			return true
		}
	}
	return false
}

// mostLinked merges the nodes' destinations of turned-away links.
func mostLinked(reports map[string]*wire.Report) (top [status.TopDestinations]status.Destination) {
	var all []status.Destination
	for _, r := range reports {
		for prefix, links := range r.TurnedAway {
			all = append(all, status.Destination{Prefix: prefix, Links: links})
		}
	}
	copy(top[:], status.MostLinked(all))
	return top
}
