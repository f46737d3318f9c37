package core

import (
	"os"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// DiskJob is work on the store. Jobs run one at a time, in the order that they were
// given, so each sees the commits before it. Its message, if any, goes to the
// Frontier. After an error no later job may run.
type DiskJob interface {
	Run(store storage.Store) (Message, error)
}

// Keys in the node's own space.
const (
	keyCrawl  = "crawl"
	keyPaused = "paused"
)

// Folder is what a node's store says of the node itself.
type Folder struct {
	Crawl     string // the id of its crawl; empty before it has one
	Clustered bool   // it has been part of a cluster, so it may lack partitions
	Paused    bool
	Positions *cluster.Positions
}

// ReadFolder reads it.
func ReadFolder(store storage.Reader) (f Folder, err error) {
	err = store.Scan(storage.Local, nil, nil, func(key, value []byte) bool {
		switch string(key) {
		case keyCrawl:
			f.Crawl = string(value)
		case storage.KeyClustered:
			f.Clustered = true
		case keyPaused:
			f.Paused = true
		}
		return string(key) < keyPaused
	})
	if err == nil {
		f.Positions, err = cluster.ReadPositions(store)
	}
	return f, err
}

// writeJob commits, and then sends a message.
type writeJob struct {
	commit storage.Commit
	then   Message
}

func (j writeJob) Run(store storage.Store) (Message, error) {
	if len(j.commit.Writes)+len(j.commit.Records) == 0 {
		return j.then, nil
	}
	return j.then, store.Commit(j.commit)
}

// committed is the ticket of a flush that is on disk.
type committed uint64

type readJob struct{ read frontier.Read }

func (j readJob) Run(store storage.Store) (Message, error) { return j, j.read.Do(store) }

// snapshotJob reads a snapshot's next part, or closes it.
type snapshotJob struct {
	snapshot *cluster.Snapshot
	close    bool
}

func (j snapshotJob) Run(store storage.Store) (Message, error) {
	if j.close {
		j.snapshot.Close()
		return nil, nil
	}
	return j.snapshot, j.snapshot.Read(store)
}

// unspool removes the spool file of a result that came after its lease was taken back.
func (e *effects) unspool(r *wire.Result) {
	if r.Spool != "" {
		e.local(ToDisk, unspoolJob(r.Spool))
	}
}

type unspoolJob string

func (j unspoolJob) Run(storage.Store) (Message, error) {
	_ = os.Remove(string(j)) // the folder is emptied at each start
	return nil, nil
}

func (k *Keeper) note(ops storage.Ops, then Message) {
	k.out.local(ToDisk, writeJob{storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}}, then})
}

// commit flushes the Frontier when it is time, and the disk is free.
func (k *Keeper) commit(now time.Time) {
	pending := k.frontier.Pending()
	if pending == 0 {
		return
	}
	if k.commitAt.IsZero() {
		k.commitAt = now.Add(commitEvery)
	}
	if k.commits == 0 && (pending >= commitSize || k.hurry && k.outstanding == 0 || !now.Before(k.commitAt)) {
		k.write(k.flush(now))
	}
}

func (k *Keeper) flush(now time.Time) (storage.Commit, uint64) {
	c, ticket := k.frontier.Flush()
	if !k.solo() {
		k.replicator.Stamp(c.Writes, ticket)
	}
	if k.commitAt = (time.Time{}); k.commits == 0 {
		k.busySince = now
	}
	k.commits++
	return c, ticket
}

func (k *Keeper) write(c storage.Commit, ticket uint64) {
	k.out.local(ToDisk, writeJob{c, committed(ticket)})
}

func (k *Keeper) committed(now time.Time, ticket committed) {
	k.commits--
	k.reporter.progress++
	k.durable, k.busySince = uint64(ticket), now
	if !k.solo() {
		k.replicator.Durable(k.durable)
	}
}

// maxFollowing bounds the owners' messages that wait for the disk.
const maxFollowing = 128

// followed says that an owner's pieces are on disk.
type followed struct {
	owner   string
	applied *wire.Applied
}

// replicate takes the messages of replication.
func (k *Keeper) replicate(now time.Time, msg Message) {
	if k.solo() || k.orders.Group == nil {
		return
	}
	switch msg := msg.(type) {
	case *wire.Replicate:
		if k.following >= maxFollowing {
			return // owners keep asking while the disk stands still, and will send this again
		}
		if writes, applied := k.replicator.Follow(k.orders.Group, msg); len(applied.Copies) > 0 {
			k.following++
			k.out.local(ToDisk, writeJob{storage.Commit{Writes: writes}, followed{msg.Node, applied}})
		}
	case followed:
		k.following--
		k.out.send(ToFrontier, msg.owner, msg.applied)
	case *wire.Applied:
		k.replicator.Applied(now, msg, k.frontier.Ticket())
	case *cluster.Snapshot:
		k.replicator.Ship(msg)
	}
}

func (k *Keeper) ship(now time.Time) {
	messages, reads, closes := k.replicator.Take(now)
	for _, m := range messages {
		k.out.send(ToFrontier, m.To, m.Message)
	}
	for _, s := range reads {
		k.out.local(ToDisk, snapshotJob{snapshot: s})
	}
	for _, s := range closes {
		k.out.local(ToDisk, snapshotJob{snapshot: s, close: true})
	}
}
