package auditcrawl

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// patience is the longest that an audit waits for another site that has asked it to wait. A
// Retry-After of an hour must neither be cut short, nor hold up a build.
const patience = 15 * time.Second

// stopForWaitingHosts calls stop once all that is queued is for other sites that make the audit wait.
func stopForWaitingHosts(ctx context.Context, node *actors.Node, seeds []string, stop func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s, err := node.Status(ctx)
		if err != nil || s.InFlight > 0 || s.Queued == 0 {
			continue
		}
		s.Busiest = slices.DeleteFunc(slices.Clone(s.Busiest), func(h status.HostInfo) bool { return !hasAnswered(h) })
		var waiting int64
		for _, host := range waitingHosts(s, time.Now().Add(patience), seeds) {
			waiting += host.Queued
		}
		if waiting == s.Queued {
			stop()
		}
	}
}

// hasAnswered reports whether a host's last failure was a status. The crawl itself gives up on a
// host that does not answer at all, and its links are then broken.
func hasAnswered(h status.HostInfo) bool {
	text := strings.TrimPrefix(h.LastError, "robots.txt: ")
	return len(text) > 3 && text[3] == ' ' && strings.Trim(text[:3], "0123456789") == ""
}

// waitingHosts returns the hosts, other than those of the seeds, that have failed and will not be asked again before the given time.
func waitingHosts(s status.Status, until time.Time, seeds []string) map[string]report.AbandonedHost {
	hosts := map[string]report.AbandonedHost{}
	for _, h := range s.Busiest {
		isSeeds := func(seed string) bool {
			url, _ := urls.ParseTyped(seed) // the settings have been checked
			return urls.Split(url).Host == h.Name
		}
		waits := h.State == status.HostParked || h.NextAt.After(until)
		if waits && h.Queued > 0 && h.LastError != "" && !slices.ContainsFunc(seeds, isSeeds) {
			hosts[h.Name] = report.AbandonedHost{Queued: h.Queued, Reason: strings.TrimSpace(h.LastError) + ": the audit did not wait to ask the site again"}
		}
	}
	return hosts
}
