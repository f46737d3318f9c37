package frontier

import (
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// failed lists the failures of a.test, two to a page.
func (r *rig) failed(kind string) (all []string) {
	r.commit()
	query := api.FailureQuery{FailureFilter: api.FailureFilter{Kind: kind}, Limit: 2}
	for list := r.Failures(urls.PartitionOf("a.test"), query); list != nil; list = r.Failures(urls.PartitionOf("a.test"), query) {
		page, err := list(r.store)
		r.must(err)
		for _, o := range page.Failures {
			all = append(all, short(o.URL))
		}
		if page.Next == "" {
			break
		}
		query.After = page.Next
	}
	return all
}

func (r *rig) expectFailedURLs(counted int64, latest int) {
	r.Helper()
	r.hostReport.Invalidate()
	if s := r.Report(r.now); s.FailedURLs != counted || len(s.RecentErrors) != latest {
		r.Errorf("%d URLs count as failed and %d are recent, want %d and %d", s.FailedURLs, len(s.RecentErrors), counted, latest)
	}
}

func TestFailuresOutlastACrashUntilTheyAreMended(t *testing.T) {
	r := newRig(t, web{
		"a/": page("a/1", "a/2", "a/3", "a/4"), "a/1": inTurn(withStatus(404), page()),
		"a/2": withStatus(404), "a/3": withStatus(403), "a/4": withStatus(404),
	}, nil, "a/")
	r.run()
	r.commit()
	r.crash()
	r.expectFailedURLs(4, 4)
	r.expect("failures", r.failed("4xx"), "a/1, a/2, a/3, a/4")
	for _, url := range []string{"a/1", "a/4"} {
		r.RetryFailures(api.FailureFilter{URL: long(url)})
		r.run()
	}
	r.commit()
	r.crash()
	r.expectFailedURLs(3, 3)
	r.expect("failures", r.failed("404"), "a/4, a/2")
}

func TestARevisitedFailureCountsOnce(t *testing.T) {
	gone := withStatus(404)
	r := newRig(t, web{"a/": page("a/dead", "a/back"), "a/dead": gone, "a/back": inTurn(gone, gone, page())}, func(cfg *settings.Config) {
		cfg.Recrawl = settings.Recrawl{Enabled: true, MinInterval: time.Hour, MaxInterval: time.Hour}
	}, "a/")
	r.run()
	for _, want := range []int{2, 1, 1} {
		r.now = r.now.Add(2 * time.Hour)
		for before := r.Totals().Done; r.Totals().Done < before+3; r.now = r.now.Add(time.Second) {
			r.step(1)
		}
		r.expectFailedURLs(int64(want), want)
	}
}

func TestARetryChangesTheCountOfFailuresAtOnceThoughARevisitIsQueued(t *testing.T) {
	gone := withStatus(404)
	r := newRig(t, web{
		"a/": page("a/dead", "a/mended", "a/flaky"), "a/dead": gone, "a/mended": inTurn(gone, page()), "a/flaky": inTurn(gone, page(), gone, page()),
	}, func(cfg *settings.Config) {
		cfg.Recrawl = settings.Recrawl{Enabled: true, MinInterval: time.Hour, MaxInterval: time.Hour}
	}, "a/")
	r.run()
	r.expectFailedURLs(3, 3)
	r.Retry("")
	r.run()
	r.commit()
	r.crash()
	r.expectFailedURLs(1, 1)
	for _, want := range []int{2, 1} {
		r.now = r.now.Add(2 * time.Hour)
		for before := r.Totals().Done; r.Totals().Done < before+4; r.now = r.now.Add(time.Second) {
			r.step(1)
		}
		r.expectFailedURLs(int64(want), want)
	}
}
