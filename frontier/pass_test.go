package frontier

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func (r *rig) openPass(start time.Time) model.Pass {
	pass := model.Pass{}.Requested(start)
	r.requests = nil
	r.SetPass(r.now, pass)
	return pass
}

func (r *rig) visitsSince(lines int) (urls []string) {
	for _, record := range r.store.Records()[lines:] {
		if record.Line {
			urls = append(urls, record.Outcome.URL)
		}
	}
	slices.Sort(urls)
	return urls
}

func TestAPassVisitsEveryPageOnceThroughCrashes(t *testing.T) {
	for _, leaderAhead := range []time.Duration{time.Second, time.Hour} {
		r := newRig(t, web{"a/": page(numbered("a/%d", 30)...), "*": page()}, nil, "a/")
		r.run()
		r.web["a/3"], r.web["a/4"] = page("a/new"), withStatus(404)
		for round := range 3 {
			before, pass := len(r.store.Records()), r.openPass(r.now.Add(leaderAhead+time.Duration(round)*time.Minute))
			r.doReads()
			for crashes := 0; crashes < 10 && r.step(7); crashes++ {
				r.commit()
				r.step(1)
				r.crash()
				r.SetPass(r.now, pass)
			}
			visits, counts := r.visitsSince(before), r.Totals().Counts
			if len(visits) != 32 || len(slices.Compact(visits)) != 32 || counts.Done-counts.RepeatVisits != 32 {
				t.Fatalf("pass %d made %d visits: %+v", round+1, len(visits), counts)
			}
			if v := counts.LastRevisit; v.Left != 0 || v.Gone != 1 || v.New+v.Changed+v.Unchanged+v.NotCompared != 31 {
				t.Errorf("pass %d counts %+v", round+1, v)
			}
			r.now = r.now.Add(leaderAhead)
		}
	}
}

func TestAPassTakesUpAllOfALongLogAndIgnoresIntervals(t *testing.T) {
	r := longRig(t)
	r.cfg.Recrawl = settings.Recrawl{Enabled: true, MinInterval: 1000 * time.Hour, MaxInterval: 1000 * time.Hour}
	r.crash()
	before := len(r.store.Records())
	r.openPass(r.now.Add(time.Second))
	r.run()
	if visits := r.visitsSince(before); len(visits) != longPages+1 {
		t.Errorf("%d visits to %d pages", len(visits), longPages+1)
	}
}

func TestAPassAsksForDigestsAndCountsAForbiddenURLOnce(t *testing.T) {
	r := newRig(t, web{"a/": page("a/no"), "a/robots.txt": robotsFile("Disallow: /no")}, nil, "a/")
	r.run()
	r.web["a/"] = func(l *wire.Lease) *wire.Result {
		if l.Last == nil {
			t.Error("the Worker is not asked for a digest")
		}
		return page("a/no")(l)
	}
	r.openPass(r.now.Add(time.Second))
	r.run()
	if got := r.Totals(); got.Skipped.Robots != 1 || got.LastRevisit != (status.RevisitCounts{NotCompared: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestPagesOfAPassWaitForAHostThatIsDown(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("a/%d", 30)...), "*": page()}, nil, "a/")
	r.run()
	r.openPass(r.now.Add(time.Second))
	r.step(5)
	r.web["*"] = failure(model.ErrConnect)
	r.run()
	left := r.Totals().LastRevisit.Left
	if r.expectParked(left); left < 20 {
		t.Errorf("%d pages are left after %s", left, strings.Join(r.requests, ", "))
	}
}

func TestAPassLeavesOutExcludedPagesAndTakesThemBack(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("a/%d", 9)...), "*": page()}, nil, "a/")
	r.run()
	for _, c := range []struct {
		exclude []string
		visits  int
	}{{[]string{"/[23]$"}, 8}, {nil, 10}} {
		r.cfg.Crawl.Exclude = c.exclude
		r.crash()
		before := len(r.store.Records())
		r.openPass(r.now.Add(time.Second))
		r.run()
		if visits, left := r.visitsSince(before), r.Totals().LastRevisit.Left; len(visits) != c.visits || left != 0 {
			t.Errorf("with the patterns %q, %d pages are left after %v", c.exclude, left, visits)
		}
	}
}

func TestPagesOfAPassWaitForABlockedHost(t *testing.T) {
	for _, limit := range []int64{0, 31} {
		r := newRig(t, web{"a/": page(numbered("a/%d", 30)...), "*": page()}, func(c *settings.Config) { c.Crawl.MaxPagesPerHost = limit }, "a/")
		r.run()
		r.SetHost(r.now, "a.test", api.HostChange{Blocked: new(true)})
		r.openPass(r.now.Add(time.Second))
		r.run()
		if blocked, s := r.BlockedURLs(), r.Report(r.now); blocked != 31 || s.Backlog.Blocked != 31 || len(s.Busiest) != 1 {
			t.Errorf("limit %d: %d URLs keep the run up; the status has %+v and %+v", limit, blocked, s.Backlog, s.Busiest)
		}
	}
}
