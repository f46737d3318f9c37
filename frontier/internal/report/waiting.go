package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/status"
)

// waitsFor gives the one thing that a queued URL of h is waiting for, and the key that decides it.
func (r *URLs) waitsFor(h *partition.Host, info *status.HostInfo) string {
	if h.Render.Held && !h.Blocked {
		return fmt.Sprintf("earlier pages wait for a tab (render.tabs), and its host's queue holds %d", info.Queued)
	}
	if !h.Blocked && slices.ContainsFunc(h.Origins, func(o *partition.Origin) bool { return o.AwaitsLogin }) {
		return "its site's login is being made or checked"
	}
	switch info.State {
	case status.HostBlocked:
		return "its host is blocked; `troupe host " + h.Name + " --unblock` allows requests again"
	case status.HostParked:
		return "its host has stopped answering: " + info.LastError
	case status.HostSpent:
		return "a page limit is reached; raise " + r.Scheduler.LimitKey(h)
	case status.HostFetching:
		return fmt.Sprintf("its host is answering a request, and its queue holds %d", info.Queued)
	case status.HostReady:
		return fmt.Sprintf("its host is due and waits for a slot (workers.slots), and its queue holds %d", info.Queued)
	}
	if slices.ContainsFunc(h.Origins, func(o *partition.Origin) bool { return o.Robots.Awaited() }) {
		return "its host's robots.txt has not arrived yet"
	}
	if info.NextAt.IsZero() {
		return fmt.Sprintf("its host's queue holds %d", info.Queued)
	}
	wait := time.Duration(h.Schedule.WakeAt - r.Hosts.Clock.Now()).Round(time.Millisecond)
	return fmt.Sprintf("%s may next be asked in %v (%s), and its queue holds %d", h.Name, wait, r.causeOfWait(h, info), info.Queued)
}

// causeOfWait names what makes a host wait until its next turn.
func (r *URLs) causeOfWait(h *partition.Host, info *status.HostInfo) string {
	switch wakeAt := h.Schedule.WakeAt; {
	case h.BackOffUntil >= wakeAt:
		return "it backs off after a failure"
	case h.ReadyAt < wakeAt:
		return "fetch.retry_wait"
	case info.DelayRaisedBy == status.ByCrawlDelay:
		return "the Crawl-delay of its robots.txt"
	case info.DelayRaisedBy == status.ByLatency:
		return "politeness.latency_factor"
	case h.DelayOverride >= 0:
		return "`troupe host --delay`"
	case h.Settings != nil && h.Settings.Delay != nil:
		return "delay in its [[host]] table"
	}
	return "politeness.delay"
}
