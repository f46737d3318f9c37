//go:build s3

package clustertest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/bucket/buckettest"
	"github.com/troupe-crawler/troupe/internal/status"
)

// withBucket has the nodes keep no uploaded file, and makes the bucket the lab's only output folder.
func (l *lab) withBucket(rotateAfter string) *buckettest.Server {
	server := buckettest.Start(l.T)
	l.env = server.Env()
	l.keys["output.upload"], l.keys["output.rotate_after"], l.keys["output.keep_uploaded"] = buckettest.Address, rotateAfter, false
	l.keys["output.formats"] = []string{"jsonl", "warc"}
	must(l.T, os.Mkdir(filepath.Join(l.dir, "bucket"), 0o700))
	must(l.T, os.Symlink(server.Dir, filepath.Join(l.dir, "bucket", "output")))
	return server
}

// checkBucket checks that no output is left on a disk, and that the tools find the bucket complete.
func (l *lab) checkBucket() {
	l.Helper()
	if left, _ := filepath.Glob(filepath.Join(l.dir, "n*", "output", "troupe-*")); len(left) > 0 {
		l.Errorf("still on the disks: %v", left)
	}
	printed := l.troupe("export", buckettest.Address)
	if got, want := strings.Count(printed, "\n"), len(l.site.end()); got != want || strings.Contains(printed, "warning") {
		_, warning, _ := strings.Cut(printed, "warning")
		l.Errorf("the export has %d lines for %d pages; %.300s", got, want, warning)
	}
	if printed := l.troupe("report", buckettest.Address); strings.Contains(printed, "incomplete") {
		l.Error(printed)
	}
	l.contains(l.troupe("verify", buckettest.Address), "No faults")
}

func (n *node) awaitTrouble(trouble status.Trouble) status.Status {
	n.lab.Helper()
	return n.awaitStatus("the trouble "+string(trouble), func(s status.Status) bool { return s.Trouble == trouble })
}

func TestS3ALostDiskCostsOnlyWhatWasNotUploaded(t *testing.T) {
	const atTheEnd, onceReplaced, onceForgotten = "at the end", "once replaced", "once forgotten"
	for _, when := range []string{atTheEnd, onceReplaced, onceForgotten} {
		t.Run(when, func(t *testing.T) {
			l := newLab(t, 3)
			server := l.withBucket("2s")
			start(l.nodes...)
			l.awaitCrawling()
			lost := l.named(l.nodes[0].host(l.site.origins[0]).Node)
			l.until("a page of that node in the bucket", func() bool { return len(l.outputIn("bucket")[l.site.origins[0]+"/0"]) > 0 })
			// A page counts as uploaded only with its WARC record, which may be in a later file than its line.
			uploaded, next := l.outputIn("bucket"), l.site.origins[0]+"/"+strconv.Itoa(l.site.count(l.site.origins[0])+10)
			l.until("a later file of that node", func() bool { return len(l.outputIn("bucket")[next]) > 0 })
			server.Refuse(buckettest.All)
			l.contains(lost.awaitTrouble(status.UploadsFailing).Notes[0], "to upload", "503")
			l.awaitCrawling()
			l.awaitCrawling()
			destroy(lost)
			server.Refuse(nil)
			left := without(l.nodes, lost)
			switch when {
			case onceReplaced:
				start(lost)
				left = l.nodes
			case onceForgotten:
				l.awaitBalanced(left...)
				l.contains(left[0].troupe("forget", lost.name), "What it had not uploaded is fetched again")
			}
			if when != atTheEnd {
				asked := l.site.visits()
				l.until("the lost pages in the bucket, while the crawl goes on", func() bool {
					lines := l.outputIn("bucket")
					for url := range asked {
						if len(lines[url]) == 0 {
							return false
						}
					}
					return true
				})
			}
			l.finishAndCheck(atLeastOnce, left...)
			for url, times := range l.site.visits() {
				if len(uploaded[url]) > 0 && len(times) > 1 {
					t.Errorf("%s was in the bucket, and was fetched again", url)
				}
			}
			if log := left[0].log(); strings.Contains(log, "retry --node") {
				t.Errorf("the summary asks for a command:\n%s", log)
			}
			l.checkBucket()
		})
	}
}

func TestS3ANodeThatLeavesAndAClusterThatStopsRepeatNothing(t *testing.T) {
	l := newLab(t, 4).withLongPermit()
	l.withBucket("1h")
	start(l.nodes...)
	l.awaitCrawling()
	leaver := l.named(l.nodes[0].host(l.site.origins[0]).Node)
	left := without(l.nodes, leaver)
	terminate(leaver)
	l.awaitCrawling()
	left[0].troupe("stop")
	awaitExit(left...)
	l.contains(left[0].log(), "from the moment before the cluster stopped")
	if _, warning, warned := strings.Cut(l.troupe("export", buckettest.Address), "warning"); warned {
		t.Errorf("after a clean stop the export has a warning%.300s", warning)
	}
	start(left...)
	l.awaitCrawling()
	l.until("the export warns that the crawl runs again", func() bool {
		return strings.Contains(l.troupe("export", buckettest.Address), "may lack its latest pages")
	})
	l.finishAndCheck(exactlyOnce, left...)
	l.checkBucket()
}

func TestS3ARunThatCannotUploadFailsAndTheNextSendsItsFiles(t *testing.T) {
	l := newLab(t, 1)
	server, n := l.withBucket("1h"), l.nodes[0]
	n.standalone = true
	start(n)
	l.awaitCrawling()
	kill(n)
	server.Refuse(buckettest.All)
	start(n)
	l.awaitCrawling()
	l.site.end()
	n.awaitTrouble(status.UploadsFailing)
	l.until("it gives up", func() bool { return !n.running() })
	if log := n.log(); n.process.ProcessState.ExitCode() != 1 || strings.Contains(log, "Finished in") {
		t.Errorf("%v:\n%s", n.process.ProcessState, log)
	}
	l.contains(n.log(), "are not uploaded", "the next run sends them")
	l.contains(n.troupe("status"), "not yet in the bucket")

	server.Refuse(nil)
	asked := l.site.count("")
	start(n)
	l.finishAndCheck(atLeastOnce, n)
	if again := l.site.count("") - asked; again > 0 {
		t.Errorf("%d more requests", again)
	}
	l.checkBucket()
	l.contains(n.troupe("export"), l.site.origins[0]+"/0")

	objects, err := filepath.Glob(filepath.Join(server.Dir, "*.cdxj"))
	must(t, err)
	must(t, os.Remove(objects[0]))
	for _, dirs := range [][]string{{buckettest.Address}, {buckettest.Address, n.name}} {
		printed, _ := l.try(append([]string{"verify"}, dirs...)...)
		l.contains(printed, filepath.Base(objects[0])+" is missing")
	}
}

func TestS3ABadBucketOrKeyFailsBeforeAnyRequest(t *testing.T) {
	l := newLab(t, 1)
	server, n := l.withBucket("1h"), l.nodes[0]
	n.standalone = true
	refused := func(code int, cause string) {
		t.Helper()
		start(n)
		l.until("it exits", func() bool { return !n.running() })
		l.contains(n.log(), cause)
		if got := n.process.ProcessState.ExitCode(); got != code || l.site.count("") > 0 {
			t.Errorf("%s: exit code %d after %d requests", cause, got, l.site.count(""))
		}
	}
	n.keys["output.upload"] = "s3://absent/test"
	refused(2, `no bucket "absent"`)
	clear(n.keys)
	l.env = append(server.Env(), "AWS_SECRET_ACCESS_KEY=wrong")
	refused(2, "AWS_SECRET_ACCESS_KEY")
	server.Refuse(buckettest.All)
	refused(1, "the store is away")
}
