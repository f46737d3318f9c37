package frontieractor

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/frontier"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/storage/memstore"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestStatusShowsPagesThatWaitForATab(t *testing.T) {
	cfg := settings.Default()
	cfg.Render.Mode = settings.RenderAlways
	n := &clusterNode{t: t, now: time.Unix(1e9, 0), store: memstore.New()}
	n.actor = newActor(t, n.now, cfg)
	n.actor.opts.KeepOpen = func() bool { return true }
	n.step(message.Tick{})
	var seeds frontier.Seeds
	seeds.Add("http://example.org/1", false)
	seeds.Add("http://example.org/2", false)
	n.actor.frontier.Receive(n.now, seeds.Batches()[0])
	var pages []uint64
	for range 30 {
		if lease := n.actor.frontier.Next(n.now); lease != nil {
			result := &wire.Result{Lease: lease.Id, Status: 404}
			if model.Kind(lease.Kind) == model.KindPage {
				result.Status, result.Response, pages = 200, &wire.Response{Status: 200}, append(pages, lease.Id)
			}
			n.actor.frontier.Finish(n.now, result)
		}
		n.now = n.now.Add(time.Second)
		n.step(message.Tick{})
	}

	expect := func(want status.RenderCounts, limited, noBrowser bool) {
		t.Helper()
		s := n.actor.Status(n.now)
		noted := slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, "render.browser") })
		if s.Rendering != want || (s.LimitedBy == status.ByRendering) != limited || noted != noBrowser {
			t.Fatalf("got %+v, limited by %q, with the notes %q; want %+v", s.Rendering, s.LimitedBy, s.Notes, want)
		}
	}
	expect(status.RenderCounts{Waiting: 2}, true, true)
	n.step(message.RendererHello{RendererHello: &wire.RendererHello{Node: "me", Window: 1}})
	expect(status.RenderCounts{Waiting: 1, Open: 1}, true, false)
	n.step(message.Rendered{Result: &wire.Result{Lease: pages[0], Rendering: &wire.Rendering{Rendered: true, Refused: 2, Failed: 3}}})
	expect(status.RenderCounts{Open: 1, Pages: 1, Incomplete: 1, Refused: 2, Failed: 3}, false, false)
}
