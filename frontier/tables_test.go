package frontier

import (
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestPagingAndItsCountsSurviveCrashes(t *testing.T) {
	withRows := func(next string) answer {
		return func(*wire.Lease) *wire.Result {
			return &wire.Result{
				Status: 200, NextPages: [][]byte{[]byte(`{"url":"` + long(next) + `"}`)},
				Selectors: wire.NewSelectors([]status.SelectorCounts{{Part: status.PartRows, Table: "t", Tried: 1, Matched: 1, Rows: 2}}),
			}
		}
	}
	site := web{"a/d/": withRows("a/2"), "a/2": withRows("a/3"), "a/3": withRows("outside/4"), "b/": withRows("b/")}
	r := newRig(t, site, func(c *settings.Config) { c.Crawl.MaxDepth = 0 }, "a/d/", "b/")
	for r.step(1) {
		r.commit()
		r.crash()
	}
	s := r.Report(r.now)
	want := []status.SelectorCounts{{Part: status.PartRows, Table: "t", Tried: 4, Matched: 4, Rows: 8}}
	if !slices.Equal(s.Selectors, want) || s.Done != 4 || s.Skipped.Scope != 1 {
		t.Errorf("%d pages and %d links out of scope gave %+v", s.Done, s.Skipped.Scope, s.Selectors)
	}
}

func TestARetryCountsEachURLsRowsOnce(t *testing.T) {
	withRows := func(*wire.Lease) *wire.Result {
		return &wire.Result{Status: 200, Selectors: wire.NewSelectors([]status.SelectorCounts{{Part: status.PartRows, Table: "t", Rows: 2}})}
	}
	cutShort := func(l *wire.Lease) *wire.Result {
		r := withRows(l)
		r.ErrorKind, r.Error = string(model.ErrLimit), "too large"
		return r
	}
	r := newRig(t, web{"a/": withRows, "b/": inTurn(withStatus(403), withRows), "c/": cutShort}, func(*settings.Config) {}, "a/", "b/", "c/")
	r.run()
	for _, node := range []string{"", r.store.Records()[len(r.store.Records())-1].Outcome.Node} { // the failures, and then all, as after a lost disk
		r.crash()
		before := len(r.requests)
		r.Retry(node)
		r.run()
		if got := r.Selectors()[0].Rows; got != 6 || len(r.requests) == before {
			t.Errorf("after the retry of node %q, %d rows are counted; the requests were %v", node, got, r.requests)
		}
	}
}

func TestAMendedBreakInThePagingIsTakenBackOnce(t *testing.T) {
	withRows := func(next ...string) answer {
		return func(*wire.Lease) *wire.Result {
			r := &wire.Result{Status: 200, Selectors: wire.NewSelectors([]status.SelectorCounts{{Part: status.PartRows, Table: "t", Tried: 1}})}
			for _, url := range next {
				r.NextPages = append(r.NextPages, []byte(`{"url":"`+long(url)+`"}`))
			}
			return r
		}
	}
	site := web{"a/": withRows("a/mended", "a/refused"), "a/mended": inTurn(withStatus(403), withRows()), "a/refused": withStatus(403)}
	r := newRig(t, site, func(c *settings.Config) { c.Crawl.Sitemaps = false }, "a/")
	pass := func() { r.openPass(r.now) }
	for _, step := range []struct {
		what   string
		begin  func()
		breaks int64
	}{
		{"the first pass", pass, 2},
		{"the retry", func() { r.Retry("") }, 1},
		{"the next pass", pass, 1},
	} {
		r.now = r.now.Add(time.Minute)
		step.begin()
		r.comeToRest()
		r.run()
		counts := r.Selectors()
		paging := counts[slices.IndexFunc(counts, func(c status.SelectorCounts) bool { return c.Part == status.PartPaging })]
		if paging.EndedEarly != step.breaks {
			t.Errorf("after %s, %d breaks are counted, want %d; the requests were %v", step.what, paging.EndedEarly, step.breaks, r.requests)
		}
	}
}
