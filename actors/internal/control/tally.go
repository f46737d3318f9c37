package control

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/heartbeat"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/tally"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const saveTallyEvery = 5 * time.Second

// tally returns the crawl's tally of outcomes, or false while this node does not know it.
func (c *Controller) tally(view heartbeat.View) (tally.Tally, bool) {
	switch g := view.Latest; {
	case view.Writers == nil:
		return tally.Tally{}, false
	case g == nil:
		return tally.New(c.opts.ID, false, view.Writers.All, nil), true
	default:
		return tally.New(g.Crawl, true, view.Writers.All, func(w *wire.Writer) tally.Folder { return folderOf(g, w) }), true
	}
}

func folderOf(g *cluster.Group, w *wire.Writer) tally.Folder {
	var namesake string // the last runner or backup to join under the writer's name
	for _, s := range g.Seats {
		if s.Name == w.Name && s.Role != status.Worker {
			namesake = s.ID
		}
	}
	excluded := status.IsExcluded(g.BrokenLinks, w.Node)
	switch member := g.Member(w.Node); {
	case member != nil && !member.Gone || excluded:
		return tally.Present
	case namesake != "" && namesake != w.Node:
		return tally.Replaced
	case member != nil && member.Leaving:
		return tally.Present
	}
	return tally.Absent
}

// addMissing makes a status say which outcomes are missing.
func (c *Controller) addMissing(s *status.Status, view heartbeat.View) {
	if t, known := c.tally(view); known {
		s.MissingOutcomes, s.Notes = t.Missing(), append(s.Notes, t.Notes()...)
	}
}

// SaveTallies keeps the tally in the output folder up to date, until ctx ends. It saves each one
// an interval after it was taken: a tally counts outcomes that are not yet committed, and
// after a crash the offline tools would miss them.
func (c *Controller) SaveTallies(ctx context.Context) {
	var saved, taken tally.Tally
	for known := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(saveTallyEvery):
		}
		if known && !slices.Equal(saved.Writers, taken.Writers) && c.saveTally(taken, false) {
			saved = taken
		}
		view, err := c.node.View(ctx)
		taken, known = c.tally(view)
		known = known && err == nil
	}
}

// saveTally reports whether the file was written. No tally is saved after the final one.
func (c *Controller) saveTally(t tally.Tally, final bool) bool {
	c.savingTally.Lock()
	defer c.savingTally.Unlock()
	if c.savedFinalTally || c.opts.Config.Cluster.WorkerOnly {
		return false
	}
	c.savedFinalTally = final
	err := t.Save(filepath.Join(c.opts.Config.Crawl.Dir, "output"), c.opts.ID)
	if err != nil {
		c.opts.Logger.Warn("cannot save the tally of outcomes, so export and report may not notice missing ones", "error", err)
	}
	return err == nil
}
