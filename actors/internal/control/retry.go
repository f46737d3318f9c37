package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Retry implements api.Control.
func (c *Controller) Retry(ctx context.Context, node string) (int64, error) {
	total, err := c.askOwners(ctx, question{verb: wire.Ask_RETRY, subject: strings.ToValidUTF8(node, "?")})
	if node == "" || total > 0 || err != nil {
		return total, err
	}
	view, err := c.node.View(ctx)
	if err != nil {
		return 0, err
	}
	var names []string
	for _, member := range c.members(nil, view) {
		names = append(names, member.Name)
	}
	return 0, explain.CheckNodeName(node, names, view.Writers.GetAll())
}

// askOwners puts q to every owner. The owners are asked in turn, so a partition that
// moves meanwhile could be missed by both; then all are asked again.
func (c *Controller) askOwners(ctx context.Context, q question) (total int64, err error) {
	if !c.clustered() {
		return ask[int64](ctx, c, q, nil)
	}
	for {
		g, err := c.stableGroup(ctx)
		if err != nil {
			return total, err
		}
		n, moved, err := c.askOwnersIn(ctx, g, q)
		if q.verb == wire.Ask_EXCLUDE {
			total = 0 // an owner that is asked again counts the same URLs again
		}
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

func (c *Controller) askOwnersIn(ctx context.Context, g *cluster.Group, q question) (total int64, moved bool, err error) {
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
		n, err := ask[int64](asking, c, q, func(now heartbeat.View) string {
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
