package control

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/progress"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// peerTimeout is how long a status waits for a node that is not yet known to be dead.
const peerTimeout = 700 * time.Millisecond

// own is this node's part of the status, and its Master's count of each Worker's unanswered leases, by name.
func (c *Controller) own(ctx context.Context) (_ status.Status, depths map[string]int, _ error) {
	short := c.shortOfProcessor()
	s, err := c.node.FrontierStatus(ctx)
	if err != nil {
		return s, nil, err
	}
	s.PagesPerSecond = c.outcomes.rate(c.opts.Start, time.Now(), c.Metrics.Outcomes.Load())
	if short && (s.LimitedBy == status.ByPoliteness || s.LimitedBy == status.BySlots) {
		s.LimitedBy = status.ByProcessor
	}
	s.Downloads = c.Requests.Longest(time.Now())
	node := &s.Nodes[0]
	node.Successes, node.Failures = c.Metrics.Successes.Load(), c.Metrics.Failures.Load()
	depths, err = c.node.WorkerDepths(ctx)
	node.Actors = c.actorRows(depths)
	return s, depths, err
}

// actorRows lists the actors. A Worker's mailbox is counted by the Master that fills
// it, so a Worker on another node stands under that Master.
func (c *Controller) actorRows(depths map[string]int) (list []status.ActorStatus) {
	rows := c.node.Actors()
	for worker, depth := range depths {
		path := "node/master/" + strings.ReplaceAll(worker, "/", ":")
		if name, local := strings.CutPrefix(worker, c.opts.Config.Cluster.Name+"/"); local {
			path = "node/workers/" + name
		}
		rows[path] = status.ActorStatus{Path: path, Mailbox: depth, Restarts: rows[path].Restarts}
	}
	for _, path := range slices.Sorted(maps.Keys(rows)) {
		list = append(list, rows[path])
	}
	return list
}

// Status implements api.Control. After the run it is the final one.
func (c *Controller) Status(ctx context.Context) (status.Status, error) {
	if final := c.final.Load(); final != nil {
		return *final, nil
	}
	s, view, err := c.local(ctx)
	if err != nil {
		return s, err
	}
	if view.Group != nil {
		for _, part := range c.others(ctx, view) {
			merge(&s, part)
		}
		if !view.Permitted && view.Group.State() == status.Running {
			s.LimitedBy = status.ByPeer
		}
	}
	c.complete(&s, view)
	if s.State != status.Finished {
		s.Notes = append(s.Notes, unansweredNotes(s.Nodes)...)
	}
	explain.Diagnose(&s, view.Group == nil || view.Permitted)
	return s, nil
}

// unansweredNotes says whose partitions the figures lack.
func unansweredNotes(nodes []status.NodeStatus) (notes []string) {
	var names []string
	for _, node := range nodes {
		if node.Partitions > 0 && node.Actors == nil {
			names = append(names, node.Name)
		}
	}
	if names != nil {
		notes = append(notes, "the figures leave out the partitions of "+strings.Join(names, ", ")+", from which no answer came")
	}
	return notes
}

func (c *Controller) local(ctx context.Context) (status.Status, heartbeat.View, error) {
	s, _, err := c.own(ctx)
	if err != nil {
		return s, heartbeat.View{}, err
	}
	view, err := c.node.View(ctx)
	return s, view, err
}

func (c *Controller) others(ctx context.Context, view heartbeat.View) []status.Status {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	parts := make([]status.Status, len(view.Group.Seats))
	var asking sync.WaitGroup
	for i, member := range view.Group.Seats {
		if !member.Gone && member.ID != c.opts.ID {
			asking.Go(func() {
				// A node that does not answer shows as late.
				parts[i], _ = ask[status.Status](ctx, c, question{verb: wire.Ask_STATUS}, func(heartbeat.View) string { return member.ID })
			})
		}
	}
	asking.Wait()
	return parts
}

func merge(s *status.Status, part status.Status) {
	status.AddCounts(&s.Counts, &part.Counts)
	s.PagesPerSecond += part.PagesPerSecond
	s.SecondsLeft = max(s.SecondsLeft, part.SecondsLeft)
	s.Nodes = append(s.Nodes, part.Nodes...)
	for _, note := range part.Notes {
		if !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
	for state, n := range part.Hosts {
		s.Hosts[state] += n
	}
	s.Busiest = top(s.Busiest, part.Busiest, func(h status.HostInfo) int64 { return h.Queued })
	s.Slowest = top(s.Slowest, part.Slowest, func(h status.HostInfo) int64 { return h.LatencyMS })
	s.Failing = top(s.Failing, part.Failing, func(h status.HostInfo) int64 {
		return status.FailingRank(h.FailuresInARow, max(h.Queued, 1), h.Errors)
	})
	s.TurnedAway = status.MostLinked(append(s.TurnedAway, part.TurnedAway...))
	s.Selectors = status.AddSelectors(s.Selectors, part.Selectors...)
	s.LoginFailure = cmp.Or(s.LoginFailure, part.LoginFailure)
	s.FailedURLs += part.FailedURLs
	s.Backlog.FailingHosts += part.Backlog.FailingHosts
	s.Backlog.Failing += part.Backlog.Failing
	s.Backlog.Blocked += part.Backlog.Blocked
	s.Downloads = progress.Longest(append(s.Downloads, part.Downloads...))
	s.RecentErrors = append(s.RecentErrors, part.RecentErrors...)
	bySeverity := []status.Limiter{status.ByNothing, status.ByPoliteness, status.BySlots, status.ByRendering, status.ByProcessor, status.ByDisk, status.ByPeer, status.ByOutage}
	if slices.Index(bySeverity, part.LimitedBy) > slices.Index(bySeverity, s.LimitedBy) {
		s.LimitedBy = part.LimitedBy
	}
}

func top(a, b []status.HostInfo, score func(status.HostInfo) int64) []status.HostInfo {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b status.HostInfo) int { return cmp.Compare(score(b), score(a)) })
	return all[:min(len(all), status.TopHosts)]
}

// complete adds what concerns the whole crawl.
func (c *Controller) complete(s *status.Status, view heartbeat.View) {
	slices.SortStableFunc(s.RecentErrors, func(a, b model.Outcome) int { return b.FetchedAt.Compare(a.FetchedAt) })
	s.RecentErrors = s.RecentErrors[:min(len(s.RecentErrors), status.LatestFailures)]
	cfg, _ := c.node.RunningConfig()
	if left := cfg.Crawl.MaxPages - s.Done; cfg.Crawl.MaxPages > 0 && s.Queued > left {
		s.SecondsLeft *= float64(max(left, 0)) / float64(s.Queued)
	}
	if s.SecondsLeft > 0 && s.PagesPerSecond > 0 && cfg.Crawl.MaxPages == 0 {
		s.SecondsLeft = max(s.SecondsLeft, float64(s.Queued)/s.PagesPerSecond)
	}
	s.Nodes = c.members(s.Nodes, view)
	if view.Group != nil {
		s.State, s.Group, s.LostPartitions = view.Group.State(), view.Group.Headcount(), view.Group.Lost()
	}
	if view.Latest != nil {
		s.BrokenLinks = view.Latest.BrokenLinks
	}
	c.addMissing(s, view)
	s.Notes = slices.Concat(c.clusterNotes(view), s.Notes, explain.Notes(s, cfg))
}

// SaveFinalStatus takes the status that is given once the actors are gone.
func (c *Controller) SaveFinalStatus(ctx context.Context, ended message.Ended) error {
	s, view, err := c.local(ctx)
	if err != nil {
		return nil //nolint:nilerr // a node that is failing has no status, and its error is told elsewhere
	}
	if view.Group != nil && view.Group.End != nil {
		s.Counts = ended.Counts
		s.Selectors = nil
		_ = json.Unmarshal([]byte(view.Group.End.Selectors), &s.Selectors) // it is empty if nothing is extracted
		// Only a finished crawl has this list. This node's own would pass for that of the whole crawl.
		all := view.Group.End.TurnedAway
		s.TurnedAway = slices.DeleteFunc(all[:], func(d status.Destination) bool { return d.Links == 0 })
		if end := view.Group.End; !end.Finished && end.UploadFailure == "" {
			s.Notes = append(s.Notes, "these figures are from the moment before the cluster stopped; the output may have a few more pages")
		}
	} else if view.Group != nil {
		// A node that leaves has handed over its partitions, and their counts with them.
		for _, part := range c.others(ctx, view) {
			merge(&s, part)
		}
	}
	c.complete(&s, view)
	if !ended.Finished {
		s.State = status.Stopped
	}
	s.SecondsLeft = 0
	if view.Group != nil && view.Group.End == nil {
		s.Notes = append(s.Notes, unansweredNotes(s.Nodes)...)
	}
	if view.Group == nil && c.clustered() {
		s.Notes = append(s.Notes, "this node did not join its cluster in this run, so these figures are not those of the crawl")
	}
	if t, known := c.tally(view); known {
		c.saveTally(t, true)
	}
	c.final.Store(&s)
	return view.Err
}

func (c *Controller) sample() (metrics.Sample, error) {
	s, depths, err := c.own(context.Background())
	if err != nil {
		return metrics.Sample{}, err
	}
	view, err := c.node.View(context.Background())
	if err != nil {
		return metrics.Sample{}, err
	}
	sample := metrics.Sample{Own: s, Depths: depths, Healthy: c.Healthy() == nil, Permitted: view.Permitted || !c.clustered(), Cluster: c.members(nil, view)}
	sample.Wanted.Runners.Wanted = 1
	if view.Group != nil {
		sample.Wanted, sample.Lost = *view.Group.Headcount(), view.Group.Lost()
	}
	return sample, nil
}
