package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
)

// Each of these worlds crawls without faults, and then runs again with --revisit and the usual faults.
// The checker then asks of the pass what it asks of a first crawl: one surviving outcome for each page.
func TestSeedsWithARevisit(t *testing.T) {
	seen := coverage{}
	for seed := *first; seed <= *first+*seeds/10; seed++ {
		w := newWorld(seed, traceOutput())
		w.lastingFault = (*world).revisitAfterCrawl
		if _, err := w.run(); err != nil {
			t.Errorf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Revisit -args -first %[1]d -seeds 1 -trace", seed, err)
		}
		for what := range w.seen {
			seen[what]++
		}
	}
	t.Log(seen)
	for _, what := range []string{"a pass", "failover during a pass"} {
		if seen[what] == 0 && *seeds >= defaultSeeds {
			t.Errorf("no world had this: %s", what)
		}
	}
}

func (w *world) revisitAfterCrawl() {
	keepOpen := w.operator.keepOpen
	w.operator.keepOpen, w.cfg.Crawl.MaxPages = false, 0
	for _, p := range w.web.pages { // a site that is down for good would keep the pass open
		p.links = slices.DeleteFunc(p.links, func(to *page) bool { return to.site.down })
	}
	var await func()
	await = func() {
		if w.now > finishWithin {
			w.fail("ends", "the first crawl has not finished")
		}
		if slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.finished }) {
			w.after(500*ms, await)
			return
		}
		w.operator.keepOpen, w.operator.revisit = keepOpen, true
		for _, n := range w.nodes {
			n.start()
		}
		w.after(w.between(0, time.Second), func() { w.inject(pick(w, w.nodes...), (*process).failBehindFollowers) })
		w.scheduleFaults(w.now)
	}
	await()
}

// followPass makes the checker expect every page once more when a pass opens. Tasks are not revisited.
func (c *checker) followPass(old, g *cluster.Group) {
	if g.Pass.Start != old.Pass.Start {
		c.seen["a pass"]++
		for p := range c.outcomes {
			if !p.post {
				delete(c.outcomes, p)
			}
		}
	}
	if g.Pass.Ended {
		c.operator.revisit = false // as with --continue, only an unfinished pass is asked for again
	}
	for p, epochs := range c.epochs {
		if g.Pass.Open && g.Parts[p].Epoch != old.Parts[p].Epoch && epochs[len(epochs)-1].failover {
			c.seen["failover during a pass"]++
		}
	}
}
