package heartbeat

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// stallAfter is how long a node with work due may stand still, beyond what one request may take.
const stallAfter = 30 * time.Second

// watchdog notices a node that has work due and makes no progress.
type watchdog struct {
	reportEvery, requestTimeout time.Duration
	minRate                     float64 // see settings.MinRate

	reportedAt  time.Time
	progressAt  time.Time // when the Frontier last made progress, or had nothing due
	progress    uint64
	requestOpen bool
}

func newWatchdog(now time.Time, cfg settings.Config) watchdog {
	return watchdog{
		reportEvery: cfg.Cluster.Heartbeat, requestTimeout: cfg.Fetch.Timeout, minRate: float64(settings.MinRate(cfg.Fetch)),
		reportedAt: now, progressAt: now,
	}
}

func (w *watchdog) takeReport(now time.Time, r *wire.Report) {
	if !r.Due || r.Progress != w.progress {
		w.progressAt = now
	}
	w.reportedAt, w.progress, w.requestOpen = now, r.Progress, r.Totals().InFlight > 0
}

// keepsRate is true of a download that may outlast the timeout. A restart would make it start again.
func (w *watchdog) keepsRate(d status.Download) bool {
	return w.minRate > 0 && float64(d.Bytes) >= w.minRate*d.Seconds
}

func (w *watchdog) check(now time.Time, downloads []status.Download) error {
	limit := stallAfter
	if w.requestOpen {
		limit += w.requestTimeout
	}
	switch {
	case now.Sub(w.reportedAt) > stallAfter+w.reportEvery:
		return fmt.Errorf("the Frontier has not reported for %v", now.Sub(w.reportedAt).Round(time.Second))
	case w.reportedAt.Sub(w.progressAt) > limit && !slices.ContainsFunc(downloads, w.keepsRate):
		return fmt.Errorf("work is due, but nothing has been fetched or committed for %v", now.Sub(w.progressAt).Round(time.Second))
	}
	return nil
}

// Health returns nil while the node does the work that is due. downloads are its longest open requests, and those that other nodes make for it.
func (h *Heartbeat) Health(now time.Time, downloads []status.Download) error {
	return h.watchdog.check(now, downloads)
}
