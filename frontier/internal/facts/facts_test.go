package facts

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

func TestSetAgreesWithAMapThroughFlushesAndLoads(t *testing.T) {
	type fact struct {
		kind Kind
		text string
	}
	random, store, want := rand.New(rand.NewPCG(1, 2)), memstore.New(), map[fact]bool{}
	pick := func() fact {
		n := random.IntN(3000)
		return fact{Kind(1 + random.IntN(7)), strings.Repeat(strconv.Itoa(n), n%100)}
	}
	var s Set
	for round := range 40 {
		for range []int{1, 3, 40, 4000}[round%4] {
			if f := pick(); s.Has(f.kind, f.text) != want[f] {
				t.Fatalf("round %d: Has(%v) is not %v", round, f, want[f])
			}
			f := pick()
			s.Add(f.kind, f.text)
			want[f] = true
			part := fact{Private, f.text[len(f.text)/3 : len(f.text)/2]}
			s.Add(part.kind, part.text)
			want[part] = true
		}
		err := store.Commit(storage.Commit{Writes: []storage.Write{{Ops: s.Flush(nil, 'f')}}})
		if err == nil && round%3 == 0 {
			s, err = Load(store, 0, 'f')
		}
		if err != nil || s.Len() != len(want) {
			t.Fatalf("round %d: %d of %d facts; %v", round, s.Len(), len(want), err)
		}
	}
}
