package tree

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// peerPatience is how long a status waits for a node that is not yet known to be dead.
const peerPatience = 700 * time.Millisecond

// own is this node's part of the status, and its Master's count of each Worker's unanswered leases, by name.
func (t *Tree) own(ctx context.Context) (_ status.Status, depths map[string]int, _ error) {
	c := t.crew.Load()
	if c == nil {
		return status.Status{}, nil, ErrUnavailable
	}
	short := t.shortOfProcessor()
	s, err := inspect(ctx, t, c.frontier.Load(), func(now time.Time, k *core.Keeper) status.Status { return k.Status(now) })
	if err != nil {
		return s, nil, err
	}
	s.PagesPerSecond = t.meter.rate(t.start, time.Now(), t.Metrics.Outcomes.Load())
	if short && (s.LimitedBy == status.ByPoliteness || s.LimitedBy == status.BySlots) {
		s.LimitedBy = status.ByProcessor
	}
	node := &s.Nodes[0]
	node.Successes, node.Failures = t.Metrics.Successes.Load(), t.Metrics.Failures.Load()
	depths, err = inspect(ctx, t, c.master.Load(), func(_ time.Time, m *core.Master) map[string]int {
		byName := map[string]int{}
		m.Depths(func(worker string, depth int) { byName[worker] = max(byName[worker], depth) })
		return byName
	})
	node.Actors = t.actorRows(depths)
	return s, depths, err
}

// actorRows lists the actors. A Worker's mailbox is counted by the Master that fills
// it, so one on another node stands under that Master.
func (t *Tree) actorRows(depths map[string]int) (list []status.ActorStatus) {
	rows := map[string]status.ActorStatus{}
	t.mu.Lock()
	for path, v := range t.actors {
		row := status.ActorStatus{Path: path, Restarts: v.restarts.Load()}
		if mailbox := v.mailbox.Load(); mailbox != nil {
			row.Mailbox = (*mailbox).UserMessageCount()
		}
		rows[path] = row
	}
	t.mu.Unlock()
	for worker, depth := range depths {
		path := "node/master/" + strings.ReplaceAll(worker, "/", ":")
		if name, local := strings.CutPrefix(worker, t.opts.Config.Cluster.Name+"/"); local {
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
func (t *Tree) Status(ctx context.Context) (status.Status, error) {
	t.mu.Lock()
	final := t.final
	t.mu.Unlock()
	if final != nil {
		return *final, nil
	}
	s, view, err := t.local(ctx)
	if err != nil {
		return s, err
	}
	if view.Group != nil {
		for _, part := range t.others(ctx, view) {
			merge(&s, part)
		}
		if !view.Permitted && view.Group.State() == status.Running {
			s.LimitedBy = status.ByPeer
		}
	}
	t.complete(&s, view)
	if s.State != status.Finished {
		s.Notes = append(s.Notes, silence(s.Nodes)...)
	}
	return s, nil
}

// silence says whose partitions the figures lack.
func silence(nodes []status.NodeStatus) (notes []string) {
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

func (t *Tree) local(ctx context.Context) (status.Status, core.View, error) {
	s, _, err := t.own(ctx)
	if err != nil {
		return s, core.View{}, err
	}
	view, err := t.view(ctx)
	return s, view, err
}

func (t *Tree) others(ctx context.Context, view core.View) []status.Status {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	parts := make([]status.Status, len(view.Group.Seats))
	var asking sync.WaitGroup
	for i, seat := range view.Group.Seats {
		if !seat.Gone && seat.ID != t.opts.ID {
			asking.Go(func() {
				// One that does not answer shows as late.
				parts[i], _ = ask[status.Status](ctx, t, question{verb: wire.Ask_STATUS}, func(core.View) string { return seat.ID })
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
	for state, n := range part.Hosts {
		s.Hosts[state] += n
	}
	s.Busiest = top(s.Busiest, part.Busiest, func(h status.HostInfo) int64 { return h.Queued })
	s.Slowest = top(s.Slowest, part.Slowest, func(h status.HostInfo) int64 { return h.LatencyMS })
	s.Failing = top(s.Failing, part.Failing, func(h status.HostInfo) int64 { return h.Errors })
	s.RecentErrors = append(s.RecentErrors, part.RecentErrors...)
	gravity := []status.Limiter{status.ByNothing, status.ByPoliteness, status.BySlots, status.ByProcessor, status.ByDisk, status.ByPeer}
	if slices.Index(gravity, part.LimitedBy) > slices.Index(gravity, s.LimitedBy) {
		s.LimitedBy = part.LimitedBy
	}
}

func top(a, b []status.HostInfo, score func(status.HostInfo) int64) []status.HostInfo {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b status.HostInfo) int { return cmp.Compare(score(b), score(a)) })
	return all[:min(len(all), status.TopHosts)]
}

// complete adds what concerns the whole crawl.
func (t *Tree) complete(s *status.Status, view core.View) {
	slices.SortStableFunc(s.RecentErrors, func(a, b model.Outcome) int { return b.FetchedAt.Compare(a.FetchedAt) })
	s.RecentErrors = s.RecentErrors[:min(len(s.RecentErrors), 2*status.TopHosts)]
	cfg := t.opts.Config
	if c := t.crew.Load(); c != nil {
		cfg = c.cfg
	}
	if left := cfg.Crawl.MaxPages - s.Done; cfg.Crawl.MaxPages > 0 && s.Queued > left {
		s.SecondsLeft *= float64(max(left, 0)) / float64(s.Queued)
	}
	if s.SecondsLeft > 0 && s.PagesPerSecond > 0 && cfg.Crawl.MaxPages == 0 {
		s.SecondsLeft = max(s.SecondsLeft, float64(s.Queued)/s.PagesPerSecond)
	}
	s.Nodes = t.roster(s.Nodes, view)
	if view.Group != nil {
		s.State, s.Group, s.LostPartitions = view.Group.State(), view.Group.Headcount(), view.Group.Lost()
	}
	s.Notes = append(t.clusterNotes(view), explain.Notes(s, cfg)...)
}

// keepFinal takes the status that is given once the actors are gone.
func (t *Tree) keepFinal(ctx context.Context, ended core.Ended) error {
	s, view, err := t.local(ctx)
	if err != nil {
		return nil //nolint:nilerr // a node that is failing has no status, and its error is told elsewhere
	}
	if view.Group != nil && view.Group.End != nil {
		s.Counts = ended.Counts
	} else if view.Group != nil {
		// A node that leaves has handed on its partitions, and their counts with them.
		for _, part := range t.others(ctx, view) {
			merge(&s, part)
		}
	}
	if t.complete(&s, view); !ended.Finished {
		s.State = status.Stopped
	}
	if view.Group != nil && view.Group.End == nil {
		s.Notes = append(s.Notes, silence(s.Nodes)...)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.final = &s
	return view.Err
}

func (t *Tree) sample() (metrics.Sample, error) {
	s, depths, err := t.own(context.Background())
	if err != nil {
		return metrics.Sample{}, err
	}
	view, err := t.view(context.Background())
	if err != nil {
		return metrics.Sample{}, err
	}
	sample := metrics.Sample{Own: s, Depths: depths, Healthy: t.Healthy() == nil, Permitted: view.Permitted || !t.clustered(), Cluster: t.roster(nil, view)}
	if sample.Wanted.Runners.Wanted = 1; view.Group != nil {
		sample.Wanted, sample.Lost = *view.Group.Headcount(), view.Group.Lost()
	}
	return sample, nil
}
