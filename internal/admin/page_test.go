package admin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/internal/admin/admintest"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/status"
)

func TestPageInChromium(t *testing.T) {
	o := options(t)
	t.Setenv("TROUPE_ADMIN_TOKEN", "sesame")
	long := strings.Repeat("long", 60)
	hosts := []status.HostInfo{{Name: "a.test"}, {Name: "b.test"}, {Name: long + ".test", LastError: admintest.Markup}}
	crawl := &fake{status: status.Status{
		State: status.Running, LimitedBy: status.ByPoliteness, Notes: []string{admintest.Markup}, Busiest: hosts, Failing: hosts,
		RecentErrors: []model.Outcome{{URL: "http://a.test/" + long, Status: 404, Title: admintest.Markup, Parent: "javascript:void(0)"}},
		Group:        &status.GroupCounts{Runners: status.RoleCounts{Wanted: 3, Alive: 2, Dead: 1}},
		Nodes: []status.NodeStatus{{Name: admintest.Markup, Role: status.PrimaryBackup, Health: status.Late, Leader: true, Actors: []status.ActorStatus{
			{Path: "node/workers/worker-1", Mailbox: 321, Restarts: 2}, {Path: "node/workers"}, {Path: "node"},
		}}},
	}}
	o.Control = crawl
	s := serve(t, o)
	b := admintest.OpenTab(t, "http://anyone:sesame@"+s.address()+"/")

	b.PausesAndResumes(func(state string) {
		if got, _ := crawl.Status(t.Context()); string(got.State) != state {
			t.Errorf("the page says %s, the crawl %s", state, got.State)
		}
	})
	b.ShowsMarkupAsText()
	b.Shows("#errors", "javascript:")
	b.Until(`$("#errors a[href^='http://a.test/']") && !$("a[href^=javascript]")`)
	b.Shows("#limiter", "politeness")
	b.Shows("#group", "2 alive, 3 wanted, 1 dead")
	b.Shows("#nodes", "primary backup")
	b.Shows("#actors tbody tr:last-child", "321")

	// An update that reorders the hosts leaves alone both the focus and half-typed text.
	b.Press("#why-url", "http://a.test/?x=1")
	b.Do(chromedp.Focus(chromedp.CSS("#busiest [data-host='b.test']")))
	crawl.with(func() {
		crawl.status.Busiest, crawl.status.Queued = []status.HostInfo{hosts[1], hosts[2], hosts[0]}, 12345
	})
	b.Shows("#totals", "12,345")
	b.Shows("#queue-reading", "12,345")
	b.Until(`document.activeElement === $("#busiest tbody tr:first-child [data-host='b.test']") && $("#why-url").value === "http://a.test/?x=1"`)

	b.Do(chromedp.KeyEvent("\r"))
	b.Shows("#host[open] h2", "b.test")
	b.Until(`$("#host-delay").select() ?? true`)
	b.Press("#host-delay", "2.5\r")
	b.Shows("#host-answer", "The delay is set")
	b.Press("#host-block", "\r")
	b.Shows("#host-block", "Unblock")
	b.Press("#host-close", "\r")
	b.Press("#why-url", "\r")
	b.Shows("#why-answer", "robots.txt forbids it")
	b.Press("#add-urls", "c.test\r\r d.test \t\r")
	b.Shows("#add-answer", "Added 2 URLs")
	crawl.with(func() {
		if want := (status.HostInfo{Name: "b.test", State: status.HostBlocked, DelayMS: 2500}); crawl.host != want {
			t.Errorf("the host is %+v, want %+v", crawl.host, want)
		}
		if !slices.Equal(crawl.urls, []string{"c.test", "d.test"}) || !slices.Contains(crawl.calls, "why http://a.test/?x=1") {
			t.Errorf("added %q, after %q", crawl.urls, crawl.calls)
		}
	})

	b.Do(chromedp.EmulateViewport(360, 700))
	b.Until(`innerWidth === 360 && document.documentElement.scrollWidth <= innerWidth`)

	b.Press("#stop", "\r")
	b.Until(`$("#confirm").open`)
	if slices.Contains(crawl.noted(), "stop") {
		t.Error("it stopped without asking")
	}
	b.Press("#confirm-stop", "\r")
	b.Shows("#state", "stopping")
	must(t, s.Close())
	b.Shows("#gone", "The crawl has stopped")
	b.Until(`$("#add button").disabled`)
}
