// Package memstore is a [storage.Store] in memory, for the simulator and for tests.
//
// It is deterministic and writes no file. One contract test checks that it and package
// persistence behave alike.
package memstore

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// Store keeps what was committed. It is safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	spaces  [model.Partitions + 1]space
	records []storage.Record
}

var _ storage.Store = (*Store)(nil)

// space is one partition. Its trees never change, so a reader can keep a root without copying.
type space struct {
	live, staged *node
	staging      bool
}

// New returns an empty store.
func New() *Store { return &Store{} }

// Clone returns a copy that later commits do not change, as a backup of a node's folder is.
func (s *Store) Clone() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{spaces: s.spaces, records: s.records[:len(s.records):len(s.records)]}
}

// Commit applies all of c, or none of it. It copies what it keeps, and leaves
// spool files and the outcomes' WARC fields alone.
func (s *Store) Commit(c storage.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.spaces
	for _, w := range c.Writes {
		if w.Partition > storage.Local {
			return fmt.Errorf("there is no partition %d", w.Partition)
		}
		if err := next[w.Partition].write(w); err != nil {
			return fmt.Errorf("writing partition %d: %w", w.Partition, err)
		}
	}
	s.spaces = next
	for _, r := range c.Records {
		r.Extracted, r.WARC, r.CDXJ = bytes.Clone(r.Extracted), bytes.Clone(r.WARC), bytes.Clone(r.CDXJ)
		r.Outcome.Data = bytes.Clone(r.Outcome.Data)
		s.records = append(s.records, r)
	}
	return nil
}

func (p *space) write(w storage.Write) error {
	switch {
	case (w.Mode == storage.Switch || w.Mode == storage.Drop) && len(w.Ops) > 0:
		return errors.New("a Switch or Drop takes no Ops")
	case (w.Mode == storage.Stage || w.Mode == storage.Switch) && !p.staging:
		return errors.New("no copy is staged")
	}
	switch w.Mode {
	case storage.Live:
		p.live = p.live.apply(w.Ops)
	case storage.Begin:
		p.staged, p.staging = (*node)(nil).apply(w.Ops), true
	case storage.Stage:
		p.staged = p.staged.apply(w.Ops)
	case storage.Switch:
		*p = space{live: p.staged}
	case storage.Drop:
		*p = space{}
	default:
		return fmt.Errorf("unknown mode %d", w.Mode)
	}
	return nil
}

// Records returns every record committed so far, in order.
func (s *Store) Records() []storage.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.records)
}

func (s *Store) root(p model.Partition) (*node, error) {
	if p > storage.Local {
		return nil, fmt.Errorf("there is no partition %d", p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spaces[p].live, nil
}

// Get returns nil for a key that is absent.
func (s *Store) Get(p model.Partition, key []byte) (value []byte, err error) {
	root, err := s.root(p)
	root.ascend(key, func(n *node) bool {
		if bytes.Equal(n.key, key) {
			value = bytes.Clone(n.value)
		}
		return false
	})
	return value, err
}

// Scan visits, in order, the keys with prefix that are not before from. It reuses
// its buffers, as the real store does, so that a caller who keeps them fails in tests.
func (s *Store) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	root, err := s.root(p)
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	key, value := []byte{}, []byte{}
	root.ascend(bytes.Clone(from), func(n *node) bool {
		key, value = append(key[:0], n.key...), append(value[:0], n.value...)
		return bytes.HasPrefix(key, prefix) && visit(key, value)
	})
	return err
}

// Snapshot freezes a partition as of the last Commit.
func (s *Store) Snapshot(p model.Partition) storage.Snapshot {
	root, err := s.root(p)
	return &snapshot{root: root, err: err}
}

// Close does nothing: the store can be used again, like a disk that is reopened.
func (s *Store) Close() error { return nil }

type snapshot struct {
	root *node
	from []byte
	err  error
}

func (s *snapshot) Next(limit int) (ops storage.Ops, last bool, err error) {
	if s.err != nil {
		return nil, false, s.err
	}
	var taken *node
	last = s.root.ascend(s.from, func(n *node) bool {
		if len(ops) >= max(limit, 1) {
			return false
		}
		ops, taken = ops.Put(n.key, n.value), n
		return true
	})
	if taken != nil {
		s.from = slices.Concat(taken.key, []byte{0})
	}
	return ops, last, nil
}

func (s *snapshot) Close() { s.err = errors.New("the snapshot is closed") }
