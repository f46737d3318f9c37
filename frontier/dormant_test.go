package frontier

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// newTightRig is newRig with room for only that many hosts in memory.
func newTightRig(t testing.TB, residentHosts int, w web, change func(*settings.Config), seeds ...string) *rig {
	r := newRig(t, w, change)
	r.residentHosts, r.store = residentHosts, memstore.New()
	r.crash()
	r.addSeeds(seeds...)
	return r
}

// comeToRest commits and reads until nothing more follows. Hosts leave only then.
func (r *rig) comeToRest() {
	for r.commit(); r.doReads() || r.Pending() > 0; {
		r.commit()
	}
}

// crawl is run with comeToRest after each request. It returns the most hosts that were in memory then.
func (r *rig) crawl() (mostResident int) {
	for r.step(1) {
		r.comeToRest()
		mostResident = max(mostResident, r.table.CountHosts())
	}
	return mostResident
}

func (r *rig) setHost(name string, change api.HostChange) {
	r.SetHost(r.now, name, change)
	r.comeToRest()
}

// troubledWeb has a host for each thing that a host must remember while it is dormant.
func troubledWeb() (w web, seeds []string) {
	retryAfter := func(*wire.Lease) *wire.Result { return &wire.Result{Status: 429, RetryAfter: int64(5 * time.Minute)} }
	slow := func(*wire.Lease) *wire.Result { return &wire.Result{Status: 200, Elapsed: int64(40 * time.Second)} }
	w = web{
		"delayed/robots.txt": robotsFile("Crawl-delay: 45", "Disallow: /2"),
		"limited/0":          inTurn(retryAfter, page()),
		"slow/0":             slow,
		"cookies/0":          moved("cookies/in", "k=v"), "cookies/2": ifCookie(page(), withStatus(403)),
		"dead/robots.txt": failure(model.ErrNetwork),
		"gone/robots.txt": failure(model.ErrNoSuchHost),
		"dying/0":         page(), "dying/1": failure(model.ErrTimeout), "dying/2": withStatus(503),
		"hopping/robots.txt": moved("rules/robots.txt"), "rules/robots.txt": robotsFile("Disallow: /1"),
	}
	for _, host := range strings.Fields("delayed limited slow cookies dead gone dying hopping spent blocked overridden") {
		seeds = append(seeds, numbered(host+"/%d", 3)...)
	}
	return w, seeds
}

func TestDormantHostsKeepTheirTimelines(t *testing.T) {
	type result struct {
		Requests, Lines []string
		Totals          status.Counts
		Hosts           status.HostCounts
		Backlog         status.Backlog
		Parked, Blocked int64
	}
	crawl := func(residentHosts int) (result, *rig) {
		w, seeds := troubledWeb()
		r := newTightRig(t, residentHosts, w, func(c *settings.Config) {
			c.Politeness.Delay, c.Politeness.LatencyFactor, c.Fetch.RetryWait = 20*time.Second, 2, 30*time.Second
			c.Hosts = []settings.Host{{Match: "spent.test", MaxPages: 2}}
		}, seeds...)
		r.comeToRest()
		r.setHost("blocked.test", api.HostChange{Blocked: new(true)})
		r.setHost("overridden.test", api.HostChange{DelayMS: new(int64(77_000))})
		r.crawl()
		r.hostReport.Invalidate()
		s := r.Report(r.now)
		parked, _ := r.ParkedURLs()
		for i, request := range r.requests { // the gap between two sweeps may delay one by microseconds
			at, url, _ := strings.Cut(request, " ")
			d, _ := time.ParseDuration(at)
			r.requests[i] = fmt.Sprint(d.Truncate(10*time.Millisecond), " ", url)
		}
		return result{slices.Sorted(slices.Values(r.requests)), r.lines(), s.Counts, s.Hosts, s.Backlog, parked, r.BlockedURLs()}, r
	}
	want, _ := crawl(0)
	got, r := crawl(1)
	if !reflect.DeepEqual(got, want) || want.Blocked != 3 {
		t.Errorf("with dormant hosts:\n%+v\nwithout:\n%+v", got, want)
	}
	if n := r.table.CountHosts(); n > 1 {
		t.Errorf("%d hosts are still in memory", n)
	}
	r.crash()
	delete(want.Hosts, status.HostParked) // a new run probes it at once
	want.Hosts[status.HostWaiting]++
	r.must(r.CountDormantHosts(r.store))
	if s := r.Report(r.now); !reflect.DeepEqual(s.Hosts, want.Hosts) || len(s.Failing) == 0 || r.table.CountHosts() > 0 {
		t.Errorf("after a restart the hosts are %v, want %v; failing: %v", s.Hosts, want.Hosts, s.Failing)
	}
	r.must(r.ReadHost(r.store, "overridden.test"))
	if info, err := r.Host(r.now, "overridden.test"); err != nil || info.DelayMS != 77_000 || info.Pages != 3 {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestHostsInMemoryStayBounded(t *testing.T) {
	const hosts, limit = 400, 20
	w := web{}
	for i := range hosts { // each host leads to two new ones, and back to an old one
		w[fmt.Sprintf("h%d/", i)] = page(fmt.Sprintf("h%d/", min(2*i+1, hosts-1)), fmt.Sprintf("h%d/", min(2*i+2, hosts-1)), fmt.Sprintf("h%d/late", i/3))
	}
	r := newTightRig(t, limit, w, func(c *settings.Config) { c.Crawl.Scope = settings.ScopeAny }, "h0/")
	if most := r.crawl(); most > 2*limit {
		t.Errorf("%d hosts were in memory", most)
	}
	if want := hosts + (hosts+2)/3; r.count(" 200") != want || len(r.requests) != want+hosts {
		t.Errorf("%d requests gave %d pages, want %d and one robots.txt for each host", len(r.requests), r.count(" 200"), want)
	}
}

func TestLimitsOfDormantHostsHold(t *testing.T) {
	w := web{
		"a/":  page("http://1.b.test/", "http://2.b.test/", "c/?q=1", "c/?q=2", "a/1"),
		"a/1": page("a/2"), "a/2": page("http://3.b.test/", "c/?q=3"),
	}
	r := newTightRig(t, 1, w, func(c *settings.Config) {
		c.Crawl.Scope, c.Politeness.Delay, c.Limits.Subdomains, c.Limits.QueryVariants = settings.ScopeAny, time.Minute, 2, 2
	}, "a/")
	r.crawl()
	if c := r.Totals(); c.Done != 7 || c.Queued != 0 || c.Skipped.Subdomains != 1 || c.Skipped.QueryVariants != 1 || c.Skipped.Dequeued != 0 {
		t.Errorf("the totals are %+v", c)
	}
	r.cfg.Limits.Subdomains = 3
	r.crash()
	r.crawl()
	if c := r.Totals(); c.Done != 8 || c.Skipped.Subdomains != 0 || c.Skipped.QueryVariants != 1 {
		t.Errorf("with a higher limit the totals are %+v", c)
	}
}

func TestCommandsReachDormantHosts(t *testing.T) {
	const hosts = 30
	w := web{}
	for _, host := range numbered("h%d/", hosts) {
		w[host] = page(host+"broken", host+"extra")
		w[host+"broken"] = inTurn(withStatus(404), page())
	}
	r := newTightRig(t, 2, w, func(c *settings.Config) { c.Politeness.Delay, c.Crawl.MaxPagesPerHost = time.Minute, 2 },
		numbered("h%d/", hosts)...)
	r.crawl()
	r.crash()
	if n, err := r.CountQueued(r.store, func(string) bool { return true }); n != hosts || err != nil {
		t.Errorf("%d URLs are queued, %v", n, err)
	}
	r.must(r.SetExcludes([]string{"extra"}))
	r.comeToRest()
	if excluded, _, done := r.Reviewed(); excluded != hosts || !done {
		t.Errorf("%d URLs were excluded; done: %v", excluded, done)
	}
	r.Retry("")
	r.crawl()
	if r.count(" 200") != 2*hosts || r.Report(r.now).FailedURLs != 0 {
		t.Errorf("after a retry: %v", r.lines())
	}
	r.SetPass(r.now, model.Pass{Open: true, Start: r.now.UnixNano() + 1})
	r.now = r.now.Add(time.Second)
	r.crawl()
	if r.count(" 200") != 4*hosts {
		t.Errorf("after a pass: %v", r.lines())
	}
}

func TestARedirectKeepsItsOutcomeWhenItsDormantHostRefusesTheTarget(t *testing.T) {
	w := web{"a/": page("a/in?next=0", "a/moved"), "a/moved": moved("a/in?next=1")}
	r := newTightRig(t, 1, w, withoutSeenMemory(func(c *settings.Config) { c.Limits.QueryVariants = 1 }), "a/")
	r.step(4)
	s := r.table.Of("a.test")
	r.commit()
	r.must(r.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: s.ID, Ops: s.StartDormancy(nil)}}}))
	r.crash()
	if r.candidates() != 1 || r.table.CountHosts() != 0 {
		t.Fatalf("it has %d candidates, and %d hosts in memory", r.candidates(), r.table.CountHosts())
	}
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/in?next=0 200, a/moved 302")
	if c := r.Totals(); c.Queued != 0 || c.Skipped.QueryVariants != 1 {
		t.Errorf("the totals are %+v", c)
	}
	r.cfg.Limits.QueryVariants = 2
	r.crash()
	r.run()
	r.expect("with a higher limit", r.lines(), "a/ 200, a/in?next=0 200, a/in?next=1 200, a/moved 302")
}

func TestAPatternTakesOutTheArrivalsOfAPausedCrawl(t *testing.T) {
	w := web{"a/": page("b/no", "c/no", "c/yes")}
	r := newTightRig(t, 1, w, nil, "b/", "c/")
	r.crawl()
	r.crash()
	r.addSeeds("a/")
	r.step(2)
	for s := range r.table.All {
		r.SetGate(s.ID, Gate{})
	}
	r.must(r.SetExcludes([]string{"/no"}))
	excluded, _, done := r.Reviewed()
	for ; !done; excluded, _, done = r.Reviewed() {
		r.commit()
		r.doReads()
	}
	if queued := r.Totals().Queued; excluded != 2 || queued != 1 {
		t.Errorf("%d URLs were excluded, and %d are queued", excluded, queued)
	}
}

func TestArrivalsThatReappearInTheStoreAreIgnored(t *testing.T) {
	r := newTightRig(t, 1, web{"a/": page("b/1")}, nil, "b/", "c/")
	r.crawl()
	r.crash()
	r.addSeeds("a/")
	r.crawl()
	want := strings.Join(r.lines(), ", ")
	chunk := new(queue.Codec).Append(nil, &queue.Entry{URL: long("b/1"), Seed: long("a/")})
	stale := storage.Ops{}
	for _, number := range []uint64{0, 2} {
		stale = stale.Put(binary.BigEndian.AppendUint64([]byte{partition.KeyArrivals}, number), chunk)
	}
	r.must(r.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: urls.PartitionOf("b.test"), Ops: stale}}}))
	r.crash()
	r.crawl()
	r.expect("outcomes", r.lines(), want)
}
