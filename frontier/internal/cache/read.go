package cache

import (
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/storage"
)

// hostRead fetches what a host lacks in memory. Its Do reads only those fields of the
// host, the origin and the cache that never change.
type hostRead struct {
	cache  *Cache
	host   *partition.Host
	origin *partition.Origin

	lane   *partition.Lane // nil if no chunk is wanted
	span   queue.Span
	prefix []byte
	limit  int
	chunks [][]byte

	wantsRules bool
	rules      *robots.Rules

	wantsJar  bool
	jar       *cookies.Jar
	jarSource uint64
}

func (c *Cache) read(r *hostRead) {
	r.cache = c
	if r.lane != nil {
		r.span, _ = r.lane.Missing()
		r.prefix, r.limit = partition.LanePrefix(nil, r.origin, r.lane), c.HeadSize()
	}
	r.host.Cache.Read = partition.Prefetching
	r.host.Domain.JarUsers++
	c.reads.Add(r)
}

func (r *hostRead) Do(store storage.Reader) (err error) {
	p := r.host.Partition.ID
	if r.lane != nil {
		r.chunks, err = r.span.Read(store, p, r.prefix, r.limit)
	}
	if r.wantsRules && err == nil {
		r.rules, err = partition.ReadRobots(store, p, r.origin.Name, r.cache.opts.RobotsToken)
	}
	if r.wantsJar && err == nil {
		r.jar, r.jarSource, err = partition.ReadJar(store, p, r.host.Domain.Name)
	}
	return err
}

func (r *hostRead) Apply() {
	h, o, d := r.host, r.origin, r.host.Domain
	d.JarUsers--
	h.Cache.Read = partition.NotReading
	if h.Partition.Released {
		return
	}
	if r.lane != nil {
		r.lane.Fill(r.span, r.chunks)
	}
	if o.Robots.Stored && o.Robots.Rules == nil {
		o.Robots.Rules = r.rules
	}
	if d.Jar == nil && r.jar != nil {
		d.Jar, d.JarSource = r.jar, r.jarSource
		if jar, source := r.cache.userJar(d.Name); jar != nil && source != r.jarSource {
			d.Jar, d.JarSource = jar, source // the user has saved new cookies for this site
		}
	}
	r.cache.Account(h)
	r.cache.scheduler.Update(h)
}
