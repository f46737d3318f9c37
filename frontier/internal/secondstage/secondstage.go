// Package secondstage is the frontier as the Renderers use it: pages go out as jobs and
// come back rendered, and subrequests come in and are answered. Which Renderer has which
// job is for the caller to know. Start with [Stage.NextJob].
package secondstage

import (
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/dispatch"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/renderqueue"
	"github.com/troupe-crawler/troupe/frontier/internal/results"
	"github.com/troupe-crawler/troupe/frontier/internal/subrequests"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// Stage joins the parts of the second stage. Its exported fields are set once, before use.
type Stage struct {
	Clock       *clock.Clock
	Pages       *renderqueue.Queue
	Subrequests *subrequests.Table
	Dispatcher  *dispatch.Dispatcher
	Results     *results.Handler
	Logins      *logingate.Gate
}

// Idle reports that no page waits for its rendering.
func (s *Stage) Idle() bool { return s.Pages.Len() == 0 }

// Waiting counts the pages that wait for a Renderer.
func (s *Stage) Waiting() int { return s.Pages.Waiting() }

// NextJob returns the page that has waited longest. Waiting must be above 0.
func (s *Stage) NextJob(now time.Time) *wire.RenderJob {
	s.Clock.Set(now)
	p := s.Pages.Next()
	lease := s.Dispatcher.Message(p.Lease)
	lease.Cookie = nil // a Renderer gets only those that scripts may read
	return &wire.RenderJob{
		Lease: lease, Response: p.Served.Response, ContentType: p.Served.ContentType, FetchedAt: p.Served.FetchedAt,
		Cookies: p.Lease.Host.Domain.Jar.ForScripts(now, lease.Url), GiveUp: p.GiveUp,
	}
}

// Wants reports whether a job's page still needs its result. It does not after a pause, a stop or a handover.
func (s *Stage) Wants(job uint64) bool { return s.Pages.Page(job) != nil }

// TakeBack makes a job's page wait for another Renderer.
func (s *Stage) TakeBack(job uint64) {
	if p := s.Pages.Page(job); p != nil {
		s.Pages.TakeBack(p)
	}
}

// Finish takes a job's result, unless its page no longer needs one.
func (s *Stage) Finish(now time.Time, r *wire.Result) {
	if p := s.Pages.Page(r.Lease); p != nil {
		s.Clock.Set(now)
		s.Results.Rendered(p, r)
		s.Logins.Advance()
	}
}

// Request takes a subrequest. One of [Stage.Answers] follows, unless it is lost.
func (s *Stage) Request(now time.Time, request *wire.Subrequest) {
	s.Clock.Set(now)
	s.Subrequests.Receive(request)
}

// Review is [subrequests.Table.Review]. It must be called every so often for each Renderer.
func (s *Stage) Review(now time.Time, node string, wanted func(id uint64) bool) (open []uint64) {
	s.Clock.Set(now)
	return s.Subrequests.Review(node, wanted)
}

// Answers takes the answers to subrequests that are ready.
func (s *Stage) Answers() []subrequests.Answer { return s.Subrequests.TakeAnswers() }

// Close ends the stage for a partition that may no longer be fetched from, or is released.
func (s *Stage) Close(p *partition.State) {
	s.Subrequests.Close(p)
	s.Pages.Close(p)
}
