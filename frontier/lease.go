package frontier

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// maxPending is how far fetching may run ahead of the commit, in bytes.
const maxPending = 16 << 20

// lease is an entry that a Worker has. It stays in its host's stored record until
// its outcome is in the same commit that removes it.
type lease struct {
	id     uint64
	entry  queue.Entry
	host   *host
	origin *origin
	cost   int64
	behind int    // its origin's failures in a row when it was given
	ticket uint64 // for an armed task: the flush that holds its sent mark
}

// Next returns a lease that may be fetched at once, or nil if there is none yet.
func (f *Frontier) Next(now time.Time) *wire.Lease {
	f.tick(now)
	if l := f.nextArmed(); l != nil {
		return f.message(l)
	}
	for len(f.due) > 0 && f.due[0].wake <= f.now && f.reading < maxReads && !f.Full() {
		h := f.due[0]
		l := f.serve(h)
		f.schedule(h)
		f.checkBudget()
		if l != nil {
			return f.message(l)
		}
	}
	return nil
}

// Full reports that Next gives nothing until the next Flush.
func (f *Frontier) Full() bool { return f.pending >= maxPending }

// serve takes one step for a host that is due: a lease, an outcome that needs no
// request, a read, or a later turn.
func (f *Frontier) serve(h *host) *lease {
	t := f.turn(h)
	if t.at > f.now || !f.ready(h, t) {
		return nil
	}
	o := t.origin
	f.touch(h)
	if t.lane != nil {
		e, due := f.pop(t.lane)
		if !due {
			return nil
		}
		f.prefetch(h, o, t.lane)
		if e.Kind == model.KindRobots && h.blocked {
			f.refuseRobots(h, &e)
			return nil
		}
		if e.Kind == model.KindRobots {
			return f.lend(h, o, e)
		}
		o.revisited = t.lane.rank <= rankRevisit
		o.front = slices.Insert(o.front, 0, e)
	}
	if !f.condemned(o) && f.needsRobots(h, o) {
		f.askRobots(h, o)
		return nil
	}
	e := o.front[0]
	o.front = slices.Delete(o.front, 0, 1)
	if !o.robotsUsed && !f.condemned(o) {
		o.robotsUsed = true
		f.readSitemaps(h, o, &e)
	}
	if e.Kind == model.KindCheck && e.More == nil && h.shard.seen.Has(urls.FingerprintString(e.URL)) {
		h.shard.counts.Queued-- // it has since been queued in full, which checks it too
		return nil
	}
	f.fitBudget(h, &e)
	if cost(&e) > 0 && f.budget(h) <= 0 {
		o.front = slices.Insert(o.front, 0, e)
		return nil
	}
	if kind, text := f.refusal(h, o, &e); kind != "" {
		f.conclude(h, &e, &wire.Result{FetchedAt: int64(f.now), ErrorKind: string(kind), Error: text})
		return nil
	}
	l := f.lend(h, o, e)
	if sendsOnce(&e) {
		l.entry.Flags |= queue.Sent
		l.ticket = f.Ticket()
		f.armed = append(f.armed, l)
		return nil
	}
	return l
}

// pop takes a loaded lane's next entry, unless that turns out not to be due.
func (f *Frontier) pop(l *lane) (e queue.Entry, due bool) {
	if l.at != 0 {
		next := l.Peek()
		if l.at = instant(next.Extra().At); max(f.dueAt(l), l.at) > f.now {
			return e, false
		}
	}
	return l.Pop(), true
}

// refusal says why e ends without a request, if it does.
func (f *Frontier) refusal(h *host, o *origin, e *queue.Entry) (model.ErrorKind, string) {
	switch limit := f.cfg.Politeness.MaxCrawlDelay; {
	case e.Flags&queue.Sent != 0:
		return model.ErrAnswerLost, "the request may have been sent before a restart, and may not be repeated"
	case f.condemned(o):
		return o.verdict.kind, o.verdict.text
	case !h.obeysRobots():
	case o.crawlDelay > limit:
		return model.ErrLimit, fmt.Sprintf("its Crawl-delay of %v is over politeness.max_crawl_delay (%v)", o.crawlDelay, limit)
	case o.rules != nil && !o.rules.Allows(e.URL[len(o.name):]):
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

func (f *Frontier) lend(h *host, o *origin, e queue.Entry) *lease {
	f.nextLease++
	l := &lease{id: f.nextLease, entry: e, host: h, origin: o, cost: cost(&e), behind: o.failures}
	f.leases[l.id], o.taken = l, append(o.taken, l)
	h.leased++
	h.domain.users++
	h.shard.leased++
	h.reserved += l.cost
	f.reserved += l.cost
	h.readyAt = f.now.add(f.delay(h)) // spaces the starts where several may be open
	return l
}

func (f *Frontier) takeBack(l *lease) {
	h, o := l.host, l.origin
	delete(f.leases, l.id)
	o.taken = slices.DeleteFunc(o.taken, func(other *lease) bool { return other == l })
	h.leased--
	h.domain.users--
	h.shard.leased--
	h.reserved -= l.cost
	f.reserved -= l.cost
	f.touch(h)
}

// Secured reports that every flush up to ticket is on disk and on its followers.
func (f *Frontier) Secured(ticket uint64) { f.secured = ticket }

func (f *Frontier) nextArmed() *lease {
	for len(f.armed) > 0 && f.armed[0].ticket <= f.secured {
		l := f.armed[0]
		if f.armed = f.armed[1:]; !l.host.shard.released {
			return l
		}
	}
	return nil
}

// Disarm takes back the tasks that wait for their sent mark, where only says so.
// A drain calls it, since it will not ask for them.
func (f *Frontier) Disarm(now time.Time, only func(model.Partition) bool) {
	f.armed = slices.DeleteFunc(f.armed, func(l *lease) bool {
		if !only(l.host.shard.id) {
			return false
		}
		f.Finish(now, &wire.Result{Lease: l.id, Cancelled: true, Unsent: true})
		return true
	})
}

func (f *Frontier) message(l *lease) *wire.Lease {
	e, s := &l.entry, l.host.shard
	m := &wire.Lease{
		Id: l.id, Partition: uint32(s.id), Epoch: s.epoch, Url: e.URL, Kind: uint32(e.Kind), Depth: uint32(e.Depth),
		AllowPrivate: s.seen.Has(scope.Private.Of(l.host.name)),
		SeedOrigin:   s.seen.Has(scope.Origin.Of(l.origin.name)),
		Seed:         e.Flags&(queue.Seed|queue.SeedHop) != 0 || s.seen.Has(scope.Listed.Of(e.URL)),
	}
	if f.mayBePage(s, e) {
		m.Kind = uint32(model.KindPage)
	}
	if jar := l.host.domain.jar; jar != nil {
		m.Cookie = jar.Header(f.time(f.now), e.URL)
	}
	if e.More != nil {
		m.Task, m.Last = e.Payload, lastVisit(e)
	}
	return m
}

// mayBePage reports whether a requisite is read as a page. A link to it may be found
// before or after its one request, so that goes by the scope alone.
func (f *Frontier) mayBePage(s *Shard, e *queue.Entry) bool {
	return e.Kind == model.KindRequisite && e.Flags&queue.Nested == 0 && f.rules.Covers(&s.seen, e.URL, urls.Split(e.URL)) == scope.None
}

// fingerprint names an entry in the seen set and among the finished.
func fingerprint(e *queue.Entry) uint64 {
	switch e.Kind {
	case model.KindTask:
		return scope.Task.Of(e.TaskID)
	case model.KindCheck:
		return scope.Checked.Of(e.URL) // so that it can still be crawled if the scope grows
	}
	return urls.FingerprintString(e.URL)
}
