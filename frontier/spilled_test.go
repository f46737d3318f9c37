package frontier

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/partition"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/urls"
)

// withoutSeenMemory makes a rig spill all of its seen set before each answer.
func withoutSeenMemory(change func(*settings.Config)) func(*settings.Config) {
	return func(c *settings.Config) {
		if change != nil {
			change(c)
		}
		c.Limits.SeenMemory = 0
	}
}

func (r *rig) candidates() int64 { return r.admission.Candidates().Len() }

func (r *rig) drain() {
	for !r.Drain() {
		r.commit()
		r.doReads()
	}
	r.commit()
}

// tangledWeb has every kind of link whose admission depends on the seen set. Each host is a
// chain of pages, so the order in which its links are found does not depend on timing.
func tangledWeb(random *rand.Rand) web {
	w := web{}
	for i := range 25 {
		links := []string{fmt.Sprint("a/", i+1)}
		for range 8 {
			n := random.IntN(12)
			links = append(links, [...]string{
				fmt.Sprint("a/leaf", n), fmt.Sprint("out/", n), fmt.Sprint("img:out/i", n), fmt.Sprint("a/no", n), fmt.Sprint("a/moved", n),
			}[random.IntN(5)])
		}
		w[fmt.Sprint("a/", i)], w[fmt.Sprint("a/moved", i)] = page(links...), moved(fmt.Sprint("a/leaf", random.IntN(24)))
	}
	return w
}

func TestTheBudgetDoesNotChangeWhatIsCrawledOrSkipped(t *testing.T) {
	for seed := range uint64(4) {
		w := tangledWeb(rand.New(rand.NewPCG(seed, 1)))
		rules := func(c *settings.Config) { c.Crawl.Exclude, c.Crawl.CheckLinks = []string{"/no"}, seed%2 == 0 }
		roomy, tight := newRig(t, w, rules, "a/0"), newRig(t, w, withoutSeenMemory(rules), "a/0")
		compare := func(what string) {
			tight.expect(fmt.Sprint("seed ", seed, what), tight.lines(), strings.Join(roomy.lines(), ", "))
			if got, want := tight.Totals().Counts, roomy.Totals().Counts; got != want {
				t.Errorf("seed %d%s: the counts are\n%+v, want\n%+v", seed, what, got, want)
			}
		}
		roomy.run()
		for tight.step(7) {
			tight.commit()
			tight.crash()
		}
		compare("")
		for _, r := range []*rig{roomy, tight} {
			r.rerun(func(c *settings.Crawl) { c.Exclude, c.Scope = []string{"/no1"}, settings.ScopeAny })
		}
		compare(", with wider rules")
		if tight.keys(partition.KeySeenBlock) == 0 || roomy.keys(partition.KeySeenBlock) > 0 {
			t.Errorf("seed %d: the wrong crawl has spilled", seed)
		}
	}
}

func TestCandidatesSurviveACrashAndAStopCountsThemExactly(t *testing.T) {
	const links = 9000 // more than one batch takes, and more than fetching may run ahead
	r := newRig(t, web{"a/": page(append(numbered("a/%d", links), "a/", "a/7")...)}, withoutSeenMemory(nil), "a/")
	r.step(2)
	if !r.Full() || !r.Busy() || r.Totals().Queued <= links {
		t.Errorf("with %d candidates it has %d queued URLs; full: %v", r.candidates(), r.Totals().Queued, r.Full())
	}
	for r.candidates() > links/2 {
		r.commit()
		r.doReads()
	}
	r.crash()
	if r.candidates() == 0 || !r.Busy() {
		t.Errorf("after a crash it has %d candidates", r.candidates())
	}
	r.drain()
	r.crash()
	if got := r.Totals().Queued; got != links || r.candidates() > 0 || r.keys(partition.KeyCandidates) > 0 {
		t.Errorf("%d URLs are queued, and %d are candidates", got, r.candidates())
	}
}

func TestAFrozenPartitionKeepsItsCandidates(t *testing.T) {
	r := newRig(t, web{"a/": page("a/1", "a/2")}, withoutSeenMemory(nil), "a/")
	r.step(2)
	reads := r.Reads()
	r.commit()
	r.SetGate(urls.PartitionOf("a.test"), Gate{Frozen: true})
	for _, read := range reads {
		r.must(read.Do(r.store))
		r.Loaded(r.now, read)
	}
	if r.doReads() || len(reads) == 0 || r.Pending() > 0 || r.candidates() != 2 {
		t.Errorf("it has changed: %d bytes are pending, and %d candidates left", r.Pending(), r.candidates())
	}
	r.SetGate(urls.PartitionOf("a.test"), Gate{Fetch: true})
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/1 200, a/2 200")
}

func TestABatchWaitsOnlyWhileNothingWaitsForIt(t *testing.T) {
	w := web{"a/": page(numbered("a/%d", 30)...), "a/0": page("a/new"), "b/": page("b/1"), "b/1": page("c/1")}
	r := newRig(t, w, withoutSeenMemory(nil), "a/", "b/", "c/")
	for r.count("c/1 200") == 0 {
		r.step(1)
		r.commit()
	}
	if r.now.Sub(r.began) > 4*time.Second || r.candidates() != 1 {
		t.Errorf("after %v there are %d candidates", r.requests, r.candidates())
	}
	r.step(12)
	if r.candidates() > 0 {
		t.Errorf("a link is still a candidate after %v", r.now.Sub(r.began))
	}
}

func TestRedirectsToASpilledURLKeepThePageLimit(t *testing.T) {
	r := newRig(t, web{"a/": page("a/moved"), "a/moved": moved("a/")}, withoutSeenMemory(nil), "a/")
	r.step(3)
	r.Allow(1) // as when another host has used up the last page while the target was a candidate
	r.run()
	r.expect("at the limit", r.lines(), "a/ 200")
	r.expect("requests without the limit", r.rerun(func(*settings.Crawl) {}), "")
	r.expect("outcomes", r.lines(), "a/ 200, a/moved 302")
	if queued := r.Totals().Queued; queued != 0 {
		t.Errorf("%d URLs count as queued", queued)
	}
}

func TestQuestionsAboutSpilledURLsAndCandidates(t *testing.T) {
	w := web{"a/": page("a/gone", "a/1", "a/2", "b/out"), "a/gone": withStatus(404), "a/1": page("a/new", "a/")}
	r := newRig(t, w, withoutSeenMemory(nil), "a/")
	r.step(4)
	r.commit()
	if why, err := r.Why(r.now, long("a/new"))(r.store); err != nil || why.Fate != api.FateQueued || !strings.Contains(why.Reason, "seen_memory") {
		t.Errorf("a candidate: %+v, %v", why, err)
	}
	r.expectWhy("a/", api.FateFinished, 200)
	r.expectWhy("a/#/route", api.FateFinished, 200)
	r.expectWhy("a/gone", api.FateFinished, 404)
	r.expectWhy("a/2", api.FateQueued, 0)
	r.expectWhy("a/never", api.FateUnknown, 0)
	r.expectReason("b/out", "crawl.scope", "a/")

	late := r.Why(r.now, long("a/new"))
	r.drain()
	if why, err := late(r.store); err != nil || why.Fate != api.FateQueued {
		t.Errorf("a candidate that is queued before the store is read: %+v, %v", why, err)
	}
	r.crash()

	var seeds Seeds
	for _, url := range []string{"a/", "a/2", "a/never"} {
		seeds.Add(long(url), true)
	}
	r.must(seeds.AddTask(model.Task{ID: "t", URL: long("a/task")}, true))
	expectKnown := func(want api.Added, state model.TaskState) {
		t.Helper()
		count, _ := r.Known(seeds.Batches())
		if got, err := count(r.store); err != nil || got.KnownURLs != want.KnownURLs || got.KnownTasks != want.KnownTasks {
			t.Errorf("known are %+v, %v; want %+v", got, err, want)
		}
		find, err := r.Task("t")
		r.must(err)
		if info, err := find(r.store); info.State != state || errors.Is(err, api.ErrNotFound) != (state == "") {
			t.Errorf("the task is %+v, %v; want %q", info, err, state)
		}
	}
	expectKnown(api.Added{KnownURLs: 2}, "")
	for _, batch := range seeds.Batches() {
		r.Receive(r.now, batch)
	}
	r.commit()
	expectKnown(api.Added{KnownURLs: 3, KnownTasks: 1}, model.TaskQueued)
	r.comeToRest()
	expectKnown(api.Added{KnownURLs: 3, KnownTasks: 1}, model.TaskQueued)
	r.run()
	expectKnown(api.Added{KnownURLs: 3, KnownTasks: 1}, model.TaskDone)

	w["a/gone"] = page()
	r.Retry("")
	r.run()
	r.expect("outcomes", r.lines(), "a/ 200, a/1 200, a/2 200, a/gone 200, a/gone 404, a/never 200, a/new 200, a/task 200 task")
}
