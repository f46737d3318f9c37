package control

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/explain"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func leader(v heartbeat.View) string { return v.Leader }

func ownerOf(host string) func(heartbeat.View) string {
	return func(v heartbeat.View) string { return v.Group.Parts[urls.PartitionOf(host)].Owner }
}

// owners lists the live nodes that own partitions.
func (c *Controller) owners(ctx context.Context) ([]string, error) {
	if !c.clustered() {
		return []string{c.opts.ID}, nil
	}
	view, err := c.node.View(ctx)
	if err != nil || view.Group == nil {
		return nil, ErrUnavailable
	}
	var ids []string
	for _, s := range view.Group.Seats {
		if owns, _ := view.Group.PartitionCounts(s.ID); owns > 0 && !s.Gone {
			ids = append(ids, s.ID)
		}
	}
	return ids, nil
}

func (c *Controller) command(ctx context.Context, verb wire.Ask_Verb, subject string) error {
	_, err := ask[bool](ctx, c, question{verb: verb, subject: subject}, leader)
	return err
}

// Pause implements api.Control.
func (c *Controller) Pause(ctx context.Context) error { return c.command(ctx, wire.Ask_PAUSE, "") }

// Resume implements api.Control.
func (c *Controller) Resume(ctx context.Context) error { return c.command(ctx, wire.Ask_RESUME, "") }

// Forget implements api.Control.
func (c *Controller) Forget(ctx context.Context, node string) error {
	return c.command(ctx, wire.Ask_FORGET, node)
}

// Stop implements api.Control. A node that no leader answers still stops itself.
func (c *Controller) Stop(ctx context.Context) error {
	const election = 5 * time.Second
	asking := ctx
	if view, err := c.node.View(ctx); c.clustered() && err == nil && !view.Permitted {
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, election)
		defer cancel()
	}
	switch err := c.command(asking, wire.Ask_STOP, ""); {
	case errors.Is(err, ErrUnavailable):
		return nil // it stopped before the answer came
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && c.clustered():
		defer c.node.Interrupt()
		return c.withNotes(errors.New("only this node stops, since no leader answers"))
	default:
		return err
	}
}

// Why implements api.Control.
func (c *Controller) Why(ctx context.Context, text string) (api.Why, error) {
	return explain.Trace(text, func(url string) (api.Why, error) {
		return ask[api.Why](ctx, c, question{verb: wire.Ask_WHY, subject: url}, ownerOf(urls.Split(url).Host))
	})
}

func (c *Controller) askHost(ctx context.Context, q question) (status.HostInfo, error) {
	name, err := explain.HostName(q.subject)
	if err != nil {
		return status.HostInfo{}, err
	}
	q.subject = name
	return ask[status.HostInfo](ctx, c, q, ownerOf(name))
}

// Host implements api.Control.
func (c *Controller) Host(ctx context.Context, name string) (status.HostInfo, error) {
	return c.askHost(ctx, question{verb: wire.Ask_HOST, subject: name})
}

// SetHost implements api.Control.
func (c *Controller) SetHost(ctx context.Context, name string, change api.HostChange) (status.HostInfo, error) {
	encoded, err := json.Marshal(change)
	if err != nil {
		return status.HostInfo{}, err
	}
	return c.askHost(ctx, question{wire.Ask_SET_HOST, name, encoded})
}

// Task implements api.Control.
func (c *Controller) Task(ctx context.Context, id string) (info model.TaskInfo, err error) {
	owners, err := c.owners(ctx)
	for _, owner := range owners {
		q := question{verb: wire.Ask_TASK, subject: strings.ToValidUTF8(id, "?")}
		if info, err = ask[model.TaskInfo](ctx, c, q, func(heartbeat.View) string { return owner }); !errors.Is(err, api.ErrNotFound) {
			break
		}
	}
	return info, err
}
