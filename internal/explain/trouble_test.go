package explain

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/status"
)

func TestAStatusNeverLooksWellWhenItIsNot(t *testing.T) {
	down := []status.HostInfo{{Name: "a.test", FailuresInARow: 2, LastError: "503 Service Unavailable"}}
	for _, c := range []struct {
		why      string
		change   func(*status.Status)
		noPermit bool
		trouble  status.Trouble
		note     string
		estimate bool
	}{
		{why: "all is well", change: func(*status.Status) {}, estimate: true},
		{why: "one small host of many fails", estimate: true, change: func(s *status.Status) {
			s.Failing, s.Backlog = down, status.Backlog{FailingHosts: 1, Failing: 3}
		}},
		{why: "the site is down", trouble: status.HostsFailing, note: "a.test is failing: 503 Service Unavailable (2 tries in a row)", change: func(s *status.Status) {
			s.Failing, s.Backlog = down, status.Backlog{FailingHosts: 1, Failing: 100}
		}},
		{why: "all work is blocked", trouble: status.HostsBlocked, note: "--unblock", change: func(s *status.Status) { s.Backlog.Blocked = 100 }},
		{why: "a login has failed", trouble: status.LoginFailed, note: "Wrong", change: func(s *status.Status) { s.LoginFailure = "Wrong password" }},
		{why: "slots are full", change: func(s *status.Status) { s.LimitedBy = status.BySlots }},
		{why: "slots are stuck", trouble: status.SlotsFull, note: "workers.slots", change: func(s *status.Status) { s.LimitedBy, s.PagesPerSecond = status.BySlots, 0 }},
		{why: "a pause", change: func(s *status.Status) { s.State = status.Paused }},
		{why: "a node is dead", trouble: status.NodeDown, note: "`troupe forget b`", change: func(s *status.Status) {
			s.Nodes = []status.NodeStatus{{Name: "a", Health: status.Healthy}, {Name: "b", Health: status.Dead}}
		}},
		{why: "a dead node has been replaced", trouble: status.NodeDown, note: "the earlier b is dead", change: func(s *status.Status) {
			s.Nodes = []status.NodeStatus{{Name: "b", Health: status.Dead}, {Name: "b", Health: status.Healthy}}
		}},
		{why: "the leader is silent", trouble: status.NodeDown, note: "the leader, b,", change: func(s *status.Status) {
			s.Nodes = []status.NodeStatus{{Name: "a", Health: status.Late}, {Name: "b", Health: status.Late, Leader: true}}
		}},
		{why: "output is missing", trouble: status.OutputMissing, note: "2 outcomes", change: func(s *status.Status) { s.MissingOutcomes = 2 }},
		{why: "missing output hides no other trouble", trouble: status.HostsBlocked, note: "--unblock", change: func(s *status.Status) {
			s.MissingOutcomes, s.Backlog.Blocked = 2, 100
		}},
		{why: "the majority is lost", noPermit: true, trouble: status.NoMajority, note: "majority", change: func(*status.Status) {}},
	} {
		s := status.Status{State: status.Running, PagesPerSecond: 1, SecondsLeft: 100, Counts: status.Counts{Queued: 100}, Notes: []string{"another"}}
		c.change(&s)
		Diagnose(&s, !c.noPermit)
		if s.Trouble != c.trouble || !strings.Contains(s.Notes[0], c.note) || s.SecondsLeft > 0 != c.estimate {
			t.Errorf("%s: the trouble is %q, with %q and %v seconds left", c.why, s.Trouble, s.Notes, s.SecondsLeft)
		}
	}
}
