package sim

import (
	"encoding/binary"
	"fmt"
	"math"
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
	l := checker{world: w, epochs: map[model.Partition][]*ownership{}, outcomes: map[*page][]commitID{}, promised: slices.Clone(w.web.roots)}
	for _, p := range w.web.pages {
		l.epochs[p.site.partition] = nil
	}
	return l
}

// undone reports whether a node has taken over from a dead one without that commit.
func (l *checker) undone(s commitID) bool {
	failover := false
	for _, t := range l.epochs[s.partition] {
		if t.epoch > s.epoch {
			if failover = failover || t.failover; failover && t.opened && t.base < s.number {
				return true
			}
		}
	}
	return false
}

func (l *checker) groupCommitted(old, g *cluster.Group) {
	if l.trace != nil {
		l.logf("** group v%d %s%s", g.Version, g.State(), describeMembers(g))
	}
	if old != nil && g.Version != old.Version+1 {
		l.fail("no errors", "version %d of the group follows %d", g.Version, old.Version)
	}
	for p, epochs := range l.epochs {
		if a := g.Parts[p]; old == nil || a.Epoch != old.Parts[p].Epoch {
			t := &ownership{owner: a.Owner, epoch: a.Epoch}
			if old != nil {
				was := g.Member(old.Parts[p].Owner)
				t.failover = was == nil || was.Gone && !was.Leaving
				l.seen[map[bool]string{true: "failover", false: "handover"}[t.failover]]++
			}
			l.epochs[p] = append(epochs, t)
		}
	}
	if old != nil {
		l.checkPromotions(old, g)
	}
	l.checkPermits()
	if g.State() == status.Finished {
		l.endedAt = l.now
		l.complete(*g.End)
	}
}

// checkPermits finds a node that may ask a site, or is asking it, after its partition has
// moved. Whether the site then sees two requests at once is only a matter of luck.
func (l *checker) checkPermits() {
	for _, r := range l.web.open {
		if epochs := l.epochs[r.page.site.partition]; r.sent && len(epochs) > int(r.job.Lease.Epoch) && !r.isExcused() {
			l.fail("polite", "%s is asking for %s, whose partition has moved", r.worker.id, r.page.url)
		}
	}
	for _, n := range l.nodes {
		for _, s := range l.web.sites {
			for i, t := range l.epochs[s.partition] {
				if t.failover && n.process != nil && n.process.permit.Covers(n.clock(), s.partition, uint64(i)) {
					l.fail("polite", "%s has a permit for %s, which %s has taken over", n.id, s.name, t.owner)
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

func (l *checker) committed(d *disk, c storage.Commit) {
	var commits []commitID
	for _, w := range c.Writes {
		if l.trace != nil && len(w.Ops) > 30 {
			l.logf("%s writes partition %d mode %d #%x", d.generation.id, w.Partition, w.Mode, xxhash.Sum64(w.Ops))
		}
		if w.Mode == storage.Stage {
			l.seen["snapshot in parts"]++
		}
		if s, own := l.commitOf(d.generation, w); own {
			commits = append(commits, s)
		}
	}
	find := func(p model.Partition) int {
		return slices.IndexFunc(commits, func(s commitID) bool { return s.partition == p })
	}
	for _, h := range l.web.backOffs {
		if i := find(h.site.partition); i >= 0 && h.commitID == nil && h.generation == d.generation && d.done >= h.job && commits[i].epoch == h.lease.Epoch {
			h.commitID = &commits[i]
		}
	}
	for _, r := range c.Records {
		p := l.web.pages[r.Outcome.URL]
		if p == nil || !p.mayEndWith(&r.Outcome) {
			l.fail("nothing lost", "%s writes a wrong outcome: %+v", d.generation.id, r.Outcome)
		}
		// An outcome without its partition's state is that of an owner who has been deposed.
		s := commitID{p.site.partition, d.epochs[p.site.partition], math.MaxUint64}
		if i := find(p.site.partition); i >= 0 {
			s = commits[i]
		}
		l.logf("%s has the outcome of %s at %v", d.generation.id, p.url, s)
		l.outcomes[p], l.writtenAt = append(l.outcomes[p], s), append(l.writtenAt, l.now)
		if l.surviving(p) > 1 && l.restored == nil { // a restored node repeats pages until it learns that it is stale
			l.fail("once", "%s writes the outcome of %s again; its commits: %v", d.generation.id, p.url, l.outcomes[p])
		} else if len(l.outcomes[p]) > 1 {
			l.seen["outcome repeated after a failover"]++
		}
	}
}

// commitOf reads the position of a write that an owner makes to a partition with a site.
func (l *checker) commitOf(c *generation, w storage.Write) (s commitID, own bool) {
	epochs, ok := l.epochs[w.Partition]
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
		if t.epoch == s.epoch && t.owner == c.id {
			c.disk.epochs[w.Partition] = s.epoch
			if !t.opened {
				t.opened, t.base = true, s.number-1
			}
			return s, true
		}
	}
	return s, s.number == 0
}

// surviving counts the outcomes of a page that no failover has undone.
func (l *checker) surviving(p *page) (n int) {
	for _, s := range l.outcomes[p] {
		if !l.undone(s) {
			n++
		}
	}
	return n
}

// complete checks a crawl that says that it is finished.
func (l *checker) complete(ending cluster.Ending) {
	if l.offline {
		l.checkEndOfOutage(ending)
		return
	}
	var pages int64
	for p := range l.outcomes {
		if !p.forbidden {
			pages += int64(l.surviving(p))
		}
	}
	if limit := l.cfg.Crawl.MaxPages; limit > 0 && pages >= limit {
		l.seen["max_pages reached"]++
		if pages > limit+l.overshoot() && l.restored == nil {
			l.fail("bounded", "%d pages with max_pages = %d", pages, limit)
		}
		return
	}
	for _, p := range reachable(l.promised) {
		if l.surviving(p) == 0 {
			l.fail("nothing lost", "the crawl is finished without %s, of partition %d", p.url, p.site.partition)
		}
	}
}

// overshoot is how far a crawl may pass max_pages: a cluster, by the most that it does in the time of a permit.
func (l *checker) overshoot() (most int64) {
	for i, from := range l.writtenAt {
		end, _ := slices.BinarySearch(l.writtenAt, from+l.cfg.Cluster.Permit)
		if l.clustered() {
			most = max(most, int64(end-i))
		}
	}
	return most
}
