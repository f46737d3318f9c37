package actors

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// Results runs the node like [Node.Run], and yields each outcome that it commits.
// Leaving the loop stops the node; the next run yields the outcome at which it was
// left, and the rest. An error of the run is the last thing yielded.
func (n *Node) Results(ctx context.Context) iter.Seq2[Outcome, error] {
	type offer struct {
		outcome Outcome
		taken   chan struct{}
	}
	return func(yield func(Outcome, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		offers, left, ran := make(chan offer), make(chan struct{}), make(chan error, 1)
		// A node that stops does not wait for the loop's body, which may be waiting for it.
		show := func(closing context.Context, outcome Outcome) bool {
			o := offer{outcome, make(chan struct{})}
			for to := offers; ; to = nil {
				select {
				case to <- o:
				case <-o.taken:
					return true
				case <-left:
					return false
				case <-closing.Done():
					return false
				}
			}
		}
		go func() {
			ran <- n.run(ctx, show)
			close(ran)
		}()
		defer func() {
			close(left)
			stop()
			if err := <-ran; err != nil { // the loop has been left, so it cannot be told
				n.opts.Logger.Error("the run failed as it stopped", "error", err)
			}
		}()
		for {
			select {
			case o := <-offers:
				if !yield(o.outcome, nil) {
					return
				}
				close(o.taken)
			case err := <-ran:
				if err != nil {
					yield(Outcome{}, err)
				}
				return
			}
		}
	}
}

// resultsLoop hands an outcome to a Results loop, and reports whether it was taken.
type resultsLoop func(closing context.Context, outcome Outcome) bool

// completer gives committed outcomes to a program. They wait in the store, put there
// by their own commit, so none is missed after a crash and a slow program costs no memory.
type completer struct {
	caller   caller
	complete completion
	show     resultsLoop
	caughtUp func()
	current  atomic.Pointer[backlog]
}

func (c *completer) behind() bool {
	b := c.current.Load()
	return b != nil && b.given.Load() < b.written.Load()
}

func (c *completer) wrap(store storage.Store) storage.Store {
	if c.complete == nil && c.show == nil {
		return store
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &backlog{Store: store, more: make(chan struct{}, 1), cancel: cancel, done: make(chan error, 1)}
	err := b.load()
	b.wakeReader()
	c.current.Store(b)
	go func() {
		if err == nil {
			err = c.follow(ctx, b)
		}
		if err != nil {
			c.caller.log.Error("outcomes cannot be completed", "error", err)
			c.current.Store(nil)
		}
		b.done <- err
	}()
	return b
}

func (c *completer) follow(ctx context.Context, b *backlog) error {
	// What has been given is deleted with the crawl's next commit, or with one of its own if none comes.
	overdue := time.NewTicker(time.Second)
	defer overdue.Stop()
	for {
		select {
		case <-overdue.C:
			b.commitProgress()
			continue
		case _, open := <-b.more:
			if !open {
				return nil
			}
		}
		written := b.written.Load()
		for {
			number, value, err := b.oldest()
			if err != nil {
				return err
			}
			if value == nil {
				break
			}
			rest, err := c.give(ctx, value)
			b.noteRest(number, rest)
			if len(rest) > 0 {
				return err
			}
			select {
			case <-overdue.C:
				b.commitProgress()
			default:
			}
		}
		b.given.Store(written)
		c.caughtUp()
	}
}

// give hands out the outcomes in value, and returns those that it did not get to.
func (c *completer) give(ctx context.Context, value []byte) (rest []byte, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(value)); decoder.More(); {
		rest = value[decoder.InputOffset():]
		var s storedOutcome
		if err = decoder.Decode(&s); err == nil && len(s.Extracted) > 0 {
			err = json.Unmarshal(s.Extracted, &s.Outcome.Content)
		}
		if err != nil || ctx.Err() != nil {
			return rest, err
		}
		if c.complete != nil {
			// call has reported a failure, and it holds up no other URL.
			_, _ = call(ctx, c.caller, s.Outcome.URL, func(ctx context.Context) (bool, error) { return true, c.complete(ctx, s.Outcome) })
		}
		if ctx.Err() != nil || c.show != nil && !c.show(ctx, s.Outcome) {
			return rest, nil
		}
	}
	return nil, nil
}
