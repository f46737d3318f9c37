package frontier

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/ledger"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

const longPages = 400

// longPage names a page whose record is so large that a few hundred fill a segment of the ledger.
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
	if loose := r.parts[urls.PartitionOf("a.test")].ledger.Full(); loose || r.keys('i') < 2 {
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
	if why, err := r.Why(r.clock, long(url))(r.store); err != nil || why.Fate != fate || why.Status != status {
		r.Errorf("%.20s is %s with status %d, want %s with %d; %v", url, why.Fate, why.Status, fate, status, err)
	}
}

// expectLedgerOnce checks the invariant of finished.
func (r *rig) expectLedgerOnce() {
	r.Helper()
	for s := range r.shards {
		met := map[uint64]bool{}
		for n := range s.ledger.Segments() {
			segment, err := ledger.Read(r.store, s.id, n)
			r.must(err)
			for fingerprint, record := range segment.All {
				if d, _ := readFinished(record); met[fingerprint] {
					r.Errorf("%.40s is in the ledger twice", d.entry.URL)
				}
				met[fingerprint] = true
			}
		}
	}
}

func TestFirstOutcomesTakeNoKeys(t *testing.T) {
	r := longRig(t)
	if r.crash(); r.keys(keyDone) != 0 {
		t.Errorf("%d URLs have a key", r.keys(keyDone))
	}
	r.expectWhy(longPage(0), api.FateFinished, 404)
	r.expectWhy(longPage(longPages/2+1), api.FateFinished, 200)
	r.expectWhy(longPage(longPages-1), api.FateFinished, 200)
	r.expectWhy(longPage(longPages), api.FateUnknown, 0)
}

func TestALaterOutcomeOverrulesTheLedger(t *testing.T) {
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
	r.expectLedgerOnce()
}

func TestRecrawlTakesUpWhatIsInTheLedger(t *testing.T) {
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
	r.clock = r.clock.Add(2 * time.Hour)
	for before := len(r.requests); len(r.requests) < before+longPages; r.clock = r.clock.Add(time.Second) {
		r.step(1)
	}
	r.expectLedgerOnce()
}

func TestAFrozenPartitionIsNotPacked(t *testing.T) {
	r, partition := newRig(t, web{"a/": page(numbered(longPage(0)+"%d", 200)...)}, nil, "a/"), urls.PartitionOf("a.test")
	for r.packing == 0 {
		r.step(1)
		r.commit()
	}
	r.SetGate(partition, Gate{Frozen: true})
	if r.doReads(); r.Pending() != 0 {
		t.Error("it changed while it was being handed on")
	}
	r.SetGate(partition, Gate{Fetch: true})
	if r.run(); r.keys('i') != 1 {
		t.Errorf("%d segments were packed after the thaw", r.keys('i'))
	}
}
