package frontier

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/frontier/internal/history"
	"github.com/troupe-crawler/troupe/frontier/internal/queue"
	"github.com/troupe-crawler/troupe/internal/api"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/urls"
)

var record = flag.String("record", "", "write this release's stored partition to a new `file`")

// storedWeb has one of each thing that a partition holds, once its first five requests are made.
func storedWeb() web {
	return web{
		"a/robots.txt": robotsFile("Disallow: /d/no", "Crawl-delay: 3"),
		"a/d/":         page("a/d/gone", "a/d/flaky", "a/d/moved", "a/d/?x=1&y=2", "a/d/no", "a/out", "img:b/i"),
		"a/d/gone":     withStatus(404), "a/d/flaky": withStatus(500), "a/d/moved": moved("a/d/target", "k=v"),
	}
}

func TestRecordPartition(t *testing.T) {
	if *record == "" {
		t.Skip("it runs with -record")
	}
	if _, err := os.Stat(*record); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal("a recorded partition is never replaced: users have folders like it")
	}
	r := newRig(t, storedWeb(), func(c *settings.Config) { c.Fetch.RetryWait = time.Minute })
	r.outboxes = true
	r.crash()
	r.addSeeds("a/d/")
	for range 6 { // the last stays open
		l := r.next()
		for ; l == nil; l = r.next() {
			r.now = r.WakeAt()
		}
		if len(r.requests) < 6 {
			r.Finish(r.now, r.web.answer(l))
		}
		if len(r.requests) == 2 { // the first page is packed, and the later ones are loose
			filler := history.Record{Entry: queue.Entry{URL: long("a/filler")}, Status: 200, Error: strings.Repeat("x", 256<<10)}
			r.history.Add(r.table.Of("a.test"), 1, &filler)
			r.commit()
			r.doReads()
		}
	}
	r.commit()
	ops, _, err := r.store.Snapshot(urls.PartitionOf("a.test")).Next(1 << 20)
	r.must(errors.Join(err, os.WriteFile(*record, ops, 0o600)))
}

// If this fails, a user's crawl no longer resumes after an upgrade.
func TestEveryStoredFormatResumes(t *testing.T) {
	for _, file := range []string{"partition-1.bin", "partition-2.bin", "partition-3.bin"} {
		t.Run(file, func(t *testing.T) { resumeStored(t, "testdata/"+file) })
	}
}

func resumeStored(t *testing.T, file string) {
	ops, err := os.ReadFile(file)
	r := newRig(t, web{"a/d/target": ifCookie(page("a/d/", "a/d/new", "a/out"), withStatus(403))}, nil)
	r.must(err)
	partition := urls.PartitionOf("a.test")
	r.must(r.store.Commit(storage.Commit{Writes: []storage.Write{{Partition: partition, Ops: ops}}}))
	r.now = r.now.Add(time.Minute)
	r.crash()
	if c := r.Totals(); c.Queued != 5 || c.Done != 2 || c.Retries != 1 || c.Outcomes.ClientError != 1 || c.Skipped.Scope != 1 || c.Outbox != 1 {
		t.Errorf("the totals are %+v", c)
	}
	if why, err := r.Why(r.now, long("a/d/gone"))(r.store); err != nil || why.Status != 404 || why.Chain[0] != long("a/d/") {
		t.Errorf("got %+v, %v", why, err)
	}
	r.expectWhy("a/d/", api.FateFinished, 200)
	r.run()
	r.expect("requests", r.requests, "1m0s b/robots.txt, 1m1s b/i, 1m3s a/d/target, 1m6s a/d/flaky, 1m9s a/d/?x=1&y=2, 1m12s a/d/new")
	r.expect("outcomes", r.lines(),
		"a/d/?x=1&y=2 200, a/d/flaky 200, a/d/moved 302, a/d/new 200, a/d/no 0 robots, a/d/target 200, b/i 200 requisite")
	r.Retry("")
	r.run()
	r.expectWhy("a/d/gone", api.FateFinished, 200)
}
