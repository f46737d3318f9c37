package renderer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/urls"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func TestSubrequestWaitsAMinuteForAWorkingOwner(t *testing.T) {
	const page, api, cdn = "https://app.example/", "https://app.example/api", "https://cdn.test/app.js"
	for name, c := range map[string]struct {
		url, owner        string
		silent, sendsBack bool
		want              []string
	}{
		"no owner":              {url: cdn, want: []string{"1m0s FAILED", "1m0s FAILED"}},
		"a silent owner":        {url: cdn, owner: "other", silent: true, want: []string{"1m0s FAILED", "1m0s FAILED"}},
		"it is sent back":       {url: cdn, owner: "other", sendsBack: true, want: []string{"1m0s FAILED", "1m0s FAILED"}},
		"the page's own host":   {url: api, owner: "other", sendsBack: true, want: []string{"1m0s postponed"}},
		"it waits for its turn": {url: cdn, owner: "other"},
	} {
		group := new(cluster.Group)
		for p := range group.Parts {
			group.Parts[p].Owner = "owner"
		}
		group.Parts[urls.PartitionOf(urls.Split(c.url).Host)].Owner = c.owner
		inbox := []message.Message{
			message.Owners{Group: group},
			message.RenderOrder{RenderOrder: &wire.RenderOrder{Node: "owner", Number: 1, Jobs: []*wire.RenderJob{{Lease: &wire.Lease{Id: 1, Url: page}}}}},
			message.TabRequested{Tab: 1, Call: 1, Request: &wire.Subrequest{Method: "GET", Url: c.url}},
			message.TabRequested{Tab: 1, Call: 2, Request: &wire.Subrequest{Method: "POST", Url: c.url}},
		}
		r, orders := New(Options{Node: "n", Tabs: 1, Interval: time.Second}), uint64(1)
		var got []string
		for passed := time.Duration(0); passed < 3*time.Minute; passed += time.Second {
			for inbox = append(inbox, message.Tick{}); len(inbox) > 0; inbox = inbox[1:] {
				for _, e := range r.Step(time.Unix(1e9, 0).Add(passed), inbox[0]) {
					switch m := e.Message.(type) {
					case message.RendererHello:
						if orders++; !c.silent {
							inbox = append(inbox, message.RenderOrder{RenderOrder: &wire.RenderOrder{Node: "other", Number: orders}})
						}
					case message.Subrequest:
						if c.sendsBack {
							inbox = append(inbox, message.SubrequestAnswer{SubrequestAnswer: &wire.SubrequestAnswer{Id: m.Id, Fate: wire.SubrequestAnswer_ELSEWHERE}})
						}
					case message.AnswerTab:
						got = append(got, fmt.Sprint(passed, " ", m.Answer.Fate))
					case message.Rendered:
						got = append(got, fmt.Sprint(passed, " postponed"))
					}
				}
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
