package frontier

import (
	"google.golang.org/protobuf/proto"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// robotsHops is how many redirects robots.txt is followed through. RFC 9309 asks for
// five at least, and lets a longer chain count as no file.
const robotsHops = 10

func (f *Frontier) needsRobots(h *host, o *origin) bool {
	if !h.obeysRobots() {
		return false
	}
	// A file serves one URL at least, or a delay longer than its life would stop the host.
	return o.robotsAt == 0 || o.robotsUsed && f.now >= o.robotsAt.add(f.cfg.Politeness.RobotsTTL)
}

// askRobots queues robots.txt. Each hop is a lease on the hop's own host, perhaps on
// another node, and the last answer comes back as an entry with the flag Answer.
func (f *Frontier) askRobots(h *host, o *origin) {
	o.askedAt = f.now
	e := queue.Entry{URL: o.name + "/robots.txt", Parent: o.name, Kind: model.KindRobots}
	if o.parkedAt != 0 {
		e.Extend().Tries = f.cfg.Fetch.Retries // a probe is one request
	}
	f.push(h, o, rankRobots, &e)
}

func (f *Frontier) finishRobots(h *host, o *origin, e *queue.Entry, r *wire.Result) {
	f.archive(r)
	more, final := e.Extend(), r.Location == ""
	switch {
	case passing(o, r) || model.ErrorKind(r.ErrorKind) == model.ErrDecode:
		more.Tries++
		f.hold(h, more.Tries, r)
		if more.Tries <= f.cfg.Fetch.Retries {
			h.shard.counts.Retries++
			f.push(h, o, rankRobots, e)
			return
		}
		r = &wire.Result{ErrorKind: string(model.ErrGivenUp), Error: describe(r)}
	case r.Location != "" && more.Level < robotsHops:
		hop := queue.Entry{URL: r.Location, Parent: e.Parent, Kind: model.KindRobots, More: &queue.More{Level: more.Level + 1}}
		f.send(h.shard, urls.PartitionOf(urls.Split(hop.URL).Host), &hop)
		return
	case r.Status == 0:
		r = &wire.Result{ErrorKind: r.ErrorKind, Error: r.Error}
	case r.Status < 300:
		r = &wire.Result{Status: r.Status, Robots: r.Robots}
	default:
		r = &wire.Result{Status: r.Status}
	}
	if final && r.Status != 0 && e.Parent != o.name && e.URL == o.name+"/robots.txt" {
		f.takeRobots(h, o, r) // as when http redirects to https: one request serves both
	}
	f.answerRobots(h, e, r)
}

// refuseRobots ends a request for robots.txt that a blocked host may not be sent.
func (f *Frontier) refuseRobots(h *host, e *queue.Entry) {
	if own := h.find(e.Parent); own != nil {
		own.askedAt = 0 // it asks again once it is unblocked
		return
	}
	f.answerRobots(h, e, &wire.Result{ErrorKind: string(model.ErrGivenUp), Error: "it redirects to " + h.name + ", which is blocked"})
}

// answerRobots tells the origin that waits for e how it ended.
func (f *Frontier) answerRobots(h *host, e *queue.Entry, r *wire.Result) {
	payload, _ := proto.Marshal(r) // its strings have crossed in a message already
	answer := queue.Entry{URL: e.Parent + "/", Kind: model.KindRobots, Flags: queue.Answer, More: &queue.More{Payload: payload}}
	f.send(h.shard, urls.PartitionOf(urls.Split(answer.URL).Host), &answer)
}

func (f *Frontier) admitRobots(s *Shard, e *queue.Entry, u urls.Parts) {
	h := f.host(s, u.Host)
	o := h.origin(u.Origin)
	if e.Flags&queue.Answer == 0 {
		f.push(h, o, rankRobots, e)
		return
	}
	r := new(wire.Result)
	if err := proto.Unmarshal(e.Payload, r); err != nil || r.Status == 0 && !f.needsRobots(h, o) {
		return
	}
	o.askedAt = 0
	switch kind := model.ErrorKind(r.ErrorKind); {
	case r.Status != 0:
		f.takeRobots(h, o, r)
	case kind == model.ErrGivenUp || o.answers > 0 && kind != model.ErrPrivate:
		o.lastError = "robots.txt: " + r.Error
		f.park(o)
	default:
		o.lastError = r.Error
		f.condemn(o, kind, r.Error)
	}
	f.touch(h)
	f.schedule(h)
}

func (f *Frontier) takeRobots(h *host, o *origin, r *wire.Result) {
	o.rules, o.crawlDelay = nil, 0
	key := append([]byte{keyRobots}, o.name...)
	if len(r.Robots) > 0 {
		o.rules = robots.Parse(r.Robots, f.token)
		o.crawlDelay = o.rules.CrawlDelay
		f.put(h.shard, key, r.Robots)
	} else if o.hasRules {
		h.shard.ops = h.shard.ops.Delete(key)
	}
	o.robotsAt, o.robotsUsed, o.hasRules = f.now, false, o.rules != nil
	if o.failures < parkAfter {
		o.parkedAt = 0
	}
	o.askedAt, o.probeAt = 0, 0
	h.readyAt = max(h.readyAt, f.now.add(f.delay(h))) // the Crawl-delay counts from this answer
	f.touch(h)
}

// readSitemaps queues the sitemaps of an origin whose robots.txt is first used for the page e.
func (f *Frontier) readSitemaps(h *host, o *origin, e *queue.Entry) {
	var listed []string
	if o.rules != nil && f.cfg.Crawl.Sitemaps {
		listed = o.rules.Sitemaps
	}
	if len(listed) == 0 && f.cfg.Crawl.ProbeSitemap {
		listed = []string{"/sitemap.xml"}
	}
	if len(listed) == 0 || e.Depth >= f.cfg.Crawl.MaxDepth || !f.rules.Touches(&h.shard.seen, urls.Split(e.URL)) {
		return
	}
	var base urls.Base
	base.Reset(o.name+"/robots.txt", nil)
	for _, href := range listed {
		if url, ok := base.Resolve(nil, []byte(href)); ok {
			sitemap := queue.Entry{URL: string(url), Seed: e.Seed, Parent: o.name + "/robots.txt", Depth: e.Depth, Kind: model.KindSitemap}
			f.send(h.shard, urls.PartitionOf(urls.Split(sitemap.URL).Host), &sitemap)
		}
	}
}
