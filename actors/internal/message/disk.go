package message

import (
	"os"
	"slices"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// DiskJob is a message to the disk. Jobs run one at a time, in the order in which they
// were sent, so each sees the commits before it. After an error no later job may run.
type DiskJob interface {
	Message
	// Run does the job, and returns a message for the Frontier, or nil.
	Run(store storage.Store) (Message, error)
}

// From the Frontier to the disk. The Master sends RemoveSpool too.
type (
	// Commit makes output and state durable together. Then, if set, is its answer.
	Commit struct {
		Commit storage.Commit
		Then   Message
	}
	// Read fetches something that the frontier's cache lacks, and is answered with [ReadDone].
	Read struct{ Read frontier.Read }
	// LoadPartitions reads partitions that this node has come to own. Their State is not yet set.
	LoadPartitions []LoadedPartition
	// ReadSnapshot reads a snapshot's next part, and is answered with [SnapshotRead].
	ReadSnapshot struct{ Snapshot *cluster.Snapshot }
	// CloseSnapshot releases a snapshot.
	CloseSnapshot struct{ Snapshot *cluster.Snapshot }
	// LookUp completes the answer to a [Question] from the store, and is answered with [LookedUp].
	// It may read for long and changes nothing, so it runs beside the other jobs, and never fails them.
	LookUp struct {
		Ask      *wire.Ask
		Complete func(store storage.Reader) (answer Effect)
	}
	// ReadSeeds reads a piece of a long list of seeds, and is answered with [SeedsRead].
	ReadSeeds func() ([]*wire.LinkBatch, error)
	// RemoveSpool removes the spool file of a result that came after its lease was taken back.
	RemoveSpool string
)

func (Commit) receiver() Receiver         { return ToDisk }
func (Read) receiver() Receiver           { return ToDisk }
func (LoadPartitions) receiver() Receiver { return ToDisk }
func (ReadSnapshot) receiver() Receiver   { return ToDisk }
func (CloseSnapshot) receiver() Receiver  { return ToDisk }
func (LookUp) receiver() Receiver         { return ToDisk }
func (ReadSeeds) receiver() Receiver      { return ToDisk }
func (RemoveSpool) receiver() Receiver    { return ToDisk }

// Run implements DiskJob.
func (j Commit) Run(store storage.Store) (Message, error) {
	if len(j.Commit.Writes)+len(j.Commit.Records) == 0 && j.Commit.Seal == 0 {
		return j.Then, nil
	}
	return j.Then, store.Commit(j.Commit)
}

// Run implements DiskJob.
func (j Read) Run(store storage.Store) (Message, error) { return ReadDone(j), decode(store, j.Read.Do) }

// Run implements DiskJob.
func (j LoadPartitions) Run(store storage.Store) (Message, error) {
	loaded := PartitionsLoaded(slices.Clone(j))
	return loaded, decode(store, func(store storage.Reader) (err error) {
		for i := 0; i < len(loaded) && err == nil; i++ {
			loaded[i].State, err = frontier.Load(store, loaded[i].Partition)
		}
		return err
	})
}

// Run implements DiskJob.
func (j ReadSnapshot) Run(store storage.Store) (Message, error) {
	return SnapshotRead(j), j.Snapshot.Read(store)
}

// Run implements DiskJob.
func (j CloseSnapshot) Run(storage.Store) (Message, error) {
	j.Snapshot.Close()
	return nil, nil
}

// Run implements DiskJob.
func (j LookUp) Run(store storage.Store) (Message, error) {
	return LookedUp{j.Ask, j.Complete(store)}, nil
}

// Run implements DiskJob.
func (j ReadSeeds) Run(storage.Store) (Message, error) {
	batches, err := j()
	return SeedsRead(batches), err
}

// Run implements DiskJob.
func (j RemoveSpool) Run(storage.Store) (Message, error) {
	_ = os.Remove(string(j)) // the spool folder is emptied at each start
	return nil, nil
}
