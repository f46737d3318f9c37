// Package dispatch turns the scheduler's turns into leases for Workers. It makes the last
// checks before a request: robots.txt, the page budget, and that a task which may not be
// repeated is marked as sent. Start with [Dispatcher.Next].
package dispatch

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/admission"
	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/logingate"
	"github.com/troupe-crawler/troupe/frontier/internal/outcomes"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/renderqueue"
	"github.com/troupe-crawler/troupe/frontier/internal/robotstxt"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/subrequests"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxReads bounds the reads of the store that are open at once.
const maxReads = 256

// Dispatcher gives out leases. Its exported fields are set once, before use.
type Dispatcher struct {
	MaxCrawlDelay time.Duration
	Retries       int  // fetch.retries
	Requisites    bool // crawl.requisites
	Clock         *clock.Clock
	Scheduler     *scheduler.Scheduler
	Cache         *cache.Cache
	Admission     *admission.Admission
	Robots        *robotstxt.Requests
	Outcomes      *outcomes.Recorder
	Commit        *commit.Builder
	Reads         *reads.Queue
	RenderQueue   *renderqueue.Queue
	Subrequests   *subrequests.Table
	Logins        *logingate.Gate // nil without a [[login]]

	// awaiting holds the tasks that may not be repeated and the forms of logins, oldest first. Invariant: such a
	// request is given out only once the commit that marks it as sent is replicated, so no
	// crash or failover sends it twice.
	awaiting   []awaitingCommit
	replicated uint64 // the last commit that is on disk and on every follower
}

type awaitingCommit struct {
	lease  *partition.Lease
	commit uint64
}

// Next returns a lease that may be fetched at once, or nil if there is none yet.
func (d *Dispatcher) Next() *wire.Lease {
	if l := d.nextCommitted(); l != nil {
		return d.Message(l)
	}
	for d.Reads.Open() < maxReads && !d.Commit.Full() {
		h := d.Scheduler.Due()
		if h == nil {
			break
		}
		l := d.serve(h)
		d.Scheduler.Update(h)
		d.Scheduler.CheckBudget()
		if l != nil {
			return d.Message(l)
		}
	}
	if l := d.nextCommitted(); l != nil { // for a caller that commits nothing
		return d.Message(l)
	}
	return nil
}

// WakeAt is when Next may next have a lease, or the zero time if only an event can bring one.
func (d *Dispatcher) WakeAt() time.Time {
	at := d.Scheduler.WakeAt()
	if at == clock.Never || d.Reads.Open() >= maxReads {
		return time.Time{}
	}
	return d.Clock.Time(at)
}

// serve takes one step for a host that is due: a lease, an outcome that needs no
// request, a read, or a later turn.
func (d *Dispatcher) serve(h *partition.Host) *partition.Lease {
	t := d.Scheduler.Turn(h)
	if t.At > d.Clock.Now() || !d.Cache.Ready(h, t) {
		return nil
	}
	o := t.Origin
	if t.Login {
		d.Commit.Touch(h)
		return d.serveLogin(h, o)
	}
	if d.Logins != nil && !t.Subrequest && o.RobotsLane() == nil && d.Logins.Holds(h, o) {
		return nil
	}
	if h.Render.Expected && !t.Subrequest && o.RobotsLane() == nil && d.RenderQueue.HoldIfFull(h) {
		return nil
	}
	d.Commit.Touch(h)
	if t.Subrequest {
		return d.serveSubrequest(h, o)
	}
	if t.Lane != nil {
		e, due := d.Scheduler.Pop(t.Lane)
		if !due {
			return nil
		}
		d.Cache.Prefetch(h, o, t.Lane)
		if e.Kind == model.KindRobots && h.Blocked {
			d.Robots.Refuse(h, &e)
			return nil
		}
		if e.Kind == model.KindRobots {
			return d.Scheduler.OpenLease(h, o, e)
		}
		if e.Flags&queue.Delayed != 0 {
			e.Flags &^= queue.Delayed
			h.Partition.Counts.Queued--
			d.Admission.Send(h.Partition, &e)
			return nil
		}
		o.RevisitedLast = t.Lane.Rank <= partition.RankRevisit
		o.PushFront(e)
	}
	return d.serveFront(h, o)
}

// serveFront is serve for the first entry of an origin's Front.
func (d *Dispatcher) serveFront(h *partition.Host, o *partition.Origin) *partition.Lease {
	if o.Front[0].Flags&queue.HopsOnly != 0 {
		d.concludeHops(h, o)
		return nil
	}
	// This comes before robots.txt, so that a host whose URLs are all kept out gets no request.
	if d.Outcomes.DequeueIfKeptOut(h, &o.Front[0]) {
		o.PopFront()
		return nil
	}
	failed := o.Health.Failed(d.Clock.Now())
	if !failed && d.Robots.Needed(h, o) {
		d.Robots.Ask(h, o)
		return nil
	}
	e := o.PopFront()
	if !failed && !o.Robots.Used {
		o.Robots.Used = true
		d.Admission.FollowSitemaps(h.Partition, o, &e)
	}
	if (e.Kind == model.KindCheck || e.Requisite == model.GuessedFavicon) && e.More == nil && d.Admission.Of(h.Partition).SeenPage(e.URL) {
		h.Partition.Counts.Queued-- // the URL has since been queued in full, which checks it too
		return nil
	}
	if !d.fitBudget(h, &e) {
		o.PushFront(e)
		return nil
	}
	if kind, text := d.refusal(h, o, &e); kind != "" {
		d.Outcomes.Conclude(h, &e, &wire.Result{FetchedAt: int64(d.Clock.Now()), ErrorKind: string(kind), Error: text})
		return nil
	}
	l := d.Scheduler.OpenLease(h, o, e)
	if h.Render.Expected {
		d.RenderQueue.Expect(l)
	}
	if sendsOnce(&e) {
		l.Entry.Flags |= queue.Sent
		d.awaiting = append(d.awaiting, awaitingCommit{l, d.Commit.Number()})
		return nil
	}
	return l
}

// concludeHops gives the hops of the first entry of Front their outcomes, as far as the page budget allows.
func (d *Dispatcher) concludeHops(h *partition.Host, o *partition.Origin) {
	e := o.PopFront()
	for len(e.Hops) > 0 && d.Scheduler.PagesLeft(h) > 0 {
		d.Outcomes.ConcludeHop(h, &e)
	}
	if len(e.Hops) > 0 {
		o.PushFront(e)
	}
}

// fitBudget concludes e's waiting hops until the rest fits the page budget, and reports whether it does.
func (d *Dispatcher) fitBudget(h *partition.Host, e *queue.Entry) bool {
	for left := d.Scheduler.PagesLeft(h); left > 0; left = d.Scheduler.PagesLeft(h) {
		if e.Cost() <= left {
			return true
		}
		d.Outcomes.ConcludeHop(h, e)
	}
	return e.Cost() == 0
}

// refusal says why e ends without a request, if it does.
func (d *Dispatcher) refusal(h *partition.Host, o *partition.Origin, e *queue.Entry) (model.ErrorKind, string) {
	switch file := &o.Robots; {
	case e.Flags&queue.Sent != 0:
		return model.ErrAnswerLost, "the request may have been sent before a restart, and may not be repeated"
	case o.Health.Failed(d.Clock.Now()):
		return o.Health.Failure.Kind, o.Health.Failure.Text
	case !h.ObeysRobots():
	case file.CrawlDelay > d.MaxCrawlDelay:
		return model.ErrLimit, fmt.Sprintf("its Crawl-delay of %v is over politeness.max_crawl_delay (%v)", file.CrawlDelay, d.MaxCrawlDelay)
	case file.Rules != nil && !file.Rules.Allows(urls.WithoutRoute(e.URL[len(o.Name):])):
		return model.ErrRobots, "robots.txt forbids it"
	}
	return "", ""
}

func sendsOnce(e *queue.Entry) bool {
	if e.Kind != model.KindTask {
		return false
	}
	var task model.Task
	return json.Unmarshal(e.Payload, &task) != nil || model.SendOnce(&task)
}

// Replicated notes that every commit up to number is on disk and on its followers.
func (d *Dispatcher) Replicated(number uint64) { d.replicated = number }

func (d *Dispatcher) nextCommitted() *partition.Lease {
	for len(d.awaiting) > 0 && d.awaiting[0].commit <= d.replicated {
		l := d.awaiting[0].lease
		d.awaiting = d.awaiting[1:]
		if !l.Host.Partition.Released {
			return l
		}
	}
	return nil
}

// TakeUnsent returns the ids of the leases that await their commit in the chosen
// partitions. They will not be given out, so the caller must finish them.
func (d *Dispatcher) TakeUnsent(chosen func(model.Partition) bool) (ids []uint64) {
	d.awaiting = slices.DeleteFunc(d.awaiting, func(a awaitingCommit) bool {
		taken := chosen(a.lease.Host.Partition.ID)
		if taken {
			ids = append(ids, a.lease.ID)
		}
		return taken
	})
	return ids
}

// Message is what a Worker needs to know of a lease.
func (d *Dispatcher) Message(l *partition.Lease) *wire.Lease {
	if l.Subrequest != nil {
		return d.subrequestMessage(l)
	}
	e, s := &l.Entry, l.Host.Partition
	known := d.Admission.Of(s)
	m := &wire.Lease{
		Id: l.ID, Partition: uint32(s.ID), Epoch: s.Epoch, Url: e.URL, Kind: uint32(e.Kind), Depth: uint32(e.Depth),
		LastTry:      d.Retries == 0,
		Slow:         l.Host.Slow,
		AllowPrivate: known.AllowsPrivate(l.Host.Name),
		SeedOrigin:   known.IsSeedOrigin(l.Origin.Name),
		Seed:         e.Flags&(queue.Seed|queue.SeedHop) != 0 || known.IsSitemap(e.URL),
	}
	if d.Admission.MayBePage(s, e) {
		m.Kind = uint32(model.KindPage)
	}
	if d.Requisites {
		m.Requisite, m.Referrer = uint32(e.Requisite), e.ReferringPage()
	}
	if jar := l.Host.Domain.Jar; jar != nil {
		m.Cookie = jar.Header(d.Clock.Time(d.Clock.Now()), e.URL)
	}
	if d.Logins != nil {
		d.Logins.Describe(l, m)
	}
	if e.More != nil {
		m.Task, m.Last, m.LastTry = e.Payload, wire.DecodeVisit(e.Last), e.Tries >= d.Retries
		m.ImportFolders = e.ImportFolders
	}
	if m.Last != nil && known.OriginalIsLost(e) { // the Worker then stores the body, even if it is unchanged
		m.Last.StoredAt, m.Last.Framing = 0, wire.Framing_FRAMING_UNKNOWN
	}
	if m.Last == nil && d.Scheduler.PassStart() != 0 && e.Kind != model.KindTask && e.Kind != model.KindRobots {
		m.Last = new(wire.Visit) // makes the Worker take a digest, for the next pass to compare with
	}
	return m
}
