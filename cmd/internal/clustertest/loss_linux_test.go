package clustertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
	"github.com/troupe-crawler/troupe/internal/tally"
)

func TestALostDiskIsForgottenAndFetchedAgain(t *testing.T) {
	l := newLab(t, 4)
	l.keys["cluster.backups"] = 1
	runners, backup := l.nodes[:3], l.nodes[3]
	start(l.nodes...)
	l.awaitCrawling()
	backup.awaitStatus("itself stand by", func(s status.Status) bool { return member(s, backup.name).Role == status.PrimaryBackup })
	lost := l.named(backup.host(l.site.origins[0]).Node)
	printed, _ := l.try("forget", lost.name, "--dir", backup.name)
	l.contains(printed, "is alive", "wait until `troupe status` shows it as dead")

	destroy(lost)
	left := append(without(runners, lost), backup)
	l.awaitBalanced(left...)
	backup.awaitNote("only in the output of " + lost.name)
	l.contains(backup.troupe("forget", lost.name), "retry --node "+lost.name)
	backup.awaitStatus("three nodes", func(s status.Status) bool { return len(s.Nodes) == 3 && s.Group.Runners.Dead == 0 })
	backup.troupe("retry", "--node", lost.name)
	l.finishAndCheck(atLeastOnce, left...)
	if printed := l.troupe("export", "--out", "all.jsonl", left[0].name, left[1].name, left[2].name); strings.Contains(printed, "missing from") {
		t.Errorf("outcomes still count as missing after the retry:\n%s", printed)
	}
}

// missing is the start of the sentence about the pages of the site that are in none of the folders.
func (l *lab) missing(pages []string) string {
	lines := l.output()
	return tally.Outcomes(int64(len(slices.DeleteFunc(slices.Clone(pages), func(url string) bool { return len(lines[url]) > 0 })))) + " missing"
}

func TestOutcomesThatALostFolderHadAreCountedAsMissing(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	start(l.nodes...)
	l.awaitCrawling()
	lost := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	left := without(l.nodes, lost)
	terminate(lost) // so that no outcome is repeated, and the numbers are exact
	must(t, os.RemoveAll(lost.path("")))
	start(lost)
	if s := left[0].awaitNote("came back with an empty folder"); s.MissingOutcomes == 0 {
		t.Error("the status counts no missing outcome")
	}
	pages := l.site.end()
	awaitExit(l.nodes...)

	missing, remedy := l.missing(pages), "troupe retry --node "+lost.name
	_, summary, _ := strings.Cut(left[0].log(), "Finished in")
	l.contains(summary, missing, remedy)
	l.contains(left[1].troupe("status"), missing, remedy)
	l.contains(l.troupe("export", "--out", "all.jsonl", "n1", "n2", "n3"), missing, remedy)
	l.contains(l.troupe("report", "n1", "n2", "n3"), "This report is incomplete: "+missing, remedy)
}

func TestANodeFromAnOlderBackupOverwritesNothingAndCountsItsLoss(t *testing.T) {
	l := newLab(t, 3)
	stopAll := func() {
		l.nodes[0].troupe("stop")
		awaitExit(l.nodes...)
	}
	start(l.nodes...)
	l.awaitCrawling()
	restored := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	stopAll()
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, exec.Command("cp", "-a", restored.path(""), backup).Run())
	start(l.nodes...)
	l.awaitCrawling()
	stopAll()
	must(t, os.RemoveAll(restored.path("")))
	must(t, os.Rename(backup, restored.path("")))

	start(l.nodes...)
	restored.awaitNote("missing from the output of " + restored.name)
	l.awaitBalanced(l.nodes...)
	restored.troupe("retry", "--node", restored.name)
	restored.awaitStatus("nothing missing", func(s status.Status) bool { return s.MissingOutcomes == 0 })
	l.finishAndCheck(atLeastOnce, l.nodes...)
}

func TestRecoverAfterALostMajority(t *testing.T) {
	l := newLab(t, 3)
	survivor, others := l.nodes[0], l.nodes[1:]
	start(l.nodes...)
	l.awaitCrawling()
	destroy(others...)
	survivor.awaitNote("no majority: 1 of 3 voters")
	survivor.awaitNote("this node does not fetch")
	printed, _ := l.try("recover", "--yes", "-c", survivor.path(".toml"))
	l.contains(printed, "running")
	terminate(survivor)

	survivor.troupe("recover", "--yes")
	start(survivor)
	l.awaitBalanced(survivor)
	start(others...)
	l.awaitBalanced(l.nodes...)
	for _, n := range others {
		survivor.troupe("retry", "--node", n.name)
	}
	l.awaitCrawling()

	// A partition that started again empty has lost the links to it from other hosts.
	pages := slices.DeleteFunc(l.site.end(), func(url string) bool { return strings.Contains(url, "leaf") })
	awaitExit(l.nodes...)
	lines := l.output()
	for _, url := range pages {
		if len(lines[url]) == 0 {
			t.Fatalf("%s has no line", url)
		}
	}
}

func TestACrawlWithBothCopiesLostDoesNotFinish(t *testing.T) {
	l := newLab(t, 5)
	left, gone := l.nodes[:3], l.nodes[3:]
	start(l.nodes...)
	l.awaitBalanced(l.nodes...)
	l.awaitCrawling()
	kill(gone...)
	l.site.end()
	left[0].awaitNote("cannot finish")
	var idleSince time.Time
	left[0].awaitStatus("nothing to do for many rounds, and no end", func(s status.Status) bool {
		if s.Queued > 0 || s.LostPartitions == 0 || s.State != status.Running || idleSince.IsZero() {
			idleSince = time.Now()
		}
		return time.Since(idleSince) > 3*time.Second
	})
	start(gone[0])
	l.finishAndCheck(atLeastOnce, append(left[:3:3], gone[0])...)
}

func TestRecrawlKeepsItsScheduleThroughAFailover(t *testing.T) {
	const interval = 12 * time.Second
	l := newLab(t, 3)
	l.keys["recrawl.enabled"], l.keys["recrawl.min_interval"], l.keys["recrawl.max_interval"] = true, interval.String(), interval.String()
	pages := l.site.end()
	start(l.nodes...)
	l.nodes[0].awaitStatus("every page waiting, and copied", func(s status.Status) bool {
		return s.Revisits == int64(len(pages)) && !slices.ContainsFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Lag > 0 })
	})
	lost := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	destroy(lost)
	l.until("every page is visited again", func() bool {
		visits := l.site.visits()
		return !slices.ContainsFunc(pages, func(url string) bool { return len(visits[url]) < 2 })
	})
	for url, times := range l.site.visits() {
		if gap := times[1].Sub(times[0]); gap < interval*3/4 {
			t.Errorf("%s was visited again after %v", url, gap)
		}
	}
	terminate(without(l.nodes, lost)...)
	l.site.wasAskedPolitely(t)
}

func TestMaxPagesAppliesThroughAFailoverWithNothingToRepeat(t *testing.T) {
	const limit = 400
	l := newLab(t, 3)
	l.keys["crawl.max_pages"] = limit
	start(l.nodes...)
	l.awaitCrawling()
	lost := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	l.nodes[0].troupe("pause")
	l.nodes[0].awaitStatus("everything copied", func(s status.Status) bool {
		return s.InFlight == 0 && s.Done == int64(l.site.count("")) && !slices.ContainsFunc(s.Nodes, func(n status.NodeStatus) bool { return n.Lag > 0 })
	})
	kill(lost)
	left := without(l.nodes, lost)
	left[0].troupe("resume")
	awaitExit(left...)
	if asked := l.site.count(""); asked != limit {
		t.Errorf("%d requests, though the lost node had nothing that was not copied", asked)
	}
}

func TestAStandaloneCrawlCountsTheOutcomesOfAFileDeclaredLost(t *testing.T) {
	l := newLab(t, 1)
	n := l.nodes[0]
	n.standalone, n.keys["output.formats"] = true, []string{"jsonl", "warc"}
	start(n)
	l.awaitCrawling()
	kill(n)
	files, err := filepath.Glob(n.path("/output/troupe-*"))
	must(t, err)
	for _, file := range files {
		must(t, os.Remove(file))
		must(t, os.WriteFile(file+".lost", nil, 0o600))
	}
	start(n)
	l.awaitCrawling()
	pages := l.site.end()
	awaitExit(n)
	missing := l.missing(pages)
	for _, printed := range []string{n.log(), n.troupe("status"), n.troupe("export", "--out", "all.jsonl")} {
		l.contains(printed, missing, "troupe retry --node ")
	}

	n.troupe("retry", "--node", l.output()[pages[len(pages)-1]][0].Node)
	start(n)
	l.finishAndCheck(atLeastOnce, n)
	if printed := n.troupe("status") + n.troupe("export", "--out", "all.jsonl"); strings.Contains(printed, "missing from") {
		t.Errorf("outcomes still count as missing after the retry:\n%s", printed)
	}
}
