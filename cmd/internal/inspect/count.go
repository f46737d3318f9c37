package inspect

import "github.com/troupe-crawler/troupe/internal/storage"

// CountOutcomes returns the node's id, and how many outcomes its output must have at least.
func (c *Crawl) CountOutcomes() (id string, n int64, _ error) {
	kept, err := storage.ReadKept(c.store)
	for _, count := range kept {
		n += count
	}
	if err != nil || len(kept) > 0 || c.clustered {
		return c.id, n, err
	}
	// A state of format 2 has no count for each node, but a standalone crawl's pages are all its own.
	err = c.loadAll()
	return c.id, c.frontier.Totals().Pages, err
}
