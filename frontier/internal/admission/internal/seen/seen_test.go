package seen

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

func TestSetIsAMap(t *testing.T) {
	for seed := range uint64(4) {
		random, store := rand.New(rand.NewPCG(seed, 1)), memstore.New()
		want, committed := map[uint64]bool{}, map[uint64]bool{}
		var set Set
		for round := range 30 {
			adds := random.IntN(300)
			if round == 25 {
				adds = maxSegment / 6 // more than one segment holds
			}
			for range adds {
				member := random.Uint64N(uint64(8*len(want)+1)) * 0x9e3779b97f4a7c15
				if set.Has(member) != want[member] || set.Add(member) == want[member] {
					t.Fatalf("seed %d: wrong about %x, which it has: %v", seed, member, want[member])
				}
				want[member] = true
			}
			if round == 25 || random.IntN(4) > 0 {
				if err := store.Commit(storage.Commit{Writes: []storage.Write{{Ops: set.Flush(nil, 's')}}}); err != nil {
					t.Fatal(err)
				}
				committed = maps.Clone(want)
			}
			if round == 29 || random.IntN(4) == 0 {
				var err error
				if set, err = Load(store, 0, 's', 0, len(committed)); err != nil {
					t.Fatal(err)
				}
				want = maps.Clone(committed)
			}
			if set.Len() != len(want) {
				t.Fatalf("seed %d: it has %d members, want %d", seed, set.Len(), len(want))
			}
		}
		for member := range want {
			if !set.Has(member) {
				t.Fatalf("seed %d: %x is lost", seed, member)
			}
		}
	}
}

func TestMemberTakesAtMost22Bytes(t *testing.T) {
	var set Set
	for random := rand.New(rand.NewPCG(1, 1)); set.Len() < 200_000; {
		if set.Add(random.Uint64()); set.Len()%100 == 0 {
			set.Flush(nil, 's')
		}
		if size := 8*cap(set.table.slots) + cap(set.tail); set.Len() > 1000 && size > 22*set.Len() {
			t.Fatalf("%d members take %d bytes", set.Len(), size)
		}
	}
}
