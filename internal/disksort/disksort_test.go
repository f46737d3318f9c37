package disksort

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestAgreesWithSortingInMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, budget := range []int{1, 500, 1 << 20} {
		dir := t.TempDir()
		s := New(dir, budget)
		var want []string
		for range 400 {
			record := make([]byte, r.IntN(3)*r.IntN(100))
			for i := range record {
				record[i] = "\x00\nab\xff"[r.IntN(5)]
			}
			want = append(want, string(record))
			if err := s.Add(record); err != nil {
				t.Fatal(err)
			}
		}
		slices.Sort(want)
		for pass := range 2 {
			var got []string
			err := s.Each(func(record []byte) error {
				got = append(got, string(record))
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("budget %d, pass %d: %d records, error %v", budget, pass, len(got), err)
			}
		}
		s.Close()
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("budget %d left %v", budget, left)
		}
	}
}
