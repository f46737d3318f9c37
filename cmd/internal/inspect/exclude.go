package inspect

import (
	"context"
	"regexp"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/excludes"
)

// Excludes implements api.Inspector.
func (c *Crawl) Excludes(context.Context) ([]string, error) { return c.excludes.Patterns(), nil }

// ChangeExcludes does what api.Control's Exclude or Unexclude does. In a cluster's folder it only
// stores the change, and counts what a new pattern matches there: the nodes apply it when they next run.
func (c *Crawl) ChangeExcludes(ctx context.Context, pattern string, change excludes.Edit) (result api.Excluded, _ error) {
	if err := c.checkChangeable(); err != nil {
		return result, err
	}
	list, err := change(c.excludes, time.Now(), pattern)
	if err == nil {
		err = c.loadAll()
	}
	if err == nil {
		err = c.writeLocal(list.Put())
	}
	if err != nil {
		return result, err
	}
	c.excludes, result.Patterns = list, list.Patterns()
	if c.clustered {
		if !list[pattern].Removed {
			result.URLs, err = c.frontier.CountQueued(c.store, regexp.MustCompile(pattern).MatchString) // change has compiled it
		}
		return result, err
	}
	for err = c.frontier.SetExcludes(result.Patterns); err == nil; err = ctx.Err() {
		if err := c.step(); err != nil {
			return result, err
		}
		if excluded, queued, done := c.frontier.Reviewed(); done {
			result.URLs = excluded
			if list[pattern].Removed {
				result.URLs = queued
			}
			return result, nil
		}
	}
	return result, err
}
