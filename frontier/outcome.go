package frontier

import (
	"encoding/json"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	recentErrors = 20
	// maxTaskContent bounds the extracted content that a look-up by id gives; the output has all of it.
	maxTaskContent = 256 << 10
)

// conclude gives e its outcome, and the redirects that waited for it theirs.
func (f *Frontier) conclude(h *host, e *queue.Entry, r *wire.Result) {
	for e.More != nil && len(e.Held) > 0 {
		f.concludeHeld(h, e)
	}
	out := f.outcome(e, r)
	done := finished{
		entry: *e, status: int(r.Status), at: r.FetchedAt, node: f.opts.Node,
		errorKind: out.ErrorKind, error: r.Error, scheduled: e.Flags&queue.Single != 0 || e.Extra().Visits > 0,
	}
	f.count(h, e, &done)
	if f.cfg.Recrawl.Enabled && e.Flags&queue.Single == 0 && revisitable(&done) {
		out.Change, done.scheduled = f.revisit(h, e, r), true
	} else if revisitable(&done) && !done.scheduled {
		h.shard.unscheduled = true
	}
	if e.Kind == model.KindTask {
		done.outcome = taskOutcome(out, r.Extracted)
	} else if r.Visit != nil {
		done.entry.Extend().Last = encodeVisit(r.Visit)
	}
	f.remember(h.shard, &done)

	if done.failed() {
		f.recent = append(f.recent[max(0, len(f.recent)+1-recentErrors):], out)
	}
	f.emit(storage.Record{
		Outcome: out, Line: true, Extracted: r.Extracted,
		WARC: r.Warc, Spool: r.Spool, ResponseLength: r.ResponseLength, CDXJ: r.Cdxj,
	})
}

func (f *Frontier) outcome(e *queue.Entry, r *wire.Result) model.Outcome {
	out := model.Outcome{
		URL: e.URL, Status: int(r.Status), FetchedAt: time.Unix(0, r.FetchedAt).UTC(), Depth: e.Depth, Seed: e.Seed,
		Node: f.opts.Node, Error: r.Error, ErrorKind: model.ErrorKind(r.ErrorKind), Truncated: r.Truncated,
		Parent: e.Parent, Location: r.Location, ContentType: r.ContentType, Size: r.Size,
		ElapsedMS: time.Duration(r.Elapsed).Milliseconds(), Title: r.Title,
	}
	if r.FetchedAt == 0 {
		out.FetchedAt = f.time(f.now).UTC()
	}
	if e.Kind != model.KindPage {
		out.Kind = e.Kind.String()
	}
	if r.Visit != nil || f.cfg.Recrawl.Enabled {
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

// archive keeps an answer that is no URL's outcome: robots.txt, or a try that failed.
func (f *Frontier) archive(r *wire.Result) {
	if len(r.Warc) > 0 || r.Spool != "" {
		f.emit(storage.Record{WARC: r.Warc, Spool: r.Spool, ResponseLength: r.ResponseLength, CDXJ: r.Cdxj})
	}
}

func (f *Frontier) emit(r storage.Record) {
	const line = 400
	f.records = append(f.records, r)
	f.pending += line + len(r.Extracted) + len(r.WARC)
	if r.Spool != "" {
		f.pending += int(min(r.ResponseLength, maxPending))
	}
}

func (f *Frontier) count(h *host, e *queue.Entry, done *finished) {
	c := &h.shard.counts
	if e.Extra().Visits > 0 {
		c.Revisits--
	} else {
		c.Queued--
	}
	if e.Kind == model.KindTask {
		c.Tasks.Queued--
	}
	done.tally(c, 1)
	if done.failed() {
		h.errors++
	}
	if cost(e) > 0 && !done.withheld() {
		h.pages++
		h.shard.pages++
		f.spent++
	}
}
