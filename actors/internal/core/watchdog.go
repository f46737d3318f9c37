package core

import (
	"fmt"
	"time"

	"github.com/troupe-crawler/troupe/internal/wire"
)

// stallAfter is how long a node with work due may stand still, beyond what one request may take.
const stallAfter = 30 * time.Second

// watchdog notices a node that has work due and makes no progress.
type watchdog struct {
	heardAt, movedAt time.Time
	progress         uint64
	waitsOnSite      bool
}

func (w *watchdog) hear(now time.Time, r *wire.Report) {
	if !r.Due || r.Progress != w.progress {
		w.movedAt = now
	}
	w.heardAt, w.progress, w.waitsOnSite = now, r.Progress, r.Totals().InFlight > 0
}

// Health is nil while the node does what it should.
func (p *Pulse) Health(now time.Time) error {
	w, patience := &p.watch, stallAfter
	if w.waitsOnSite {
		patience += p.opts.Config.Fetch.Timeout
	}
	switch {
	case now.Sub(w.heardAt) > stallAfter+p.opts.Config.Cluster.Heartbeat:
		return fmt.Errorf("the Frontier has not reported for %v", now.Sub(w.heardAt).Round(time.Second))
	case w.heardAt.Sub(w.movedAt) > patience:
		return fmt.Errorf("work is due, but nothing has been fetched or committed for %v", now.Sub(w.movedAt).Round(time.Second))
	}
	return nil
}
