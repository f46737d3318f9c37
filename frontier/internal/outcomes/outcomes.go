// Package outcomes ends visits: it writes each one's line of output and its record in the
// history, keeps the totals, and queues revisits and retries. Start with [Recorder.Conclude].
package outcomes

import (
	"encoding/json"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// maxTaskContent bounds the extracted content that a look-up by id gives; the output has all of it.
	maxTaskContent = 256 << 10
)

// Recorder gives URLs their outcomes. Its exported fields are set once, before use.
type Recorder struct {
	Node     string // this node's name
	Config   *settings.Config
	UserJars map[string]*cookies.Jar // the user's cookies, by registrable domain
	// SecretDigest is as in frontier.Options.
	SecretDigest func(*settings.Host) uint16

	Clock     *clock.Clock
	Scheduler *scheduler.Scheduler
	Admission *admission.Admission
	History   *history.History
	Commit    *commit.Builder
	Tally     *Tally
	Serials   *Serials // nil without uploads

	retried int64 // URLs that the last retry has queued
}

// Conclude gives e its outcome, and the hops that waited for it theirs.
func (c *Recorder) Conclude(h *partition.Host, e *queue.Entry, r *wire.Result) {
	if e.Requisite == model.GuessedFavicon && c.dropGuess(h, e, r) {
		return
	}
	for e.More != nil && len(e.Hops) > 0 {
		c.ConcludeHop(h, e)
	}
	if e.Paging != queue.NoPaging {
		e.Paging = c.judgeNextPage(h.Partition, e, r)
	}
	out, extra := c.outcome(e, r), e.Flags&queue.ExtraVisit != 0
	record := history.Record{
		Entry: *e, Status: int(r.Status), At: out.FetchedAt.UnixNano(), Node: c.Node,
		ErrorKind: out.ErrorKind, Error: r.Error, Scheduled: extra || e.Extra().Visits > 0,
	}
	c.count(h, e, &record)
	if r.NoText && r.Status/100 == 2 && r.Location == "" && e.Extra().Visits == 0 && !extra && !record.Failed() {
		h.Partition.Counts.NoText++
	}
	if r.NeedsBrowser && e.Extra().Visits == 0 && !extra {
		h.Partition.Counts.Rendering.Missed++
	}
	h.Partition.Counts.Skipped.Actions += int64(r.Rendering.GetActions())
	if r.Selectors != nil {
		c.countSelectors(h.Partition, r.Selectors.Counts(), &record.Entry)
	}
	countRendering(&h.Partition.Counts.Rendering, r.Rendering)
	c.Tally.count(h.Partition, c.Node)
	if c.Serials != nil {
		c.number(h.Partition, &record)
	}
	compared := c.compares() && !extra && record.Revisitable()
	if compared {
		out.Change = c.revisit(h, e, r, &record)
	} else if record.Revisitable() && !record.Scheduled {
		h.Partition.Unscheduled = true
	}
	if e.Kind == model.KindTask {
		record.Outcome = taskOutcome(out, r.Extracted)
	} else if r.Visit != nil && !compared {
		record.Entry.Extend().Last = encodeVisit(r.Visit)
	}
	c.History.Add(h.Partition, c.fingerprint(h, e), &record)

	if record.Failed() {
		c.History.AddLatest(h.Partition, c.fingerprint(h, e), out)
	}
	c.Commit.Output(storage.Record{
		Outcome: out, Line: true, Extracted: r.Extracted,
		WARC: r.Warc, Spool: r.Spool, ResponseLength: r.ResponseLength, CDXJ: r.Cdxj, Capture: r.Capture,
	})
}

// ConcludeHop gives the oldest of e's Hops its outcome.
func (c *Recorder) ConcludeHop(h *partition.Host, e *queue.Entry) {
	hop, r := queue.DecodeHop(e.Hops[0])
	e.Hops = e.Hops[1:]
	c.Conclude(h, &hop, r)
}

// DequeueIfKeptOut sets an entry aside, without an outcome, if the rules now keep it out, and reports whether it did.
func (c *Recorder) DequeueIfKeptOut(h *partition.Host, e *queue.Entry) bool {
	why := c.Admission.JudgeQueued(h.Partition, e)
	if why == scope.None {
		return false
	}
	for e.More != nil && len(e.Hops) > 0 {
		c.ConcludeHop(h, e) // those redirects were fetched
	}
	c.Admission.Dequeue(h.Partition, e, why)
	c.Commit.Touch(h)
	return true
}

func (c *Recorder) fingerprint(h *partition.Host, e *queue.Entry) uint64 {
	return c.Admission.Of(h.Partition).Fingerprint(e)
}

func (c *Recorder) outcome(e *queue.Entry, r *wire.Result) model.Outcome {
	out := model.Outcome{
		URL: e.URL, Status: int(r.Status), FetchedAt: time.Unix(0, r.FetchedAt).UTC(), Depth: e.Depth, Seed: e.Seed,
		Node: c.Node, Error: r.Error, ErrorKind: model.ErrorKind(r.ErrorKind), Truncated: r.Truncated,
		Parent: e.Parent, Location: r.Location, ContentType: r.ContentType, Size: r.Size,
		ElapsedMS: time.Duration(r.Elapsed).Milliseconds(), Title: r.Title,
	}
	if r.FetchedAt == 0 {
		out.FetchedAt = c.Clock.Time(c.Clock.Now()).UTC()
	}
	if given := r.Rendering; given != nil {
		out.Rendered, out.SubrequestProblem = given.Rendered, given.FirstProblem
		out.SubrequestsRefused, out.SubrequestsFailed = int(given.Refused), int(given.Failed)
	}
	if e.Kind != model.KindPage {
		out.Kind, out.Requisite = e.Kind.String(), e.Requisite.String()
	}
	if r.Visit != nil || c.compares() {
		out.Digest, out.Visit = r.Visit.GetDigest(), e.Extra().Visits+1
	}
	if e.Kind == model.KindTask {
		var task model.Task
		_ = json.Unmarshal(e.Payload, &task) // the Worker has reported a task that it could not read
		out.Task, out.Data = e.TaskID, task.Data
	}
	return out
}

func taskOutcome(out model.Outcome, extracted []byte) []byte {
	if len(extracted) > 0 && len(extracted) <= maxTaskContent {
		_ = json.Unmarshal(extracted, &out.Content) // the look-up then lacks the content
	}
	text, _ := json.Marshal(out) // Data came from JSON, and nothing else can fail
	return text
}

func (c *Recorder) count(h *partition.Host, e *queue.Entry, record *history.Record) {
	counts := &h.Partition.Counts
	if e.Extra().Visits > 0 {
		counts.Revisits--
	} else {
		counts.Queued--
	}
	if e.Kind == model.KindTask {
		counts.Tasks.Queued--
	}
	if before := e.Extra(); !record.Withheld() || before.Visits == 0 || before.Status != 0 { // a URL that is still forbidden counts once
		record.Count(counts, 1)
		c.countRefusal(h, record, 1)
	}
	c.countFailure(h, e, record.Failed())
	if e.Cost() > 0 && !record.Withheld() {
		c.Scheduler.Spend(h, 1)
	}
}

// countFailure keeps the host's Errors, in which a URL counts once for as long as its latest visit has failed.
func (c *Recorder) countFailure(h *partition.Host, e *queue.Entry, failed bool) {
	counted := e.Flags&queue.CountedFailed != 0
	if p := c.Admission.Of(h.Partition); e.Extra().Visits > 0 || e.Flags&queue.ExtraVisit != 0 {
		if sinceRetry, known := p.CountsAsFailed(e); known {
			counted = sinceRetry
			p.SetCountsAsFailed(e, failed)
		}
	}
	switch {
	case failed && !counted:
		h.Errors++
	case counted && !failed:
		h.Errors--
		c.limitDenied(h)
	}
}

// countSelectors counts a URL's rows once, as the export has them: not at a revisit, and at a retry only if
// the URL gave none before. It notes that in e, the entry of the URL's record.
func (c *Recorder) countSelectors(s *partition.State, page []status.SelectorCounts, e *queue.Entry) {
	isRepeat := e.RowsCounted || e.Extra().Visits > 0
	for i := range page {
		if isRepeat {
			page[i].Rows, page[i].Dropped = 0, 0
		} else if page[i].Rows+page[i].Dropped > 0 {
			e.RowsCounted = true
		}
	}
	s.Selectors.Add(page)
	c.Commit.TouchPartition(s)
}

func countRendering(counts *status.RenderCounts, r *wire.Rendering) {
	if !r.GetRendered() {
		return
	}
	counts.Pages++
	counts.Refused += int64(r.Refused)
	counts.Failed += int64(r.Failed)
	if r.Refused+r.Failed > 0 {
		counts.Incomplete++
	}
	if r.Unsettled {
		counts.Unsettled++
	}
}
