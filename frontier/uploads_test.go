package frontier

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/storage"
	"github.com/troupe-crawler/troupe/internal/wire"
)

// The long URLs fill several segments of the history's log, so that the scan has some to leave out.
func TestOnlyWhatALostNodeHadNotUploadedIsFetchedAgainAndFirst(t *testing.T) {
	const fetched, perFile = 700, 100
	pages := numbered("a/%d-"+strings.Repeat("x", 1500), fetched+50)
	for _, uploaded := range []int{0, 100, 500, fetched} {
		r := newRig(t, nil, func(c *settings.Config) { c.Output.Upload, c.Crawl.Sitemaps = "s3://bucket", false }, pages...)
		r.nodeID = "lost"
		r.crash()
		first := storage.Serial(r.starts << 32)
		r.step(1) // robots.txt
		for done := perFile; done <= fetched; done += perFile {
			r.step(perFile)
			r.Uploaded("lost", first+storage.Serial(min(done-perFile, uploaded))) // always a file behind
			r.comeToRest()
		}
		r.Uploaded("lost", first+storage.Serial(uploaded))
		r.comeToRest()

		r.nodeID, r.requests = "heir", nil
		for _, finishes := range []bool{false, true} { // the first scan is cut short
			r.crash()
			r.Refetch(func(node string) bool { return node == "lost" })
			r.doReads()
			r.doReads()
			r.commit()
			if finishes {
				r.comeToRest()
			}
		}
		r.run()
		var asked []string
		for _, request := range r.requests {
			asked = append(asked, strings.Fields(request)[1])
		}
		if !slices.Equal(asked, pages[uploaded:]) {
			t.Errorf("with %d uploaded: %d requests, not the %d in their order", uploaded, len(asked), len(pages[uploaded:]))
		}
		for _, w := range r.Writers() {
			if w.Node == "lost" && (w.Pending || w.Written != int64(uploaded) || w.Covered != w.Written) {
				t.Errorf("with %d uploaded: %v", uploaded, w)
			}
		}
	}
}

// A busy crawl always has reads open, for its queues and its seen set.
func TestWhatSeveralLostNodesHadNotUploadedIsQueuedWhileOtherReadsAreOpen(t *testing.T) {
	pages := numbered("a/%d", 20)
	r := newRig(t, nil, func(c *settings.Config) { c.Output.Upload, c.Crawl.Sitemaps = "s3://bucket", false }, pages...)
	for _, node := range []string{"first", "second", "heir"} {
		r.nodeID = node
		r.crash()
		if node != "heir" {
			r.step(6)
			r.comeToRest()
		}
	}
	for range 100 {
		r.reads.Add(nil)
	}
	r.reads.Take() // they never finish
	r.Refetch(func(node string) bool { return node != "heir" })
	r.comeToRest()
	if queued := r.Totals().Queued; queued != int64(len(pages)) || len(r.Writers()) > 0 {
		t.Errorf("%d of %d pages are queued, and the writers are %v", queued, len(pages), r.Writers())
	}
}

func TestARevisitNeverRefersToALostOriginal(t *testing.T) {
	for how, fetchAgain := range map[string]func(*rig){
		"retry":   func(r *rig) { r.Retry("lost") },
		"uploads": func(r *rig) { r.Refetch(func(node string) bool { return node == "lost" }) },
	} {
		for _, revisitor := range []string{"lost", "heir"} {
			var records []string
			var storedAt int64
			unchanging := func(l *wire.Lease) *wire.Result {
				if at := l.Last.GetStoredAt(); at != 0 {
					records = append(records, "revisit")
					return &wire.Result{Status: 304, Unchanged: true, Visit: &wire.Visit{Digest: "same", StoredAt: at}}
				}
				records, storedAt = append(records, "response"), storedAt+1
				return &wire.Result{Status: 200, Unchanged: l.Last.GetDigest() == "same", Visit: &wire.Visit{Digest: "same", StoredAt: storedAt}}
			}
			r := newRig(t, web{"a/": unchanging}, func(c *settings.Config) { c.Output.Upload, c.Crawl.Sitemaps = "s3://bucket", false }, "a/")
			runOn := func(node string, begin func(*rig)) {
				r.nodeID, r.nodeName, r.now = node, node, r.now.Add(time.Minute)
				r.crash()
				begin(r)
				r.comeToRest()
				r.run()
			}
			pass := func(r *rig) { r.openPass(r.now) }
			runOn("lost", func(*rig) {})
			runOn(revisitor, pass)
			runOn("heir", fetchAgain)
			runOn("heir", pass)
			runOn("heir", pass)
			r.expect(how+" after a revisit by "+revisitor, records, "response, revisit, response, response, revisit")
		}
	}
}
