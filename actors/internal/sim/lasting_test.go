package sim

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The faults in this file do not pass by themselves, so each has a world without other faults.

func TestSeedsWithALastingFault(t *testing.T) {
	seen := coverage{}
	for seed := *first; seed <= *first+*seeds/10; seed++ {
		w := newWorld(seed, traceOutput())
		w.lastingFault = []func(*world){(*world).breakLinks, (*world).restoreBackup}[seed%2]
		if _, err := w.run(); err != nil {
			t.Fatalf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Lasting -args -first %[1]d -seeds 1 -trace", seed, err)
		}
		maps.Copy(seen, w.seen)
	}
	for _, what := range []string{"a node is excluded", "an excluded node returns", "a stale node", "missing outcomes"} {
		if seen[what] == 0 && *seeds >= defaultSeeds {
			t.Errorf("no world had this: %s", what)
		}
	}
}

// cutForGood stops the messages between actors, as a blocked port does. With raftToo it stops everything.
func (w *world) cutForGood(from, to *node, raftToo bool) {
	w.seen["lasting cut"]++
	if raftToo {
		w.net.cuts = append(w.net.cuts, cut{from: from, to: to, until: math.MaxInt64})
		return
	}
	for _, m := range []message.Message{
		message.Hello{}, message.Order{}, message.Result{}, message.Delivery{}, message.Receipt{}, message.Replicate{},
		message.Applied{}, message.Beat{}, message.Grant{}, message.Probe{},
	} {
		w.net.cuts = append(w.net.cuts, cut{from: from, to: to, only: reflect.TypeOf(m), until: math.MaxInt64})
	}
}

// breakLinks cuts two nodes apart, or blocks one node's port. The crawl must finish all the same.
func (w *world) breakLinks() {
	const storing = 3 // every cluster starts with at least so many runners and backups
	permit, order := w.cfg.Cluster.Permit, w.rng.Perm(storing)
	a, b := w.nodes[order[0]], w.nodes[order[1]]
	began := w.between(0, 2*time.Second)
	w.operator.keepOpen = true
	w.after(began, func() {
		if leader := w.raft.leader; leader != nil && leader.node != b && w.chance(3) {
			a = leader.node
		}
		switch raftToo := w.chance(2) && w.raft.group != nil; w.rng.IntN(4) {
		case 0:
			w.note("nothing reaches", a)
			w.cutForGood(nil, a, false)
		case 1:
			if last := w.nodes[len(w.nodes)-1]; last.workerOnly {
				b = last
			}
			w.logf("** %s cannot reach %s", a.id, b.id)
			w.cutForGood(a, b, false)
		default:
			w.logf("** %s and %s cannot reach each other", a.id, b.id)
			w.cutForGood(a, b, raftToo)
			w.cutForGood(b, a, raftToo)
		}
	})
	w.after(began+8*permit, func() {
		g := w.raft.group
		if g == nil || !slices.ContainsFunc(g.BrokenLinks, func(l status.BrokenLink) bool { return l.Excluded != "" }) {
			w.finishDespiteCuts()
			return
		}
		w.seen["a node is excluded"]++
		if w.chance(2) {
			w.finishDespiteCuts()
			return
		}
		w.net.cuts = nil
		w.after(5*permit, w.expectAllBack)
	})
}

func (w *world) expectAllBack() {
	for _, n := range w.nodes {
		if g := w.raft.group; g.End == nil && (!isAlive(g, n.id) || len(g.BrokenLinks) > 0) {
			w.fail("ends", "the links work again, but the group has%s and %v", describeMembers(g), g.BrokenLinks)
		}
	}
	w.seen["an excluded node returns"]++
	w.faults.endAt = w.now
	w.endFaults()
}

// finishDespiteCuts ends the world when the group has finished, since some node may never hear of that.
func (w *world) finishDespiteCuts() {
	w.operator.keepOpen = false
	deadline := w.now + finishWithin
	var wait func()
	wait = func() {
		w.done = w.checker.endedAt > 0
		if w.now > deadline {
			w.fail("ends", "the crawl has stalled behind a broken link")
		}
		w.after(500*ms, wait)
	}
	wait()
}

// restoreBackup stops all nodes, and starts them again with one folder as it was a while before.
func (w *world) restoreBackup() {
	const joined = 600 * ms // a folder from before the node joined is no backup of the crawl
	n, backupAt := w.nodes[w.rng.IntN(w.cfg.Cluster.Size)], w.between(joined, 2*time.Second)
	restoreAt := backupAt + w.between(0, 2*time.Second)
	w.operator.keepOpen, w.faults.endAt = true, restoreAt+time.Second
	w.after(backupAt, func() {
		backup := n.store.Clone()
		w.after(restoreAt-backupAt, func() {
			w.note("restored from a backup", n)
			for _, each := range w.nodes {
				if each.process != nil {
					each.process.crash()
				}
				w.after(w.between(0, 500*ms), each.start)
			}
			n.store, w.restored = backup, n
		})
	})
	w.after(w.faults.endAt, w.endFaults)
}

// checkStale finds a node that gives up its partitions though nobody has replaced its folder.
func (n *node) checkStale() {
	if n != n.restored {
		n.fail("once", "%s reports that its folder is stale", n.id)
	}
	n.seen["a stale node"]++
}

// checkWriters finds a leader that takes outcomes for lost though no folder has been replaced.
func (w *world) checkWriters(writers *wire.Writers) {
	for _, writer := range writers.GetAll() {
		if writer.Kept == nil || writer.GetKept() >= writer.Written {
			continue
		}
		if w.node(writer.Node) != w.restored {
			w.fail("truthful", "%s is said to have kept %d of its %d outcomes", writer.Node, writer.GetKept(), writer.Written)
		}
		w.seen["missing outcomes"]++
	}
}
