package admission

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// turnedAway is what the rules keep out of one partition, on disk, so that it can come
// back when they change. It has links that were never queued, and URLs that were taken
// out of their queues. Each entry's Verdict says which, and by what rule.
//
// Invariant: the partition's Skipped counts include each entry's Verdict once. So
// entries go in only through keep, and out only through Reconsider.
type turnedAway struct {
	lane         queue.Buffered
	links        int64 // the entries that were never queued; limits.remembered_links bounds them
	destinations destinations
}

// An entry's Verdict is a scope.Refusal, and this bit if the entry had been queued.
// scope.None marks a link that was queued as a link check, and may yet be crawled in full.
const dequeued uint8 = 1 << 4

func refusalOf(e *queue.Entry) scope.Refusal { return scope.Refusal(e.Verdict &^ dequeued) }

// turnedAwayMark is the member of the seen set that says that a link has been remembered.
// It differs from the URL's own fingerprint only in its lowest bits, so both lie in one
// line of the processor's cache. A link that lies too deep has a mark of its own, or it
// would hide a shorter way to its URL.
func turnedAwayMark(n name, kind model.Kind, tooDeep bool) uint64 {
	variant := 2 + 2*uint64(kind)
	if tooDeep {
		variant++
	}
	return n.keyed ^ variant
}

func (p *Partition) wasTurnedAway(n name, kind model.Kind) bool {
	return p.turnedAway.links > 0 && (p.seen.keyed.Has(turnedAwayMark(n, kind, false)) || p.seen.keyed.Has(turnedAwayMark(n, kind, true)))
}

// turnAway remembers a link that is not followed, unless that has been done before. It changes e.
func (a *Admission) turnAway(p *Partition, e *queue.Entry, n name, u urls.Parts, why scope.Refusal) {
	s, tooDeep := p.state, a.rules.TooDeep(e.Kind, e.Depth)
	switch {
	case why == scope.Known:
		return
	case why == scope.TooLong || e.Flags&queue.ExtraVisit != 0:
		a.count(s, why, 1)
		return
	case p.seen.keyed.Has(turnedAwayMark(n, e.Kind, false)) || tooDeep && p.seen.keyed.Has(turnedAwayMark(n, e.Kind, true)):
		return
	case a.remembered >= a.cfg.Limits.RememberedLinks:
		s.Counts.ForgottenLinks++
		a.count(s, why, 1)
		return
	}
	p.seen.keyed.Add(turnedAwayMark(n, e.Kind, tooDeep))
	e.Verdict = uint8(why)
	if e.More != nil {
		e.Extend().Hops = nil // those get their outcomes from the entry that e is a copy of
	}
	a.keep(p, e, u)
}

// keep stores and counts an entry whose Verdict is set.
func (a *Admission) keep(p *Partition, e *queue.Entry, u urls.Parts) {
	a.commit.Grow(p.state, p.turnedAway.lane.Push(e))
	a.countVerdict(p, e, 1)
	// Counting /shop/?add-to-cart=1 for its folder would suggest that the shop's pages were skipped.
	if why := refusalOf(e); e.Verdict&dequeued == 0 && why != scope.None && why != scope.LogsOut && why != scope.AddsToCart {
		p.turnedAway.destinations.count(e, u)
	}
}

func (a *Admission) countVerdict(p *Partition, e *queue.Entry, n int64) {
	if e.Verdict&dequeued != 0 && !isHostLimit(refusalOf(e)) { // those limits take out only arrivals, which count as links
		p.state.Counts.Skipped.Dequeued += n
		return
	}
	p.turnedAway.links += n
	a.remembered += n
	a.count(p.state, refusalOf(e), n)
}

// count adds n links that are not followed.
func (a *Admission) count(s *partition.State, why scope.Refusal, n int64) {
	switch c, byKey := &s.Counts.Skipped, &s.Counts.SkippedByKey; why {
	case scope.Outside:
		c.Scope += n
	case scope.NotIncluded:
		c.Pattern += n
		byKey.Include += n
	case scope.Excluded:
		c.Pattern += n
		byKey.Exclude += n
	case scope.TooDeep:
		c.Depth += n
	case scope.TooLong:
		c.URLLength += n
	case scope.Repeats:
		c.SegmentRepeats += n
	case scope.QueryVariants:
		c.QueryVariants += n
		byKey.QueryVariants += n
	case scope.FilterVariants:
		c.QueryVariants += n
		byKey.FilterVariants += n
	case scope.Subdomains:
		c.Subdomains += n
	case scope.LogsOut, scope.AddsToCart:
		c.Actions += n
	}
	a.commit.TouchPartition(s)
}

func exemptAsQueued(e *queue.Entry) bool {
	return e.Flags&(queue.Seed|queue.Trusted|queue.Delayed|queue.HopsOnly) != 0 || e.Kind == model.KindTask || e.Kind == model.KindRobots
}

// Exempt reports whether no rule applies to a queued entry. A URL may have been given as a seed when it was already queued.
func (a *Admission) Exempt(s *partition.State, e *queue.Entry) bool {
	return exemptAsQueued(e) || a.Of(s).IsSeed(e.URL)
}

// JudgeQueued says whether the rules, as they are now, keep out a URL that has been queued.
func (a *Admission) JudgeQueued(s *partition.State, e *queue.Entry) scope.Refusal {
	if exemptAsQueued(e) {
		return scope.None
	}
	p, u, why := a.Of(s), urls.Split(e.URL), scope.None
	if e.Kind == model.KindPage || e.Kind == model.KindCheck && !a.cfg.Crawl.CheckLinks {
		why = a.covers(p, e, u)
	}
	if why == scope.None {
		why = a.rules.Bounds(e.URL, u, e.Kind, e.Depth)
	}
	if why != scope.None && a.Exempt(s, e) {
		return scope.None
	}
	return why
}

// Dequeue keeps a URL that has been taken from its queue, and has no Hops, until the rules let it back.
func (a *Admission) Dequeue(s *partition.State, e *queue.Entry, why scope.Refusal) {
	if e.Extra().Visits > 0 {
		a.scheduler.DropRevisit(s)
	} else {
		s.Counts.Queued--
	}
	e.Verdict = uint8(why) | dequeued
	a.keep(a.Of(s), e, urls.Split(e.URL))
	if why == scope.Excluded {
		a.effect.Excluded++
	}
}

// TurnedAwayLen counts the partition's turned-away entries.
func (p *Partition) TurnedAwayLen() int64 { return p.turnedAway.lane.Len() }

// Reconsider queues an entry that was turned away if the rules now allow it, and else keeps it again.
func (a *Admission) Reconsider(s *partition.State, e *queue.Entry) {
	p, wasQueued, byHostLimit := a.Of(s), e.Verdict&dequeued != 0, isHostLimit(refusalOf(e))
	a.countVerdict(p, e, -1)
	a.commit.TouchPartition(s)
	e.Verdict = 0
	if !wasQueued {
		a.reconsiderLink(p, e)
	} else if a.queueOrKeep(p, e, byHostLimit) {
		a.effect.Queued++
	}
}

func (a *Admission) reconsiderLink(p *Partition, e *queue.Entry) {
	n, u, judged := p.seen.name(textOf(e)), urls.Split(e.URL), *e
	if p.seen.has(markOf(e), n) {
		return // it has been queued by another way
	}
	if p.mayHaveOnDisk() {
		a.postponeReconsidering(p, e)
		return
	}
	why := a.Judge(p.state, &judged, u)
	if why == scope.None && a.enqueue(p, &judged, n, u) {
		a.effect.Queued++
	}
	if why != scope.Known && (why != scope.None || judged.Kind == model.KindCheck) {
		e.Verdict = uint8(why)
		a.keep(p, e, u)
	}
}

// TurnedAwayLink is what is stored of a link or URL that a rule keeps out.
type TurnedAwayLink struct {
	Parent   string
	Refusal  scope.Refusal
	Dequeued bool // it had been queued
}

// FindTurnedAway returns a function that looks for url among a partition's turned-away
// entries, or gives nil. It may run on any goroutine, once every change so far is on disk.
func (p *Partition) FindTurnedAway(url string) func(storage.Reader) (*TurnedAwayLink, error) {
	each, id := p.turnedAway.lane.Lane().Snapshot(), p.state.ID
	return func(store storage.Reader) (found *TurnedAwayLink, err error) {
		err = each(store, id, []byte{partition.KeyTurnedAway}, func(e *queue.Entry) {
			if e.URL == url && (found == nil || !found.Dequeued) {
				found = &TurnedAwayLink{Parent: e.Parent, Refusal: refusalOf(e), Dequeued: e.Verdict&dequeued != 0}
			}
		})
		return found, err
	}
}
