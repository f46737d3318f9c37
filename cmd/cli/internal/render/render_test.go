package render

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

func TestProgress(t *testing.T) {
	counts := status.Counts{Done: 12345, Queued: 7, Outcomes: status.OutcomeCounts{ClientError: 1, NoAnswer: 2}}
	for want, s := range map[string]status.Status{
		"12,345 done, 7 queued, 3 errors, 1,200 pages/s, about 1h2m left": {State: status.Running, Counts: counts, PagesPerSecond: 1199.7, SecondsLeft: 3700},
		"paused: 12,345 done, 7 queued, 3 errors, 0.0 pages/s":            {State: status.Paused, Counts: counts, SecondsLeft: 9},
		"0 done, 0 queued: no majority":                                   {State: status.Running, Notes: []string{"no majority"}},
		"0 done, 0 queued: a: refused":                                    {State: status.Running, Failing: []status.HostInfo{{Name: "a", Queued: 1, FailuresInARow: 1, LastError: "refused"}}},
		"0 done, 0 queued, 9 to revisit, 0 errors, 0.0 pages/s":           {State: status.Running, Counts: status.Counts{LastRevisit: status.RevisitCounts{Left: 9}}},
		"forming: waiting for n2":                                         {State: status.Forming, Notes: []string{"waiting for n2"}},
	} {
		if got := Progress(s); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	s := status.Status{State: status.Finished, Notes: []string{"crawl.max_pages ended the run."}}
	s.Counts = status.Counts{
		Done: 12, Queued: 30, Bytes: 45_000,
		Outcomes: status.OutcomeCounts{Success: 10, ClientError: 2}, Skipped: status.SkipCounts{Robots: 1, Scope: 2500},
	}
	s.RecentErrors = []model.Outcome{{URL: "http://a/b", Status: 404}}
	const want = `
Stopped after 2.3s. The crawl has 12 URLs, 45 kB.
  Outcomes  10 succeeded, 2 missing or refused (4xx)
  Skipped   1 URL that robots.txt forbids
            2,500 links out of scope (crawl.scope, --scope)
  Left      30 URLs queued for the next run
  Errors    http://a/b: status 404
            and 1 more, which ` + "`troupe report`" + ` lists
  Note      crawl.max_pages ended the run.
  Output    crawl/output
`
	if got := Summary(s, Run{Took: 2345 * time.Millisecond, Output: "crawl/output"}); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

func TestSummaryTellsOfEveryKindOfSkip(t *testing.T) {
	for i := range reflect.TypeFor[status.SkipCounts]().NumField() {
		var s status.Status
		reflect.ValueOf(&s.Skipped).Elem().Field(i).SetInt(77)
		if !strings.Contains(Summary(s, Run{}), "77") {
			t.Errorf("%+v is not in the summary", s.Skipped)
		}
	}
}

func TestALineOfSkippedLinksNamesOneKey(t *testing.T) {
	for key, byKey := range map[string]status.SkipKeyCounts{
		"crawl.include": {Include: 1}, "crawl.exclude": {Exclude: 1},
		"limits.query_variants": {QueryVariants: 1}, "limits.filter_variants": {FilterVariants: 1},
	} {
		s := status.Status{Counts: status.Counts{SkippedByKey: byKey}}
		s.Skipped.Pattern, s.Skipped.QueryVariants = byKey.Include+byKey.Exclude, byKey.QueryVariants+byKey.FilterVariants
		got := Summary(s, Run{})
		if !strings.Contains(got, key) || strings.Count(got, "1 link") != 1 || strings.Count(got, "crawl.")+strings.Count(got, "limits.") != 1 {
			t.Errorf("%s: got%s", key, got)
		}
	}
}

func TestAClusterDoesNotCountOneNodesFailuresAfterARevisit(t *testing.T) {
	s := status.Status{Group: &status.GroupCounts{}, FailedURLs: 6, RecentErrors: []model.Outcome{{URL: "http://a/b", Status: 404}}}
	s.RepeatVisits = 9
	if got := Summary(s, Run{}); strings.Contains(got, "5 more") || !strings.Contains(got, "troupe report") {
		t.Errorf("got%s", got)
	}
}

func TestTextFromSitesCannotDriveTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\r\u009by"
	host := status.HostInfo{Name: hostile, LastError: hostile}
	outcome := model.Outcome{URL: hostile, Error: hostile, Title: hostile, Content: model.Content{Body: hostile}}
	status := status.Status{
		Notes: []string{hostile}, Failing: []status.HostInfo{host}, RecentErrors: []model.Outcome{outcome},
		Nodes: []status.NodeStatus{{Name: hostile}, {}},
	}
	for _, text := range []string{
		Status(status), Summary(status, Run{}), Host(host), Task(model.TaskInfo{ID: hostile, Outcome: &outcome}),
		Why(api.Why{URL: hostile, Fate: api.FateQueued, Reason: hostile, Chain: []string{hostile}, Host: &host}),
	} {
		if strings.ContainsAny(text, "\x1b\r\u009b") || !strings.Contains(text, "x[2Jy") {
			t.Errorf("got %q", text)
		}
	}
}

func TestAPageWithAnErrorIsNotCalledASuccess(t *testing.T) {
	s := status.Status{State: status.Finished, FailedURLs: 3}
	s.Done, s.Outcomes = 6, status.OutcomeCounts{Success: 5, ClientError: 1}
	if got, want := Summary(s, Run{}), "3 succeeded, 2 arrived but could not be used in full, 1 missing"; !strings.Contains(got, want) {
		t.Errorf("the summary lacks %q:\n%s", want, got)
	}
	s.RepeatVisits = 3
	if got := Summary(s, Run{}); strings.Contains(got, "succeeded") {
		t.Errorf("after a revisit, the summary is:\n%s", got)
	}
}

func TestStatusShowsRendering(t *testing.T) {
	s := status.Status{State: status.Running, LimitedBy: status.ByRendering}
	s.Rendering = status.RenderCounts{Waiting: 1, Open: 2, Pages: 7, Incomplete: 3, Refused: 5, Failed: 6}
	got := Status(s)
	for _, want := range []string{
		"rendering: fetched pages wait for a tab (render.tabs", "7 pages; 2 in a browser now, 1 waiting for a tab",
		"3 pages may lack content; subrequests: 5 refused, 6 failed",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestARunWithNothingToDoNamesRetryOnlyAfterFailures(t *testing.T) {
	for _, failed := range []int64{0, 2} {
		said := strings.Join(NothingToDo(status.Status{FailedURLs: failed}, Run{}), " ")
		if strings.Contains(said, "`troupe retry`") != (failed > 0) || !strings.Contains(said, "--revisit") {
			t.Errorf("with %d failed URLs it says: %s", failed, said)
		}
	}
}
