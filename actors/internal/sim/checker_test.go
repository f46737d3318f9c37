package sim

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// checker follows every commit and every group state, and so knows exactly which
// outcomes a failover has undone. Only those may be repeated.
type checker struct {
	*world
	epochs    map[model.Partition][]*ownership // of the partitions that have sites, from epoch 1
	outcomes  map[*page][]commitID
	writtenAt []time.Duration // of each outcome
	promised  []*page
	endedAt   time.Duration // when the group last agreed that the crawl is finished
	// acknowledged is, for each partition, a position that some Receipt has vouched for.
	acknowledged [model.Partitions][]byte
}

// ownership is one epoch of a partition.
type ownership struct {
	owner    string
	epoch    uint64
	failover bool   // it did not begin with a handover
	opened   bool   // the owner has loaded it
	base     uint64 // the last commit that it found there
}

// commitID names a commit. A standalone node does not number them.
type commitID struct {
	partition     model.Partition
	epoch, number uint64
}

func newChecker(w *world) checker {
	c := checker{world: w, epochs: map[model.Partition][]*ownership{}, outcomes: map[*page][]commitID{}, promised: slices.Clone(w.web.roots)}
	for _, p := range w.web.pages {
		c.epochs[p.site.partition] = nil
	}
	return c
}

// undone reports whether a node has taken over from a dead one without that commit.
func (c *checker) undone(s commitID) bool {
	failover := false
	for _, t := range c.epochs[s.partition] {
		if t.epoch > s.epoch {
			if failover = failover || t.failover; failover && t.opened && t.base < s.number {
				return true
			}
		}
	}
	return false
}

// beingUndone is undone for the moment in which a node that has taken over already leases
// URLs, and its first commit is not yet on its disk.
func (c *checker) beingUndone(s commitID) bool {
	epochs := c.epochs[s.partition]
	if len(epochs) == 0 {
		return false
	}
	latest := epochs[len(epochs)-1]
	if !latest.failover || latest.opened || latest.epoch <= s.epoch {
		return false
	}
	position := c.node(latest.owner).position(s.partition)
	return position == nil || binary.BigEndian.Uint64(position[8:]) < s.number
}

func (c *checker) groupCommitted(old, g *cluster.Group) {
	if c.trace != nil {
		c.logf("** group v%d %s%s", g.Version, g.State(), describeMembers(g))
	}
	if old != nil && g.Version != old.Version+1 {
		c.fail("no errors", "version %d of the group follows %d", g.Version, old.Version)
	}
	for p, epochs := range c.epochs {
		if a := g.Parts[p]; old == nil || a.Epoch != old.Parts[p].Epoch {
			t := &ownership{owner: a.Owner, epoch: a.Epoch}
			if old != nil {
				was := g.Member(old.Parts[p].Owner)
				t.failover = was == nil || was.Gone && !was.Leaving
				c.seen[map[bool]string{true: "failover", false: "handover"}[t.failover]]++
			}
			c.epochs[p] = append(epochs, t)
		}
	}
	if old != nil {
		c.checkPromotions(old, g)
		c.followPass(old, g)
	}
	c.checkPermits()
	if c.bucket != nil {
		c.bucket.groupCommitted(g)
	}
	if g.State() == status.Finished {
		c.endedAt = c.now
		c.complete(*g.End)
	}
}

// checkPermits finds a node that may ask a site, or is asking it, after its partition has
// moved. Whether the site then sees two requests at once is only a matter of luck.
func (c *checker) checkPermits() {
	for _, r := range c.web.open {
		if epochs := c.epochs[r.page.site.partition]; r.sent && len(epochs) > int(r.job.Lease.Epoch) && !r.isExcused() {
			c.fail("polite", "%s is asking for %s, whose partition has moved", r.worker.id, r.page.url)
		}
	}
	for _, n := range c.nodes {
		for _, s := range c.web.sites {
			for i, t := range c.epochs[s.partition] {
				if t.failover && n.process != nil && n.process.permit.Covers(n.clock(), s.partition, uint64(i)) {
					c.fail("polite", "%s has a permit for %s, which %s has taken over", n.id, s.name, t.owner)
				}
			}
		}
	}
}

func describeMembers(g *cluster.Group) (text string) {
	for _, s := range g.Seats {
		owns, follows := g.PartitionCounts(s.ID)
		text += fmt.Sprintf(" [%s %s %d+%d gone=%t leaving=%t]", s.ID, s.Role, owns, follows, s.Gone, s.Leaving)
	}
	return text
}

func (c *checker) committed(d *disk, commit storage.Commit) {
	var commits []commitID
	for _, w := range commit.Writes {
		if c.trace != nil && len(w.Ops) > 30 {
			c.logf("%s writes partition %d mode %d #%x", d.generation.id, w.Partition, w.Mode, xxhash.Sum64(w.Ops))
		}
		if w.Mode == storage.Stage {
			c.seen["snapshot in parts"]++
		}
		if s, own := c.commitOf(d.generation, w); own {
			commits = append(commits, s)
		}
	}
	find := func(p model.Partition) int {
		return slices.IndexFunc(commits, func(s commitID) bool { return s.partition == p })
	}
	for _, h := range c.web.backOffs {
		if i := find(h.site.partition); i >= 0 && h.commitID == nil && h.generation == d.generation && d.done >= h.job && commits[i].epoch == h.lease.Epoch {
			h.commitID = &commits[i]
		}
	}
	if c.bucket != nil {
		defer c.bucket.committed(d.generation, commit)
	}
	for nth, r := range commit.Records {
		p := c.web.pages[r.Outcome.URL]
		if p != nil && p.needs != "" && r.Outcome.Status == http.StatusFound && len(c.operator.excluded) > 0 {
			continue // a pattern has cut its cookie bounce short; the page itself must follow once that is taken back
		}
		if p == nil || !p.mayEndWith(&r.Outcome) {
			c.fail("nothing lost", "%s writes a wrong outcome: %+v", d.generation.id, r.Outcome)
		}
		// An outcome without its partition's state is that of an owner who has been deposed.
		s := commitID{p.site.partition, d.epochs[p.site.partition], math.MaxUint64}
		if i := find(p.site.partition); i >= 0 {
			s = commits[i]
		}
		c.logf("%s has the outcome of %s at %v", d.generation.id, p.url, s)
		if c.bucket != nil {
			c.bucket.write(d.generation.node, p, s, commit.FirstSerial+storage.Serial(nth))
		}
		c.outcomes[p], c.writtenAt = append(c.outcomes[p], s), append(c.writtenAt, c.now)
		if c.surviving(p) > 1 && c.restored == nil { // a restored node repeats pages until it learns that it is stale
			c.fail("once", "%s writes the outcome of %s again; its commits: %v", d.generation.id, p.url, c.outcomes[p])
		} else if len(c.outcomes[p]) > 1 {
			c.seen["outcome repeated after a failover"]++
		}
	}
}

// commitOf reads the position of a write that an owner makes to a partition with a site.
func (c *checker) commitOf(gen *generation, w storage.Write) (s commitID, own bool) {
	epochs, ok := c.epochs[w.Partition]
	if !ok || w.Mode != storage.Live {
		return s, false
	}
	s = commitID{partition: w.Partition, epoch: 1}
	for op := range w.Ops.All() {
		if string(op.Key) == keyPosition {
			s.epoch, s.number = binary.BigEndian.Uint64(op.Value), binary.BigEndian.Uint64(op.Value[8:])
		}
	}
	for _, t := range epochs {
		if t.epoch == s.epoch && t.owner == gen.id {
			gen.disk.epochs[w.Partition] = s.epoch
			if !t.opened {
				t.opened, t.base = true, s.number-1
			}
			return s, true
		}
	}
	return s, s.number == 0
}

// surviving counts the outcomes of a page that no failover has undone.
func (c *checker) surviving(p *page) (n int) {
	for _, s := range c.outcomes[p] {
		if !c.undone(s) {
			n++
		}
	}
	return n
}

// complete checks a crawl that says that it is finished.
func (c *checker) complete(ending cluster.Ending) {
	if c.offline {
		c.checkEndOfOutage(ending)
		return
	}
	if c.bucket != nil {
		c.bucket.checkComplete()
	}
	if c.web.club.endsEarly(ending) {
		return
	}
	var pages int64
	for p := range c.outcomes {
		if !p.forbidden {
			pages += int64(c.surviving(p))
		}
	}
	if limit := c.cfg.Crawl.MaxPages; limit > 0 && pages >= limit {
		c.seen["max_pages reached"]++
		if pages > limit+c.overshoot() && c.restored == nil {
			c.fail("bounded", "%d pages with max_pages = %d", pages, limit)
		}
		return
	}
	for _, p := range reachable(c.promised) {
		if c.surviving(p) == 0 {
			c.fail("nothing lost", "the crawl is finished without %s, of partition %d; %d URLs wait for parked hosts", p.url, p.site.partition, ending.Stranded)
		}
	}
}

// overshoot is how far a crawl may pass max_pages: a cluster, by the most that it does in the time of a permit.
func (c *checker) overshoot() (most int64) {
	for i, from := range c.writtenAt {
		end, _ := slices.BinarySearch(c.writtenAt, from+c.cfg.Cluster.Permit)
		if c.clustered() {
			most = max(most, int64(end-i))
		}
	}
	return most
}
