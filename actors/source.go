package actors

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-crawler/troupe/actors/internal/control"
	"github.com/troupe-crawler/troupe/internal/lastrun"
)

// Source is a program's own supply of tasks, such as a message queue.
type Source interface {
	// Next waits for some tasks. It returns io.EOF when there will be no more, and
	// must return when ctx ends. Any other error stops the run.
	Next(ctx context.Context) ([]Task, error)
	// Ack is called with the tasks of the last Next once they are committed. Tasks that
	// are given again after a crash are recognised by their ids, and not sent twice.
	Ack(ctx context.Context, tasks []Task) error
}

// feeding is the program's code that runs beside the crawl.
type feeding struct {
	open  atomic.Int32 // how much of it may still add tasks
	group errgroup.Group
}

// feed keeps the crawl open for the program's code and a requested retry, and returns the function that starts them.
func (n *Node) feed(ctx context.Context, stop func()) (start func()) {
	var steps []func() error
	if after := n.opts.AfterStart; after != nil {
		steps = append(steps, func() error { return hook("AfterStart", func() error { return after(ctx, n) }) })
	}
	if n.opts.Source != nil {
		steps = append(steps, func() error { return hook("Source", func() error { return n.readSource(ctx, n.opts.Source) }) })
	}
	if lastrun.RetryRequested(n.cfg.Crawl.Dir) {
		steps = append(steps, func() error { return n.doRequestedRetry(ctx) })
	}
	f := &n.feeding
	f.open.Store(int32(len(steps)))
	return func() {
		if n.cfg.Crawl.MaxDuration > 0 {
			f.group.Go(func() error {
				n.limitDuration(ctx, stop)
				return nil
			})
		}
		for _, step := range steps {
			f.group.Go(func() error {
				if err := step(); err != nil && ctx.Err() == nil && !errors.Is(err, control.ErrUnavailable) {
					stop()
					return err
				}
				f.open.Add(-1)
				n.tree.Recheck()
				return nil
			})
		}
	}
}

// hook runs a program's code that concerns the whole run, and names it in an error.
func hook(name string, step func() error) error {
	if err := guard(step); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (n *Node) readSource(ctx context.Context, source Source) error {
	for {
		tasks, err := source.Next(ctx)
		last := errors.Is(err, io.EOF)
		if last {
			err = nil
		}
		if err == nil && len(tasks) > 0 {
			if _, err = n.Add(ctx, tasks...); err == nil {
				err = source.Ack(ctx, tasks)
			}
		}
		if err != nil || last {
			return err
		}
	}
}
