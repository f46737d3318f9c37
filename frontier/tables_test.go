package frontier

import (
	"slices"
	"testing"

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
