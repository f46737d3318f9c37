package control

import (
	"context"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func (c *Controller) excludeList(ctx context.Context) (excludes.List, error) {
	return ask[excludes.List](ctx, c, question{verb: wire.Ask_EXCLUDES}, func(heartbeat.View) string { return c.opts.ID })
}

// Excludes implements api.Control.
func (c *Controller) Excludes(ctx context.Context) ([]string, error) {
	list, err := c.excludeList(ctx)
	return list.Patterns(), err
}

// Exclude implements api.Control.
func (c *Controller) Exclude(ctx context.Context, pattern string) (api.Excluded, error) {
	return c.changeExcludes(ctx, pattern, excludes.List.Add)
}

// Unexclude implements api.Control.
func (c *Controller) Unexclude(ctx context.Context, pattern string) (api.Excluded, error) {
	return c.changeExcludes(ctx, pattern, excludes.List.Remove)
}

func (c *Controller) changeExcludes(ctx context.Context, pattern string, change excludes.Edit) (api.Excluded, error) {
	before, err := c.excludeList(ctx)
	if err != nil {
		return api.Excluded{}, err
	}
	after, err := change(before, time.Now(), pattern)
	result := api.Excluded{Patterns: after.Patterns()}
	if err != nil || after[pattern] == before[pattern] {
		return result, err
	}
	q := question{verb: wire.Ask_EXCLUDE, subject: pattern, change: []byte(after.Encode())}
	result.URLs, err = c.askOwners(ctx, q)
	if err == nil && c.clustered() { // this node may own nothing, and its next answer must have the change too
		_, err = ask[int64](ctx, c, q, func(heartbeat.View) string { return c.opts.ID })
	}
	return result, err
}
