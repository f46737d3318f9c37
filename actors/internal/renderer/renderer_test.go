package renderer

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/cluster"
	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// rig is a Renderer with two tabs, to which the owner of every partition has given the jobs 1 and 2.
type rig struct {
	*testing.T
	renderer *Renderer
	now      time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{t, New(Options{Node: "n", Tabs: 2, Interval: time.Second}), time.Unix(1e9, 0)}
	group := new(cluster.Group)
	for p := range group.Parts {
		group.Parts[p].Owner = "owner"
	}
	r.expect(message.Owners{Group: group}, "")
	r.expect(r.order(1, &wire.RenderOrder{Jobs: []*wire.RenderJob{{Lease: &wire.Lease{Id: 1}}, {Lease: &wire.Lease{Id: 2}}}}), "open 1, open 2")
	return r
}

func (r *rig) order(number uint64, o *wire.RenderOrder) message.Message {
	o.Node, o.Number, o.Keep = "owner", number, []uint64{1, 2}
	return message.RenderOrder{RenderOrder: o}
}

// expect compares the effects of a message, and of the time after it, but for Hellos.
func (r *rig) expect(m message.Message, want string) {
	r.Helper()
	var got []string
	for _, m := range []message.Message{m, message.Tick{}} {
		for _, e := range r.renderer.Step(r.now, m) {
			switch m := e.Message.(type) {
			case message.OpenTab:
				got = append(got, fmt.Sprint(map[bool]string{true: "open ", false: "give up "}[m.Job.GiveUp == ""], m.Job.Lease.Id))
			case message.CloseTab:
				got = append(got, fmt.Sprint("close tab ", m.Tab))
			case message.Rendered:
				got = append(got, fmt.Sprint(map[bool]string{true: "postpone ", false: "result "}[m.Cancelled], m.Lease))
			case message.Subrequest:
				got = append(got, fmt.Sprint(m.Method, " ", m.Id))
			case message.BrowserFailed:
				got = append(got, map[bool]string{true: "end", false: "restart"}[m.GiveUp])
			}
		}
		r.now = r.now.Add(3 * time.Second)
	}
	if got := strings.Join(got, ", "); got != want {
		r.Fatalf("%T%v:\n got %s\nwant %s", m, m, got, want)
	}
}

func TestPageThatWasOpenAtTwoDeathsIsTriedAlone(t *testing.T) {
	r := newRig(t)
	dies := func(tab uint64) message.Message { return message.TabClosed{Tab: tab, Err: rendering.ErrBrowserDied} }
	r.expect(dies(1), "restart, open 1")
	r.expect(dies(2), "open 2")
	r.expect(dies(3), "restart")
	r.expect(dies(4), "open 2")
	r.expect(message.TabClosed{Tab: 5, Result: new(wire.Result)}, "result 2, open 1")
	r.expect(dies(6), "restart, give up 1")
}

func TestBrowserThatDoesNotStartEndsTheRunAndFailsNoPage(t *testing.T) {
	r := newRig(t)
	r.expect(message.TabClosed{Tab: 1, Result: new(wire.Result)}, "result 1")
	for tab := range uint64(maxFailedStarts - 1) {
		r.expect(message.TabClosed{Tab: 2 + tab, Err: errors.New("no such library")}, "restart, open 2")
	}
	r.expect(message.TabClosed{Tab: 1 + maxFailedStarts, Err: errors.New("no such library")}, "end, open 2")
}

func TestLostPOSTStartsItsPageAgain(t *testing.T) {
	r := newRig(t)
	answer := func(id uint64, fate wire.SubrequestAnswer_Fate) message.Message {
		return message.SubrequestAnswer{SubrequestAnswer: &wire.SubrequestAnswer{Id: id, Fate: fate}}
	}
	r.expect(message.TabRequested{Tab: 1, Call: 1, Request: &wire.Subrequest{Method: "GET"}}, "GET 1")
	r.expect(message.TabRequested{Tab: 2, Call: 2, Request: &wire.Subrequest{Method: "POST"}}, "POST 2")
	r.expect(answer(2, wire.SubrequestAnswer_ELSEWHERE), "POST 3")
	r.expect(r.order(2, &wire.RenderOrder{Lost: []uint64{1, 3}}), "close tab 2, GET 4")
	r.expect(message.TabClosed{Tab: 2, Result: new(wire.Result)}, "open 2")
	r.expect(answer(4, wire.SubrequestAnswer_PAGE_MUST_WAIT), "close tab 1, postpone 1")
	r.expect(message.TabClosed{Tab: 1, Result: new(wire.Result)}, "")
}
