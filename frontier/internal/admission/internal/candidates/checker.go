package candidates

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/sieve"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/internal/model"
)

const (
	// bytesPerMember is a member's share of the budget: up to 15 in its table, and the rest for the batches.
	bytesPerMember = 20

	// A batch is full once it has a candidate for this many members on disk. It then reads 256 bytes for each.
	membersPerCandidate = 32
	minBatch            = 1024
	openBatches         = 16

	// The backlog may have a candidate for this many members on the node's disk. Else the batches would stay small
	// while the set grows, and read ever more for each candidate. A stop then spends about as long on
	// admitting the backlog as on reading the set, which it may have to do anyway.
	membersPerBacklogCandidate = 128

	// A batch that is not full begins when its oldest candidate has waited this long, or at once for
	// an urgent one. Such batches read the most for each candidate, so together they get a fixed rate.
	longestWait         = 10 * time.Second
	earlyBytesPerSecond = 32 << 20

	lookEvery = 10 * time.Millisecond
)

// Options configure a Checker.
type Options struct {
	Budget int64 // limits.seen_memory
	Clock  *clock.Clock
	Commit *commit.Builder
	Reads  *reads.Queue
	// Idle reports that the node has nothing to fetch.
	Idle func() bool
	// Asker returns a function that asks a check every fingerprint on which the admission of
	// one of the partition's candidates depends. That function runs on any goroutine.
	Asker func(*partition.State) func(*queue.Entry, *sieve.Check)
	// Admit queues a candidate, turns it away, or drops it as known.
	Admit func(*partition.State, *queue.Entry)
}

// Checker runs the batches, spills and merges of the owned partitions.
type Checker struct {
	opts       Options
	maxMembers int64 // in the tables of all partitions
	maxBatch   int64 // fingerprints that the open batches may ask, and keys in the lists' joined
	minBacklog int64
	onDisk     int64 // members in the runs of the partitions that are not frozen, as of the last Advance

	lists  [model.Partitions]*List
	count  int64 // the sum of their Len
	joined int64 // the sum of their joined.Len
	writer writer

	draining bool
	earlyAt  clock.Instant // when the rate allows the next batch that is not full

	// Advance runs after every message, and looks at the lists only if one of these has changed.
	eventful   bool
	lastCommit uint64
	lookAt     clock.Instant
}

// New returns a Checker without partitions.
func New(o Options) *Checker {
	members := o.Budget / bytesPerMember
	c := &Checker{opts: o, maxMembers: members, maxBatch: max(members/8, minBatch), minBacklog: max(members/2, 4*minBatch)}
	c.writer = writer{commit: o.Commit, reads: o.Reads, stepped: c.noteEvent}
	return c
}

func (c *Checker) noteEvent() { c.eventful = true }

// Adopt takes on a partition's list.
func (c *Checker) Adopt(l *List) {
	c.lists[l.state.ID] = l
	c.count += l.Len()
	if l.Len() > 0 {
		l.dueAt = c.opts.Clock.Now().Add(longestWait)
	}
	c.noteEvent()
}

// Release forgets a partition.
func (c *Checker) Release(id model.Partition) {
	l := c.lists[id]
	c.count -= l.Len()
	c.forgetJoined(l)
	c.lists[id] = nil
	c.noteEvent()
}

func (c *Checker) forgetJoined(l *List) {
	c.joined -= int64(l.joined.Len())
	l.joined = seen.Table{}
}

// Len counts the candidates of all partitions.
func (c *Checker) Len() int64 { return c.count }

// backlog is the number of candidates beyond which the longest list counts as full.
func (c *Checker) backlog() int64 { return max(c.minBacklog, c.onDisk/membersPerBacklogCandidate) }

// Behind reports that candidates come faster than they are checked, so that fetching must wait.
func (c *Checker) Behind() bool { return c.count > 2*c.backlog() }

// AddLink makes a link a candidate, unless one with the same key has lately become one.
func (c *Checker) AddLink(l *List, e *queue.Entry, key uint64) {
	switch {
	case c.joined >= c.maxBatch:
		if l.joined.Has(key) {
			return
		}
	case l.joined.Insert(key):
		c.joined++
	default:
		return
	}
	c.Add(l, e, Link)
}

// Add makes e a candidate.
func (c *Checker) Add(l *List, e *queue.Entry, r Reason) {
	c.opts.Commit.Grow(l.state, l.push(e, r))
	c.count++
	if l.dueAt == 0 {
		l.dueAt = c.opts.Clock.Now().Add(longestWait)
	}
	if r != Link {
		c.Hurry(l)
	}
}

// Hurry asks for a batch of the candidates that a list has now, since something waits for one of them.
func (c *Checker) Hurry(l *List) {
	if now := c.opts.Clock.Now(); l.dueAt > now {
		l.dueAt = now
		c.noteEvent()
	}
}

// Replicated notes that every commit up to number is on disk and on its followers.
func (c *Checker) Replicated(number uint64) {
	c.eventful = c.eventful || number != c.writer.replicated
	c.writer.replicated = number
}

// Drain has all candidates checked as fast as possible, and ends all other work. It is for a
// stop, and reports whether that is done. A frozen partition's candidates are left to its next owner.
func (c *Checker) Drain() (done bool) {
	c.eventful = c.eventful || !c.draining
	c.draining = true
	for l := range c.changeable {
		if l.Len() > 0 {
			return false
		}
	}
	return true
}

// changeable yields the lists of the partitions that are not frozen.
func (c *Checker) changeable(yield func(*List) bool) {
	for _, l := range &c.lists {
		if l != nil && !l.state.Gate.Frozen && !yield(l) {
			return
		}
	}
}

// Advance begins the work that is due, and asks for the next step of all that is open.
func (c *Checker) Advance() {
	now, commit := c.opts.Clock.Now(), c.opts.Commit.Flushed()
	if !c.eventful && commit == c.lastCommit && (c.count == 0 || now < c.lookAt && !c.opts.Idle()) {
		return
	}
	if commit != c.lastCommit {
		c.writer.noteCommit()
	}
	c.eventful, c.lastCommit, c.lookAt = false, commit, now.Add(lookEvery)

	hasRoom := c.draining || c.shrink()
	c.writer.advance(c.changeable, c.draining)
	var open, asked int64
	c.onDisk = 0
	for l := range c.changeable {
		c.onDisk += l.set.OnDisk()
		if l.batch != nil {
			open, asked = open+1, asked+l.batch.size
			l.batch.advance()
		}
	}
	for ; hasRoom && c.count > 0 && open < openBatches && asked < c.maxBatch; open++ {
		l := c.nextBatch()
		if l == nil {
			return
		}
		c.beginBatch(l)
		asked += l.batch.size
	}
}

// shrink has the largest tables spilled until the rest fit the budget. It reports
// false if so much is still on its way to the disk that no batch may add to the tables.
func (c *Checker) shrink() (hasRoom bool) {
	var members, leaving int64
	for l := range c.changeable {
		members, leaving = members+int64(l.set.InMemory()), leaving+int64(l.set.Leaving())
	}
	hasRoom = leaving == 0 || members+leaving <= c.maxMembers+c.maxBatch
	var chosen [model.Partitions]bool
	for members > c.maxMembers {
		var largest *List
		for l := range c.changeable {
			if !chosen[l.state.ID] && (largest == nil || l.set.InMemory() > largest.set.InMemory()) {
				largest = l
			}
		}
		chosen[largest.state.ID] = true
		members -= int64(largest.set.InMemory())
		if !largest.set.Busy() { // else its turn comes when its batch or its spill has ended
			largest.set.Shrink()
			c.opts.Commit.TouchPartition(largest.state)
		}
	}
	return hasRoom
}

// nextBatch returns the list whose batch should begin now, or nil.
func (c *Checker) nextBatch() *List {
	var longest, oldest *List
	var waiting int64
	for l := range c.changeable {
		if l.Len() == 0 || l.set.Busy() {
			continue
		}
		if l.Has(Reconsidered) || l.Len() >= min(max(l.set.OnDisk()/membersPerCandidate, minBatch), c.maxBatch) {
			return l
		}
		waiting += l.Len()
		if longest == nil || l.Len() > longest.Len() {
			longest = l
		}
		if oldest == nil || l.dueAt < oldest.dueAt {
			oldest = l
		}
	}
	now := c.opts.Clock.Now()
	switch {
	case longest == nil || waiting >= c.backlog() || c.draining || c.opts.Idle():
		return longest
	case oldest.dueAt > now || c.earlyAt > now:
		return nil
	}
	cost := time.Duration(oldest.set.CheckBytes(oldest.Len())>>10) * time.Second / (earlyBytesPerSecond >> 10)
	c.earlyAt = max(c.earlyAt, now.Add(-time.Second)).Add(cost) // up to a second's worth may be saved up
	return oldest
}
