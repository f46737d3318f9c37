package auditcrawl

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/actors"
	"github.com/troupe-crawler/troupe/cmd/internal/inspect"
	"github.com/troupe-crawler/troupe/cmd/internal/report"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// patience is the longest that an audit waits for another site that has failed. A
// Retry-After of an hour must neither be cut short, nor hold up a build.
const patience = 15 * time.Second

// stopForWaitingHosts calls stop once all that is queued is for other sites that make the audit wait.
func stopForWaitingHosts(ctx context.Context, node *actors.Node, seeds []string, stop func()) {
	seedHosts := map[string]bool{}
	for _, seed := range seeds {
		url, _ := urls.ParseTyped(seed) // the settings have been checked
		seedHosts[urls.Split(url).Host] = true
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if s, err := node.Status(ctx); err == nil && onlyWaits(s, now, seedHosts) {
				stop()
			}
		}
	}
}

// onlyWaits reports whether every queued URL is for a failing host, and none of the hosts that the status names is worth waiting for.
func onlyWaits(s status.Status, now time.Time, seedHosts map[string]bool) bool {
	worthWaiting := func(h status.HostInfo) bool {
		return h.Queued > 0 && (seedHosts[h.Name] || h.State != status.HostParked && h.NextAt.Sub(now) <= patience)
	}
	return s.Queued > 0 && s.InFlight == 0 && s.Backlog.Failing == s.Queued && !slices.ContainsFunc(slices.Concat(s.Busiest, s.Failing), worthWaiting)
}

// waitingHosts looks hosts up in the state of a crawl that has ended.
type waitingHosts struct{ state *inspect.Crawl }

// Find implements report.WaitingHosts.
func (w waitingHosts) Find(name string) report.WaitingHost {
	h, err := w.state.Host(context.Background(), name)
	if err != nil { // the crawl does not know it
		return report.WaitingHost{}
	}
	answer := strings.TrimPrefix(h.LastError, "robots.txt: ")
	gaveStatus := len(answer) >= 3 && strings.Trim(answer[:3], "0123456789") == ""
	return report.WaitingHost{
		Queued: h.Queued, LastError: strings.TrimSpace(h.LastError),
		Down: h.LastError != "" && !gaveStatus && h.Pages == h.Errors,
	}
}
