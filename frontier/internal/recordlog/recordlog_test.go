package recordlog

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/pack"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

// storedLog is a Log with its store. Record n has the fingerprint n.
type storedLog struct {
	testing.TB
	Log
	store   *memstore.Store
	ops     storage.Ops
	records [][]byte
	stored  int
	cursor  []byte
}

func (b *storedLog) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *storedLog) add(record []byte) {
	b.ops, b.records = b.Add(b.ops, uint64(len(b.records)), record), append(b.records, record)
}

func (b *storedLog) commit() {
	b.must(b.store.Commit(storage.Commit{Writes: []storage.Write{{Ops: b.Flush(b.ops)}}}))
	b.ops, b.stored, b.cursor = nil, len(b.records), b.AppendCursor(nil)
}

func (b *storedLog) pack() bool {
	b.commit()
	packing, err := b.Pack(b.store, 0)
	b.must(err)
	b.ops = b.Apply(packing)
	return len(b.ops) > 0
}

func TestRecordsSurvivePackingAndCrashes(t *testing.T) {
	for seed, largest := range []int{10, 300, 5000, 100_000} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		b := &storedLog{TB: t, store: memstore.New()}
		b.commit()
		early, known := b.Cursor, 0
		for step := 0; b.packed < 3; step++ {
			switch dice := random.IntN(100); {
			case dice < 55:
				b.add(bytes.Repeat([]byte{byte(step)}, 1+random.IntN(largest)))
			case dice < 93:
				b.commit()
			case dice < 96:
				b.pack()
			default:
				b.Log, b.ops, b.records = ReadCursor(&pack.Reader{Rest: b.cursor}), nil, b.records[:b.stored]
			}
			if b.packed == 0 && b.stored == len(b.records) {
				early, known = b.Cursor, b.stored
			}
		}
		b.commit()
		var all [][]byte
		for n := range b.Segments() {
			segment, err := Read(b.store, 0, n)
			b.must(err)
			for fingerprint, record := range segment.All {
				if all = append(all, record); fingerprint != uint64(len(all)-1) {
					t.Fatalf("seed %d: record %d has the fingerprint %d", seed, len(all)-1, fingerprint)
				}
			}
		}
		if !slices.EqualFunc(all, b.records, bytes.Equal) {
			t.Fatalf("seed %d: %d records came back for %d, or they differ", seed, len(all), len(b.records))
		}
		expect := func(c Cursor, n int, want []byte) {
			if got, err := c.Find(b.store, 0, uint64(n)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: record %d has %d bytes, want %d; %v", seed, n, len(got), len(want), err)
			}
		}
		for range 40 {
			n, old := random.IntN(len(all)), random.IntN(known)
			expect(b.Cursor, n, all[n])
			expect(early, old, all[old])
		}
		expect(b.Cursor, len(all), nil)
	}
}

func TestPackingLeavesTwoKeysASegment(t *testing.T) {
	b := &storedLog{TB: t, store: memstore.New()}
	for range 3*segmentPieces + 7 {
		b.add([]byte("one page of a slow crawl"))
		b.pack()
	}
	keys := 0
	b.must(b.store.Scan(0, nil, nil, func(_, _ []byte) bool { keys++; return true }))
	b.commit()
	if want := 3*2 + 7; keys != want {
		t.Errorf("the store has %d keys, want %d", keys, want)
	}
}

func TestPackingKeepsUpWithLargeCommits(t *testing.T) {
	b := &storedLog{TB: t, store: memstore.New()}
	for range 16 {
		b.add(make([]byte, segmentBytes))
	}
	if b.pack(); b.Full() {
		t.Errorf("%d of %d segments are packed", b.packed, b.open)
	}
}

func TestALostSegmentIsAnError(t *testing.T) {
	b := &storedLog{TB: t, store: memstore.New()}
	b.add(make([]byte, segmentBytes))
	if _, err := b.Pack(b.store, 0); err == nil {
		t.Error("a segment that the store lacks was packed")
	}
	b.pack()
	b.ops = b.ops.Delete(key(keyRecords, 0))
	b.commit()
	if _, err := b.Find(b.store, 0, 0); err == nil {
		t.Error("an index without its records gave no error")
	}
}

// It looks for the last of a million records in one partition.
func BenchmarkFind(tb *testing.B) {
	b := &storedLog{TB: tb, store: memstore.New()}
	record := make([]byte, 200)
	for range 1_000_000 {
		b.add(record)
	}
	for b.add(make([]byte, segmentBytes)); b.pack(); {
	}
	for tb.Loop() {
		_, err := b.Find(b.store, 0, 999_999)
		b.must(err)
	}
}

func TestAPieceThatReappearsHidesNoRecord(t *testing.T) {
	b := &storedLog{TB: t, store: memstore.New()}
	for !b.Full() {
		b.add(bytes.Repeat([]byte{1}, 30_000))
		b.commit()
	}
	before, err := Read(b.store, 0, 0)
	b.must(err)
	piece, err := b.store.Get(0, pieceKey(0, 1))
	b.must(err)
	b.pack()
	b.ops = b.ops.Put(pieceKey(0, 1), piece)
	b.commit()
	after, err := Read(b.store, 0, 0)
	if err != nil || piece == nil || !bytes.Equal(after.index, before.index) {
		t.Errorf("%d of %d records are left: %v", len(after.index)/fingerprintLen, len(before.index)/fingerprintLen, err)
	}
}
