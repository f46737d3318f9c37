package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// mostFailures is one less than the failures in a row that park a host, and so leave its URLs for the next run.
const mostFailures = 7

// web is a few sites. Each page fails less often than it may be tried, and each site at most
// mostFailures times, so what a crawl must end with is known from the start.
type web struct {
	*world
	sites    []*site
	pages    map[string]*page
	roots    []*page
	unlinked []*page // for the operator to add
	open     []*request
	backOffs []*backOff
	club     *club // nil without a login

	oneBrowser bool
	calls      uint64          // that tabs have made
	posted     map[string]bool // the bodies of the subrequests that were POSTs
}

type site struct {
	name       string
	partition  model.Partition
	down       bool // for good
	failures   int  // so far
	crawlDelay time.Duration
	last       *request // that has ended
}

type page struct {
	site      *site
	url       string
	links     []*page
	target    *page  // of a redirect
	needs     string // a cookie with which it does not redirect
	sets      string
	rules     []byte // of a robots.txt
	forbidden bool
	post      bool
	takes     time.Duration
	failures  int // still to come
	asked     int
	script    *script // nil unless it needs a browser
	method    string  // of a subrequest
}

func newWeb(w *world) *web {
	b := &web{world: w, pages: map[string]*page{}}
	// Two large files in one partition make a snapshot of several parts.
	large := w.chance(25)
	for i := range 3 + w.rng.IntN(4) {
		name := fmt.Sprintf("site%d-%d.org", i, w.rng.IntN(1000))
		if i == 1 && (large || w.chance(4)) {
			name = "sub." + b.sites[0].name
		}
		b.sites = append(b.sites, &site{name: name, partition: urls.PartitionOf(name)})
	}
	for i, s := range b.sites {
		b.addRobots(s, large && i < 2)
	}
	// Every page has one link to it, so that a lost link is a lost page. In a deep
	// web the whole cluster is often idle but for that link.
	all, deep := []*page{b.add(b.sites[0], "/")}, w.chance(3)
	b.roots = slices.Clone(all)
	for i := range 8 + w.rng.IntN(20) {
		p, parent := b.add(pick(w, b.sites...), fmt.Sprint("/p", i)), pick(w, all...)
		if deep && i < 12 {
			parent = all[len(all)-1]
		}
		if !deep && w.chance(6) {
			b.roots = append(b.roots, p)
		} else {
			parent.links = append(parent.links, p)
		}
		all = append(all, b.decorate(p, all))
	}
	if w.chance(8) {
		down := &site{name: "down.org", partition: urls.PartitionOf("down.org"), down: true}
		b.add(down, "/robots.txt")
		parent := pick(w, all...)
		parent.links = append(parent.links, b.add(down, "/"))
	}
	for i := range 3 {
		b.unlinked = append(b.unlinked, b.add(pick(w, b.sites...), fmt.Sprint("/added", i)))
	}
	return b
}

func (b *web) add(s *site, path string) *page {
	p := &page{site: s, url: "http://" + s.name + path, takes: b.between(ms, pick(b.world, 20*ms, 200*ms))}
	b.pages[p.url] = p
	return p
}

func (b *web) addRobots(s *site, large bool) {
	p := b.add(s, "/robots.txt")
	if b.chance(5) {
		p.target = b.add(pick(b.world, b.sites...), "/rules-of-"+s.name)
		p = p.target
	}
	p.rules = []byte("User-agent: *\nDisallow: /private\n")
	if b.chance(4) {
		s.crawlDelay = 500 * ms
		p.rules = append(p.rules, "Crawl-delay: 0.5\n"...)
	}
	if large {
		p.rules = append(p.rules, bytes.Repeat([]byte("#"+strings.Repeat("-", 998)+"\n"), 300)...)
	}
	if b.chance(8) {
		p.failures = 1
	}
}

// decorate gives p a redirect, a fault or more links, and returns the page that may have its links.
func (b *web) decorate(p *page, others []*page) *page {
	path := urls.Split(p.url).Path
	switch b.rng.IntN(20) {
	case 0, 1:
		p.target = b.add(pick(b.world, p.site, pick(b.world, b.sites...)), path+"-moved")
		return p.target
	case 2:
		// A budget that ends inside a bounce may give the page two outcomes, by design.
		if b.cfg.Crawl.MaxPages == 0 {
			p.target, p.needs = b.add(p.site, path+"-cookie"), path[1:]+"=1"
			p.target.target, p.target.sets = p, p.needs
		}
	case 3, 4, 5:
		p.failures = 1 + b.rng.IntN(2)
	case 6:
		p.takes = b.between(b.cfg.Cluster.Permit/2, 2*b.cfg.Cluster.Permit)
	case 7:
		private := b.add(pick(b.world, b.sites...), "/private"+path)
		private.forbidden, p.links = true, append(p.links, private)
	case 8, 9:
		order := b.add(pick(b.world, b.sites...), "/order"+path)
		order.post = true
		if b.chance(2) {
			p.links = append(p.links, order)
		} else {
			b.roots = append(b.roots, order)
		}
	case 10, 11:
		p.links = append(p.links, pick(b.world, others...))
	}
	return p
}

func (p *page) task() model.Task { return model.Task{ID: p.url, Method: http.MethodPost, URL: p.url} }

func (b *web) seeds() []*wire.LinkBatch { return b.batches(b.roots...) }

func (b *web) batches(pages ...*page) []*wire.LinkBatch {
	var seeds frontier.Seeds
	for _, p := range pages {
		if p.post {
			b.must(seeds.AddTask(p.task(), false))
		} else {
			seeds.Add(p.url, false)
		}
	}
	return seeds.Batches()
}

// answer fills in the result of a request that has run to its end.
func (b *web) answer(p *page, lease *wire.Lease, r *wire.Result) {
	if b.club.answer(p, lease, r) {
		return
	}
	if p.site.failures == mostFailures {
		p.failures = 0
	} else if p.failures > 0 {
		p.site.failures++
	}
	switch {
	case p.failures > 0 && b.chance(3):
		p.failures--
		r.ErrorKind, r.Error = string(model.ErrNetwork), "hung up"
	case p.failures > 0:
		p.failures--
		r.Status, r.RetryAfter = http.StatusServiceUnavailable, int64(b.between(300*ms, 2*time.Second))
	case p.target != nil && (p.needs == "" || !bytes.Contains(lease.Cookie, []byte(p.needs))):
		r.Status, r.Location = http.StatusFound, p.target.url
		if p.sets != "" {
			r.SetCookies = [][]byte{[]byte(p.sets)}
		}
	default:
		r.Status, r.Robots = http.StatusOK, p.rules
		p.addLinks(r)
	}
	b.answerForBrowser(p, lease, r)
}

func (p *page) addLinks(r *wire.Result) {
	for _, to := range p.links {
		switch {
		case to.post:
			task, _ := json.Marshal(to.task()) // plain values
			r.Tasks = append(r.Tasks, task)
		case to.site == p.site && urls.FingerprintString(to.url)%2 == 0: // as a table's paging names it
			next, _ := json.Marshal(model.Task{URL: to.url}) // plain values
			r.NextPages = append(r.NextPages, next)
		default:
			link := model.Link{URL: []byte(to.url), Fingerprint: urls.FingerprintString(to.url), Partition: to.site.partition}
			r.Links = model.Links(r.Links).Append(link)
		}
	}
}

// reachable lists the pages that a crawl from some must give an outcome.
func reachable(from []*page) []*page {
	found := slices.Clone(from)
	for i := 0; i < len(found); i++ {
		for _, next := range append(slices.Clip(found[i].links), found[i].target) {
			if next != nil && !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found
}

// mayEndWith reports whether an outcome is one that the page can end with.
func (p *page) mayEndWith(o *model.Outcome) bool {
	switch {
	case o.Title == loggedOut:
		return false
	case p.post && o.ErrorKind == model.ErrLogin:
		return true
	case p.site.down:
		return o.ErrorKind == model.ErrGivenUp
	case p.script != nil && !p.script.mayEndWith(o):
		return false
	case p.forbidden:
		return o.ErrorKind == model.ErrRobots
	case p.post && o.Status == 0:
		return o.ErrorKind == model.ErrAnswerLost
	case p.target != nil && p.needs == "":
		return o.Status == http.StatusFound && p.asked > 0
	}
	return o.Status == http.StatusOK && p.asked > 0
}
