package frontieractor

import (
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
)

// shutdown follows a stop. Once it has begun, the other parts give out no lease and
// recall the open ones. When all are back, the candidates are checked and all is committed, it tells the Heartbeat.
type shutdown struct {
	frontier  *frontier.Frontier
	committer *committer
	uploads   *lastUploads
	out       *message.Effects

	beganAt   time.Time
	ended     message.Ended // the reason
	flushedAt time.Time     // since when only the followers are awaited
	repeatAt  time.Time     // FrontierStopped is repeated, in case the Heartbeat has been restarted
}

func (s *shutdown) begun() bool { return !s.beganAt.IsZero() }

// begin keeps the first reason. But a real stop overrules a restart for new settings.
func (s *shutdown) begin(now time.Time, reason message.Ended) {
	if !s.begun() {
		s.beganAt, s.ended = now, reason
	} else if reason.Settings == nil {
		s.ended.Settings = nil
	}
}

// finishUploads reports whether the last files are in the bucket, or cannot be brought there.
func (s *shutdown) finishUploads(now time.Time) bool {
	s.uploads.seal(now)
	s.ended.UploadFailure = s.uploads.failure(now, patienceAtStop)
	return s.committer.flushed() && (s.uploads.done() || s.ended.UploadFailure != "")
}

func (s *shutdown) advance(now time.Time, leases int) {
	// The wait is short, since a follower that misses the last commits only needs a snapshot next time.
	const followerWait = 500 * time.Millisecond
	if !s.begun() || now.Before(s.repeatAt) || leases > 0 {
		return
	}
	// A run that is refused must not judge the folder's candidates by its own rules.
	if drained := s.ended.OtherCrawl || s.frontier.Drain(); !drained || !s.committer.flushed() {
		return
	}
	if s.ended.Settings == nil && !s.ended.OtherCrawl && !s.finishUploads(now) {
		return
	}
	if s.flushedAt.IsZero() {
		s.flushedAt = now
	}
	if s.committer.allReplicated() || now.Sub(s.flushedAt) >= followerWait {
		s.repeatAt, s.ended.Counts = now.Add(time.Second), s.frontier.Totals().Counts
		s.out.Send(message.FrontierStopped{Ended: s.ended})
	}
}
