package inspect

import (
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// SetHost does what api.Control's SetHost does. The next run acts on the change.
// The host is nil if the folder is a cluster's, and has no copy of its partition.
func (c *Crawl) SetHost(name string, change api.HostChange) (*status.HostInfo, error) {
	if err := c.checkChangeable(); err != nil {
		return nil, err
	}
	p := urls.PartitionOf(name)
	if err := c.readHost(name); err != nil {
		return nil, err
	}
	host := c.frontier.SetHost(time.Now(), name, change)
	if !c.clustered {
		commit, _ := c.frontier.Flush()
		return &host, c.store.Commit(commit)
	}
	list, err := c.hostChanges.Add(time.Now(), name, change)
	if err == nil {
		c.hostChanges = list
		err = c.writeLocal(list.Put())
	}
	if err != nil || !c.hasCopy(p) {
		return nil, err
	}
	return &host, nil
}

// replayHostChanges makes the answers show the changes that wait for the cluster's next run.
func (c *Crawl) replayHostChanges(p model.Partition) error {
	for _, change := range c.hostChanges {
		if urls.PartitionOf(change.Host) != p || !c.hasCopy(p) {
			continue
		}
		if err := c.frontier.ReadHost(c.store, change.Host); err != nil {
			return err
		}
		c.frontier.ReplayHostChange(change)
	}
	return nil
}

func (c *Crawl) writeLocal(ops storage.Ops) error {
	return c.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}})
}
