// Package cache keeps in memory what the busiest hosts need for their next turn: the
// heads of their queues, their robots.txt rules and their cookies. The rest is read from
// the store when it is needed. Start with [Cache.Ready].
package cache

import (
	"container/list"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/reads"
	"github.com/troupe-crawler/troupe/frontier/internal/scheduler"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	// MaxBytes bounds the cache after each flush.
	MaxBytes = 24 << 20
	maxHead  = 16 << 10 // of one lane
)

// Options configure a Cache.
type Options struct {
	RobotsToken string                  // the crawler's name in robots.txt
	Cookies     bool                    // keep the cookies that sites set
	UserJars    map[string]*cookies.Jar // to start from, by registrable domain
}

// Cache evicts the hosts that were served least recently.
type Cache struct {
	opts      Options
	scheduler *scheduler.Scheduler
	reads     *reads.Queue

	hosts list.List // of *partition.Host, the next to be evicted first
	size  int       // Invariant: the sum of those hosts' Cache.Bytes.
}

// New returns an empty Cache.
func New(o Options, s *scheduler.Scheduler, q *reads.Queue) *Cache {
	return &Cache{opts: o, scheduler: s, reads: q}
}

// Size is the number of bytes cached.
func (c *Cache) Size() int { return c.size }

// HeadSize is one lane's share of the cache, in bytes.
func (c *Cache) HeadSize() int { return min(maxHead, MaxBytes/2/(1+c.scheduler.Active())) }

// Ready reports whether all that a turn needs is in memory. If not, it asks for a read, and h stalls until that ends.
func (c *Cache) Ready(h *partition.Host, t scheduler.Turn) bool {
	o, d := t.Origin, h.Domain
	if d.Jar == nil && !d.JarStored && c.opts.UserJars[d.Name] != nil {
		d.Jar, d.JarSource = c.userJar(d.Name)
	}
	needsLane := t.Lane != nil && !t.Lane.Loaded()
	needsRules := o.Robots.Stored && o.Robots.Rules == nil
	needsJar := d.JarStored && d.Jar == nil && c.opts.Cookies
	if !needsLane && !needsRules && !needsJar {
		return true
	}
	if h.Cache.Read == partition.NotReading {
		r := &hostRead{host: h, origin: o, wantsRules: needsRules, wantsJar: needsJar}
		if needsLane {
			r.lane = t.Lane
		}
		c.read(r)
	}
	h.Cache.Read = partition.Stalled
	return false
}

// Prefetch reads on before a busy lane runs dry, since a read may wait behind a commit.
func (c *Cache) Prefetch(h *partition.Host, o *partition.Origin, l *partition.Lane) {
	if _, missing := l.Missing(); missing && h.Cache.Read == partition.NotReading && l.Size() < c.HeadSize()/2 {
		c.read(&hostRead{host: h, origin: o, lane: l})
	}
}

// Account notes how much h has in memory, and makes it the last to be evicted.
func (c *Cache) Account(h *partition.Host) {
	size := 0
	if h.Domain.Jar != nil {
		size += h.Domain.Jar.Size()
	}
	for _, o := range h.Origins {
		if o.Robots.Rules != nil {
			size += o.Robots.Rules.Size()
		}
		for _, l := range o.Lanes {
			size += l.Size()
		}
	}
	switch {
	case size == 0:
		c.Forget(h)
		return
	case h.Cache.Element == nil:
		h.Cache.Element = c.hosts.PushBack(h)
	default:
		c.hosts.MoveToBack(h.Cache.Element)
	}
	const overhead = 300 // the lanes' windows and the list element
	c.size += size + overhead - int(h.Cache.Bytes)
	h.Cache.Bytes = int32(size + overhead)
}

// Shrink evicts hosts down to MaxBytes. It must run right after a flush, when the store has all that is cached.
func (c *Cache) Shrink() {
	for e := c.hosts.Front(); e != nil && c.size > MaxBytes; {
		h := e.Value.(*partition.Host)
		e = e.Next()
		if h.Cache.Read == partition.NotReading && h.Leased == 0 {
			c.Evict(h)
		}
	}
}

// Evict drops what h has in memory.
func (c *Cache) Evict(h *partition.Host) {
	if h.Domain.JarUsers == 0 {
		h.Domain.Jar = nil
	}
	for _, o := range h.Origins {
		o.Robots.Rules = nil
		for _, l := range o.Lanes {
			l.Evict()
		}
	}
	c.Forget(h)
}

// Forget stops counting what h has in memory.
func (c *Cache) Forget(h *partition.Host) {
	if h.Cache.Element != nil {
		c.hosts.Remove(h.Cache.Element)
	}
	c.size -= int(h.Cache.Bytes)
	h.Cache.Element, h.Cache.Bytes = nil, 0
}

// SetCookies keeps the cookies that the answer for url set, and reports whether they changed the jar.
func (c *Cache) SetCookies(now time.Time, d *partition.Domain, url string, setCookies [][]byte) (changed bool) {
	if len(setCookies) == 0 || !c.opts.Cookies {
		return false
	}
	if d.Jar == nil {
		d.Jar = new(cookies.Jar)
	}
	changed = d.Jar.Set(now, url, setCookies)
	d.JarUnflushed = d.JarUnflushed || changed
	return changed
}

// SetScriptCookies is SetCookies for those that the scripts of the page at url set.
func (c *Cache) SetScriptCookies(now time.Time, d *partition.Domain, url string, setCookies [][]byte) (changed bool) {
	return c.SetCookies(now, d, url, d.Jar.AllowedToScripts(now, url, setCookies))
}

// userJar copies a domain's cookies from the user's file, and fingerprints them.
func (c *Cache) userJar(domain string) (*cookies.Jar, uint64) {
	given := c.opts.UserJars[domain]
	if given == nil {
		return nil, 0
	}
	jar, _ := cookies.Decode(given.Encode()) // it was just encoded
	return jar, urls.Fingerprint(given.Canonical())
}
