package candidates

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/internal/model"
)

// spilledSet has that many members, all in one run. The run's blocks are not stored, so no check can read it.
func spilledSet(t *testing.T, members int) *sieve.Set {
	set, random := new(sieve.Set), rand.New(rand.NewPCG(1, 1))
	for range members {
		set.Add(random.Uint64())
	}
	set.Shrink()
	for step := set.NextSpill(stepBytes); step != nil; step = set.NextSpill(stepBytes) {
		if err := step.Do(nil, 0); err != nil {
			t.Fatal(err)
		}
		set.FinishWrite(step)
	}
	set.Flush(nil)
	set.Sweep(members)
	return set
}

func TestALargerSetLetsMoreCandidatesWaitForTheirBatch(t *testing.T) {
	const partitions = 100
	for _, c := range []struct {
		members, candidates int // in each partition; no list is a full batch
		begins, behind      bool
	}{
		{members: 1000, candidates: 40},
		{members: 1000, candidates: 41, begins: true},
		{members: 1000, candidates: 82, begins: true, behind: true},
		{members: 64_000, candidates: 499},
		{members: 64_000, candidates: 500, begins: true},
		{members: 64_000, candidates: 1001, begins: true, behind: true},
	} {
		batches := 0
		checker := New(Options{
			Budget: 0, Clock: clock.New(time.Unix(1, 0)), Commit: commit.New(), Reads: new(reads.Queue),
			Idle:  func() bool { return false },
			Asker: func(*partition.State) func(*queue.Entry, *sieve.Check) { batches++; return nil },
		})
		spilled := spilledSet(t, c.members)
		for id := range model.Partition(partitions) {
			set := *spilled
			list := NewList(&partition.State{ID: id}, &set)
			checker.Adopt(&list)
			for range c.candidates {
				checker.Add(&list, &queue.Entry{URL: "http://a.test/"}, Link)
			}
		}
		checker.Advance()
		if begins := batches > 0; begins != c.begins || checker.Behind() != c.behind {
			t.Errorf("%+v: %d batches have begun; behind: %v", c, batches, checker.Behind())
		}
	}
}
