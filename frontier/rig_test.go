package frontier

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/cookies"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/secrets"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// long spells out a short URL: "a/x" is http://a.test/x.
func long(short string) string {
	if strings.Contains(short, "://") {
		return short
	}
	host, path, _ := strings.Cut(short, "/")
	return "http://" + host + ".test/" + path
}

func short(url string) string {
	return strings.Replace(strings.TrimPrefix(url, "http://"), ".test/", "/", 1)
}

// answer is how the web of a test replies to one request.
type answer func(l *wire.Lease) *wire.Result

func withStatus(code uint32) answer {
	return func(*wire.Lease) *wire.Result { return &wire.Result{Status: code} }
}

func failure(kind model.ErrorKind) answer {
	return func(*wire.Lease) *wire.Result {
		return &wire.Result{ErrorKind: string(kind), Error: string(kind), Unsent: kind != model.ErrNetwork}
	}
}

// page has links, of which "img:a/x" is a requisite and "map:a/x" a sitemap. As in
// package fetch, they are read only if the lease is for a page or a sitemap.
func page(links ...string) answer {
	return func(l *wire.Lease) *wire.Result {
		r := &wire.Result{Status: 200, ContentType: "text/html"}
		if kind := model.Kind(l.Kind); kind == model.KindPage || kind == model.KindSitemap {
			r.Links = packLinks(links)
		}
		return r
	}
}

func packLinks(links []string) (packed model.Links) {
	for _, link := range links {
		kind := model.KindPage
		if rest, ok := strings.CutPrefix(link, "img:"); ok {
			link, kind = rest, model.KindRequisite
		} else if rest, ok := strings.CutPrefix(link, "map:"); ok {
			link, kind = rest, model.KindSitemap
		}
		url := long(link)
		packed = packed.Append(model.Link{
			URL: []byte(url), Fingerprint: urls.FingerprintString(url), Partition: urls.PartitionOf(urls.Split(url).Host), Kind: kind,
		})
	}
	return packed
}

func moved(to string, cookies ...string) answer {
	return func(*wire.Lease) *wire.Result {
		r := &wire.Result{Status: 302, Location: long(to)}
		for _, cookie := range cookies {
			r.SetCookies = append(r.SetCookies, []byte(cookie))
		}
		return r
	}
}

func robotsFile(lines ...string) answer {
	return func(*wire.Lease) *wire.Result {
		return &wire.Result{Status: 200, Robots: []byte("User-agent: *\n" + strings.Join(lines, "\n"))}
	}
}

// secondCrawl is set in the lease ids of a second crawl of one web.
const secondCrawl = 1 << 60

// inTurn gives each crawl its answers one by one, and the last one ever after.
func inTurn(answers ...answer) answer {
	var given [2]int
	return func(l *wire.Lease) *wire.Result {
		n := &given[l.Id/secondCrawl]
		*n = min(*n+1, len(answers))
		return answers[*n-1](l)
	}
}

func ifCookie(with, without answer) answer {
	return func(l *wire.Lease) *wire.Result {
		if len(l.Cookie) > 0 {
			return with(l)
		}
		return without(l)
	}
}

// web answers by short URL, or else by "*". Without either, robots.txt is missing and a page is empty.
type web map[string]answer

func (w web) answer(l *wire.Lease) *wire.Result {
	a := w[short(l.Url)]
	switch {
	case a != nil:
	case strings.HasSuffix(l.Url, "/robots.txt"):
		a = withStatus(404)
	case w["*"] != nil:
		a = w["*"]
	default:
		a = page()
	}
	r := a(l)
	r.Lease = l.Id
	return r
}

// rig drives a Frontier as its actor does, on a clock of its own. What it has not
// committed is lost by a crash.
type rig struct {
	testing.TB
	*Frontier
	cfg      settings.Config
	web      web
	jars     map[string]*cookies.Jar
	store    *memstore.Store
	began    time.Time
	now      time.Time
	starts   uint64
	outboxes bool     // links cross partitions as they do in a cluster
	requests []string // as "2s a/x"

	residentHosts int
	nodeName      string // from the next crash on; "n1" if empty
	nodeID        string // from the next crash on
}

func newRig(t testing.TB, w web, change func(*settings.Config), seeds ...string) *rig {
	r := &rig{TB: t, cfg: settings.Default(), web: w, store: memstore.New(), began: time.Unix(1_700_000_000, 0)}
	r.now = r.began
	if change != nil {
		change(&r.cfg)
	}
	r.crash()
	r.addSeeds(seeds...)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) crash() {
	r.starts++
	f, err := New(r.now, Options{Config: r.cfg, Node: cmp.Or(r.nodeName, "n1"), NodeID: r.nodeID, FirstLease: r.starts << 32, Cookies: r.jars, SecretDigest: secrets.NewDigester(), LoginDigest: placeDigest, ResidentHosts: r.residentHosts})
	r.must(err)
	r.Frontier = f
	for p := range model.Partition(model.Partitions) {
		s, err := Load(r.store, p)
		r.must(err)
		f.Adopt(r.now, s, 1)
		f.SetGate(p, Gate{Fetch: true, Direct: !r.outboxes})
	}
	if limit := r.cfg.Crawl.MaxPages; limit > 0 {
		f.Allow(limit - f.Totals().Pages)
	}
}

func (r *rig) addSeeds(seeds ...string) {
	var all Seeds
	for _, seed := range seeds {
		all.Add(long(seed), true)
	}
	for _, batch := range all.Batches() {
		r.Receive(r.now, batch)
	}
	r.commit()
}

func (r *rig) commit() {
	c, number := r.Flush()
	r.must(r.store.Commit(c))
	r.Replicated(number)
}

func (r *rig) doReads() bool {
	reads := r.Reads()
	for _, read := range reads {
		r.must(read.Do(r.store))
		r.Loaded(r.now, read)
	}
	return len(reads) > 0
}

// next gives the lease that is due now, if there is one.
func (r *rig) next() *wire.Lease {
	for {
		if l := r.Next(r.now); l != nil {
			r.requests = append(r.requests, fmt.Sprint(r.now.Sub(r.began), " ", short(l.Url)))
			return l
		}
		if r.Frontier.commit.Full() {
			r.commit()
		} else if !r.doReads() {
			break
		}
	}
	if at := r.WakeAt(); !at.IsZero() && !at.After(r.now) {
		r.Fatalf("at %v it asks to be woken at once, and has nothing to do", r.now.Sub(r.began))
	}
	return nil
}

// deliver commits, and passes on what the outboxes hold.
func (r *rig) deliver() bool {
	r.commit()
	batches := r.NextBatches()
	for _, batch := range batches {
		r.Receive(r.now, batch)
	}
	r.commit()
	r.AckBatches(func(model.Partition) bool { return true })
	return r.doReads() || len(batches) > 0
}

// await moves the clock on to the next lease. It gives nil when the run is over.
func (r *rig) await() *wire.Lease {
	for {
		if l := r.next(); l != nil {
			return l
		}
		if r.deliver() {
			continue
		}
		if l := r.next(); l != nil { // it has waited for that commit
			return l
		}
		if _, canGiveUp := r.ParkedURLs(); !r.Busy() && canGiveUp {
			r.GiveUp(r.now)
			continue
		}
		if !r.Busy() {
			r.commit()
			return nil
		}
		r.now = r.WakeAt()
		if r.now.IsZero() {
			r.Fatalf("it is busy, and nothing will wake it; after %v", r.requests)
		}
	}
}

// step makes n requests, each answered at once, and reports whether there were that many.
func (r *rig) step(n int) bool {
	for range n {
		l := r.await()
		if l == nil {
			return false
		}
		if r.cfg.Limits.SeenMemory == 0 {
			r.comeToRest() // the seen set is then wholly on disk
		}
		r.Finish(r.now, r.web.answer(l))
	}
	return true
}

func (r *rig) run() {
	r.Helper()
	if r.step(50_000) {
		r.Fatalf("the run does not end: %v", r.requests[len(r.requests)-5:])
	}
}

// lines lists what is committed, sorted, as "a/x 200" with the kind and the kind of error, if any.
func (r *rig) lines() (all []string) {
	for _, record := range r.store.Records() {
		if o := record.Outcome; record.Line {
			all = append(all, strings.Join(strings.Fields(fmt.Sprintln(short(o.URL), o.Status, o.Kind, o.ErrorKind)), " "))
		}
	}
	slices.Sort(all)
	return all
}

func (r *rig) expect(what string, got []string, want string) {
	r.Helper()
	if got := strings.Join(got, ", "); got != want {
		r.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (r *rig) expectParked(want int64) {
	r.Helper()
	if got, _ := r.ParkedURLs(); got != want {
		r.Errorf("%d URLs are left waiting, want %d", got, want)
	}
}

// scenario is a web, and the timeline and outcomes of its crawl.
type scenario struct {
	why      string
	seeds    string // "a/" if empty
	change   func(*settings.Config)
	web      web
	requests string // not compared if empty
	outcomes string
	parked   int64
}

// runScenarios runs each scenario twice: the second time, every URL is a candidate first, which may change only the timeline.
func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		seeds := strings.Fields(cmp.Or(s.seeds, "a/"))
		t.Run(s.why, func(t *testing.T) {
			r := newRig(t, s.web, s.change, seeds...)
			if r.run(); s.requests != "" {
				r.expect("requests", r.requests, s.requests)
			}
			r.expectEnd(s)
		})
		t.Run(s.why+", spilled", func(t *testing.T) {
			r := newRig(t, s.web, withoutSeenMemory(s.change))
			r.starts = secondCrawl >> 32
			r.crash()
			r.addSeeds(seeds...)
			r.run()
			r.expectEnd(s)
		})
	}
}

func (r *rig) expectEnd(s scenario) {
	r.Helper()
	r.expect("outcomes", r.lines(), s.outcomes)
	r.expectParked(s.parked)
	var queued int64
	for h := range r.table.Hosts {
		queued += h.Queued()
	}
	if got := r.Totals().Queued; got != queued {
		r.Errorf("it counts %d URLs as queued, and has %d", got, queued)
	}
}

func numbered(format string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}
