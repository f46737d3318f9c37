package inspect

import (
	"fmt"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// keepsNoState is what the user must know of the folder of a node that only works for others.
const keepsNoState = "this node is cluster.worker_only, and keeps none of the crawl's state; name another node's folder with --dir"

// isWorkerOnly reports whether the folder's last run was that of a worker-only node.
func (c *Crawl) isWorkerOnly() bool {
	last, _ := lastrun.ReadCommand(c.cfg.Crawl.Dir) // a run of a Go program records no command
	return last.WorkerOnly
}

// checkChangeable refuses a change in a folder from which the cluster would never learn of it.
func (c *Crawl) checkChangeable() error {
	if c.isWorkerOnly() {
		return fmt.Errorf("%w: %s", api.ErrInvalid, keepsNoState)
	}
	return nil
}
