package frontier

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/wire"
)

func ownFault(fault model.OwnFault) answer {
	return func(*wire.Lease) *wire.Result {
		return &wire.Result{Cancelled: true, Unsent: fault != model.FaultDisk, OwnFault: string(fault), Error: "detail"}
	}
}

func noRetries(c *settings.Config) { c.Fetch.Retries = 0 }

func TestOutageCostsNoTry(t *testing.T) {
	offline := ownFault(model.FaultNetwork)
	w := web{"a/robots.txt": offline, "*": offline}
	r := newRig(t, w, noRetries, "a/", "b/")
	for r.now.Sub(r.began) < 4*time.Minute && r.step(1) {
	}
	if s := r.Report(r.now); s.LimitedBy != status.ByOutage || s.SecondsLeft != 0 || len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "network cannot be reached (detail)") {
		t.Errorf("the status says %q, %q", s.LimitedBy, s.Notes)
	}
	clear(w)
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, b/ 200")
	if s := r.Report(r.now); s.LimitedBy != "" || s.Notes != nil || r.now.Sub(r.began) > 5*time.Minute {
		t.Errorf("after %v the status says %q, %q", r.now.Sub(r.began), s.LimitedBy, s.Notes)
	}
}

// Each look-up takes ten seconds to fail, so most hosts are never tried.
func TestLongOutageEndsTheRunAndKeepsTheQueue(t *testing.T) {
	r := newRig(t, web{}, noRetries, numbered("h%d/", 100)...)
	for l := r.await(); l != nil; l = r.await() {
		r.now = r.now.Add(10 * time.Second)
		result := ownFault(model.FaultResolver)(l)
		result.Lease = l.Id
		r.Finish(r.now, result)
		if r.now.Sub(r.began) > model.OutageLimit+10*time.Second {
			t.Fatal("it still goes on")
		}
	}
	if r.now.Sub(r.began) < model.OutageLimit || !strings.Contains(r.Totals().Outage, "resolver") {
		t.Errorf("it ended after %v with %q", r.now.Sub(r.began), r.Totals().Outage)
	}
	r.expect("outcomes", r.lines(), "")
	r.expectParked(100)

	// A run that stays up tries again later.
	r.now = r.WakeAt()
	r.run()
	if r.expectParked(0); len(r.lines()) != 100 || r.Totals().Outage != "" {
		t.Errorf("%d outcomes, and the outage %q", len(r.lines()), r.Totals().Outage)
	}
}

func TestDownloadThatCannotBeStoredIsNotFetchedForEver(t *testing.T) {
	r := newRig(t, web{"a/large": ownFault(model.FaultDisk)}, nil, append(numbered("b/%d", 1000), "a/large")...)
	r.run()
	if tries := strings.Count(strings.Join(r.requests, " "), "a/large"); tries > 7 || len(r.lines()) != 1000 || r.now.Sub(r.began) < 15*time.Minute {
		t.Errorf("%d tries and %d outcomes in %v", tries, len(r.lines()), r.now.Sub(r.began))
	}
	r.expectParked(1)
}

func TestAnOutageAfterAPauseGetsItsFullWait(t *testing.T) {
	r := newRig(t, web{"a/robots.txt": ownFault(model.FaultNetwork)}, noRetries, "a/")
	r.step(1)
	r.now = r.now.Add(time.Hour)
	resumed := r.now
	r.run()
	if waited := r.now.Sub(resumed); waited < model.OutageLimit {
		t.Errorf("it gave up after %v", waited)
	}
}

func TestAnOutageEndsWithTheLastURLThatItHeldUp(t *testing.T) {
	r := newRig(t, web{"a/": page("a/large"), "a/large": ownFault(model.FaultDisk)}, nil, "a/")
	for r.Totals().Outage == "" && r.step(1) {
	}
	r.must(r.SetExcludes([]string{"large"}))
	r.run()
	if s := r.Report(r.now); s.LimitedBy == status.ByOutage || r.Totals().Outage != "" {
		t.Errorf("the status says %q, %q", s.LimitedBy, s.Notes)
	}
}

func TestAnOutageEndsTheRunAlsoWithALongDelay(t *testing.T) {
	slowly := func(c *settings.Config) { c.Politeness.Delay = 4 * time.Minute }
	r := newRig(t, web{"a/robots.txt": ownFault(model.FaultNetwork)}, slowly, "a/")
	for r.step(1) {
		if r.now.Sub(r.began) > time.Hour {
			t.Fatal("it still goes on")
		}
	}
	r.expectParked(1)
}
