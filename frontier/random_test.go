package frontier

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/cache"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// randomWeb gives a web of a few hosts, and the outcomes that a crawl from h0/0 must have.
func randomWeb(random *rand.Rand) (web, []string) {
	const hosts, pages = 5, 40
	pick := func() string { return fmt.Sprintf("h%d/%d", random.IntN(hosts), random.IntN(pages)) }
	w, leads, ends := web{"h1/robots.txt": moved("h2/rules"), "h2/rules": robotsFile("Disallow: /3")}, map[string][]string{}, map[string]string{}
	for i := range hosts * pages {
		name := fmt.Sprintf("h%d/%d", i/pages, i%pages)
		switch dice := random.IntN(20); {
		case strings.HasPrefix(name, "h1/3"):
			ends[name] = "0 robots"
		case dice > 5 || i == 0:
			leads[name] = []string{pick(), pick(), pick(), pick()}
			w[name], ends[name] = page(leads[name]...), "200"
			if dice == 19 {
				w[name] = inTurn(failure(model.ErrNetwork), w[name])
			}
		case dice == 0:
			w[name], ends[name] = withStatus(500), "500"
		case dice == 1:
			w[name], ends[name] = withStatus(404), "404"
		default:
			leads[name] = []string{pick()}
			if dice < 4 {
				leads[name] = []string{fmt.Sprintf("h%d/%d", i/pages, random.IntN(pages))}
			}
			w[name], ends[name] = moved(leads[name][0]), "302"
		}
	}
	var want []string
	for found := []string{"h0/0"}; len(found) > 0; found = found[1:] {
		if end := ends[found[0]]; end != "" {
			want, found = append(want, found[0]+" "+end), append(found, leads[found[0]]...)
			delete(ends, found[0])
		}
	}
	slices.Sort(want)
	return w, want
}

func TestRandomWebWithCrashesGivesEveryURLOnce(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		w, want := randomWeb(random)
		r := newTightRig(t, int(seed%3), w, func(c *settings.Config) {
			c.Crawl.Scope = settings.ScopeAny
			if seed%4 >= 2 {
				c.Limits.SeenMemory = 300
			}
		}, "h0/0")
		r.outboxes = seed%2 == 0
		var open []*wire.Lease
		busy, answered := map[string]bool{}, map[string]time.Time{}
		for range 1500 {
			switch dice := random.IntN(100); {
			case dice < 40:
				l := r.Next(r.now)
				if l == nil {
					r.now = r.now.Add(time.Duration(random.IntN(500)) * time.Millisecond)
					break
				}
				host := urls.Split(l.Url).Host
				if busy[host] || r.now.Sub(answered[host]) < r.cfg.Politeness.Delay {
					t.Fatalf("seed %d: %s is asked for too soon", seed, l.Url)
				}
				open, busy[host] = append(open, l), true
			case dice < 70 && len(open) > 0:
				i := random.IntN(len(open))
				l, result := open[i], &wire.Result{Lease: open[i].Id, Cancelled: true}
				if dice < 67 {
					result = w.answer(l)
				}
				r.Finish(r.now, result)
				host := urls.Split(l.Url).Host
				open, busy[host], answered[host] = slices.Delete(open, i, i+1), false, r.now
			case dice < 85:
				r.doReads()
			case dice < 92:
				r.doReads() // the disk takes its jobs in order
				r.deliver()
			case dice < 98:
				r.doReads()
				r.commit()
				for h := range r.table.Hosts {
					if h.Cache.Read == partition.NotReading && h.Leased == 0 {
						r.cache.Evict(h)
					}
				}
			default:
				r.crash()
				open = nil
				clear(busy)
			}
		}
		r.crash()
		r.run()
		r.expect(fmt.Sprint("seed ", seed), r.lines(), strings.Join(want, ", "))
		if totals := r.Totals(); totals.Queued != 0 || int(totals.Done+totals.Skipped.Robots) != len(want) {
			t.Errorf("seed %d: the totals of %d URLs are %+v", seed, len(want), totals)
		}
		r.Retry("n1")
		r.run()
		if n, _ := r.Retried(); int(n) != len(want) {
			t.Errorf("seed %d: %d of %d URLs were queued again", seed, n, len(want))
		}
		r.expectLoggedOnce()
	}
}

func TestCacheStaysBoundedWithManyHosts(t *testing.T) {
	const hosts = 300
	rules := robotsFile(append(numbered("Disallow: /%d"+strings.Repeat("x", 2000), 50), "Disallow: /no")...)
	w := web{}
	for _, host := range numbered("h%d/", hosts) {
		w[host+"robots.txt"], w[host] = rules, moved(host+"1", "k=v")
		w[host+"1"], w[host+"2"] = page(host+"no", host+"2"), ifCookie(page(), withStatus(403))
	}
	r, most := newRig(t, w, nil, numbered("h%d/", hosts)...), 0
	for r.step(50) {
		r.commit()
		most = max(most, r.cache.Size())
	}
	if most > cache.MaxBytes || most < cache.MaxBytes*9/10 {
		t.Errorf("the cache held %d bytes, and its bound is %d", most, cache.MaxBytes)
	}
	if r.count(" 200") != 2*hosts || r.count("robots") != hosts || len(r.requests) != 4*hosts {
		t.Errorf("%d requests gave %d pages and %d refusals", len(r.requests), r.count(" 200"), r.count("robots"))
	}
}
