package actors

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-crawler/troupe/internal/storage"
)

// The backlog's keys are in the node's own key space.
const (
	keyBacklog = "q"              // + a number: a chunk of outcomes
	keyCursor  = "backlog/cursor" // the number of the last chunk that was given out whole
	keyLast    = "backlog/last"   // the number of the last chunk that was added
)

func backlogKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(keyBacklog), number)
}

// backlog is a store that keeps outcomes until they have been given out.
//
// Only the chunks after cursor and up to last count, since a deleted one may reappear: see [storage.Ops.Delete].
type backlog struct {
	storage.Store
	written, given atomic.Uint64 // commits, counting what was there at the start as one
	last           atomic.Uint64
	cursor         uint64 // only the goroutine that gives outcomes out uses it
	more           chan struct{}
	cancel         context.CancelFunc
	done           chan error

	committing sync.Mutex // the store's commits must not overlap

	mu       sync.Mutex
	finished storage.Ops // for the next commit
}

// load finds the chunks that an earlier run has left. Without keyLast, as in an older state, the chunks' keys say where the backlog ends.
func (b *backlog) load() error {
	storedCursor, cursorErr := b.Get(storage.Local, []byte(keyCursor))
	storedLast, lastErr := b.Get(storage.Local, []byte(keyLast))
	if err := errors.Join(cursorErr, lastErr); err != nil {
		return err
	}
	b.cursor, _ = binary.Uvarint(storedCursor) // 0 if there is none
	last, _ := binary.Uvarint(storedLast)
	err := b.Scan(storage.Local, []byte(keyBacklog), nil, func(key, _ []byte) bool {
		switch number := chunkNumber(key); {
		case number <= b.cursor || storedLast != nil && number > last:
			b.finished = b.finished.Delete(key)
		case storedLast == nil:
			last = number
		}
		return true
	})
	last = max(last, b.cursor)
	b.last.Store(last)
	if storedLast == nil && last > 0 && err == nil { // a scan that failed has not found the end
		b.finished = putNumber(b.finished, keyLast, last)
	}
	return err
}

func putNumber(ops storage.Ops, key string, number uint64) storage.Ops {
	return ops.Put([]byte(key), binary.AppendUvarint(nil, number))
}

func chunkNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(keyBacklog):]) }

// oldest returns the first chunk that has not been given out. value is nil if there is none.
func (b *backlog) oldest() (number uint64, value []byte, err error) {
	last := b.last.Load()
	err = b.Scan(storage.Local, []byte(keyBacklog), backlogKey(b.cursor+1), func(k, v []byte) bool {
		if number = chunkNumber(k); number <= last {
			value = bytes.Clone(v)
		}
		return false
	})
	return number, value, err
}

// noteRest notes for the next commit that only rest is left of a chunk.
func (b *backlog) noteRest(number uint64, rest []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(rest) > 0 {
		b.finished = b.finished.Put(backlogKey(number), rest)
		return
	}
	b.cursor = number
	b.finished = putNumber(b.finished.Delete(backlogKey(number)), keyCursor, number)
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
	last := b.last.Load()
	for i := range c.Records {
		if r := &c.Records[i]; r.Line {
			s := storedOutcome{r.Outcome, r.Extracted}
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
			last++
			ops, value = ops.Put(backlogKey(last), value), value[:0]
		}
	}
	if last != b.last.Load() {
		ops = putNumber(ops, keyLast, last)
	}
	if len(ops) > 0 {
		c.Writes = append(c.Writes, storage.Write{Partition: storage.Local, Ops: ops})
	}
	err := b.Store.Commit(c)
	if err == nil && b.last.Swap(last) != last {
		b.wakeReader()
	}
	return err
}

type storedOutcome struct {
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

// commitProgress commits what noteRest has noted. If the store has failed, the crawl's own commit
// finds that out, and the outcomes are given again.
func (b *backlog) commitProgress() { _ = b.Commit(storage.Commit{}) }
