package clustertest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-crawler/troupe/internal/lastrun"
	"github.com/troupe-crawler/troupe/internal/status"
)

func (l *lab) newWorker() *node {
	n := l.newNode()
	n.keys["cluster.worker_only"] = true
	return n
}

func TestControlThroughARunnerThatDoesNotOwnTheHost(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	l.testControl(func(owner *node) *node { return without(l.nodes, owner)[0] })
}

func TestControlThroughAWorkerOnlyNode(t *testing.T) {
	l := newLab(t, 3)
	l.keys["cluster.permit"] = "6s" // runners that restart wait out the permits that they granted
	worker := l.newWorker()
	l.testControl(func(*node) *node { return worker })

	l.contains(worker.troupe("status"), "worker_only")
	for _, change := range [][]string{{"retry"}, {"exclude", "x"}, {"host", "127.0.0.2", "--block"}} {
		if printed, err := l.try(append(change, "--dir", worker.name)...); err == nil || !strings.Contains(printed, "worker_only") {
			l.Errorf("%s on the stopped worker, which the cluster would never obey: %v, %s", change[0], err, printed)
		}
	}
}

// reportedQueue is the number of queued URLs in a report on the folders of all runners.
func (l *lab) reportedQueue() int64 {
	args := []string{"report", "--accept", "400-599", "--format", "json"}
	for _, n := range l.nodes {
		if n.keys["cluster.worker_only"] == nil {
			args = append(args, n.name)
		}
	}
	printed, err := l.command(args...).Output()
	must(l.T, err)
	var report struct{ Unfinished int64 }
	must(l.T, json.Unmarshal(printed, &report))
	return report.Unfinished
}

func (l *lab) testControl(choose func(owner *node) *node) {
	var mended atomic.Bool
	l.site.broken = func(path string) bool { return path == "/broken" && !mended.Load() }
	l.keys["fetch.retries"] = 0
	start(l.nodes...)
	l.awaitCrawling()
	origin, slowed := l.site.origins[0], l.site.origins[1]
	owner := l.named(l.nodes[0].host(origin).Node)
	via := choose(owner)
	via.awaitStatus("every node", func(s status.Status) bool {
		return s.State == status.Running && len(s.Nodes) == len(l.nodes) && s.Done > 0
	})

	l.contains(via.troupe("why", origin+"/1"), "200", origin+"/0")
	l.contains(via.troupe("why", "http://127.0.0.200/"), "scope")
	tasks := fmt.Sprintf(`{"id": "order", "method": "POST", "url": "%s/order", "body": "x"}`, origin)
	must(l.T, os.WriteFile(filepath.Join(l.dir, "tasks.jsonl"), []byte(tasks), 0o600))
	via.troupe("add", origin+"/added", origin+"/broken", "--tasks", "tasks.jsonl")
	via.awaitStatus("the task done and a failure", func(s status.Status) bool { return s.Tasks.Done == 1 && s.Outcomes.ServerError == 1 })
	l.contains(via.troupe("task", "order"), "done")
	if printed, err := l.try("task", "none", "--dir", via.name); err == nil {
		l.Errorf("a task that was never added: %s", printed)
	}
	mended.Store(true)
	l.contains(via.troupe("retry"), "Queued 1 URL again")
	l.until("the failed URL is asked for again", func() bool { return l.site.count(origin+"/broken") == 2 })

	via.troupe("host", hostOf(origin), "--block")
	via.troupe("host", hostOf(slowed), "--delay", "400ms")
	via.troupe("pause")
	paused := via.awaitStatus("a pause", func(s status.Status) bool { return s.State == status.Paused && s.InFlight == 0 })
	l.until("a report counts each queued URL once", func() bool {
		paused = via.awaitStatus("the queue", func(status.Status) bool { return true })
		return l.reportedQueue() == status.URLsLeft(paused.Counts)
	})
	via.troupe("stop")
	awaitExit(l.nodes...)
	if got, most := l.reportedQueue(), status.URLsLeft(paused.Counts); got == 0 || got > most {
		l.Errorf("a report on the stopped cluster has %d URLs queued, want 1 to %d", got, most)
	}

	stopped, blocked := l.site.count(""), l.site.count(origin)
	start(l.nodes...)
	l.awaitBalanced(l.nodes[:3]...)
	via.awaitStatus("the pause still", func(s status.Status) bool { return s.State == status.Paused })
	if a, b := via.host(origin), via.host(slowed); a.State != status.HostBlocked || b.DelayMS != 400 {
		l.Errorf("after a restart the hosts are %+v and %+v", a, b)
	}
	if n := l.site.count("") - stopped; n > 0 {
		l.Errorf("%d requests during the pause", n)
	}
	via.troupe("resume")
	l.awaitCrawling(origin)
	if n := l.site.count(origin) - blocked; n > 0 {
		l.Errorf("%d requests to the blocked host", n)
	}
	via.troupe("host", hostOf(origin), "--unblock")
	via.troupe("host", hostOf(slowed), "--delay", "default")
	l.finishAndCheck(exactlyOnce, l.nodes...)
	if lines := l.output(); len(lines[origin+"/added"]) != 1 || l.site.count(origin+"/order") != 1 {
		l.Errorf("the added URL has %d lines, and the task was sent %d times", len(lines[origin+"/added"]), l.site.count(origin+"/order"))
	}
}

func TestMaxPagesAppliesForTheWholeCrawl(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	for _, limit := range []int{100, 101, 170} {
		l.keys["crawl.max_pages"] = limit
		start(l.nodes...)
		awaitExit(l.nodes...)
		if asked, lines := l.site.count(""), len(l.output()); asked != limit || lines != limit {
			t.Errorf("max_pages = %d gave %d requests and %d lines", limit, asked, lines)
		}
	}
}

func TestRemoteWorkersJoinDrainAndDie(t *testing.T) {
	l := newLab(t, 2)
	runners := l.nodes
	l.keys["output.formats"] = []string{"jsonl", "warc"}
	for _, n := range runners {
		n.keys["workers.count"] = 0
	}
	start(runners...)
	l.awaitBalanced(runners...)
	runners[0].awaitNote("no Worker")

	first, second, third := l.newWorker(), l.newWorker(), l.newWorker()
	fetches := func(worker *node) {
		start(worker)
		runners[0].awaitStatus(worker.name+" fetch", func(s status.Status) bool { return member(s, worker.name).Successes > 10 })
	}
	fetches(first)
	large := l.site.origins[0] + "/download"
	first.troupe("add", large)
	l.until("the download is done", func() bool { return strings.Contains(first.troupe("why", large), "200") })
	fetches(second)
	terminate(first)
	for url, times := range l.site.visits() {
		if len(times) > 1 {
			t.Errorf("%s was asked for again, though no Worker has died", url)
		}
	}
	kill(second)
	fetches(third)
	final := runners[1].awaitStatus("one that left, one dead", func(s status.Status) bool {
		return member(s, first.name).Health == status.Left && member(s, second.name).Health == status.Dead
	})
	if !slices.ContainsFunc(member(final, "n1").Actors, func(a status.ActorStatus) bool { return a.Path == "node/master/"+third.name+":worker-1" }) {
		t.Errorf("a Master's remote Worker is not among its actors: %+v", final.Nodes)
	}

	kill(third)
	clear(third.keys)
	start(third)
	l.awaitBalanced(runners[0], runners[1], third)
	fetches(first)
	l.finishAndCheck(atLeastOnce, first, runners[0], runners[1], third)
	for url, lines := range l.output() {
		if len(lines) != 1 {
			t.Errorf("%s has %d lines", url, len(lines))
		}
	}
	if !l.archived(download()) {
		t.Error("no runner's WARC file has the whole download")
	}
}

func (l *lab) archived(body []byte) bool {
	files, err := filepath.Glob(filepath.Join(l.dir, "*", "output", "*.warc.gz"))
	must(l.T, err)
	return slices.ContainsFunc(files, func(file string) bool {
		packed, err := os.ReadFile(file)
		must(l.T, err)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		must(l.T, err)
		records, err := io.ReadAll(reader)
		must(l.T, err)
		return bytes.Contains(records, body)
	})
}

func TestRetryOnAStoppedNodeHoldsForTheNextRun(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	var mended atomic.Bool
	l.site.broken = func(path string) bool { return path == "/1" && !mended.Load() }
	l.keys["fetch.retries"], l.keys["crawl.max_depth"] = 0, 1
	start(l.nodes...)
	awaitExit(l.nodes...)

	mended.Store(true)
	l.contains(l.nodes[1].troupe("retry"), "when it next runs")
	start(l.nodes...)
	awaitExit(l.nodes...)
	output := l.output()
	for _, origin := range l.site.origins {
		if got := output[origin+"/1"]; len(got) != 2 || l.site.count(origin+"/1") != 2 {
			l.Errorf("%s/1 has the outcomes %+v, want a failure and its retry", origin, got)
		}
	}
	if lastrun.RetryRequested(l.nodes[1].path("")) {
		l.Error("the next run would retry again")
	}
}
