package inspect

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/troupe-crawler/troupe/internal/admin"
	"github.com/troupe-crawler/troupe/internal/bucket"
	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// Left is what the folders of a crawl tell of its queue.
type Left struct {
	URLs int64
	// Exact is false if there may be more: a folder has no state that can be read, or is that of a stopped cluster's node.
	Exact  bool
	Config settings.Config // that of the last run, as far as it is known
}

// WorkLeft asks each crawl, running or stopped, how much it has still to fetch. dirs are crawls' folders or their output folders.
func WorkLeft(ctx context.Context, cfg settings.Config, dirs []string) Left {
	left := Left{Exact: true, Config: cfg}
	asked := map[string]bool{}
	var ofCluster int64 // its nodes have copies of each other's queues, so their figures cannot be added
	for _, dir := range dirs {
		if bucket.IsAddress(dir) { // it has only output
			continue
		}
		dir, _ = filepath.Abs(dir) // it fails only without a working folder, and the crawl is then not found
		if filepath.Base(dir) == "output" && !exists(filepath.Join(dir, "state")) {
			dir = filepath.Dir(dir)
		}
		if asked[dir] {
			continue
		}
		asked[dir], cfg.Crawl.Dir = true, dir
		if last, err := lastrun.Settings(cfg); err == nil {
			left.Config = last
		}
		left.Config.Crawl.Dir = dir
		s, isPart, err := statusOf(ctx, left.Config)
		left.Exact = left.Exact && err == nil && !isPart
		if isPart || s.Group != nil {
			ofCluster = max(ofCluster, status.URLsLeft(s.Counts))
		} else {
			left.URLs += status.URLsLeft(s.Counts)
		}
	}
	left.URLs, left.Exact = left.URLs+ofCluster, left.Exact && len(asked) > 0
	return left
}

// statusOf asks the crawl in cfg's folder. isPart says that the status covers only some of a cluster's partitions.
func statusOf(ctx context.Context, cfg settings.Config) (s status.Status, isPart bool, _ error) {
	running, err := admin.Find(cfg)
	if err == nil {
		s, err = running.Status(ctx)
	}
	if !errors.Is(err, admin.ErrNotRunning) {
		return s, false, err
	}
	stopped, err := Open(cfg)
	if err != nil {
		return s, false, err
	}
	s, err = stopped.Status(ctx)
	return s, stopped.Clustered(), errors.Join(err, stopped.Close())
}
