package control

import (
	"context"
	"fmt"
	"regexp"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/seeds"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// secondURL finds a URL that follows another after a space. The parser would make one URL of both.
var secondURL = regexp.MustCompile(`(?i)\S\s+https?://`)

// Gather checks seeds and tasks, and adds them to into. It counts those that a gives twice as known.
func Gather(into *frontier.Seeds, a api.Addition) (api.Added, error) {
	added := api.Added{Tasks: []string{}}
	givenURLs, givenTasks := map[string]bool{}, map[string]bool{}
	for _, text := range a.URLs {
		url, err := urls.ParseTypedRoute(text)
		if err != nil {
			return added, fmt.Errorf("%w: %w", api.ErrInvalid, err)
		}
		if secondURL.MatchString(text) {
			return added, fmt.Errorf("%w: %.200q has more than one URL; give each on its own", api.ErrInvalid, text)
		}
		if !givenURLs[url] {
			givenURLs[url] = true
			into.Add(url, !a.Listed)
		}
	}
	for i, task := range a.Tasks {
		task, err := seeds.Normalize(task)
		if err == nil && !givenTasks[task.ID] {
			givenTasks[task.ID] = true
			err = into.AddTask(task, !a.Listed)
		}
		if err != nil {
			return added, fmt.Errorf("%w: task %d: %w", api.ErrInvalid, i+1, err)
		}
		added.Tasks = append(added.Tasks, task.ID)
	}
	added.URLs, added.KnownURLs, added.KnownTasks = len(givenURLs), len(a.URLs)-len(givenURLs), len(a.Tasks)-len(givenTasks)
	return added, nil
}

// Add implements api.Control.
func (c *Controller) Add(ctx context.Context, a api.Addition) (api.Added, error) {
	all := new(frontier.Seeds)
	added, err := Gather(all, a)
	if err != nil {
		return added, err
	}
	known := c.countKnown(ctx, all.Batches())
	added.URLs -= known.KnownURLs
	added.KnownURLs += known.KnownURLs
	added.KnownTasks += known.KnownTasks
	return added, c.AddSeeds(ctx, all.Batches())
}

// AddSeeds returns once the batches are committed and replicated.
func (c *Controller) AddSeeds(ctx context.Context, batches []*wire.LinkBatch) error {
	_, err := c.call(ctx, func(id uint64) { c.node.Send(message.Effect{Message: message.AddSeeds{ID: id, Batches: batches}}) })
	return err
}

// countKnown asks the owners how many of the seeds they already have. An owner that
// does not answer counts for none: the seeds must be added all the same.
func (c *Controller) countKnown(ctx context.Context, batches []*wire.LinkBatch) (total api.Added) {
	byOwner := map[string][]*wire.LinkBatch{c.opts.ID: batches}
	if c.clustered() {
		view, err := c.node.View(ctx)
		if err != nil || view.Group == nil {
			return total
		}
		clear(byOwner)
		for _, batch := range batches {
			owner := view.Group.Parts[batch.Partition].Owner
			byOwner[owner] = append(byOwner[owner], batch)
		}
	}
	for owner, batches := range byOwner {
		encoded, _ := proto.Marshal(&wire.Delivery{Batches: batches}) // it has no string that could be invalid
		known, _ := ask[api.Added](ctx, c, question{verb: wire.Ask_KNOWN, change: encoded}, func(heartbeat.View) string { return owner })
		total.KnownURLs += known.KnownURLs
		total.KnownTasks += known.KnownTasks
	}
	return total
}
