package core

import (
	"time"

	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/settings"
)

// Messages about the end of a Keeper.
type (
	// Stop makes it drain: finish or give back its leases, commit, and send Ended.
	Stop struct{}
	// Ended says that all is committed.
	Ended struct {
		cluster.Ending
		Settings settings.Shared // not nil: start again, with these
		Strange  bool            // the folder holds another crawl than that of the seeds
	}
)

type stopping struct {
	at        time.Time
	settledAt time.Time // since when only the followers are awaited
	ended     Ended
	againAt   time.Time // Ended is repeated, in case the Heartbeat has been restarted
}

func (s *stopping) begun() bool { return !s.at.IsZero() }

func (k *Keeper) beginStop(now time.Time, ended Ended) {
	if !k.stop.begun() {
		k.stop.at, k.stop.ended = now, ended
	} else if ended.Settings == nil {
		k.stop.ended.Settings = nil
	}
}

func (k *Keeper) drain(now time.Time) {
	// A follower that misses the last commits only needs a snapshot next time.
	const followerWait = 500 * time.Millisecond
	s := &k.stop
	if !s.begun() || now.Before(s.againAt) || k.outstanding > 0 || k.commits > 0 || k.frontier.Pending() > 0 {
		return
	}
	if s.settledAt.IsZero() {
		s.settledAt = now
	}
	if k.secured() >= k.durable || now.Sub(s.settledAt) >= followerWait {
		s.againAt, s.ended.Counts = now.Add(time.Second), k.frontier.Totals().Counts
		k.out.local(ToHeartbeat, s.ended)
	}
}
