package admin_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/internal/admin/admintest"
	"github.com/troupe-crawler/troupe/internal/api"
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
	crawl.with(func() { crawl.host.Queued = 4321 })
	b.Shows("#host-facts", "4,321")
	b.Press("#host-block", "\r")
	b.Shows("#host-block", "Unblock")
	b.Press("#host-close", "\r")
	b.Press("#why-url", "\r")
	b.Shows("#why-answer", "robots.txt forbids it")
	b.Press("#add-urls", "c.test/a d.test/b\t\r")
	b.Shows("#add-answer", "Nothing was added")
	b.Until(`$("#add-urls").select() ?? true`)
	b.Press("#add-urls", "c.test\r\r d.test \t\r")
	b.Shows("#add-answer", "Added 2 URLs")
	crawl.with(func() {
		if want := (status.HostInfo{Name: "b.test", State: status.HostBlocked, DelayMS: 2500, Queued: 4321}); crawl.host != want {
			t.Errorf("the host is %+v, want %+v", crawl.host, want)
		}
		if !slices.Equal(crawl.urls, []string{"c.test", "d.test"}) || !slices.Contains(crawl.calls, "why http://a.test/?x=1") {
			t.Errorf("added %q, after %q", crawl.urls, crawl.calls)
		}
	})

	showsARevisit(b, crawl)
	showsTrouble(b, crawl)
	ignoresADoubleClick(t, b, crawl)

	b.Do(chromedp.EmulateViewport(360, 700))
	b.Until(`innerWidth === 360 && document.documentElement.scrollWidth <= innerWidth`)

	b.Press("#stop", "\r")
	b.Until(`$("#confirm").open`)
	if slices.Contains(crawl.noted(), "stop") {
		t.Error("it stopped without asking")
	}
	b.Press("#confirm-stop", "\r")
	b.Shows("#state", "stopping")
	crawl.with(func() { crawl.err = errors.New("the node is starting or stopping") })
	b.Shows("#state", "unreachable")
	b.Until(`$("body.gone") && $("#add button").disabled`)
	s.End(api.End{Result: api.RunFailed, Reason: "the disk is low on space"})
	must(t, s.Close())
	b.Shows("#state", "failed")
	b.Shows("#gone[data-tone=bad]", "the disk is low on space")
}

func showsARevisit(b admintest.Tab, crawl *fake) {
	b.Until(`$("#revisit-card").hidden`)
	crawl.with(func() {
		crawl.status.Done, crawl.status.RepeatVisits = 50, 9
		crawl.status.LastRevisit = status.RevisitCounts{Changed: 9, Left: 32}
	})
	b.Until(`$("#revisit").checkVisibility() && /Changed\s+9\s+Not visited yet\s+32/.test($("#revisit").innerText)`)
	b.Shows("#totals", "visits to 41 URLs")
	b.Shows("#totals", "32 to revisit")
}

func showsTrouble(b admintest.Tab, crawl *fake) {
	crawl.with(func() {
		crawl.status.Trouble, crawl.status.Notes = status.NodeDown, []string{"b is dead; `troupe forget b` removes it"}
		crawl.status.Downloads = []status.Download{{URL: "http://a.test/film", Bytes: 12e6, Seconds: 30}}
	})
	b.Shows("#state [data-tone=bad]", "running: a node is down")
	b.Shows("#notes .bad code", "troupe forget b")
	b.Until("!$('#notes').innerText.includes('`') && !$('#limiter').innerText")
	b.Shows("#downloads", "12 MB")

	b.Until(`$("#busiest button").dataset.host = "gone.test", $("#busiest button").click(), true`)
	b.Shows("#refusal", "not found")
	b.Press("#refusal-close", "\r")
	b.Until(`!$("#refusal-close").checkVisibility()`)
}

// The second click comes once the button says Resume, as it does on a fast machine.
func ignoresADoubleClick(t *testing.T, b admintest.Tab, crawl *fake) {
	t.Helper()
	b.Until(`!$("#pause").ariaDisabled && ($("#pause").click() ?? true)`)
	b.Shows("#pause", "Resume")
	before := len(crawl.noted())
	b.Until(`$("#pause").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	b.Press("#why-url", "\r") // a later call, by which a resume would have arrived
	for len(crawl.noted()) == before {
		b.Shows("#why-answer", "robots.txt")
	}
	if calls := crawl.noted()[before:]; slices.Contains(calls, "resume") {
		t.Errorf("a double click on Pause made the calls %q", calls)
	}
}
