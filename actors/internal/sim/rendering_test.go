package sim

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/actors/internal/renderer"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// script is what a page does in a browser. Such a page shows its links only there.
type script struct {
	*world
	rounds       [][]*page // of subrequests; each round waits for the one before
	forbidden    int       // how many of them robots.txt forbids
	killsBrowser bool
	deaths       int // of browsers that had it open
}

// addScripts makes most pages need a browser. The first site serves all the others too, as a CDN does.
func (b *web) addScripts() {
	b.cfg.Render.Mode, b.posted = settings.RenderAuto, map[string]bool{}
	b.oneBrowser = b.chance(2)
	for i := range 6 { // enough at once to fill the windows, and to hold their host back
		b.roots[0].links = append(b.roots[0].links, b.add(b.sites[0], fmt.Sprint("/sibling", i)))
	}
	for i, url := range slices.Sorted(maps.Keys(b.pages)) {
		p := b.pages[url]
		if p.rules != nil || p.target != nil || p.post || p.forbidden || p.site.down || b.chance(4) {
			continue
		}
		p.script = &script{world: b.world, killsBrowser: b.chance(40)}
		for round := range b.rng.IntN(3) {
			var subrequests []*page
			for n := range 1 + b.rng.IntN(2) {
				subrequests = append(subrequests, b.addSubrequest(p, fmt.Sprintf("/api-%d-%d-%d", i, round, n)))
			}
			p.script.rounds = append(p.script.rounds, subrequests)
		}
	}
}

func (b *web) addSubrequest(of *page, path string) *page {
	s := pick(b.world, of.site, b.sites[0], pick(b.world, b.sites...))
	if b.chance(8) {
		sub := b.add(s, "/private"+path)
		sub.forbidden = true
		of.script.forbidden++
		return sub
	}
	sub := b.add(s, path)
	if b.chance(4) {
		sub.method = http.MethodPost
	} else if b.chance(8) {
		sub.failures = 1
	}
	return sub
}

// answerForBrowser turns the result of a subrequest, or of a page with a script, into one with a response.
func (b *web) answerForBrowser(p *page, lease *wire.Lease, r *wire.Result) {
	if lease.Subrequest != nil && r.Status != 0 || p.script != nil && r.Status == http.StatusOK {
		r.Response, r.Links, r.Tasks = &wire.Response{Status: r.Status, Body: []byte(p.url)}, nil, nil
	}
}

// checkSubrequest finds a POST that reaches its site twice. Each call of a tab has a body of its own.
func (b *web) checkSubrequest(sub *wire.Subrequest) {
	if sub.GetMethod() != http.MethodPost {
		return
	}
	if b.posted[string(sub.Body)] {
		b.fail("once", "the POST %s to %s is sent again", sub.Body, sub.Url)
	}
	b.posted[string(sub.Body)] = true
}

// mayEndWith reports whether an outcome is one that a page with this script can end with. No fault of ours may show in it.
func (s *script) mayEndWith(o *model.Outcome) bool {
	if o.ErrorKind == model.ErrRender {
		return s.deaths >= 3 && !o.Rendered
	}
	refusedRightly := o.SubrequestsRefused == s.forbidden || o.SubrequestsRefused > s.forbidden && len(s.operator.excluded) > 0
	return o.Rendered && !s.killsBrowser && refusedRightly && o.SubrequestsFailed == 0
}

// tab is a page in a simulated browser.
type tab struct {
	id      uint64
	job     *wire.RenderJob
	page    *page
	round   int
	awaited map[uint64]*page // by call
	counts  wire.Rendering
}

// browser runs a Renderer's tabs.
type browser struct {
	*actor
	most int
	open []*tab
}

// startRenderer gives each node a browser, but the third. In some worlds only the first has one, as long as it exists.
func (gen *generation) startRenderer() {
	if first := gen.nodes[0]; !gen.rendering || gen.id == "n3" || gen.web.oneBrowser && gen.node != first && !first.lost {
		return
	}
	b := &browser{most: pick(gen.world, 1, 1, 2, 3)}
	b.actor = gen.spawn("renderer", gen, renderer.New(renderer.Options{
		Node: gen.id, Incarnation: gen.newIncarnation(), Tabs: b.most, Interval: gen.file.Cluster.Heartbeat,
	}))
	gen.browser = b
}

func (b *browser) receive(m message.Message) {
	switch m := m.(type) {
	case message.OpenTab:
		t := &tab{id: m.Tab, job: m.Job, page: b.web.pages[m.Job.Lease.Url], awaited: map[uint64]*page{}}
		b.open = append(b.open, t)
		if len(b.open) > b.most {
			b.fail("bounded", "%s has %d tabs open", b.id, len(b.open))
		}
		if b.workerOnly {
			b.seen["a worker-only node renders"]++
		}
		b.think(t)
	case message.CloseTab:
		if i := slices.IndexFunc(b.open, func(t *tab) bool { return t.id == m.Tab }); i >= 0 {
			b.seen["tab abandoned"]++
			b.close(b.open[i], nil, context.Canceled)
		}
	case message.AnswerTab:
		for _, t := range b.open {
			if sub := t.awaited[m.Call]; sub != nil {
				delete(t.awaited, m.Call)
				b.takeAnswer(t, sub, m.Answer)
			}
		}
	}
}

func (b *browser) takeAnswer(t *tab, sub *page, a *wire.SubrequestAnswer) {
	switch {
	case a.Fate == wire.SubrequestAnswer_REFUSED:
		t.counts.Refused++
	case a.Response.GetStatus() != http.StatusOK:
		t.counts.Failed++
	case string(a.Response.Body) != sub.url:
		b.fail("no errors", "%s gets the body of %s for %s", b.id, a.Response.Body, sub.url)
	}
	if len(t.awaited) == 0 {
		b.think(t)
	}
}

// think lets a page run for a while, and then make its next requests or settle.
func (b *browser) think(t *tab) {
	b.later(b.between(ms, pick(b.world, 20*ms, 300*ms, 1500*ms)), func() {
		switch s := t.page.script; {
		case b.stopped || !slices.Contains(b.open, t):
		case t.job.GiveUp != "":
			b.seen["page that kills the browser"]++
			b.settle(t, &wire.Result{ErrorKind: string(model.ErrRender), Error: t.job.GiveUp})
		case s.killsBrowser:
			b.die()
		case t.round == len(s.rounds):
			t.counts.Rendered = true
			b.settle(t, &wire.Result{Rendering: &t.counts})
		default:
			for _, sub := range s.rounds[t.round] {
				b.web.calls++
				t.awaited[b.web.calls] = sub
				request := &wire.Subrequest{Url: sub.url, Method: sub.method, Body: fmt.Append(nil, b.web.calls)}
				b.send(message.TabRequested{Tab: t.id, Call: b.web.calls, Request: request})
			}
			t.round++
		}
	})
}

func (b *browser) settle(t *tab, r *wire.Result) {
	t.page.addLinks(r)
	b.close(t, r, nil)
}

func (b *browser) close(t *tab, r *wire.Result, err error) {
	b.open = slices.DeleteFunc(b.open, func(other *tab) bool { return other == t })
	b.send(message.TabClosed{Tab: t.id, Result: r, Err: err})
}

func (b *browser) die() {
	b.note("browser dies", b.node)
	for _, t := range slices.Clone(b.open) {
		if t.job.GiveUp == "" {
			t.page.script.deaths++
			b.close(t, nil, rendering.ErrBrowserDied)
		}
	}
}

func (p *process) killBrowser() {
	if p.generation != nil && p.generation.browser != nil {
		p.generation.browser.die()
	}
}

// checkRenderingEffect notes what rendering has met with.
func (a *actor) checkRenderingEffect(e message.Effect) {
	switch m := e.Message.(type) {
	case message.BrowserFailed:
		if m.GiveUp {
			a.fail("ends", "%s gives up on its browser", a.id)
		}
	case message.RenderOrder:
		if len(m.Lost) > 0 {
			a.seen["subrequest lost"]++
		}
	case message.SubrequestAnswer:
		if m.Fate == wire.SubrequestAnswer_ELSEWHERE {
			a.seen["subrequest sent back"]++
		}
	case message.Report:
		if a.rendering && m.Totals().Rendering.Waiting > 0 {
			a.seen["pages wait for a tab"]++
		}
	}
}

// The worlds of TestSeeds, with pages that need a browser. Their windows are as small as one
// slot and one tab, so a page that held anything that its subrequests need would never end.
func TestRendering(t *testing.T) {
	const defaultRenderingSeeds = 40
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // as in TestSeeds
	count, total := *seeds, coverage{}
	if count == defaultSeeds {
		count = defaultRenderingSeeds
	}
	for seed := *first; seed < *first+count; seed++ {
		w := newWorld(seed, nil)
		if *trace {
			w.trace = os.Stdout
		}
		w.rendering = true
		seen, err := w.run()
		if err != nil {
			t.Fatalf("seed %d: %v\nreplay: go test ./actors/internal/sim -run Rendering -args -first %d -seeds 1 -trace", seed, err, seed)
		}
		for what := range seen {
			total[what]++
		}
	}
	t.Log(total)
	for _, what := range []string{
		"pages wait for a tab", "tab abandoned", "subrequest lost", "subrequest sent back", "browser dies",
		"page that kills the browser", "a worker-only node renders", "failover", "handover", "max_pages reached",
	} {
		if total[what] == 0 && count >= defaultRenderingSeeds {
			t.Errorf("no world had this: %s", what)
		}
	}
}
