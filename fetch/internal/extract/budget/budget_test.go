package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func begin(t *testing.T, b *Budget, expected int) *Meter {
	t.Helper()
	m, err := b.Begin(t.Context(), expected)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantExceeded(t *testing.T, err error, key string) {
	t.Helper()
	if !errors.Is(err, ErrExceeded) || !strings.Contains(err.Error(), key) {
		t.Errorf("got %v, want an error that names %s", err, key)
	}
}

func TestOnlyWorkCountsAgainstTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(4000, 10*time.Second)
		large, growing := begin(t, b, 3000), begin(t, b, 10)
		defer growing.End()
		time.AfterFunc(60500*time.Millisecond, large.End)
		time.Sleep(4500 * time.Millisecond)
		if err := growing.Use(2000); err != nil {
			t.Fatalf("after waiting for the large page: %v", err)
		}
		start := time.Now()
		<-growing.Context().Done()
		wantExceeded(t, growing.Err(), "limits.extract_time")
		if got := time.Since(start); got != 5500*time.Millisecond {
			t.Errorf("the page had %v left, want 5.5s", got)
		}
	})
}

func TestLargePagesHoldUpNoOrdinaryPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(4000, time.Second)
		defer begin(t, b, 3000).End()
		ctx, cancel := context.WithCancel(t.Context())
		var waiting sync.WaitGroup
		for range 100 {
			waiting.Go(func() {
				if _, err := b.Begin(ctx, 3000); !errors.Is(err, context.Canceled) {
					t.Errorf("a second large page: got %v", err)
				}
			})
		}
		synctest.Wait()
		begin(t, b, 100).End()
		cancel()
		waiting.Wait()
	})
}

// Each page is refused for its own size alone, and together they never pass the budget.
func TestConcurrentPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(4000, time.Hour)
		var inUse atomic.Int64
		var pages sync.WaitGroup
		for seed := range uint64(200) {
			pages.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 1))
				m := begin(t, b, rng.IntN(700))
				defer m.End()
				size, used := 100*rng.IntN(36), 0
				for ; used < size && m.Use(100) == nil; used += 100 {
					if total := inUse.Add(100); total > 4000 {
						t.Errorf("%d bytes are in use", total)
					}
					time.Sleep(time.Duration(rng.IntN(5)))
				}
				inUse.Add(int64(-used))
				if size > 3000 {
					wantExceeded(t, m.Err(), "limits.extract_memory")
				} else if m.Err() != nil {
					t.Errorf("a page of %d bytes: %v", size, m.Err())
				}
			})
		}
		pages.Wait()
	})
}
