package frontier

import (
	"encoding/binary"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/robots"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const (
	maxCached = 24 << 20 // queue heads, robots rules and cookies of all hosts
	maxHead   = 16 << 10 // of one lane
	maxReads  = 256
)

// Read is something that the Frontier needs from the store. Do may run on any
// goroutine; then the Read goes back through Loaded.
type Read interface {
	Do(store storage.Reader) error
	apply(f *Frontier)
}

func (f *Frontier) read(r Read) {
	f.reads = append(f.reads, r)
	f.reading++
}

// Reads takes the reads that are wanted.
func (f *Frontier) Reads() []Read {
	if f.sweeping {
		f.advanceSweeps()
	}
	reads := f.reads
	f.reads = nil
	return reads
}

// Loaded takes a Read that has been done.
func (f *Frontier) Loaded(now time.Time, r Read) {
	f.tick(now)
	f.reading--
	r.apply(f)
	f.checkBudget()
}

// headSize is a lane's share of the cache.
func (f *Frontier) headSize() int { return min(maxHead, maxCached/2/(1+f.active)) }

// ready reports whether all that a turn needs is in memory, and reads it if not.
func (f *Frontier) ready(h *host, t turn) bool {
	o, d := t.origin, h.domain
	if d.jar == nil && !d.stored && f.opts.Cookies[d.name] != nil {
		d.jar, d.from = f.firstJar(d.name)
	}
	needsLane := t.lane != nil && !t.lane.Loaded()
	needsRules := o.hasRules && o.rules == nil
	needsJar := d.stored && d.jar == nil && f.cfg.Fetch.Cookies
	if !needsLane && !needsRules && !needsJar {
		return true
	}
	if h.stalled = true; !h.reading {
		r := &hostRead{host: h, origin: o, token: f.token, wantsRules: needsRules, wantsJar: needsJar}
		if needsLane {
			r.lane = t.lane
		}
		f.readHost(r)
	}
	return false
}

// prefetch reads on before a busy lane runs dry, since a read may wait behind a commit.
func (f *Frontier) prefetch(h *host, o *origin, l *lane) {
	if _, missing := l.Missing(); missing && !h.reading && l.Size() < f.headSize()/2 {
		f.readHost(&hostRead{host: h, origin: o, lane: l})
	}
}

func (f *Frontier) readHost(r *hostRead) {
	if r.lane != nil {
		r.span, _ = r.lane.Missing()
		r.prefix, r.limit = lanePrefix(nil, r.origin, r.lane), f.headSize()
	}
	r.host.reading = true
	r.host.domain.users++
	f.read(r)
}

// hostRead warms a host. Do reads only the fields of host and origin that never change.
type hostRead struct {
	host   *host
	origin *origin

	lane   *lane
	span   queue.Span
	prefix []byte
	limit  int
	chunks [][]byte

	wantsRules bool
	token      string
	rules      *robots.Rules

	wantsJar bool
	jar      *cookies.Jar
	jarFrom  uint64
}

func (r *hostRead) Do(store storage.Reader) (err error) {
	p := r.host.shard.id
	if r.lane != nil {
		if r.chunks, err = r.span.Read(store, p, r.prefix, r.limit); err != nil {
			return err
		}
	}
	if r.wantsRules {
		if r.rules, err = readRules(store, p, r.origin.name, r.token); err != nil {
			return err
		}
	}
	if r.wantsJar {
		value, err := mustGet(store, p, append([]byte{keyCookies}, r.host.domain.name...))
		if err != nil {
			return err
		}
		r.jarFrom = binary.BigEndian.Uint64(value)
		r.jar, err = cookies.Decode(value[8:])
		return err
	}
	return nil
}

func readRules(store storage.Reader, p model.Partition, origin, token string) (*robots.Rules, error) {
	body, err := mustGet(store, p, append([]byte{keyRobots}, origin...))
	return robots.Parse(body, token), err
}

func (r *hostRead) apply(f *Frontier) {
	h, o, d := r.host, r.origin, r.host.domain
	d.users--
	if h.reading, h.stalled = false, false; h.shard.released {
		return
	}
	if r.lane != nil {
		r.lane.Fill(r.span, r.chunks)
	}
	if o.hasRules && o.rules == nil {
		o.rules = r.rules
	}
	if d.jar == nil && r.jar != nil {
		d.jar, d.from = r.jar, r.jarFrom
		if jar, from := f.firstJar(d.name); jar != nil && from != r.jarFrom {
			d.jar, d.from = jar, from // the user has saved new cookies for this site
		}
	}
	f.weigh(h)
	f.schedule(h)
}

// firstJar copies a domain's cookies from the user's file, and fingerprints them.
func (f *Frontier) firstJar(domain string) (*cookies.Jar, uint64) {
	given := f.opts.Cookies[domain]
	if given == nil {
		return nil, 0
	}
	encoded := given.Encode()
	jar, _ := cookies.Decode(encoded) // it was just encoded
	return jar, urls.Fingerprint(encoded)
}

func (f *Frontier) keepCookies(h *host, url string, setCookies [][]byte) (changed bool) {
	if len(setCookies) == 0 || !f.cfg.Fetch.Cookies {
		return false
	}
	d := h.domain
	if d.jar == nil {
		d.jar = new(cookies.Jar)
	}
	changed = d.jar.Set(f.time(f.now), url, setCookies)
	d.dirty = d.dirty || changed
	return changed
}

// weigh notes what h holds in memory, and makes it the last to be evicted.
func (f *Frontier) weigh(h *host) {
	size := 0
	if h.domain.jar != nil {
		size += h.domain.jar.Size()
	}
	for _, o := range h.origins {
		if o.rules != nil {
			size += o.rules.Size()
		}
		for _, l := range o.lanes {
			size += l.Size()
		}
	}
	const upkeep = 300 // the windows and the list element
	switch {
	case size == 0:
		f.unlist(h)
		return
	case h.warm == nil:
		h.warm = f.warm.PushBack(h)
	default:
		f.warm.MoveToBack(h.warm)
	}
	f.cached += size + upkeep - h.cached
	h.cached = size + upkeep
}

// evict shrinks the cache. It runs right after a flush, when all of it can be read again.
func (f *Frontier) evict() {
	for e := f.warm.Front(); e != nil && f.cached > maxCached; {
		h := e.Value.(*host)
		if e = e.Next(); !h.reading && h.leased == 0 {
			f.cool(h)
		}
	}
}

func (f *Frontier) cool(h *host) {
	if d := h.domain; d.users == 0 {
		d.jar = nil
	}
	for _, o := range h.origins {
		o.rules = nil
		for _, l := range o.lanes {
			l.Evict()
		}
	}
	f.unlist(h)
}

func (f *Frontier) unlist(h *host) {
	if h.warm != nil {
		f.warm.Remove(h.warm)
	}
	f.cached -= h.cached
	h.warm, h.cached = nil, 0
}
