package persistence

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	tickEvery    = time.Second
	collectEvery = 10 // ticks
	// A value log is rewritten once this share of it is dead.
	deadShare = 0.5
)

// janitor gives disk space back in the background: it deletes discarded keys, and
// has Badger rewrite value logs that are mostly dead.
type janitor struct {
	db     *database
	log    *slog.Logger
	wake   chan struct{}
	cancel context.CancelFunc
	done   sync.WaitGroup

	mu sync.Mutex
	// Each prefix also has a garbageKey in the store until its keys are gone, so
	// the work goes on after a crash.
	garbage [][]byte
}

func garbageKey(prefix []byte) []byte { return append([]byte(garbagePrefix), prefix...) }

func startJanitor(db *database, log *slog.Logger) (*janitor, error) {
	j := &janitor{db: db, log: log, wake: make(chan struct{}, 1)}
	err := db.each([]byte(garbagePrefix), func(prefix, _ []byte) error {
		j.discard(bytes.Clone(prefix))
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	j.cancel = cancel
	j.done.Go(func() { j.run(ctx) })
	return j, nil
}

// discard queues prefixes whose garbageKey is committed.
func (j *janitor) discard(prefixes ...[]byte) {
	if len(prefixes) == 0 {
		return
	}
	j.mu.Lock()
	j.garbage = append(j.garbage, prefixes...)
	j.mu.Unlock()
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

func (j *janitor) stop() {
	j.cancel()
	j.done.Wait()
}

func (j *janitor) run(ctx context.Context) {
	tick := time.NewTicker(tickEvery)
	defer tick.Stop()
	for ticks := 0; ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-j.wake:
			err = j.sweep(ctx)
		case <-tick.C:
			ticks++
			if resting, quiet := j.db.rest.quiet(); !resting && (quiet || ticks%collectEvery == 0) {
				err = j.tidy(ctx, quiet)
			}
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrDiskLow) {
			j.log.Warn("cannot free the store's unused space", "error", err)
		}
	}
}

// tidy does all that is waiting, and then lets a quiet store rest.
func (j *janitor) tidy(ctx context.Context, quiet bool) error {
	// Asked first, since a compaction that ends later leaves more to collect.
	settled := quiet && !compactionDue(j.db.badger)
	err := errors.Join(j.sweep(ctx), j.collect(ctx))
	if err == nil && settled {
		err = j.db.rest.begin(j.db.badger)
	}
	return err
}

func (j *janitor) sweep(ctx context.Context) error {
	j.mu.Lock()
	garbage := j.garbage
	j.mu.Unlock()
	for _, prefix := range garbage {
		if err := checkRoom(j.db.dir, 0, 0); err != nil {
			return err
		}
		if err := j.db.deletePrefix(ctx, prefix); err != nil {
			return err
		}
		if err := j.db.set(garbageKey(prefix), nil); err != nil {
			return err
		}
		j.mu.Lock()
		j.garbage = j.garbage[1:]
		j.mu.Unlock()
	}
	return nil
}

func (j *janitor) collect(ctx context.Context) error {
	rewrite := func() error { return j.db.badger.RunValueLogGC(deadShare) }
	for ctx.Err() == nil {
		if err := checkRoom(j.db.dir, 0, valueLogSize*(1-deadShare)); err != nil {
			return err
		}
		if err := j.db.rest.awake(rewrite); errors.Is(err, badger.ErrNoRewrite) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
