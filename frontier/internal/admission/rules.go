package admission

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
)

// Effect is what the rules have done since SetExcludes last changed them.
type Effect struct {
	Excluded int64 // queued URLs that a pattern took out
	Queued   int64 // URLs and links that were queued after all
}

// SetExcludes puts the operator's patterns beside those of crawl.exclude, and marks every partition for review.
func (a *Admission) SetExcludes(patterns []string) error {
	rules, err := scope.New(*a.cfg, patterns)
	if err != nil {
		return err
	}
	a.rules, a.effect = rules, Effect{}
	for s := range a.table.All {
		a.checkRules(s)
	}
	return nil
}

// Rules are those in force. They never change, so any goroutine may use them.
func (a *Admission) Rules() *scope.Rules { return a.rules }

// Effect says what the last SetExcludes has done so far.
func (a *Admission) Effect() Effect { return a.effect }

// Unreviewed counts the partitions that need a review.
func (a *Admission) Unreviewed() int { return a.unreviewed }

// checkRules marks a partition for review if it was last judged by other rules.
func (a *Admission) checkRules(s *partition.State) {
	if s.Review.Rules != a.rules.Digest() && (s.HasHosts() || a.Of(s).turnedAway.lane.Len() > 0) {
		a.setNeed(s, partition.ReviewAll)
	}
	s.Review.Rules = a.rules.Digest()
}

// noteStale is called when some of a partition's turned-away entries may no longer be kept out.
func (a *Admission) noteStale(p *Partition) {
	if p.turnedAway.lane.Len() == 0 {
		return
	}
	p.staleAgain = true
	a.setNeed(p.state, max(p.state.Review.Need, partition.ReviewTurnedAway))
	a.commit.TouchPartition(p.state)
}

func (a *Admission) setNeed(s *partition.State, need partition.ReviewNeed) {
	switch was := s.Review.Need; {
	case was == partition.NoReview && need != partition.NoReview:
		a.unreviewed++
		s.Review.Since = a.clock.Now()
	case was != partition.NoReview && need == partition.NoReview:
		a.unreviewed--
	}
	s.Review.Need = need
}

// BeginReconsidering returns the lane of a partition's turned-away entries, for a pass
// over all of them. Whoever takes one must give it to Reconsider.
func (a *Admission) BeginReconsidering(s *partition.State) *queue.Lane {
	p := a.Of(s)
	p.turnedAway.destinations.reset() // the pass counts them anew
	p.staleAgain = false
	return p.turnedAway.lane.Lane()
}

// EndReview notes that a partition's review has reached its end.
func (a *Admission) EndReview(s *partition.State) {
	p := a.Of(s)
	a.setNeed(s, partition.NoReview)
	if p.staleAgain {
		a.noteStale(p)
	}
	p.turnedAway.lane.Lane().Evict()
	a.commit.TouchPartition(s)
}
