package clustertest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/status"
)

func TestAPatternOutlastsAKillAndChangesOnAStoppedNodeReachAll(t *testing.T) {
	l := newLab(t, 3)
	leaves := func() (n int) {
		for _, origin := range l.site.origins {
			n += l.site.count(origin + "/leaf")
		}
		return n
	}
	start(l.nodes...)
	l.awaitCrawling()
	page := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(l.nodes[0].log())
	l.contains(l.troupe("exclude", "/leaf", "--admin", page), "The pattern matched")
	l.awaitCrawling() // the requests that were open have ended
	before := leaves()
	kill(l.nodes...)
	start(l.nodes...)
	l.awaitCrawling()
	l.nodes[2].awaitStatus("leaves kept out", func(s status.Status) bool {
		return slices.Equal(s.Excludes, []string{"/leaf"}) && s.Skipped.Pattern > 0 && len(s.TurnedAway) > 0
	})
	if n := leaves() - before; n > 0 {
		t.Errorf("%d excluded pages were requested", n)
	}

	l.nodes[0].troupe("stop")
	awaitExit(l.nodes...)
	if log := l.nodes[0].log(); strings.Contains(log, "Most skipped") {
		t.Errorf("the summary gives one node's skipped links as those of the crawl:\n%s", log)
	}
	if listed := l.nodes[1].troupe("exclude"); strings.TrimSpace(listed) != "/leaf" {
		t.Errorf("the patterns are %q", listed)
	}
	l.contains(l.nodes[1].troupe("exclude", "--undo", "/leaf"), "Every node applies")
	l.contains(l.nodes[1].troupe("exclude", "/nowhere"), "matched 0 queued URLs in this node's copies")
	for _, origin := range l.site.origins { // the node has no copy of some of these
		l.nodes[1].troupe("host", hostOf(origin), "--block")
	}
	start(l.nodes...)
	for _, n := range l.nodes { // until then, a command would open the node's folder
		n.awaitStatus("the crawl running", func(s status.Status) bool { return s.State == status.Running })
	}
	for _, origin := range l.site.origins {
		l.until("the block reaches "+origin, func() bool { return l.nodes[0].host(origin).State == status.HostBlocked })
		l.nodes[2].troupe("host", hostOf(origin), "--unblock")
	}
	l.finishAndCheck(atLeastOnce, l.nodes...)
}
