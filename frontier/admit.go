package frontier

import (
	"encoding/json"
	"strings"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const (
	// maxOrigins bounds the ports of one host that links may add, since its record holds them all.
	maxOrigins = 100
	// maxSitemapNesting bounds indexes of indexes, which the protocol forbids and sites have anyway.
	maxSitemapNesting = 5
)

// follow queues the links and tasks that the page e brought.
func (f *Frontier) follow(from *Shard, e *queue.Entry, r *wire.Result) {
	if r.Nofollow {
		from.counts.Skipped.Nofollow++
	}
	// A site that answers every missing image with a page would otherwise lead on from one to the next.
	nested := e.Kind == model.KindRequisite && len(r.Links) > 0 && !strings.Contains(strings.ToLower(r.ContentType), "text/css")
	for link := range model.Links(r.Links).All() {
		if to := f.parts[link.Partition]; to != nil {
			f.warmer.Add(&to.seen, link.Fingerprint)
		}
	}
	f.warmer.Load()
	for link := range model.Links(r.Links).All() {
		if to := f.direct(from, link.Partition); to != nil && to.seen.Has(link.Fingerprint) && link.Kind != model.KindSitemap {
			continue
		}
		next := queue.Entry{URL: string(link.URL), Seed: e.Seed, Parent: e.URL, Depth: e.Depth + 1, Kind: link.Kind}
		if nested && link.Kind == model.KindRequisite {
			next.Flags = queue.Nested
		}
		if link.Kind == model.KindSitemap {
			level := nesting(e) + 1
			if level > maxSitemapNesting {
				from.counts.Skipped.Depth++
				continue
			}
			next.Depth, next.More = e.Depth, &queue.More{Level: level}
		}
		f.send(from, link.Partition, &next)
	}
	for _, payload := range r.Tasks {
		var task model.Task
		if json.Unmarshal(payload, &task) == nil {
			next := taskEntry(&task, payload)
			if task.ID == "" { // a bare URL is the same page as a link to it
				next = queue.Entry{URL: task.URL}
			}
			next.Seed, next.Parent, next.Depth, next.Flags = e.Seed, e.URL, e.Depth+1, queue.Asked
			f.send(from, urls.PartitionOf(urls.Split(task.URL).Host), &next)
		}
	}
}

// nesting is the number of sitemap indexes above e.
func nesting(e *queue.Entry) int {
	if e.More == nil || e.Visits > 0 {
		return 0
	}
	return e.Level
}

func taskEntry(task *model.Task, payload []byte) queue.Entry {
	return queue.Entry{
		URL: task.URL, Seed: task.URL, Kind: model.KindTask,
		More: &queue.More{Priority: task.Priority, TaskID: task.ID, Payload: payload},
	}
}

// direct returns partition p if from may add to it without the outbox.
func (f *Frontier) direct(from *Shard, p model.Partition) *Shard {
	if to := f.parts[p]; to == from || to != nil && to.gate.Direct && !to.gate.Frozen {
		return to
	}
	return nil
}

// send passes e to partition p, in the commit that found it.
func (f *Frontier) send(from *Shard, p model.Partition, e *queue.Entry) {
	if to := f.direct(from, p); to != nil {
		f.admit(to, e)
		return
	}
	if e.Kind != model.KindRobots && e.Flags&queue.SeedHop == 0 {
		if why := f.rules.Bounds(e.URL, urls.Split(e.URL), e.Kind, e.Depth); why != scope.None {
			f.skip(from, why)
			return
		}
	}
	f.pending += from.outbox.Push(e)
	f.touchShard(from)
}

// admit queues e in its own partition, unless it is known or kept out. It may be
// given the same entry again, since deliveries are repeated until acknowledged.
func (f *Frontier) admit(s *Shard, e *queue.Entry) bool {
	u := urls.Split(e.URL)
	if e.Kind == model.KindRobots {
		f.admitRobots(s, e, u)
		return true
	}
	if e.Flags&(queue.Seed|queue.SeedHop) != 0 {
		f.plant(s, e, u)
	}
	if s.seen.Has(fingerprint(e)) && !f.bouncesBack(s, e) {
		if e.Kind == model.KindSitemap && s.seen.Add(scope.Listed.Of(e.URL)) {
			f.touchShard(s) // a page's link may have queued it, and it must be read as a sitemap too
		}
		return false
	}
	if why := f.judge(s, e, u); why != scope.None {
		f.skip(s, why)
		return false
	}
	if e.Kind == model.KindCheck && s.seen.Has(fingerprint(e)) {
		return false
	}
	s.seen.Add(fingerprint(e))
	h := f.host(s, u.Host)
	if u.Query != "" {
		h.tally.Count(&s.seen, u, foundOn(e))
	}
	f.enqueue(h, h.origin(u.Origin), e)
	return true
}

// foundOn is the page whose filters may have led to e. An index of sitemaps has none.
func foundOn(e *queue.Entry) string {
	if e.Kind == model.KindSitemap {
		return ""
	}
	return e.Parent
}

// bouncesBack lets a chain that left its host return once with a new cookie. The
// first answer's outcome is written by then, so this one is a second visit.
func (f *Frontier) bouncesBack(s *Shard, e *queue.Entry) bool {
	if !returns(e) || len(e.Held) > 0 || !s.seen.Add(scope.Bounced.Of(e.URL)) {
		return false
	}
	e.Flags |= queue.Single
	f.touchShard(s)
	return true
}

// plant records what a seed, or a seed's redirect, adds to the crawl.
func (f *Frontier) plant(s *Shard, e *queue.Entry, u urls.Parts) {
	known := s.seen.Len()
	scope.Widen(&s.seen, u)
	if e.Flags&queue.Seed != 0 {
		s.seen.Add(scope.Seed.Of(e.URL))
		s.seen.Add(scope.Origin.Of(u.Origin))
	}
	if e.Flags&queue.SeedHop != 0 && s.seen.Has(urls.FingerprintString(e.URL)) {
		s.seen.Add(scope.Hop.Of(e.URL)) // the entry that is queued lacks the flag, and may redirect again
	}
	if e.Flags&queue.Trusted != 0 {
		s.seen.Add(scope.Private.Of(u.Host))
	}
	if s.seen.Len() != known {
		f.touchShard(s)
	}
}

// judge applies scope and limits. It turns a page outside the scope into a link check, if those are on.
func (f *Frontier) judge(s *Shard, e *queue.Entry, u urls.Parts) scope.Refusal {
	if e.Flags&queue.Seed != 0 {
		return scope.None
	}
	if e.Kind == model.KindCheck && f.rules.Covers(&s.seen, e.URL, u) == scope.None {
		e.Kind = model.KindPage // a checked link redirects back into the crawl
		if s.seen.Has(fingerprint(e)) {
			return scope.Known
		}
	}
	if e.Kind == model.KindPage && e.Flags&(queue.SeedHop|queue.Asked) == 0 {
		if why := f.rules.Covers(&s.seen, e.URL, u); why == scope.Outside && f.cfg.Crawl.CheckLinks {
			e.Kind = model.KindCheck
		} else if why != scope.None {
			return why
		}
	}
	if why := f.rules.Bounds(e.URL, u, e.Kind, e.Depth); why != scope.None {
		return why
	}
	switch h := s.byName[u.Host]; {
	case h == nil:
		if d := s.domains[urls.Domain(u.Host)]; d != nil && d.hosts >= f.cfg.Limits.Subdomains {
			return scope.Subdomains
		}
	case len(h.origins) >= maxOrigins && h.find(u.Origin) == nil:
		return scope.Subdomains
	case u.Query != "" && e.Flags&queue.Asked == 0 && f.rules.Spent(&s.seen, h.tally, u, foundOn(e)):
		return scope.Variants
	}
	return scope.None
}

func (f *Frontier) skip(s *Shard, why scope.Refusal) {
	switch c := &s.counts.Skipped; why {
	case scope.Outside:
		c.Scope++
	case scope.NotIncluded, scope.Excluded:
		c.Pattern++
	case scope.TooDeep:
		c.Depth++
	case scope.TooLong:
		c.URLLength++
	case scope.Repeats:
		c.SegmentRepeats++
	case scope.Variants:
		c.QueryVariants++
	case scope.Subdomains:
		c.Subdomains++
	}
	f.touchShard(s)
}

// enqueue adds a URL that needs an outcome.
func (f *Frontier) enqueue(h *host, o *origin, e *queue.Entry) {
	h.shard.counts.Queued++
	if e.Kind == model.KindTask {
		h.shard.counts.Tasks.Queued++
	}
	if e.Flags&queue.Redirected != 0 {
		f.push(h, o, rankRedirect, e)
	} else {
		f.push(h, o, rank(e.Extra().Priority), e)
	}
}

func (f *Frontier) push(h *host, o *origin, r rank, e *queue.Entry) {
	l := o.lane(r)
	f.pending += l.Push(e)
	f.touch(h)
	if l.Len() == 1 {
		l.at = instant(e.Extra().At)
		f.schedule(h)
	}
}
