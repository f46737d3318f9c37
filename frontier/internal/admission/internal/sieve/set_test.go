package sieve

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
)

// rig drives a Set beside a plain map.
type rig struct {
	testing.TB
	random *rand.Rand
	store  *memstore.Store
	set    Set
	logged int

	want   map[uint64]bool
	fresh  []uint64 // the members of want that are not committed
	check  *Check
	asked  []uint64
	merges int
}

func newRig(t testing.TB, seed uint64) *rig {
	return &rig{TB: t, random: rand.New(rand.NewPCG(seed, 1)), store: memstore.New(), want: map[uint64]bool{}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// pick often repeats itself, and sometimes gives a fingerprint at the edge of a block.
func (r *rig) pick() uint64 {
	if r.random.IntN(50) == 0 {
		return max(1, math.MaxUint64/(1+r.random.Uint64N(9))+r.random.Uint64N(2))
	}
	return (1 + r.random.Uint64N(uint64(2*len(r.want)+2000))) * 0x9e3779b97f4a7c15
}

func (r *rig) commit() {
	merging := r.set.merge != nil
	r.must(r.store.Commit(storage.Commit{Writes: []storage.Write{{Ops: r.set.Flush(nil)}}}))
	r.fresh, r.logged = nil, r.set.Logged()
	if merging && r.set.merge == nil {
		r.merges++
	}
}

func (r *rig) crash() {
	for _, lost := range r.fresh {
		delete(r.want, lost)
	}
	var err error
	r.set, err = Load(r.store, 0, r.logged)
	r.must(err)
	if r.set.Logged() != r.logged {
		r.Fatalf("the log has %d members, want %d", r.set.Logged(), r.logged)
	}
	r.fresh, r.check = nil, nil
}

func (r *rig) beginCheck(fingerprints []uint64) {
	r.check, r.asked = r.set.BeginCheck(), fingerprints
	for _, f := range fingerprints {
		r.check.Ask(f)
	}
}

// stepCheck adds the asked fingerprints once the check is done.
func (r *rig) stepCheck(bytes int) {
	done, err := r.check.Do(r.store, 0, bytes)
	if r.must(err); !done {
		return
	}
	r.set.Confirm()
	for _, f := range r.asked {
		if r.set.Has(f) != r.want[f] || r.set.Add(f) == r.want[f] {
			r.Fatalf("wrong about %x, which it has: %v", f, r.want[f])
		}
		if !r.want[f] {
			r.want[f], r.fresh = true, append(r.fresh, f)
		}
	}
	r.set.EndCheck()
	r.check = nil
}

func (r *rig) write(w *Write) bool {
	if w != nil {
		r.must(w.Do(r.store, 0))
		if r.random.IntN(10) > 0 { // a step may be dropped
			r.set.FinishWrite(w)
		}
	}
	return w != nil
}

func (r *rig) settle() {
	for r.check != nil {
		r.stepCheck(1 << 20)
	}
	for r.commit(); r.write(r.set.NextSpill(1<<20)) || r.write(r.set.NextMerge(1<<20)) || r.set.Sweep(100) > 0; {
		r.commit()
	}
}

func (r *rig) step() {
	switch dice := r.random.IntN(100); {
	case dice < 35 && r.check != nil:
		r.stepCheck(r.random.IntN(4 * blockBytes))
	case dice < 35 && !r.set.Busy():
		fingerprints := make([]uint64, r.random.IntN(1<<r.random.IntN(13)))
		for i := range fingerprints {
			fingerprints[i] = r.pick()
		}
		r.beginCheck(fingerprints)
	case dice < 45 && !r.set.Busy():
		r.set.Shrink()
	case dice < 58:
		r.write(r.set.NextSpill(r.random.IntN(3 * blockBytes)))
	case dice < 72:
		r.write(r.set.NextMerge(r.random.IntN(5 * blockBytes)))
	case dice < 80:
		r.set.Sweep(r.random.IntN(20))
	case dice < 98:
		r.commit()
	default:
		r.crash()
	}
	if f := r.pick(); r.set.Has(f) && !r.want[f] || !r.set.Spilled() && r.set.Has(f) != r.want[f] {
		r.Fatalf("memory is wrong about %x, which the set has: %v", f, r.want[f])
	}
}

func (r *rig) countKeys(prefix byte) (n uint64) {
	r.must(r.store.Scan(0, []byte{prefix}, nil, func(_, _ []byte) bool { n++; return true }))
	return n
}

func TestSetIsAMapThroughCrashes(t *testing.T) {
	merges := 0
	for seed := range uint64(8) {
		t.Log("seed", seed)
		r := newRig(t, seed)
		for range 900 {
			r.step()
		}
		r.settle()
		all, found := slices.Collect(maps.Keys(r.want)), new(seen.Table)
		all = append(all, 12345)
		r.must(errors.Join(FindInLog(r.store, 0, all, found), FindInRuns(r.store, 0, all, found)))
		if found.Len() != len(r.want) || found.Has(12345) {
			t.Fatalf("the store has %d of %d members", found.Len(), len(r.want))
		}

		r.crash()
		r.set.Shrink()
		r.settle()
		var blocks uint64
		for _, run := range r.set.manifest.runs {
			blocks += run.blocks
		}
		if got, segments := r.countKeys(partition.KeySeenBlock), r.countKeys(partition.KeySeen); got != blocks || segments > 0 {
			t.Errorf("the store has %d blocks, of which %d are in use, and %d segments of the log", got, blocks, segments)
		}
		if r.set.InMemory() > 0 || r.set.OnDisk() != int64(len(r.want)) {
			t.Errorf("of %d members, %d are in memory and %d on disk", len(r.want), r.set.InMemory(), r.set.OnDisk())
		}
		merges += r.merges
	}
	if merges < 16 {
		t.Errorf("only %d merges were tested", merges)
	}
}

// spill adds n new members, and spills them.
func (r *rig) spill(n int) {
	for range n {
		r.set.Add(r.random.Uint64())
	}
	r.set.Shrink()
	r.settle()
}

func TestRunsStayFewAndAreSeldomRewritten(t *testing.T) {
	const spills, each = 3000, 1000
	var m manifest
	var written int64
	for i := range uint64(spills) {
		m.add(run{first: i, members: each}, 0)
		written += each
		if inputs := toMerge(m.runs); inputs != nil {
			written += members(inputs)
			m.replace(inputs, run{first: inputs[0].first, members: members(inputs)})
		}
		if len(m.runs) > 16 {
			t.Fatalf("%d spills leave %d runs", i, len(m.runs))
		}
	}
	if times := written / (spills * each); times > 7 {
		t.Errorf("each member was written %d times", times)
	}
}

func TestMissingBlockIsDamage(t *testing.T) {
	r := newRig(t, 1)
	r.spill(3 * blockMembers)
	for number := range r.set.manifest.runs[0].blocks {
		key := seen.Key(partition.KeySeenBlock, number)
		value, err := r.store.Get(0, key[:])
		r.must(errors.Join(err, r.store.Commit(storage.Commit{Writes: []storage.Write{{Ops: storage.Ops{}.Delete(key[:])}}})))
		if err := FindInRuns(r.store, 0, []uint64{block(value).at(0)}, new(seen.Table)); !errors.Is(err, storage.ErrDamaged) {
			t.Errorf("without block %d: %v", number, err)
		}
	}
}

// mergingStore lets a merge finish right after the first read of the manifest.
type mergingStore struct {
	storage.Reader
	merge func()
}

func (s *mergingStore) Scan(p model.Partition, prefix, from []byte, visit func(key, value []byte) bool) error {
	s.merge()
	return s.Reader.Scan(p, prefix, from, visit)
}

func TestFindOutlastsAMerge(t *testing.T) {
	r := newRig(t, 1)
	r.set.Add(7)
	r.spill(10)
	store := &mergingStore{Reader: r.store, merge: func() {
		for r.merges == 0 {
			r.spill(10)
		}
	}}
	var found seen.Table
	if err := FindInRuns(store, 0, []uint64{7, 8}, &found); err != nil || !found.Has(7) || found.Has(8) {
		t.Errorf("it finds %d members: %v", found.Len(), err)
	}
}
