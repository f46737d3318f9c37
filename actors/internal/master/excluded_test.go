package master

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The Worker's Hellos arrive, but no Order reaches it.
func TestTheLeasesOfAnExcludedWorkerEndThoughItIsStillHeard(t *testing.T) {
	const length = 3 * time.Second
	start, m := time.Unix(1, 0), New("runner", 1)
	permit := message.Permitted{Permit: cluster.Permit{Until: start.Add(time.Hour)}, Length: length}
	hello := message.Hello{Hello: &wire.Hello{Node: "worker", Window: 1}}
	m.Step(start, permit)
	m.Step(start, hello)
	m.Step(start, message.Leases{{Id: 7}})
	permit.BrokenLinks = []status.BrokenLink{{A: "runner", B: "worker", Excluded: "worker"}}
	for waited := time.Second; waited <= 2*length; waited += time.Second {
		now := start.Add(waited)
		m.Step(now, permit)
		m.Step(now, hello)
		for _, e := range m.Step(now, message.Tick{}) {
			if ended, ok := e.Message.(message.LeaseEnded); ok && ended.Lease == 7 {
				if waited <= length {
					t.Errorf("the lease was taken back after %v, while the Worker's permit was in force", waited)
				}
				return
			}
		}
	}
	t.Error("the lease was never taken back")
}
