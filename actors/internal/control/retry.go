package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Retry implements api.Control. The owners are asked in turn, so a partition that
// moves meanwhile could be missed by both; then all are asked again.
func (c *Controller) Retry(ctx context.Context, node string) (total int64, err error) {
	if !c.clustered() {
		return ask[int64](ctx, c, question{verb: wire.Ask_RETRY, subject: node}, nil)
	}
	for {
		g, err := c.stableGroup(ctx)
		if err != nil {
			return total, err
		}
		n, moved, err := c.retryIn(ctx, g, node)
		if total += n; !moved {
			return total, err
		}
	}
}

// stableGroup waits for a state in which no partition is about to move.
func (c *Controller) stableGroup(ctx context.Context) (*cluster.Group, error) {
	for {
		view, err := c.node.View(ctx)
		g := view.Group
		switch {
		case err != nil:
			return nil, err
		case g == nil || !view.Permitted:
			return nil, c.withNotes(ErrUnavailable)
		case g.Lost() > 0:
			return nil, c.withNotes(api.ErrInvalid)
		case !slices.ContainsFunc(g.Parts[:], func(a cluster.Assignment) bool { return a.Heir != "" || g.Member(a.Owner).Gone }):
			return g, nil
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("partitions are still moving: %w", ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (c *Controller) retryIn(ctx context.Context, g *cluster.Group, node string) (total int64, moved bool, err error) {
	changed := func(now heartbeat.View) bool {
		return now.Group == nil || !now.Permitted || now.Group.Lost() > 0 ||
			!slices.EqualFunc(g.Parts[:], now.Group.Parts[:], func(a, b cluster.Assignment) bool { return a.Epoch == b.Epoch && b.Heir == "" })
	}
	asking, abandon := context.WithCancel(ctx)
	defer abandon()
	for _, member := range g.Seats {
		if owns, _ := g.PartitionCounts(member.ID); owns == 0 {
			continue
		}
		n, err := ask[int64](asking, c, question{verb: wire.Ask_RETRY, subject: node}, func(now heartbeat.View) string {
			if changed(now) {
				abandon() // this owner may never answer
			}
			return member.ID
		})
		if total += n; err != nil {
			return total, asking.Err() != nil && ctx.Err() == nil, err
		}
	}
	now, err := c.node.View(ctx)
	return total, err == nil && changed(now), err
}
