package frontieractor

import (
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// The open commit is written when it is this old, or this large.
const (
	commitEvery = 100 * time.Millisecond
	commitSize  = 4 << 20
)

// A failover repeats the pages of the open commit, so a cluster's node commits sooner if its
// disk is quick: after this many times as long as its last commit took, but no sooner than leastCommitAge.
// A commit under earlyCommitSize has few pages to repeat, and is not worth the extra syncs on two disks.
const (
	commitAgeFactor = 5
	leastCommitAge  = 25 * time.Millisecond
	earlyCommitSize = 128 << 10
)

// committer sends the frontier's changes to the disk, in numbered commits. A commit is
// open while it collects changes, durable once it is on this node's disk, and replicated
// once it is on the followers' disks too. Whatever acknowledges a change waits here.
type committer struct {
	frontier   *frontier.Frontier
	replicator *cluster.Replicator // nil on a standalone node
	out        *message.Effects

	openedAt  time.Time     // when the open commit got its first change; zero while it is empty
	dueAt     time.Time     // when the open commit is due; zero while it is empty
	urgent    bool          // something waits for the open commit
	writing   int           // commits that the disk has not yet answered
	lastTook  time.Duration // how long the disk took for the last commit
	busySince time.Time     // when the disk began the oldest of them
	// Invariant: every commit up to this number is on disk, since the disk works in order.
	durable  uint64
	finished uint64 // commits that the disk has answered, as a sign of progress
	records  int    // that have gone to the disk for the output files
	waiters  []waiter
}

// waiter is an acknowledgement that may be sent once a commit is safe.
type waiter struct {
	commit    uint64
	localOnly bool   // durable is enough; otherwise the commit must be replicated
	sender    string // of the Delivery that it acknowledges, if any
	then      func()
}

// commitIfDue writes the open commit if the disk is free and the commit is large or old
// enough. An urgent one goes at once if no lease is out that could add to it.
func (c *committer) commitIfDue(now time.Time, noLeases bool) {
	pending := c.frontier.Pending()
	if pending == 0 {
		return
	}
	if c.openedAt.IsZero() {
		c.openedAt = now
	}
	c.dueAt = c.openedAt.Add(c.maxAge(pending))
	if c.writing == 0 && (pending >= commitSize || c.urgent && noLeases || !now.Before(c.dueAt)) {
		c.write(c.flush(now))
	}
}

func (c *committer) maxAge(size int) time.Duration {
	if c.replicator == nil || size < earlyCommitSize {
		return commitEvery
	}
	return min(max(commitAgeFactor*c.lastTook, leastCommitAge), commitEvery)
}

func (c *committer) wakeAt() time.Time {
	if c.writing > 0 {
		return time.Time{}
	}
	return c.dueAt
}

// flush closes the open commit. The caller must pass it to write within the same Step.
func (c *committer) flush(now time.Time) (commit storage.Commit, number uint64) {
	commit, number = c.frontier.Flush()
	c.records += len(commit.Records)
	if c.replicator != nil {
		c.replicator.Append(commit.Writes, number)
	}
	c.openedAt, c.dueAt = time.Time{}, time.Time{}
	if c.writing == 0 {
		c.busySince = now
	}
	c.writing++
	return commit, number
}

func (c *committer) write(commit storage.Commit, number uint64) {
	c.out.Send(message.Commit{Commit: commit, Then: message.Committed(number)})
}

// writeLocal changes the node's own keys, which are not replicated. then may be nil.
func (c *committer) writeLocal(ops storage.Ops, then message.Message) {
	c.out.Send(message.Commit{Commit: storage.Commit{Writes: []storage.Write{{Partition: storage.Local, Ops: ops}}}, Then: then})
}

// committed notes that a commit is on disk. Only now may it be sent to the followers.
func (c *committer) committed(now time.Time, number uint64) {
	c.writing--
	c.finished++
	c.durable, c.lastTook, c.busySince = number, now.Sub(c.busySince), now
	if c.replicator != nil {
		c.replicator.Durable(number)
	}
}

// replicated returns the last commit that is on disk here and on every follower.
func (c *committer) replicated() uint64 {
	if c.replicator == nil {
		return c.durable
	}
	return c.replicator.Replicated()
}

// flushed reports whether every change is on this node's disk.
func (c *committer) flushed() bool { return c.writing == 0 && c.frontier.Pending() == 0 }

// allReplicated reports whether the followers have every durable commit.
func (c *committer) allReplicated() bool { return c.replicated() >= c.durable }

// diskIsSlow reports whether the disk has worked on one commit for over a second.
func (c *committer) diskIsSlow(now time.Time) bool {
	return c.writing > 0 && now.Sub(c.busySince) > time.Second
}

// afterDurable calls then once every change so far is on this node's disk.
func (c *committer) afterDurable(then func()) {
	c.waiters = append(c.waiters, waiter{commit: c.frontier.CommitNumber(), localOnly: true, then: then})
}

// afterReplicated calls then once every change so far is on the followers' disks too.
func (c *committer) afterReplicated(then func()) {
	c.waiters = append(c.waiters, waiter{commit: c.frontier.CommitNumber(), then: then})
}

// afterDeliveryReplicated is afterReplicated for a Delivery. It replaces the waiter for the
// sender's previous Delivery, whose round is over, so a sender cannot pile waiters up.
func (c *committer) afterDeliveryReplicated(sender string, then func()) {
	c.waiters = slices.DeleteFunc(c.waiters, func(w waiter) bool { return w.sender == sender })
	c.waiters = append(c.waiters, waiter{commit: c.frontier.CommitNumber(), sender: sender, then: then})
}

// releaseWaiters calls the waiters whose commits are safe.
func (c *committer) releaseWaiters() {
	if len(c.waiters) == 0 {
		return
	}
	waiters, replicated := c.waiters, c.replicated()
	c.waiters = nil
	for _, w := range waiters {
		if w.commit <= replicated || w.localOnly && w.commit <= c.durable {
			w.then()
		} else {
			c.waiters = append(c.waiters, w)
		}
	}
}
