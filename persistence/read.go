package persistence

import (
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// beginRead reports whether the store is open. If so, it stays open until the
// caller calls s.readers.Done.
func (s *Store) beginRead() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.readers.Add(1)
	}
	return !s.closed
}

// view returns a transaction and the prefix of p's live copy in it. The caller has
// called beginRead.
func (s *Store) view(p model.Partition) (*badger.Txn, []byte, error) {
	if p > storage.Local {
		return nil, nil, fmt.Errorf("there is no partition %d", p)
	}
	for {
		// Opening a transaction may wait for a commit's sync, so it is done outside
		// the lock. If the same copy was live before and after the transaction was
		// opened, the transaction sees all of that copy.
		live := s.live(p)
		txn, err := s.db.begin(false)
		if err != nil {
			return nil, nil, err
		}
		if live == s.live(p) {
			return txn, copyPrefix(p, live), nil
		}
		txn.Discard()
	}
}

func (s *Store) live(p model.Partition) uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copies[p].live
}

// Get returns nil for a key that is absent, and an error for a damaged value.
func (s *Store) Get(p model.Partition, key []byte) ([]byte, error) {
	if !s.beginRead() {
		return nil, errClosed
	}
	defer s.readers.Done()
	txn, space, err := s.view(p)
	if err != nil {
		return nil, err
	}
	defer txn.Discard()
	value, err := get(txn, append(space, key...))
	return value, s.withRemedy(err)
}

// Scan visits, in order, the keys with prefix that are not before from, until
// visit returns false. Key and value are valid only during the call.
func (s *Store) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	if !s.beginRead() {
		return errClosed
	}
	defer s.readers.Done()
	txn, space, err := s.view(p)
	if err != nil {
		return err
	}
	defer txn.Discard()
	return s.withRemedy(scan(txn, slices.Concat(space, prefix), slices.Concat(space, from), func(key, value []byte) bool {
		return visit(key[prefixLen:], value)
	}))
}

// Snapshot freezes a partition as of the last Commit. Until it is closed, the
// space of what is deleted meanwhile does not come back.
func (s *Store) Snapshot(p model.Partition) storage.Snapshot {
	if !s.beginRead() {
		return &snapshot{err: errClosed}
	}
	defer s.readers.Done()
	txn, space, err := s.view(p)
	return &snapshot{store: s, txn: txn, space: space, err: err}
}

type snapshot struct {
	store *Store
	txn   *badger.Txn
	space []byte
	from  []byte
	err   error // set whenever txn is unusable
}

func (n *snapshot) Next(limit int) (ops storage.Ops, last bool, err error) {
	if n.err != nil {
		return nil, false, n.err
	}
	if !n.store.beginRead() {
		return nil, false, errClosed
	}
	defer n.store.readers.Done()
	last = true
	var next []byte
	err = scan(n.txn, n.space, n.from, func(key, value []byte) bool {
		if len(ops) >= max(limit, 1) {
			last = false
			return false
		}
		ops = ops.Put(key[prefixLen:], value)
		next = append(append(next[:0], key...), 0)
		return true
	})
	if err != nil {
		return nil, false, n.store.withRemedy(err)
	}
	if next != nil {
		n.from = next
	}
	return ops, last, nil
}

func (n *snapshot) Close() {
	if n.err == nil && n.store.beginRead() {
		n.txn.Discard()
		n.store.readers.Done()
	}
	n.err = errClosed
}
