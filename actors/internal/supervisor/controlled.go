package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/actors/internal/frontieractor"
	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/actors/internal/master"
	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
)

// controlled is a Tree as package control sees it. It implements control.Node.
type controlled struct{ tree *Tree }

func (c controlled) Send(e message.Effect) { c.tree.route(c.tree.generation.Load(), e) }

func (c controlled) Interrupt() { c.tree.notify(interrupt{}) }

func (c controlled) RunningConfig() (settings.Config, bool) {
	if g := c.tree.generation.Load(); g != nil {
		return g.cfg, true
	}
	return c.tree.opts.Config, false
}

func (c controlled) Mesh() *cluster.Mesh {
	if link := c.tree.link.Load(); link != nil {
		return link.Mesh
	}
	return nil
}

func (c controlled) Actors() map[string]status.ActorStatus { return c.tree.stats.all() }

func (c controlled) View(ctx context.Context) (heartbeat.View, error) {
	return inspect(ctx, c.tree, c.tree.heartbeat.Load(), (*heartbeat.Heartbeat).View)
}

func (c controlled) Health(ctx context.Context) error {
	var downloads []status.Download
	if g := c.tree.generation.Load(); g != nil { // a Master that does not answer has no download to excuse a stall
		downloads, _ = inspect(ctx, c.tree, g.master.Load(), func(m *master.Master, _ time.Time) []status.Download { return m.Downloads() })
	}
	verdict, err := inspect(ctx, c.tree, c.tree.heartbeat.Load(), func(h *heartbeat.Heartbeat, now time.Time) error {
		return h.Health(now, slices.Concat(downloads, c.tree.Control.Requests.Longest(now)))
	})
	return errors.Join(verdict, err)
}

func (c controlled) FrontierStatus(ctx context.Context) (status.Status, error) {
	g := c.tree.generation.Load()
	if g == nil {
		return status.Status{}, control.ErrUnavailable
	}
	s, err := inspect(ctx, c.tree, g.frontier.Load(), (*frontieractor.Actor).Status)
	if err != nil || s.LimitedBy != status.ByPoliteness {
		return s, err
	}
	// The Frontier does not know whether the leases that it has given out are running.
	short, err := inspect(ctx, c.tree, g.master.Load(), func(m *master.Master, _ time.Time) bool { return m.ShortOfSlots() })
	if short {
		s.LimitedBy = status.BySlots
	}
	return s, err
}

func (c controlled) WorkerDepths(ctx context.Context) (map[string]int, error) {
	g := c.tree.generation.Load()
	if g == nil {
		return nil, control.ErrUnavailable
	}
	return inspect(ctx, c.tree, g.master.Load(), func(m *master.Master, _ time.Time) map[string]int {
		byName := map[string]int{}
		m.Depths(func(worker string, depth int) { byName[worker] = max(byName[worker], depth) })
		return byName
	})
}

// inspection makes a shell run a function on its machine, between two messages.
type inspection func(m message.Machine, now time.Time)

// inspect returns what look reads from an actor's machine.
func inspect[M message.Machine, T any](ctx context.Context, t *Tree, pid *actor.PID, look func(M, time.Time) T) (value T, err error) {
	if pid == nil {
		return value, control.ErrUnavailable
	}
	const timeout = 3 * time.Second // the actor may be stopped with the inspection in its mailbox
	seen := make(chan T, 1)
	t.system.Root.Send(pid, inspection(func(m message.Machine, now time.Time) { seen <- look(m.(M), now) }))
	select {
	case value = <-seen:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-t.done:
	case <-time.After(timeout):
	}
	return value, control.ErrUnavailable
}
