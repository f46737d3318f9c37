package frontier

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/frontier/internal/scope"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// host is the unit of politeness: one name, whatever the scheme or port.
type host struct {
	name    string
	shard   *Shard
	domain  *domain
	own     *settings.Host // nil without a [[host]] table
	origins []*origin

	// Invariant: no lease is given while leased has reached the host's concurrency, or
	// before readyAt. Every end of a lease moves readyAt before it lowers leased.
	leased    int
	readyAt   instant
	heldUntil instant // the end of a Retry-After or back-off; never after readyAt

	latency       time.Duration // of the last answer
	pages, errors int64
	reserved      int64         // pages that its open leases will count for
	override      time.Duration // the operator's delay; negative if there is none
	blocked       bool
	crowded       uint8 // leases in a row that found no room at its address
	tally         scope.Tally

	wake    instant // its key in the heap
	index   int     // its place there, or -1
	active  bool    // counted in Frontier.active
	dirty   bool
	reading bool // a Read for it is out
	stalled bool // and it cannot go on without it
	warm    *list.Element
	cached  int
}

// origin has the queues and the robots.txt of one scheme and port. It is parked on
// its own, so that a stray link to a closed port does not stop a whole site.
type origin struct {
	name  string
	lanes []*lane       // by falling rank
	front []queue.Entry // taken from a lane, and next in turn
	taken []*lease

	robotsAt   instant // when robots.txt was last read
	askedAt    instant // when it was asked for, while the answer is out
	robotsUsed bool    // a URL has been judged by it, and its sitemaps are queued
	hasRules   bool    // the store has a body for it
	rules      *robots.Rules
	crawlDelay time.Duration

	answers   int64 // pages that it has served
	failures  int   // in a row
	parkedAt  instant
	probeAt   instant
	lastError string
	verdict   *verdict
	revisited bool // the last turn went to a revisit
}

// verdict ends an origin's URLs without a request, for a while.
type verdict struct {
	kind  model.ErrorKind
	text  string
	until instant
}

// domain is what the hosts of one registrable domain share.
type domain struct {
	name   string
	hosts  int
	jar    *cookies.Jar // nil until it is needed
	from   uint64       // the fingerprint of the user's cookies that the jar started from
	users  int          // leases and reads of its hosts; the jar stays while there are any
	stored bool
	dirty  bool
}

// rank orders an origin's lanes. A task's priority, from -100 to 100, is its rank;
// pages have 0. The numbers are stored.
type rank int16

const (
	rankRobots   rank = 1000
	rankRedirect rank = 900
	rankRetry    rank = 800
	rankRetryOld rank = -900  // revisits that failed; the page budget does not cover them
	rankRevisit  rank = -1000 // and below: one lane for each interval, so each is in order of time
)

type lane struct {
	queue.Lane
	rank rank
	at   instant // when its next entry joined; a lower bound until that entry is loaded
}

func (o *origin) lane(r rank) *lane {
	i, found := slices.BinarySearchFunc(o.lanes, r, func(l *lane, r rank) int { return cmp.Compare(r, l.rank) })
	if !found {
		o.lanes = slices.Insert(o.lanes, i, &lane{rank: r})
	}
	return o.lanes[i]
}

// queued counts the URLs that wait for their first visit, or for another try.
func (o *origin) queued() int64 {
	n := int64(len(o.front))
	for _, l := range o.lanes {
		if l.rank > rankRevisit && l.rank != rankRobots {
			n += l.Len()
		}
	}
	return n
}

func (h *host) find(name string) *origin {
	for _, o := range h.origins {
		if o.name == name {
			return o
		}
	}
	return nil
}

func (h *host) origin(name string) *origin {
	o := h.find(name)
	if o == nil {
		o = &origin{name: strings.Clone(name)}
		h.origins = append(h.origins, o)
	}
	return o
}

func (s *Shard) addHost(name string) *host {
	h := &host{name: name, shard: s, index: -1, override: -1}
	domainName := urls.Domain(name)
	if h.domain = s.domains[domainName]; h.domain == nil {
		h.domain = &domain{name: domainName}
		s.domains[domainName] = h.domain
	}
	h.domain.hosts++
	s.byName[name], s.hosts = h, append(s.hosts, h)
	return h
}

func (f *Frontier) host(s *Shard, name string) *host {
	h := s.byName[name]
	if h == nil {
		h = s.addHost(strings.Clone(name))
		f.configure(h)
		if s.quietFrom != 0 {
			// The last owner may have asked it without living to commit that.
			h.readyAt = s.quietFrom.add(f.delay(h))
		}
	}
	return h
}

func (f *Frontier) configure(h *host) {
	if i := settings.ForHost(f.cfg.Hosts, h.name); i >= 0 {
		h.own = &f.cfg.Hosts[i]
	}
}

func (h *host) concurrency() int {
	if h.own == nil {
		return 1
	}
	return max(1, h.own.Concurrency)
}

func (h *host) obeysRobots() bool { return h.own == nil || !h.own.IgnoreRobots }

// delay is the pause that a host is owed after an answer.
func (f *Frontier) delay(h *host) time.Duration {
	delay := f.cfg.Politeness.Delay
	if h.override >= 0 {
		delay = h.override
	} else if h.own != nil && h.own.Delay != nil {
		delay = *h.own.Delay
	}
	for _, o := range h.origins {
		if h.obeysRobots() && o.crawlDelay <= f.cfg.Politeness.MaxCrawlDelay {
			delay = max(delay, o.crawlDelay)
		}
	}
	return max(delay, time.Duration(f.cfg.Politeness.LatencyFactor*float64(h.latency)))
}

// budget is the number of pages that may still be leased from h.
func (f *Frontier) budget(h *host) int64 {
	left, limit := f.allowance-f.spent-f.reserved, f.cfg.Crawl.MaxPagesPerHost
	if h.own != nil && h.own.MaxPages > 0 {
		limit = h.own.MaxPages
	}
	if limit > 0 {
		left = min(left, limit-h.pages-h.reserved)
	}
	return left
}
