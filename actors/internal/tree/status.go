package tree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/core"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/metrics"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// peerPatience is how long a status waits for a node that is not yet known to be dead.
const peerPatience = 700 * time.Millisecond

// own is this node's part of the status.
func (t *Tree) own(ctx context.Context) (model.Status, error) {
	c := t.crew.Load()
	if c == nil {
		return model.Status{}, ErrUnavailable
	}
	short := t.shortOfProcessor()
	s, err := inspect(ctx, t, c.frontier.Load(), func(now time.Time, k *core.Keeper) model.Status { return k.Status(now) })
	if err != nil {
		return s, err
	}
	s.PagesPerSecond = t.meter.rate(t.start, time.Now(), t.Metrics.Outcomes.Load())
	if short && (s.LimitedBy == model.ByPoliteness || s.LimitedBy == model.BySlots) {
		s.LimitedBy = model.ByProcessor
	}
	node := &s.Nodes[0]
	node.Successes, node.Failures = t.Metrics.Successes.Load(), t.Metrics.Failures.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(t.actors)) {
		each := model.ActorStatus{Path: path, Restarts: t.actors[path].restarts.Load()}
		if mailbox := t.actors[path].mailbox.Load(); mailbox != nil {
			each.Mailbox = (*mailbox).UserMessageCount()
		}
		node.Actors = append(node.Actors, each)
	}
	return s, nil
}

// Status implements model.Control. After the run it is the final one.
func (t *Tree) Status(ctx context.Context) (model.Status, error) {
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
		if !view.Permitted && view.Group.State() == model.Running {
			s.LimitedBy = model.ByPeer
		}
	}
	t.complete(&s, view)
	if silent := silentOwners(s.Nodes); len(silent) > 0 && s.State != model.Finished {
		s.Notes = append(s.Notes, fmt.Sprintf("the figures leave out the partitions of %s, from which no answer came", strings.Join(silent, ", ")))
	}
	return s, nil
}

func silentOwners(nodes []model.NodeStatus) (names []string) {
	for _, node := range nodes {
		if node.Partitions > 0 && node.Actors == nil {
			names = append(names, node.Name)
		}
	}
	return names
}

func (t *Tree) local(ctx context.Context) (model.Status, core.View, error) {
	s, err := t.own(ctx)
	if err != nil {
		return s, core.View{}, err
	}
	view, err := t.view(ctx)
	return s, view, err
}

func (t *Tree) others(ctx context.Context, view core.View) []model.Status {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	parts := make([]model.Status, len(view.Group.Seats))
	var asking sync.WaitGroup
	for i, seat := range view.Group.Seats {
		if !seat.Gone && seat.ID != t.opts.ID {
			asking.Go(func() {
				// One that does not answer shows as late.
				parts[i], _ = ask[model.Status](ctx, t, question{verb: wire.Ask_STATUS}, func(core.View) string { return seat.ID })
			})
		}
	}
	asking.Wait()
	return parts
}

func merge(s *model.Status, part model.Status) {
	model.AddCounts(&s.Counts, &part.Counts)
	s.PagesPerSecond += part.PagesPerSecond
	s.SecondsLeft = max(s.SecondsLeft, part.SecondsLeft)
	s.Nodes = append(s.Nodes, part.Nodes...)
	for state, n := range part.Hosts {
		s.Hosts[state] += n
	}
	s.Busiest = top(s.Busiest, part.Busiest, func(h model.HostInfo) int64 { return h.Queued })
	s.Slowest = top(s.Slowest, part.Slowest, func(h model.HostInfo) int64 { return h.LatencyMS })
	s.Failing = top(s.Failing, part.Failing, func(h model.HostInfo) int64 { return h.Errors })
	s.RecentErrors = append(s.RecentErrors, part.RecentErrors...)
	gravity := []model.Limiter{model.ByNothing, model.ByPoliteness, model.BySlots, model.ByProcessor, model.ByDisk, model.ByPeer}
	if slices.Index(gravity, part.LimitedBy) > slices.Index(gravity, s.LimitedBy) {
		s.LimitedBy = part.LimitedBy
	}
}

func top(a, b []model.HostInfo, score func(model.HostInfo) int64) []model.HostInfo {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b model.HostInfo) int { return cmp.Compare(score(b), score(a)) })
	return all[:min(len(all), model.TopHosts)]
}

// complete adds what concerns the whole crawl.
func (t *Tree) complete(s *model.Status, view core.View) {
	slices.SortStableFunc(s.RecentErrors, func(a, b model.Outcome) int { return b.FetchedAt.Compare(a.FetchedAt) })
	s.RecentErrors = s.RecentErrors[:min(len(s.RecentErrors), 2*model.TopHosts)]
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
		s.State, s.Group, s.LostPartitions = view.Group.State(), groupCounts(view.Group), view.Group.Lost()
	}
	s.Notes = append(t.clusterNotes(view), frontier.Notes(s, cfg)...)
}

// keepFinal takes the status that is given once the actors are gone.
func (t *Tree) keepFinal(ctx context.Context, ended core.Ended) error {
	s, view, err := t.local(ctx)
	if err != nil {
		return nil //nolint:nilerr // a node that is failing has no status, and its error is told elsewhere
	}
	if view.Group != nil && view.Group.End != nil {
		s.Counts = ended.Counts
	}
	if t.complete(&s, view); !ended.Finished {
		s.State = model.Stopped
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.final = &s
	return view.Err
}

func (t *Tree) sample() (metrics.Sample, error) {
	ctx, c := context.Background(), t.crew.Load()
	s, view, err := t.local(ctx)
	if err != nil || c == nil {
		return metrics.Sample{}, ErrUnavailable
	}
	sample := metrics.Sample{Own: s, Healthy: t.Healthy() == nil, Permitted: view.Permitted || !t.clustered(), Cluster: t.roster(nil, view)}
	if sample.Wanted.Runners.Wanted = 1; view.Group != nil {
		sample.Wanted, sample.Lost = *groupCounts(view.Group), view.Group.Lost()
	}
	sample.Depths, err = inspect(ctx, t, c.master.Load(), func(_ time.Time, m *core.Master) map[string]int {
		depths := map[string]int{}
		m.Depths(func(worker string, depth int) { depths[worker] = max(depths[worker], depth) })
		return depths
	})
	return sample, err
}
