package worker

import (
	"slices"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/actors/internal/message"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// observed is what a Worker did in one step, by lease id.
type observed struct {
	started, aborted, givenBack, slow []uint64
	short                             bool
}

func TestSlowRequestsLeaveAQuarterOfTheSlotsToQuickHosts(t *testing.T) {
	start := time.Unix(1000, 0)
	w := New(start, Options{Slots: 4, Window: 8, Interval: time.Second, Masters: message.Masters{"m"}})
	running, orders := map[uint64]*message.Job{}, uint64(0)
	give := func(id uint64, kind model.Kind, slow bool) func() message.Message {
		return func() message.Message {
			orders++
			return message.Order{Order: &wire.Order{
				Node: "m", Session: 1, Number: orders, Permit: &wire.Permit{Length: int64(time.Hour), Epochs: []uint64{1}},
				Leases: []*wire.Lease{{Id: id, Epoch: 1, Kind: uint32(kind), Slow: slow}},
			}}
		}
	}
	end := func(id uint64) func() message.Message {
		return func() message.Message {
			running[id].Result = &wire.Result{Lease: id}
			return message.Fetched{Job: running[id]}
		}
	}
	tick := func() message.Message { return message.Tick{} }
	ids := func(ids ...uint64) []uint64 { return ids }
	for _, s := range []struct {
		why  string
		sec  int
		msg  func() message.Message
		want observed
	}{
		{"the first of four that will hang", 0, give(1, model.KindPage, false), observed{started: ids(1)}},
		{"the second", 1, give(2, model.KindPage, false), observed{started: ids(2)}},
		{"the third", 2, give(3, model.KindPage, false), observed{started: ids(3)}},
		{"the last is a task", 3, give(4, model.KindTask, false), observed{started: ids(4)}},
		{"with nobody waiting they are left alone", 20, tick, observed{}},
		{"a quick host waits", 21, give(5, model.KindPage, false), observed{short: true}},
		{"the newest page makes room", 22, tick, observed{aborted: ids(3), short: true}},
		{"and only one does", 23, tick, observed{short: true}},
		{"its result says that it was slow", 24, end(3), observed{started: ids(5), slow: ids(3)}},
		{"the quick one's does not", 25, end(5), observed{}},
		{"the slow host may not take the free slot", 26, give(6, model.KindPage, true), observed{givenBack: ids(6), short: true}},
		{"until quick hosts have no more work", 60, give(7, model.KindPage, true), observed{started: ids(7)}},
	} {
		var got observed
		for _, effect := range w.Step(start.Add(time.Duration(s.sec)*time.Second), s.msg()) {
			switch m := effect.Message.(type) {
			case message.Fetch:
				running[m.Lease.Id], got.started = m.Job, append(got.started, m.Lease.Id)
			case message.Abort:
				got.aborted = append(got.aborted, m.Lease.Id)
			case message.Hello:
				got.short = m.ShortOfSlots
			case message.Result:
				if m.Slow {
					got.slow = append(got.slow, m.Lease)
				} else if m.Cancelled && m.RetryAfter > 0 {
					got.givenBack = append(got.givenBack, m.Lease)
				}
			}
		}
		if !slices.Equal(got.started, s.want.started) || !slices.Equal(got.aborted, s.want.aborted) ||
			!slices.Equal(got.givenBack, s.want.givenBack) || !slices.Equal(got.slow, s.want.slow) || got.short != s.want.short {
			t.Fatalf("%s: got %+v, want %+v", s.why, got, s.want)
		}
	}
}
