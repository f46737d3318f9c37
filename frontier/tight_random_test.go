package frontier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The simulator sets no limits on hosts, so only this test has those limits refuse a URL
// that has first been a candidate, and then an arrival for a dormant host.
func TestLittleMemoryAndTightLimitsLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := redirectingWeb(seed)
			r := newTightRig(t, int(seed%3), w, func(c *settings.Config) {
				c.Limits.QueryVariants, c.Limits.Subdomains, c.Politeness.Delay = 3, 2, 20*time.Second
				c.Crawl.CheckLinks, c.Crawl.Requisites = seed%5 < 2, true
				if seed%7 < 2 {
					c.Crawl.Scope = settings.ScopeAny
				}
				if seed%4 > 0 {
					c.Limits.SeenMemory = 100
				}
			}, "a/", "b/", "c/", "1.d/")
			r.outboxes = seed%2 == 0
			(&shuffler{rig: r, random: rand.New(rand.NewPCG(seed, 7)), answeredAt: map[string]time.Time{}}).play(2500)
			r.run()
			r.expectEachOutcomeOnce()

			r.cfg.Limits.QueryVariants, r.cfg.Limits.Subdomains, r.cfg.Crawl.Scope = 1000, 1000, settings.ScopeAny
			r.crash()
			r.run()
			lines := r.expectEachOutcomeOnce()
			for url, line := range lines {
				if len(strings.Fields(line)) > 2 {
					continue // a requisite or an error, whose links are not followed
				}
				for _, target := range targetsOf(w.answer(&wire.Lease{Url: long(url)})) {
					if lines[short(target)] == "" && !strings.Contains(target, "dead") {
						t.Errorf("%s has no outcome, though %s leads to it", target, url)
					}
				}
			}
		})
	}
}

// redirectingWeb has pages that link and redirect at random, to their own host and to others.
func redirectingWeb(seed uint64) web {
	hosts, paths := []string{"a", "b", "c", "1.d", "2.d", "3.d", "out", "dead"}, []string{"/p", "/p", "/q?x=", "/f?a=1&b=", "/no"}
	return web{
		"dead/robots.txt": failure(model.ErrNetwork), "b/robots.txt": moved("c/rules"), "c/rules": robotsFile("Crawl-delay: 30", "Disallow: /p3"),
		"*": func(l *wire.Lease) *wire.Result {
			random := rand.New(rand.NewPCG(seed, urls.FingerprintString(l.Url)))
			own, _, _ := strings.Cut(short(l.Url), "/")
			on := func(host string) string { return fmt.Sprint(host, paths[random.IntN(len(paths))], random.IntN(6)) }
			anywhere := func() string { return on(hosts[random.IntN(len(hosts))]) }
			switch dice := random.IntN(20); {
			case strings.HasSuffix(l.Url, "/"):
			case dice < 5:
				return moved(on(own))(l)
			case dice < 7:
				return moved(anywhere())(l)
			case dice < 8:
				return withStatus(500)(l)
			}
			return page(on(own), on(own), anywhere(), anywhere(), "img:"+anywhere())(l)
		},
	}
}

func targetsOf(r *wire.Result) (targets []string) {
	if r.Location != "" {
		targets = append(targets, r.Location)
	}
	for link := range model.Links(r.Links).All() {
		targets = append(targets, string(link.URL))
	}
	return targets
}

// expectEachOutcomeOnce checks a crawl that has ended, and returns the lines of all but link checks, by URL.
func (r *rig) expectEachOutcomeOnce() map[string]string {
	r.Helper()
	if parked, _ := r.ParkedURLs(); r.Totals().Queued != parked {
		r.Errorf("%d URLs are queued, but only %d wait for a parked host", r.Totals().Queued, parked)
	}
	fetched, checked := map[string]string{}, map[string]string{}
	for _, line := range r.lines() {
		url, kind := strings.Fields(line)[0], fetched
		if strings.Contains(line, "check") {
			kind = checked
		}
		if kind[url] != "" {
			r.Errorf("%s, and again %s", kind[url], line)
		}
		kind[url] = line
	}
	return fetched
}

// shuffler gives a frontier its leases' results, its reads, commits, new patterns and crashes in a random order.
type shuffler struct {
	*rig
	random     *rand.Rand
	leases     []*wire.Lease
	reads      []Read // done, and not yet given back
	answeredAt map[string]time.Time
	excludes   bool
}

// play takes that many steps, and then ends what is open.
func (s *shuffler) play(steps int) {
	for range steps {
		switch dice := s.random.IntN(200); {
		case dice < 60:
			s.lease()
		case dice < 110 && len(s.leases) > 0:
			s.answer(s.random.IntN(len(s.leases)))
		case dice < 160:
			for range s.random.IntN(len(s.reads) + 1) {
				s.giveRead()
				s.takeReads()
			}
		case dice < 196:
			s.commitAndForward()
		case dice < 197:
			s.toggleExcludes()
		case dice == 199:
			s.crash()
			s.leases, s.reads, s.excludes = nil, nil, false
		}
		s.takeReads()
	}
	for len(s.reads) > 0 {
		s.giveRead()
	}
	for len(s.leases) > 0 {
		s.answer(0)
	}
}

func (s *shuffler) lease() {
	l := s.Next(s.now)
	if l == nil {
		s.now = s.now.Add(time.Duration(s.random.IntN(8000)) * time.Millisecond)
		return
	}
	host := urls.Split(l.Url).Host
	busy := slices.ContainsFunc(s.leases, func(open *wire.Lease) bool { return urls.Split(open.Url).Host == host })
	if busy || s.now.Sub(s.answeredAt[host]) < s.cfg.Politeness.Delay {
		s.Fatalf("%s is asked for too soon", l.Url)
	}
	s.leases = append(s.leases, l)
}

func (s *shuffler) answer(i int) {
	l := s.leases[i]
	s.Finish(s.now, s.web.answer(l))
	s.leases, s.answeredAt[urls.Split(l.Url).Host] = slices.Delete(s.leases, i, i+1), s.now
}

func (s *shuffler) takeReads() {
	for _, read := range s.Reads() {
		s.must(read.Do(s.store))
		s.reads = append(s.reads, read)
	}
}

func (s *shuffler) giveRead() {
	s.Loaded(s.now, s.reads[0])
	s.reads = s.reads[1:]
}

func (s *shuffler) commitAndForward() {
	s.commit()
	s.takeReads()
	batches := s.NextBatches()
	for _, batch := range batches {
		s.Receive(s.now, batch)
	}
	if len(batches) > 0 {
		s.commit()
	}
	s.AckBatches(func(model.Partition) bool { return true })
}

func (s *shuffler) toggleExcludes() {
	var patterns []string
	s.excludes = !s.excludes
	if s.excludes {
		patterns = []string{"/no", "x=[12]"}
	}
	s.must(s.SetExcludes(patterns))
}
