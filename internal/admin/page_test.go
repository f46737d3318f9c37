package admin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

func TestPageInChromium(t *testing.T) {
	o := options(t)
	t.Setenv("TROUPE_ADMIN_TOKEN", "sesame")
	long := strings.Repeat("long", 60)
	hosts := []status.HostInfo{{Name: "a.test"}, {Name: "b.test"}, {Name: long + ".test", LastError: markup}}
	crawl := &fake{status: status.Status{
		State: status.Running, LimitedBy: status.ByPoliteness, Notes: []string{markup}, Busiest: hosts, Failing: hosts,
		RecentErrors: []model.Outcome{{URL: "http://a.test/" + long, Status: 404, Title: markup, Parent: "javascript:void(0)"}},
		Group:        &status.GroupCounts{Runners: status.RoleCounts{Wanted: 3, Alive: 2, Dead: 1}},
		Nodes: []status.NodeStatus{{Name: markup, Role: status.PrimaryBackup, Health: status.Late, Leader: true, Actors: []status.ActorStatus{
			{Path: "node/workers/worker-1", Mailbox: 321, Restarts: 2}, {Path: "node/workers"}, {Path: "node"},
		}}},
	}}
	o.Control = crawl
	s := serve(t, o)
	b := openTab(t, "http://anyone:sesame@"+s.address()+"/")

	b.pausesAndResumes(func(state string) {
		if got, _ := crawl.Status(t.Context()); string(got.State) != state {
			t.Errorf("the page says %s, the crawl %s", state, got.State)
		}
	})
	b.showsMarkupAsText()
	b.shows("#errors", "javascript:")
	b.until(`$("#errors a[href^='http://a.test/']") && !$("a[href^=javascript]")`)
	b.shows("#limiter", "politeness")
	b.shows("#group", "2 alive, 3 wanted, 1 dead")
	b.shows("#nodes", "primary backup")
	b.shows("#actors tbody tr:last-child", "321")

	// An update that reorders the hosts leaves alone both the focus and half-typed text.
	b.press("#why-url", "http://a.test/?x=1")
	b.do(chromedp.Focus(chromedp.CSS("#busiest [data-host='b.test']")))
	crawl.with(func() {
		crawl.status.Busiest, crawl.status.Queued = []status.HostInfo{hosts[1], hosts[2], hosts[0]}, 12345
	})
	b.shows("#totals", "12,345")
	b.shows("#queue-reading", "12,345")
	b.until(`document.activeElement === $("#busiest tbody tr:first-child [data-host='b.test']") && $("#why-url").value === "http://a.test/?x=1"`)

	b.do(chromedp.KeyEvent("\r"))
	b.shows("#host[open] h2", "b.test")
	b.until(`$("#host-delay").select() ?? true`)
	b.press("#host-delay", "2.5\r")
	b.shows("#host-answer", "The delay is set")
	b.press("#host-block", "\r")
	b.shows("#host-block", "Unblock")
	b.press("#host-close", "\r")
	b.press("#why-url", "\r")
	b.shows("#why-answer", "robots.txt forbids it")
	b.press("#add-urls", "c.test\r\r d.test \t\r")
	b.shows("#add-answer", "Added 2 URLs")
	crawl.with(func() {
		if want := (status.HostInfo{Name: "b.test", State: status.HostBlocked, DelayMS: 2500}); crawl.host != want {
			t.Errorf("the host is %+v, want %+v", crawl.host, want)
		}
		if !slices.Equal(crawl.urls, []string{"c.test", "d.test"}) || !slices.Contains(crawl.calls, "why http://a.test/?x=1") {
			t.Errorf("added %q, after %q", crawl.urls, crawl.calls)
		}
	})

	b.do(chromedp.EmulateViewport(360, 700))
	b.until(`innerWidth === 360 && document.documentElement.scrollWidth <= innerWidth`)

	b.press("#stop", "\r")
	b.until(`$("#confirm").open`)
	if slices.Contains(crawl.noted(), "stop") {
		t.Error("it stopped without asking")
	}
	b.press("#confirm-stop", "\r")
	b.shows("#state", "stopping")
	must(t, s.Close())
	b.shows("#gone", "The crawl has stopped")
	b.until(`$("#add button").disabled`)
}
