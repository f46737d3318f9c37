package sim

import (
	"bytes"
	"flag"
	"io"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

const defaultSeeds = 200

var (
	seeds    = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	first    = flag.Uint64("first", 1, "the first seed")
	failures = flag.Int("failures", 1, "stop after this many seeds have failed")
	trace    = flag.Bool("trace", false, "print every event; for one seed")
)

// traceOutput is nil without -trace.
func traceOutput() io.Writer {
	if *trace {
		return os.Stdout
	}
	return nil
}

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // a world is small, and all of it is garbage soon
	var (
		mu          sync.Mutex
		running     sync.WaitGroup
		ran, failed uint64
		total       = coverage{}
	)
	for range runtime.GOMAXPROCS(0) {
		running.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for ran < *seeds && failed < uint64(*failures) {
				seed := *first + ran
				ran++
				mu.Unlock()
				seen, err := simulate(seed, traceOutput())
				mu.Lock()
				for what := range seen {
					total[what]++
				}
				if err != nil {
					failed++
					t.Errorf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Seeds -args -first %d -seeds 1 -trace", seed, err, seed)
				}
			}
		})
	}
	running.Wait()
	t.Logf("%d seeds from %d, %d failed", ran, *first, failed)
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%6d with: %s", total[what], what)
	}
	if ran < defaultSeeds || failed > 0 {
		return
	}
	for _, what := range []string{
		"one node", "one node becomes a cluster", "crash", "freeze", "cut", "lost disk", "leave", "join", "failover", "handover",
		"outcome repeated after a failover", "aborted request", "Master and Frontier restart", "Worker restarts",
		"max_pages reached", "no internet", "fetching waits for a follower", "sweep of dormant hosts", "read of a spilled seen set",
	} {
		if total[what] == 0 {
			t.Errorf("no world had this: %s", what)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	var last []byte
	for seed := range max(3, *seeds/100) {
		var once, again bytes.Buffer
		_, _ = simulate(*first+seed, &once) // TestSeeds judges it
		_, _ = simulate(*first+seed, &again)
		a, b := bytes.Split(once.Bytes(), []byte("\n")), bytes.Split(again.Bytes(), []byte("\n"))
		for i := range a {
			if i >= len(b) || !bytes.Equal(a[i], b[i]) {
				t.Fatalf("seed %d parts from itself at line %d:\n%s\n%s", *first+seed, i+1, a[i], b[min(i, len(b)-1)])
			}
		}
		if bytes.Equal(once.Bytes(), last) {
			t.Fatalf("seed %d has the trace of the one before", *first+seed)
		}
		last = once.Bytes()
	}
}
