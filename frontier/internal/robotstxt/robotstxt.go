// Package robotstxt gets each origin's robots.txt through the queues, as politely as any page.
//
// The file may redirect to a host on another node. So each hop is an entry in the queue of
// its own host, whose Parent names the origin that waits, and the last answer travels back
// to that origin as an entry with the flag queue.Answer. Start with [Requests.Ask].
package robotstxt

import (
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/outbox"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// MaxHops is how many redirects robots.txt is followed through. RFC 9309 asks for
// five at least, and lets a longer chain count as no file.
const MaxHops = 10

// Requests asks for robots.txt files and takes their answers. Their state is in each origin's Robots.
type Requests struct {
	Config    *settings.Config
	Token     string // the crawler's name in robots.txt
	Clock     *clock.Clock
	Table     *partition.Table
	Scheduler *scheduler.Scheduler
	Outbox    *outbox.Outbox
	Commit    *commit.Builder
}

// Needed reports whether o's file must be fetched before its next URL.
func (q *Requests) Needed(h *partition.Host, o *partition.Origin) bool {
	if !h.ObeysRobots() {
		return false
	}
	// A file serves one URL at least, or a delay longer than its life would stop the host.
	return o.Robots.ReadAt == 0 || (o.Robots.Used || o.Robots.UsedBySubrequest) && q.Clock.Now() >= o.Robots.ReadAt.Add(q.Config.Politeness.RobotsTTL)
}

// Ask queues the request for o's file.
func (q *Requests) Ask(h *partition.Host, o *partition.Origin) {
	o.Robots.AskedAt = q.Clock.Now()
	e := queue.Entry{URL: o.Name + "/robots.txt", Parent: o.Name, Kind: model.KindRobots}
	if o.Health.Parked() {
		e.Extend().Tries = q.Config.Fetch.Retries // a probe is one request
	}
	q.Scheduler.Push(h, o, partition.RankRobots, &e)
}

// Finish takes the result of one hop.
func (q *Requests) Finish(l *partition.Lease, r *wire.Result) {
	h, o, e := l.Host, l.Origin, &l.Entry
	q.Commit.Archive(r)
	more, final := e.Extend(), r.Location == ""
	switch {
	case scheduler.Retryable(o, r) || model.ErrorKind(r.ErrorKind) == model.ErrDecode:
		more.Tries++
		o.Health.FailedTries++
		o.Health.LastError = "robots.txt: " + scheduler.Describe(r)
		q.Scheduler.BackOff(h, more.Tries, r)
		if more.Tries <= q.Config.Fetch.Retries {
			h.Partition.Counts.Retries++
			q.Scheduler.Push(h, o, partition.RankRobots, e)
			return
		}
		r = &wire.Result{ErrorKind: string(model.ErrGivenUp), Error: scheduler.Describe(r)}
	case r.Location != "" && more.Level < MaxHops:
		q.send(h.Partition, &queue.Entry{URL: r.Location, Parent: e.Parent, Kind: model.KindRobots, More: &queue.More{Level: more.Level + 1}})
		return
	case r.Status == 0:
		r = &wire.Result{ErrorKind: r.ErrorKind, Error: r.Error}
	case r.Status < 300:
		r = &wire.Result{Status: r.Status, Robots: r.Robots}
	default:
		r = &wire.Result{Status: r.Status}
	}
	if final && r.Status != 0 && e.Parent != o.Name && e.URL == o.Name+"/robots.txt" {
		q.apply(h, o, r) // as when http redirects to https: one request serves both origins
	}
	q.answer(h, e, r)
}

// Refuse ends a hop that a blocked host may not be sent.
func (q *Requests) Refuse(h *partition.Host, e *queue.Entry) {
	if own := h.FindOrigin(e.Parent); own != nil {
		own.Robots.AskedAt = 0 // the origin asks again once its host is unblocked
		return
	}
	q.answer(h, e, &wire.Result{ErrorKind: string(model.ErrGivenUp), Error: "it redirects to " + h.Name + ", which is blocked"})
}

// answer tells the origin that waits for e how e ended.
func (q *Requests) answer(h *partition.Host, e *queue.Entry, r *wire.Result) {
	payload, _ := proto.Marshal(r) // its strings have crossed in a message already
	q.send(h.Partition, &queue.Entry{URL: e.Parent + "/", Kind: model.KindRobots, Flags: queue.Answer, More: &queue.More{Payload: payload}})
}

func (q *Requests) send(from *partition.State, e *queue.Entry) {
	if to := q.Table.Direct(from, e.Partition()); to != nil {
		q.Receive(to, e)
	} else {
		q.Outbox.Push(from, e)
	}
}

// Receive takes a hop, or an answer, in the partition of its URL.
func (q *Requests) Receive(s *partition.State, e *queue.Entry) {
	u := urls.Split(e.URL)
	if !s.Knows(u.Host) {
		q.Scheduler.AwaitHost(s, e)
		return
	}
	h := q.Scheduler.Host(s, u.Host)
	o := h.Origin(u.Origin)
	if e.Flags&queue.Answer == 0 {
		q.Scheduler.Push(h, o, partition.RankRobots, e)
		return
	}
	r := new(wire.Result)
	if err := proto.Unmarshal(e.Payload, r); err != nil || r.Status == 0 && !q.Needed(h, o) {
		return
	}
	o.Robots.AskedAt = 0
	switch kind := model.ErrorKind(r.ErrorKind); {
	case r.Status != 0:
		q.apply(h, o, r)
	case kind == model.ErrGivenUp || o.Health.Answers > 0 && kind != model.ErrPrivate:
		o.Health.LastError = "robots.txt: " + r.Error
		q.Scheduler.Park(o)
	default:
		o.Health.LastError = r.Error
		q.Scheduler.FailOrigin(o, kind, r.Error)
	}
	q.Commit.Touch(h)
	q.Scheduler.Update(h)
}

// apply makes the file in r, or the lack of one, the origin's rules.
func (q *Requests) apply(h *partition.Host, o *partition.Origin, r *wire.Result) {
	file := partition.Robots{ReadAt: q.Clock.Now()}
	if len(r.Robots) > 0 {
		file.Rules = robots.Parse(r.Robots, q.Token)
		file.CrawlDelay, file.Stored = file.Rules.CrawlDelay, true
		q.Commit.Put(h.Partition, partition.RobotsKey(o.Name), r.Robots)
	} else if o.Robots.Stored {
		q.Commit.Delete(h.Partition, partition.RobotsKey(o.Name))
	}
	o.Robots = file
	if o.Health.Failures < scheduler.ParkAfter {
		o.Health.ParkedAt = 0 // it was parked for its robots.txt, not for its pages
	}
	o.Health.ProbeAt, o.Health.FailedTries = 0, 0
	q.Scheduler.StartDelay(h) // the Crawl-delay counts from this answer
	q.Commit.Touch(h)
}
