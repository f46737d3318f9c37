package inspect

import (
	"context"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Excludes implements api.Inspector.
func (c *Crawl) Excludes(context.Context) ([]string, error) { return c.excludes.Patterns(), nil }

// ChangeExcludes does what api.Control's Exclude or Unexclude does. In a cluster's folder it
// only stores the change, and counted is false: the nodes apply it when they next run.
func (c *Crawl) ChangeExcludes(ctx context.Context, pattern string, change excludes.Edit) (result api.Excluded, counted bool, _ error) {
	list, err := change(c.excludes, time.Now(), pattern)
	if err == nil {
		err = c.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: list.Put()}}})
	}
	result.Patterns = list.Patterns()
	if err != nil || c.clustered {
		return result, false, err
	}
	c.excludes = list
	if err := c.loadAll(); err != nil {
		return result, false, err
	}
	for err = c.frontier.SetExcludes(result.Patterns); err == nil; err = ctx.Err() {
		if err := c.step(); err != nil {
			return result, false, err
		}
		if excluded, queued, done := c.frontier.Reviewed(); done {
			result.URLs = excluded
			if list[pattern].Removed {
				result.URLs = queued
			}
			return result, true, nil
		}
	}
	return result, false, err
}
