package actors

import (
	"context"
	"time"

	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// retryPause is the time between two tries of a requested retry.
const retryPause = 250 * time.Millisecond

// doRequestedRetry does a `troupe retry` that was given while the node's cluster was stopped.
// It tries until the cluster can take it. If the run ends first, the request stays for the next run.
func (n *Node) doRequestedRetry(ctx context.Context) error {
	for total := int64(0); ; {
		queued, err := n.tree.Control.Retry(ctx, "")
		total += queued
		if err == nil {
			n.opts.Logger.Info("queued the failed URLs again, as `troupe retry` asked", "urls", total)
			return lastrun.FinishRetry(n.cfg.Crawl.Dir)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryPause):
		}
	}
}
