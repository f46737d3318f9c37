package actors

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"iter"
	"sync"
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

// keyBacklog, then a number, holds some outcomes in the node's own key space.
const keyBacklog = "q"

func (c *completer) behind() bool {
	b := c.current.Load()
	return b != nil && b.given.Load() < b.written.Load()
}

// backlog is a store that keeps outcomes until they have been given out.
type backlog struct {
	storage.Store
	written, given atomic.Uint64 // commits, counting what was there at the start as one
	last           uint64
	more           chan struct{}
	cancel         context.CancelFunc
	done           chan error

	committing sync.Mutex // the store's commits must not overlap

	mu       sync.Mutex
	finished storage.Ops // for the next commit
}

func (c *completer) wrap(store storage.Store) storage.Store {
	if c.complete == nil && c.show == nil {
		return store
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &backlog{Store: store, more: make(chan struct{}, 1), cancel: cancel, done: make(chan error, 1)}
	err := store.Scan(storage.Local, []byte(keyBacklog), nil, func(key, _ []byte) bool {
		b.last = binary.BigEndian.Uint64(key[len(keyBacklog):])
		return true
	})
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

func (b *backlog) wakeReader() {
	b.written.Add(1)
	select {
	case b.more <- struct{}{}:
	default:
	}
}

func (b *backlog) Commit(c storage.Commit) error {
	const valueSize, maxContent = 1 << 20, 60 << 20 // the store refuses a value of 63 MiB
	b.committing.Lock()
	defer b.committing.Unlock()
	b.mu.Lock()
	ops := b.finished
	b.finished = nil
	b.mu.Unlock()
	var value []byte
	before := b.last
	for i := range c.Records {
		if r := &c.Records[i]; r.Line {
			s := stored{r.Outcome, r.Extracted}
			if len(s.Extracted) > maxContent {
				s.Outcome.Truncated, s.Extracted = true, nil
			}
			line, err := json.Marshal(s)
			if err != nil {
				return err
			}
			value = append(value, line...)
		}
		if len(value) >= valueSize || len(value) > 0 && i == len(c.Records)-1 {
			b.last++
			ops, value = ops.Put(binary.BigEndian.AppendUint64([]byte(keyBacklog), b.last), value), value[:0]
		}
	}
	if len(ops) > 0 {
		c.Writes = append(c.Writes, storage.Write{Partition: storage.Local, Ops: ops})
	}
	err := b.Store.Commit(c)
	if err == nil && b.last != before {
		b.wakeReader()
	}
	return err
}

type stored struct {
	Outcome   Outcome         `json:"outcome"`
	Extracted json.RawMessage `json:"extracted,omitempty"`
}

// Close gives the program a moment to catch up. What is left waits for the next run.
func (b *backlog) Close() error {
	const moment = time.Second
	close(b.more)
	defer time.AfterFunc(moment, b.cancel).Stop()
	err := <-b.done
	b.cancel()
	b.commitProgress()
	return errors.Join(err, b.Store.Close())
}

func (c *completer) follow(ctx context.Context, b *backlog) error {
	// What has been given is deleted with the crawl's next commit, or with one of its own if none comes.
	overdue := time.NewTicker(time.Second)
	defer overdue.Stop()
	var from []byte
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
			var key, value []byte
			err := b.Scan(storage.Local, []byte(keyBacklog), from, func(k, v []byte) bool {
				key, value = bytes.Clone(k), bytes.Clone(v)
				return false
			})
			if err != nil {
				return err
			}
			if key == nil {
				break
			}
			rest, err := c.give(ctx, value)
			b.noteRest(key, rest)
			if len(rest) > 0 {
				return err
			}
			from = append(key, 0)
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

// noteRest notes for the next commit that only rest is left under key.
func (b *backlog) noteRest(key, rest []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(rest) > 0 {
		b.finished = b.finished.Put(key, rest)
	} else {
		b.finished = b.finished.Delete(key)
	}
}

// commitProgress commits what noteRest has noted. If the store has failed, the crawl's own commit
// finds that out, and the outcomes are given again.
func (b *backlog) commitProgress() { _ = b.Commit(storage.Commit{}) }

// give hands out the outcomes in value, and returns those that it did not get to.
func (c *completer) give(ctx context.Context, value []byte) (rest []byte, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(value)); decoder.More(); {
		rest = value[decoder.InputOffset():]
		var s stored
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
