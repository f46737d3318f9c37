package outcomes

import (
	"maps"
	"slices"

	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Tally counts each outcome twice: in its partition, which is replicated, and in this
// node's own keys, which share the fate of its output files. The difference shows lost output.
//
// Invariant: both counts change in the commit that has the outcome.
type Tally struct {
	id        string // this node's; without one, nothing is counted
	kept      storage.Kept
	unflushed []string // the names whose count in kept has changed
	commit    *commit.Builder
}

// NewTally continues from the counts that the node's store has.
func NewTally(id string, kept storage.Kept, c *commit.Builder) *Tally {
	t := &Tally{id: id, kept: storage.Kept{}, commit: c}
	maps.Copy(t.kept, kept)
	return t
}

func (t *Tally) count(s *partition.State, name string) {
	if t.id != "" {
		s.CountOutcomes(t.id, name, 1)
		t.commit.TouchPartition(s)
		t.setKept(name, t.kept[name]+1)
	}
}

func (t *Tally) setKept(name string, n int64) {
	t.kept[name] = n
	if !slices.Contains(t.unflushed, name) {
		t.unflushed = append(t.unflushed, name)
	}
}

// startRetry writes off what this node has kept under a name, since all of it is about to be queued again.
func (t *Tally) startRetry(name string) {
	if t.kept[name] != 0 {
		t.setKept(name, 0)
	}
}

// finishRetry takes the outcomes that writers had under a name out of a partition's counts, and counts the tasks that
// the retry did not queue instead. It runs once the rest are all queued, so after a retry that was cut short they still count as missing.
func (t *Tally) finishRetry(s *partition.State, writers []partition.Writer, name string, unrepeated int64) {
	for _, w := range writers {
		if w.Name == name {
			s.CountOutcomes(w.ID, name, -w.Outcomes)
			t.commit.TouchPartition(s)
		}
	}
	if unrepeated > 0 {
		s.CountOutcomes(wire.UnrepeatedTasks, name, unrepeated)
		t.commit.TouchPartition(s)
	}
}

// Flush adds this node's own counts to a commit's writes, if they have changed.
func (t *Tally) Flush(writes []storage.Write) []storage.Write {
	if len(t.unflushed) == 0 {
		return writes
	}
	var ops storage.Ops
	for _, name := range t.unflushed {
		ops = t.kept.Put(ops, name)
	}
	t.unflushed = t.unflushed[:0]
	return append(writes, storage.Write{Partition: storage.Local, Ops: ops})
}

// Writers sums the counts of the partitions, and adds what this node has kept.
func (t *Tally) Writers(partitions *partition.Table) []*wire.Writer {
	var sum wire.Writers
	for _, name := range slices.Sorted(maps.Keys(t.kept)) {
		sum.Of(t.id, name).Kept = new(t.kept[name])
	}
	for s := range partitions.All {
		for _, w := range s.Writers {
			total := sum.Of(w.ID, w.Name)
			total.Written += w.Outcomes
			if w.Uploads != nil {
				total.Covered += w.Uploads.Covered
				total.Pending = total.Pending || w.Pending()
			}
		}
	}
	for _, w := range sum.All {
		if w.Node == t.id && w.Kept == nil {
			w.Kept = new(int64) // the folder is from before its first outcome under this name
		}
	}
	return sum.All
}
