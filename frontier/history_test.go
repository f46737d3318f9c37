package frontier

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/frontier/internal/recordlog"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const longPages = 400

// longPage names a page whose record is so large that a few hundred fill a segment of the log.
func longPage(n int) string { return fmt.Sprintf("a/%d/%s", n, strings.Repeat("x", 1800)) }

// longRig has crawled a site of longPages pages, of which every tenth is missing twice.
func longRig(t *testing.T) *rig {
	w, links := web{}, []string{}
	for n := range longPages {
		if links = append(links, longPage(n)); n%10 == 0 {
			w[longPage(n)] = inTurn(withStatus(404), withStatus(404), page())
		}
	}
	w["a/"] = page(links...)
	r := newRig(t, w, nil, "a/")
	r.run()
	if loose := r.history.Finder(r.table.Of("a.test")).Log.Full(); loose || r.keys('i') < 2 {
		t.Fatalf("%d segments are packed, and a full one is loose: %v", r.keys('i'), loose)
	}
	return r
}

func (r *rig) keys(kind byte) (n int) {
	r.must(r.store.Scan(urls.PartitionOf("a.test"), []byte{kind}, nil, func(_, _ []byte) bool { n++; return true }))
	return n
}

func (r *rig) expectWhy(url string, fate api.Fate, status int) {
	r.Helper()
	if why, err := r.Why(r.now, long(url))(r.store); err != nil || why.Fate != fate || why.Status != status {
		r.Errorf("%.20s is %s with status %d, want %s with %d; %v", url, why.Fate, why.Status, fate, status, err)
	}
}

// expectLoggedOnce checks the invariant of history.Partition.
func (r *rig) expectLoggedOnce() {
	r.Helper()
	for s := range r.table.All {
		met := map[uint64]bool{}
		for n := range r.history.Finder(s).Log.Segments() {
			segment, err := recordlog.Read(r.store, s.ID, n)
			r.must(err)
			for fingerprint, record := range segment.All {
				if d, _ := history.Decode(record); met[fingerprint] {
					r.Errorf("%.40s is in the log twice", d.Entry.URL)
				}
				met[fingerprint] = true
			}
		}
	}
}

func TestFirstOutcomesTakeNoKeys(t *testing.T) {
	r := longRig(t)
	if r.crash(); r.keys(partition.KeyRecord) != 0 {
		t.Errorf("%d URLs have a key", r.keys(partition.KeyRecord))
	}
	r.expectWhy(longPage(0), api.FateFinished, 404)
	r.expectWhy(longPage(longPages/2+1), api.FateFinished, 200)
	r.expectWhy(longPage(longPages-1), api.FateFinished, 200)
	r.expectWhy(longPage(longPages), api.FateUnknown, 0)
}

func TestALaterOutcomeOverrulesTheLog(t *testing.T) {
	r := longRig(t)
	for round, want := range []struct{ retried, status int }{{longPages / 10, 404}, {longPages / 10, 200}, {0, 200}} {
		r.Retry("")
		for _, done := r.Retried(); !done; _, done = r.Retried() {
			r.deliver()
		}
		if n, _ := r.Retried(); int(n) != want.retried {
			t.Fatalf("round %d queued %d URLs, want %d", round, n, want.retried)
		}
		r.commit()
		if r.crash(); want.retried > 0 {
			r.expectWhy(longPage(10), api.FateQueued, 0)
		}
		r.run()
		r.expectWhy(longPage(10), api.FateFinished, want.status)
	}
	if c := r.Totals(); c.Done != longPages+1 || c.Outcomes.Success != c.Done {
		t.Errorf("the totals are %+v", c)
	}
	r.expectLoggedOnce()
}

func TestRecrawlTakesUpWhatIsInTheLog(t *testing.T) {
	r := longRig(t)
	r.cfg.Recrawl = settings.Recrawl{Enabled: true, MinInterval: time.Hour, MaxInterval: time.Hour}
	for range 2 { // the second start must add no revisits
		r.crash()
		for r.deliver() {
		}
		if got := r.Totals().Revisits; got != longPages+1 {
			t.Fatalf("%d revisits are queued for %d pages", got, longPages+1)
		}
		r.commit()
	}
	r.now = r.now.Add(2 * time.Hour)
	for before := len(r.requests); len(r.requests) < before+longPages; r.now = r.now.Add(time.Second) {
		r.step(1)
	}
	r.expectLoggedOnce()
}

func TestAFrozenPartitionIsNotPacked(t *testing.T) {
	r, id := newRig(t, web{"a/": page(numbered(longPage(0)+"%d", 200)...)}, nil, "a/"), urls.PartitionOf("a.test")
	for !r.history.Finder(r.table[id]).Log.Full() {
		r.step(1)
		r.commit()
	}
	r.SetGate(id, Gate{Frozen: true})
	if r.doReads(); r.Pending() != 0 {
		t.Error("it changed while it was being handed over")
	}
	r.SetGate(id, Gate{Fetch: true})
	if r.run(); r.keys('i') != 1 {
		t.Errorf("%d segments were packed once it was no longer frozen", r.keys('i'))
	}
}
