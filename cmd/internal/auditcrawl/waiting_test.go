package auditcrawl

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

func TestWhenAnAuditStopsWaiting(t *testing.T) {
	now := time.Unix(1000, 0)
	busy := status.HostInfo{Name: "busy", Queued: 1, State: status.HostWaiting, NextAt: now.Add(time.Hour)}
	for _, c := range []struct {
		why     string
		other   status.HostInfo
		failing int64
		want    bool
	}{
		{"the other host is parked", status.HostInfo{Name: "down", Queued: 1, State: status.HostParked}, 2, true},
		{"the other host is due soon", status.HostInfo{Name: "soon", Queued: 1, NextAt: now.Add(patience)}, 2, false},
		{"the other host is the site", status.HostInfo{Name: "own", Queued: 1, NextAt: now.Add(time.Hour)}, 2, false},
		{"the other host only has a long delay", status.HostInfo{Name: "slow", Queued: 1, NextAt: now.Add(time.Minute)}, 1, false},
	} {
		s := status.Status{Counts: status.Counts{Queued: 2}, Backlog: status.Backlog{Failing: c.failing}, Busiest: []status.HostInfo{busy, c.other}}
		if got := onlyWaits(s, now, map[string]bool{"own": true}); got != c.want {
			t.Errorf("%s: got %v", c.why, got)
		}
	}
}
