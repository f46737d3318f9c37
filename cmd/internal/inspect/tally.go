package inspect

import (
	"slices"

	"path/filepath"

	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/tally"
)

func (c *Crawl) outputDir() string { return filepath.Join(c.cfg.Crawl.Dir, "output") }

// ownTally is the tally of a standalone crawl whose partitions are all loaded.
func (c *Crawl) ownTally() tally.Tally { return tally.New(c.id, false, c.frontier.Writers(), nil) }

// addMissing makes a status say which outcomes are missing. A cluster's node has only
// some of the partitions, so it goes by the tally that its last run saved.
func (c *Crawl) addMissing(s *status.Status) (err error) {
	tallies := []tally.Tally{c.ownTally()}
	if c.clustered {
		tallies, err = tally.Load([]string{c.outputDir()})
	}
	for _, t := range tallies {
		s.MissingOutcomes += t.Missing()
		s.Notes = append(s.Notes, t.Notes()...)
	}
	// A cluster's tally may be from just before the last uploads.
	if !c.clustered && c.cfg.Output.Upload != "" && slices.ContainsFunc(tallies[0].Writers, func(w tally.Writer) bool { return w.Pending }) {
		s.Notes = append(s.Notes, "some output is not yet in the bucket; the next run sends it")
	}
	return err
}
