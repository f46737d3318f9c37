package queue

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

func randomEntry(random *rand.Rand, n int) Entry {
	e := Entry{
		URL: fmt.Sprint(n, strings.Repeat("u", random.IntN(900))), Seed: fmt.Sprint("seed", n/50), Parent: fmt.Sprint("parent", n/7),
		Depth: n / 7, Kind: model.Kind(random.IntN(6)), Flags: Flags(random.Uint32()),
	}
	if random.IntN(4) == 0 {
		e.More = &More{
			Tries: n, At: random.Int64(), Answers: 2, Priority: -100, TaskID: "id", Payload: []byte("{}"), Chain: []uint64{random.Uint64()},
			CookieAt: 1, Hops: [][]byte{{1}, {2, 3}}, Visits: 3, Level: 4, Status: 200, Last: []byte{5},
		}
	}
	return e
}

func TestLaneIsASlice(t *testing.T) {
	for seed := range uint64(12) {
		random, store, prefix := rand.New(rand.NewPCG(seed, 1)), memstore.New(), []byte("q")
		var (
			lane            Lane
			want, committed []Entry
			late            func() // a read whose answer is on its way
		)
		cursor := lane.AppendCursor(nil)
		flush := func() {
			if err := store.Commit(storage.Commit{Writes: []storage.Write{{Ops: lane.Flush(nil, prefix, random.IntN(3)*chunkSize)}}}); err != nil {
				t.Fatal(err)
			}
			cursor, committed = lane.AppendCursor(nil), want[:len(want):len(want)]
		}
		read := func() func() {
			span, missing := lane.Missing()
			if !missing {
				return func() {}
			}
			chunks, err := span.Read(store, 0, prefix, random.IntN(3*chunkSize))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return func() { lane.Fill(span, chunks) }
		}
		pop := func() {
			if !lane.Loaded() {
				read()()
			}
			if peeked, got := lane.Peek(), lane.Pop(); !reflect.DeepEqual(got, want[0]) || !reflect.DeepEqual(peeked, got) {
				t.Fatalf("seed %d: peeked %+v, got %+v, want %+v", seed, peeked, got, want[0])
			}
			want = want[1:]
		}
		for n := range 2000 {
			switch dice, pushes := random.IntN(100), 30+n/250%2*30; {
			case dice < pushes:
				want = append(want, randomEntry(random, n))
				lane.Push(&want[len(want)-1])
			case dice < 88 && len(want) > 0:
				pop()
			case dice < 93:
				flush()
			case dice < 95:
				lane.Evict()
			case dice < 99 && late == nil:
				late = read()
			case dice < 99:
				late()
				late = nil
			default:
				lane, want, late = ReadCursor(&pack.Reader{Rest: cursor}), committed, nil
			}
			if lane.Len() != int64(len(want)) {
				t.Fatalf("seed %d: it has %d entries, want %d", seed, lane.Len(), len(want))
			}
		}
		for len(want) > 0 {
			pop()
		}
		flush()
		if ops, _, _ := store.Snapshot(0).Next(1); len(ops) > 0 {
			t.Fatalf("seed %d: an empty lane leaves a chunk", seed)
		}
	}
}

func TestMissingChunkIsAnError(t *testing.T) {
	if _, err := (Span{0, 1}).Read(memstore.New(), 0, []byte("q"), 1); err == nil {
		t.Error("it was skipped")
	}
}

func TestEachLeavesOutAChunkThatHasReappeared(t *testing.T) {
	var ops storage.Ops
	prefix := []byte("q")
	add := func(l *Lane, url string) {
		l.Push(&Entry{URL: url})
		ops = l.Flush(ops, prefix, 0)
	}
	var earlier, lane Lane
	add(&earlier, "overwritten")
	add(&earlier, "reappeared")
	add(&lane, "queued")
	store := memstore.New()
	var got []string
	err := errors.Join(
		store.Commit(storage.Commit{Writes: []storage.Write{{Ops: ops}}}),
		lane.Each(store, 0, prefix, func(e *Entry) { got = append(got, e.URL) }),
	)
	if err != nil || !slices.Equal(got, []string{"queued"}) {
		t.Errorf("visited %v: %v", got, err)
	}
}

// A run comes from other nodes too, so no bytes may make Decode panic.
func FuzzDecode(f *testing.F) {
	var (
		codec Codec
		run   []byte
	)
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 8 {
		e := randomEntry(random, n)
		e.URL = e.URL[:1]
		run = codec.Append(run, &e)
		f.Add(run)
		f.Add(run[:len(run)-1])
	}
	f.Fuzz(func(t *testing.T, run []byte) {
		entries, err := Decode(run)
		if err != nil {
			return
		}
		var (
			codec Codec
			again []byte
		)
		for i := range entries {
			again = codec.Append(again, &entries[i])
		}
		if got, err := Decode(again); err != nil || !reflect.DeepEqual(got, entries) {
			t.Fatalf("%+v came back as %+v, %v", entries, got, err)
		}
	})
}
