// Package admission decides which URLs join the crawl. It applies the rules of package
// scope, and it alone can reach the seen set. Start with [Admission.Admit].
package admission

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/candidates"
	"github.com/troupe-crawler/troupe/frontier/internal/admission/internal/seen"
	"github.com/troupe-crawler/troupe/frontier/internal/clock"
	"github.com/troupe-crawler/troupe/frontier/internal/commit"
	"github.com/troupe-crawler/troupe/frontier/internal/facts"
	"github.com/troupe-crawler/troupe/frontier/internal/outbox"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// maxOrigins bounds the ports of one host that links may add, since its record holds them all.
const maxOrigins = 100

// Admission queues the URLs that are new and within the rules.
type Admission struct {
	cfg       *settings.Config
	rules     *scope.Rules
	table     *partition.Table
	scheduler *scheduler.Scheduler
	outbox    *outbox.Outbox
	commit    *commit.Builder
	clock     *clock.Clock
	random    io.Reader
	checker   *candidates.Checker

	partitions [model.Partitions]*Partition
	remembered int64 // the sum of their turned-away links
	unreviewed int   // those that need a review
	effect     Effect

	prefetcher seen.Prefetcher
	hashes     []uint64 // of the links of one page
}

// Options configure an Admission.
type Options struct {
	Config   *settings.Config
	Excludes []string  // the operator's patterns
	Random   io.Reader // gives the keys of new partitions
	Reads    *reads.Queue
}

// New returns an Admission without partitions. It fails if a pattern in the settings is not valid.
func New(o Options, c *clock.Clock, t *partition.Table, s *scheduler.Scheduler, out *outbox.Outbox, next *commit.Builder) (*Admission, error) {
	rules, err := scope.New(*o.Config, o.Excludes)
	if err != nil {
		return nil, err
	}
	a := &Admission{cfg: o.Config, random: o.Random, clock: c, rules: rules, table: t, scheduler: s, outbox: out, commit: next}
	a.checker = candidates.New(candidates.Options{
		Budget: int64(o.Config.Limits.SeenMemory), Clock: c, Commit: next, Reads: o.Reads, Asker: a.asker, Admit: a.admitCandidate,
		Idle: func() bool { return s.Active() == 0 && s.Leased() == 0 },
	})
	return a, nil
}

// Adopt takes on a partition, and gives it a key if it has none.
func (a *Admission) Adopt(p *Partition) {
	a.partitions[p.state.ID] = p
	a.checker.Adopt(&p.candidates)
	a.remembered += p.turnedAway.links
	stored := p.state.Review.Need
	p.state.Review.Need = partition.NoReview
	a.setNeed(p.state, stored)
	a.checkRules(p.state)
	if p.seen.key != (key{}) {
		return
	}
	if err := binary.Read(a.random, binary.LittleEndian, &p.seen.key); err != nil {
		panic(fmt.Errorf("no random key for the seen set: %w", err)) // crypto/rand does not fail
	}
	if !p.Empty() {
		a.commit.TouchPartition(p.state) // store the facts recovered from an older format
	}
}

// Release forgets a partition.
func (a *Admission) Release(id model.Partition) {
	p := a.partitions[id]
	a.remembered -= p.turnedAway.links
	a.setNeed(p.state, partition.NoReview)
	a.checker.Release(id)
	a.partitions[id] = nil
}

// Of returns what an owned partition knows of URLs.
func (a *Admission) Of(s *partition.State) *Partition { return a.partitions[s.ID] }

// Send passes an entry that was found in from to its own partition, in the same commit.
func (a *Admission) Send(from *partition.State, e *queue.Entry) {
	if to := a.table.Direct(from, e.Partition()); to != nil {
		a.Admit(to, e)
	} else {
		a.forward(from, e)
	}
}

// forward puts an entry for another partition into from's outbox.
func (a *Admission) forward(from *partition.State, e *queue.Entry) {
	if e.Flags&queue.SeedHop == 0 && len(e.URL) > a.cfg.Limits.URLLength {
		a.count(from, scope.TooLong, 1) // it would not be remembered either
		return
	}
	a.outbox.Push(from, e)
}

// Admit queues e in its own partition, unless it is known or a rule keeps it out. It may
// be given the same entry again, since link batches are repeated until acknowledged.
// It reports whether it has taken e with its Hops: into a queue, or as a candidate.
func (a *Admission) Admit(s *partition.State, e *queue.Entry) bool {
	p := a.Of(s)
	return a.admit(p, e, p.seen.name(textOf(e)))
}

func (a *Admission) admit(p *Partition, e *queue.Entry, n name) bool {
	s, u := p.state, urls.Split(e.URL)
	if e.Flags&(queue.Seed|queue.SeedHop) != 0 {
		a.RecordSeed(s, e)
	}
	if p.mayHaveOnDisk() && a.postpone(p, e, n, u) {
		return true
	}
	if p.seen.has(markOf(e), n) && !a.admitReturn(p, e, n) {
		if e.Kind == model.KindSitemap && p.seen.pin(markSitemap, n) {
			a.commit.TouchPartition(s) // a page's link may have queued it, and it must be read as a sitemap too
		}
		if e.Kind == model.KindSitemap && e.Flags&queue.SeedListed != 0 && !p.facts.Has(facts.SeedListed, e.URL) {
			p.facts.Add(facts.SeedListed, e.URL)
			a.commit.TouchPartition(s) // robots.txt may have queued it, without the flag
		}
		return false
	}
	found := *e
	why := a.Judge(s, e, u)
	if why != scope.None && e.Requisite == model.GuessedFavicon {
		return false // no page has this link, so it is not counted as skipped
	}
	if why != scope.None || e.Kind == model.KindCheck {
		a.turnAway(p, &found, n, u, why) // a link check too: a wider scope would crawl it in full
	} else if p.wasTurnedAway(n, model.KindPage) || e.Kind != model.KindPage && p.wasTurnedAway(n, e.Kind) {
		a.noteStale(p)
	}
	return why == scope.None && a.enqueue(p, e, n, u)
}

// enqueue queues an entry that Judge has allowed, unless it has turned into a link check that is known.
func (a *Admission) enqueue(p *Partition, e *queue.Entry, n name, u urls.Parts) bool {
	if !p.seen.add(markOf(e), n) && e.Kind == model.KindCheck {
		return false
	}
	if c := &a.cfg.Crawl; (c.Requisites && p.seen.has(markGuessed, n) || c.CheckLinks && p.seen.has(markChecked, n)) && p.seen.has(markURL, n) {
		p.seen.pin(markURL, n) // when its turn comes, the guess or the link check must know that the URL is queued in full too
	}
	a.queueNew(p, e, u)
	return true
}

// Force queues e whatever the rules say, and lets its host have a private address.
func (a *Admission) Force(s *partition.State, e *queue.Entry) {
	p, u := a.Of(s), urls.Split(e.URL)
	e.Flags |= queue.Trusted
	p.facts.Add(facts.Private, u.Host)
	p.seen.add(markOf(e), p.seen.name(textOf(e)))
	h := a.scheduler.Host(s, u.Host)
	a.scheduler.Enqueue(h, h.Origin(u.Origin), e)
}

// foundOn is the page whose filters may have led to e. An index of sitemaps has no filters.
func foundOn(e *queue.Entry) string {
	if e.Kind == model.KindSitemap {
		return ""
	}
	return e.Parent
}

// admitReturn lets a chain of redirects that left its host come back to a known URL, once,
// with a new cookie. The URL's first outcome is written by then, so this is an extra visit.
func (a *Admission) admitReturn(p *Partition, e *queue.Entry, n name) bool {
	if !e.ReturnsWithCookie() || len(e.Hops) > 0 || !p.seen.add(markReturned, n) {
		return false
	}
	e.Flags |= queue.ExtraVisit
	a.commit.TouchPartition(p.state)
	return true
}

// RecordSeed stores what a seed, or a seed's redirect, adds to the scope and to the trusted hosts.
func (a *Admission) RecordSeed(s *partition.State, e *queue.Entry) {
	p := a.Of(s)
	before := p.facts.Len()
	p.addSeedFacts(e.URL, e.Flags)
	if e.Flags&queue.SeedHop != 0 && p.SeenPage(e.URL) {
		p.facts.Add(facts.SeedHop, e.URL) // the entry that is queued lacks the flag, and may redirect again
	}
	if p.facts.Len() != before {
		a.noteStale(p)
		a.commit.TouchPartition(s)
	}
}

// Judge applies scope and limits. It turns a page outside the scope into a link check,
// if those are on, and a link check inside the scope into a page.
func (a *Admission) Judge(s *partition.State, e *queue.Entry, u urls.Parts) scope.Refusal {
	if e.Flags&queue.Seed != 0 {
		return scope.None
	}
	p := a.Of(s)
	if e.Kind == model.KindCheck && a.rules.Covers(&p.facts, e.URL, u) == scope.None {
		e.Kind = model.KindPage // a checked link redirects back into the crawl
		if p.Seen(e) {
			return scope.Known
		}
	}
	if e.Kind == model.KindPage {
		if why := a.covers(p, e, u); why == scope.Outside && a.cfg.Crawl.CheckLinks {
			e.Kind = model.KindCheck
		} else if why != scope.None {
			return why
		}
	} else if (e.Kind == model.KindRequisite || e.Kind == model.KindSitemap) && !a.rules.CoversRequisite(&p.facts, e.URL, u) {
		return scope.Outside
	}
	if why := a.rules.Bounds(e.URL, u, e.Kind, e.Depth); why != scope.None {
		return why
	}
	return a.judgeByHost(p, e, u)
}

// covers applies the scope and crawl.include to a page, unless the way that it was found exempts it.
func (a *Admission) covers(p *Partition, e *queue.Entry, u urls.Parts) scope.Refusal {
	if e.Flags&(queue.SeedHop|queue.Asked) != 0 {
		return scope.None
	}
	why := a.rules.Covers(&p.facts, e.URL, u)
	if why == scope.Outside && e.Flags&queue.SeedListed != 0 {
		return a.rules.CoversListed(&p.facts, e.URL)
	}
	return why
}

// WhyNoSubrequest is [scope.Rules.WhyNoSubrequest] for a URL of the partition s.
func (a *Admission) WhyNoSubrequest(s *partition.State, url string, u urls.Parts) string {
	return a.rules.WhyNoSubrequest(&a.Of(s).facts, url, u)
}

// MayBePage reports whether a requisite is read as a page. A link to it may be found
// before or after its one request, so the answer goes by the scope alone.
func (a *Admission) MayBePage(s *partition.State, e *queue.Entry) bool {
	return e.Kind == model.KindRequisite && e.Flags&queue.Nested == 0 && e.Requisite != model.GuessedFavicon &&
		a.rules.Covers(&a.Of(s).facts, e.URL, urls.Split(e.URL)) == scope.None
}
