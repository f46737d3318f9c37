package actors

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

func TestAChunkThatReappearsInTheBacklogIsNotGivenAgain(t *testing.T) {
	store := memstore.New()
	var given []string
	// run opens the backlog, calls during, and closes the backlog once all has been given out.
	run := func(during func(backlog storage.Store)) {
		c := &completer{caughtUp: func() {}, show: func(_ context.Context, o Outcome) bool {
			given = append(given, o.URL)
			return true
		}}
		backlog := c.wrap(store)
		during(backlog)
		if err := backlog.Close(); err != nil {
			t.Fatal(err)
		}
	}
	commit := func(to storage.Store, c storage.Commit) {
		if err := to.Commit(c); err != nil {
			t.Fatal(err)
		}
	}
	outcome := func(url string) storage.Commit {
		return storage.Commit{Records: []storage.Record{{Line: true, Outcome: model.Outcome{URL: url}}}}
	}
	deletedChunk := func(number uint64) storage.Commit {
		ops := storage.Ops{}.Put(backlogKey(number), []byte(`{"outcome":{"url":"deleted"}}`))
		return storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}}
	}

	run(func(backlog storage.Store) { commit(backlog, outcome("first")) })
	commit(store, deletedChunk(1))
	run(func(backlog storage.Store) {
		commit(backlog, deletedChunk(500)) // earlier releases used such numbers, and then counted from 1 again
		commit(backlog, outcome("second"))
	})
	run(func(storage.Store) {})

	if want := []string{"first", "second"}; !slices.Equal(given, want) {
		t.Errorf("given %v, want %v", given, want)
	}
	for _, number := range []uint64{1, 500} {
		if left, err := store.Get(storage.Local, backlogKey(number)); left != nil || err != nil {
			t.Errorf("chunk %d is not deleted again: %q, %v", number, left, err)
		}
	}
}

func TestABacklogWithoutCursorsIsGivenWhole(t *testing.T) {
	store := memstore.New()
	ops := storage.Ops{}.Put(backlogKey(7), []byte(`{"outcome":{"url":"a"}}`)).Put(backlogKey(8), []byte(`{"outcome":{"url":"b"}}`))
	b := &backlog{Store: store}
	if err := errors.Join(store.Commit(storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}}), b.load()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []uint64{7, 8} {
		number, value, err := b.oldest()
		if number != want || value == nil || err != nil {
			t.Fatalf("the oldest chunk is %d: %q, %v; want %d", number, value, err, want)
		}
		b.noteRest(number, nil)
	}
}

// brokenScan fails each scan after its first key.
type brokenScan struct{ storage.Store }

func (s brokenScan) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	err := s.Store.Scan(p, prefix, from, func(key, value []byte) bool {
		visit(key, value)
		return false
	})
	return errors.Join(err, storage.ErrDamaged)
}

func TestAFailedScanDoesNotCutAnOlderBacklogShort(t *testing.T) {
	store := memstore.New()
	ops := storage.Ops{}.Put(backlogKey(7), []byte("{}")).Put(backlogKey(8), []byte("{}"))
	if err := store.Commit(storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}}); err != nil {
		t.Fatal(err)
	}
	failed := &backlog{Store: brokenScan{store}}
	if failed.load() == nil {
		t.Fatal("the failed scan is not reported")
	}
	failed.commitProgress()
	next := &backlog{Store: store}
	if err := next.load(); err != nil || next.last.Load() != 8 {
		t.Errorf("the next run finds chunks up to %d: %v", next.last.Load(), err)
	}
}
