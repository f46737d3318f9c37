package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// leaser keeps the Master supplied with leases, and returns their results to the frontier.
type leaser struct {
	frontier *frontier.Frontier
	out      *message.Effects

	enabled  bool // false during a stop, and while the followers lag
	capacity int  // how many leases the Master can have unanswered
	// Invariant: outstanding rises with each lease and falls with its LeaseEnded, which the
	// Master sends exactly once. A stop, and the end of the crawl, wait for it to reach 0.
	outstanding int
	finished    uint64 // leases that have ended, as a sign of progress
}

func (l *leaser) hasRoom() bool { return l.enabled && !l.masterFull() && !l.frontier.Full() }

func (l *leaser) masterFull() bool { return l.outstanding >= l.capacity }

// lease sends the Master as many leases as are due and fit.
func (l *leaser) lease(now time.Time) {
	var leases message.Leases
	for l.hasRoom() {
		lease := l.frontier.Next(now)
		if lease == nil {
			break
		}
		leases = append(leases, lease)
		l.outstanding++
	}
	if len(leases) > 0 {
		l.out.Send(leases)
	}
}

func (l *leaser) finish(now time.Time, r *wire.Result) {
	l.outstanding--
	l.finished++
	if known := l.frontier.Finish(now, r); !known && r.Spool != "" {
		l.out.Send(message.RemoveSpool(r.Spool))
	}
}

func (l *leaser) wakeAt() time.Time {
	if !l.hasRoom() {
		return time.Time{}
	}
	return l.frontier.WakeAt()
}

// hostDue reports whether some host's turn has come.
func (l *leaser) hostDue(now time.Time) bool {
	at := l.frontier.WakeAt()
	return !at.IsZero() && !at.After(now)
}
