package persistence

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
)

const (
	cleanEvery = 10 * time.Second
	// A value log is rewritten once this share of it is dead.
	deadShare = 0.5
)

// cleaner gives disk space back in the background: it deletes discarded keys, and
// has Badger rewrite value logs that are mostly dead.
type cleaner struct {
	db     *database
	log    *slog.Logger
	wake   chan struct{}
	cancel context.CancelFunc
	done   sync.WaitGroup

	mu sync.Mutex
	// garbage is the prefixes whose keys are to be deleted, oldest first.
	// Invariant: each has a garbageKey in the store until its keys are gone, so
	// the deleting goes on after a crash.
	garbage [][]byte
}

func garbageKey(prefix []byte) []byte { return append([]byte(garbagePrefix), prefix...) }

func startCleaner(db *database, log *slog.Logger) (*cleaner, error) {
	c := &cleaner{db: db, log: log, wake: make(chan struct{}, 1)}
	err := db.each([]byte(garbagePrefix), func(prefix, _ []byte) error {
		c.discard(bytes.Clone(prefix))
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	c.done.Go(func() { c.run(ctx) })
	return c, nil
}

// discard queues prefixes whose garbageKey is committed.
func (c *cleaner) discard(prefixes ...[]byte) {
	if len(prefixes) == 0 {
		return
	}
	c.mu.Lock()
	c.garbage = append(c.garbage, prefixes...)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *cleaner) stop() {
	c.cancel()
	c.done.Wait()
}

func (c *cleaner) run(ctx context.Context) {
	tick := time.NewTicker(cleanEvery)
	defer tick.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
			err = c.deleteGarbage(ctx)
		case <-tick.C:
			err = errors.Join(c.deleteGarbage(ctx), c.rewriteValueLogs(ctx))
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrFatal) { // the next commit reports a fatal error
			c.log.Warn("cannot free the store's unused space", "error", err)
		}
	}
}

// deleteGarbage deletes the keys under each discarded prefix.
func (c *cleaner) deleteGarbage(ctx context.Context) error {
	c.mu.Lock()
	garbage := c.garbage
	c.mu.Unlock()
	for _, prefix := range garbage {
		if err := checkRoom(c.db.folder.path, 0, 0); err != nil {
			return err
		}
		if err := c.db.deletePrefix(ctx, prefix); err != nil {
			return err
		}
		if err := c.db.set(garbageKey(prefix), nil); err != nil {
			return err
		}
		c.mu.Lock()
		c.garbage = c.garbage[1:]
		c.mu.Unlock()
	}
	return nil
}

// rewriteValueLogs has Badger rewrite each value log that is mostly dead.
func (c *cleaner) rewriteValueLogs(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := checkRoom(c.db.folder.path, 0, valueLogSize*(1-deadShare)); err != nil {
			return err
		}
		if rewritten, err := c.db.rewriteValueLog(); !rewritten || err != nil {
			return err
		}
	}
	return nil
}
