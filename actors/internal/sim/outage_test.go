package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// loseInternet leaves a node its peers, but no route to any site. The checks that find
// a URL without an outcome, or with one that is not the page's, show that this costs nothing.
func (p *process) loseInternet() {
	p.note("no internet", p.node)
	p.offlineUntil = p.now + p.duration()
}

func noRoute() *wire.Result {
	return &wire.Result{Cancelled: true, Unsent: true, OwnFault: string(model.FaultNetwork), Error: "no route"}
}

// outageWait is how long the run may wait for the network to come back.
func (w *world) outageWait() time.Duration {
	if w.offline {
		return model.OutageLimit
	}
	return 0
}

// checkEndOfOutage checks the end of a run that never had a network.
func (c *checker) checkEndOfOutage(ending cluster.Ending) {
	if c.now < model.OutageLimit*99/100 || c.now > c.faults.endAt+model.OutageLimit+time.Minute {
		c.fail("truthful", "the run did not wait for the network for %v", model.OutageLimit)
	}
	if len(c.outcomes) > 0 || ending.Stranded == 0 || !strings.Contains(ending.Outage, "no route") {
		c.fail("truthful", "%d URLs have outcomes, and the run ends with %+v", len(c.outcomes), ending)
	}
}

func TestARunWithoutNetworkWaitsAndKeepsItsQueue(t *testing.T) {
	clusters := map[bool]int{}
	for seed := *first; clusters[true] < 1 || clusters[false] < 1; seed++ {
		// One cluster and one standalone node are run, since each takes five simulated minutes.
		probe := newWorld(seed, nil)
		probe.create()
		if clusters[probe.clustered()] >= 1 {
			continue
		}
		clusters[probe.clustered()]++
		w := newWorld(seed, nil)
		w.offline = true
		if _, err := w.run(); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
