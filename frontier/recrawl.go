package frontier

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// interval is the time between visits at a level: the shortest, doubled that many times.
func (f *Frontier) interval(level int) time.Duration {
	interval, longest := f.cfg.Recrawl.MinInterval, f.cfg.Recrawl.MaxInterval
	for ; level > 0 && interval < longest; level-- {
		interval *= 2
	}
	return min(interval, longest)
}

func revisitable(d *finished) bool {
	return d.entry.Kind != model.KindTask && d.errorKind != model.ErrPrivate
}

// revisit compares a visit with the last, and queues the next: sooner after a change, else later.
func (f *Frontier) revisit(h *host, e *queue.Entry, r *wire.Result) model.Change {
	before := e.Extra()
	next := queue.More{Visits: before.Visits + 1, Status: int(r.Status), Priority: before.Priority}
	if before.Visits > 0 {
		next.Level = before.Level
	}
	change := compare(before, r)
	switch {
	case r.Status == 0 || r.Status >= 400 && change != model.Gone || model.Passing(model.ErrorKind(r.ErrorKind)):
		next.Status, next.Last = before.Status, before.Last // nothing was learnt of the page
	case r.Status < 300 || r.Status == http.StatusNotModified:
		next.Status, next.Last = http.StatusOK, encodeVisit(r.Visit)
	}
	switch {
	case before.Visits == 0:
	case change == model.Changed || change == model.New:
		next.Level = max(0, next.Level-1)
	case f.interval(next.Level) < f.cfg.Recrawl.MaxInterval:
		next.Level++
	}
	f.queueRevisit(h, e, next, f.now)
	return change
}

func compare(before queue.More, r *wire.Result) model.Change {
	existed := before.Status >= 200 && before.Status < 400
	switch missing := r.Status == http.StatusNotFound || r.Status == http.StatusGone; {
	case missing && before.Status != 0:
		return model.Gone
	case r.Status == 0 || r.Status >= 400 || model.Passing(model.ErrorKind(r.ErrorKind)):
		return ""
	case !existed:
		return model.New
	case r.Unchanged || r.Status >= 300 && int(r.Status) == before.Status:
		return model.Unchanged
	}
	return model.Changed
}

func (f *Frontier) queueRevisit(h *host, e *queue.Entry, more queue.More, from instant) {
	more.At = int64(from)
	next := queue.Entry{
		URL: e.URL, Seed: e.Seed, Parent: e.Parent, Depth: e.Depth, Kind: e.Kind,
		Flags: e.Flags & (queue.Seed | queue.SeedHop), More: &more,
	}
	h.shard.counts.Revisits++
	f.push(h, h.origin(urls.Split(e.URL).Origin), rankRevisit-rank(more.Level), &next)
}

func encodeVisit(v *wire.Visit) []byte {
	data, _ := proto.Marshal(v) // its only string is a digest in base 32
	return data
}

func lastVisit(e *queue.Entry) *wire.Visit {
	v := new(wire.Visit)
	if len(e.Last) == 0 || proto.Unmarshal(e.Last, v) != nil {
		return nil
	}
	return v
}
