package frontier

import (
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/hostchanges"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestAChangeFromAStoppedNodeNeverUndoesALaterOne(t *testing.T) {
	r := newRig(t, web{}, nil, "a/")
	list, err := hostchanges.List{}.Add(r.now, "a.test", api.HostChange{Blocked: new(true), DelayMS: new(int64(7000))})
	r.must(err)
	expect := func(blocked bool) {
		t.Helper()
		for _, change := range list {
			r.ReplayHostChange(change)
		}
		if h := r.table.Of("a.test").Host("a.test"); h.Blocked != blocked || h.DelayOverride != 7*time.Second {
			t.Errorf("blocked: %v, want %v; the delay is %v", h.Blocked, blocked, h.DelayOverride)
		}
	}
	expect(true)
	r.SetHost(r.now.Add(-time.Minute), "a.test", api.HostChange{Blocked: new(false)}) // by an owner whose clock is behind
	r.commit()
	r.crash()
	expect(false)
	list, err = list.Add(r.now.Add(time.Second), "a.test", api.HostChange{Blocked: new(true)})
	r.must(err)
	expect(true)
}

func TestCountQueuedLeavesOutSeedsAndFinishedURLs(t *testing.T) {
	r := newRig(t, web{"a/": page(numbered("a/x%d", 30)...)}, nil, "a/")
	r.step(5) // robots.txt, the seed and three pages
	r.addSeeds("a/x-seed", "a/x20")
	r.crash()
	if n, err := r.CountQueued(r.store, func(url string) bool { return strings.Contains(url, "/x") }); n != 26 || err != nil {
		t.Errorf("counted %d, %v", n, err)
	}
}

func TestAPasswordThatChangesUnderItsNameSaysThatARetryWouldHelp(t *testing.T) {
	t.Setenv("PASSWORD", "wrong")
	r := newRig(t, web{"a/": inTurn(withStatus(401), page())}, func(c *settings.Config) {
		c.Hosts = []settings.Host{{Match: "a.test", Username: "ann", Password: "env:PASSWORD"}}
	}, "a/")
	r.run()
	r.commit()
	for _, run := range []struct {
		password string
		mendable int64
	}{{"wrong", 0}, {"", 0}, {"right", 1}} {
		t.Setenv("PASSWORD", run.password)
		r.crash()
		if got := r.Totals().Mendable.Credentials; got != run.mendable {
			t.Errorf("with the password %q, a retry is said to mend %d", run.password, got)
		}
	}
	r.now = r.now.Add(time.Hour)
	r.SetPass(r.now, model.Pass{}.Requested(r.now))
	r.run()
	if c := r.Totals(); c.Mendable.Credentials != 0 || c.Outcomes.Success != 1 {
		t.Errorf("after a revisit has mended it: %+v", c)
	}
}
