package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

func (j *job) expectLatest(want ...string) {
	j.t.Helper()
	var got []string
	for _, o := range outcomes(j.t, "-c", j.file) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(strings.TrimPrefix(o.URL, j.url), o.Status, o.Visit, o.Change, o.Title)), " "))
	}
	if !slices.Equal(got, want) {
		j.t.Errorf("the export has %q, want %q", got, want)
	}
}

func TestRecrawlOfAFinishedCrawl(t *testing.T) {
	var later atomic.Bool
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		page, modified := "<title>same</title>", time.Time{}
		switch path := r.URL.Path; {
		case path == "/":
			w.Header().Set("ETag", `"1"`)
			page += "<a href=dated>.</a><a href=edited>.</a><a href=gone>.</a><a href=plain>.</a>"
		case path == "/dated":
			modified = time.Unix(1e9, 0)
		case path == "/edited" && later.Load():
			page = "<title>edited</title><a href=new>.</a>"
		case path == "/gone" && later.Load():
			http.NotFound(w, r)
			return
		}
		http.ServeContent(w, r, "page.html", modified, strings.NewReader(page))
	})
	const seed = "crawl.seeds = ['SITE/']\n"
	j.configure(seed)
	j.do("run")
	later.Store(true)

	j.configure(seed + `recrawl = {enabled = true, min_interval = "1h", max_interval = "30d"}`)
	j.do("run", "--once")
	if revisits := answer[status.Status](j, "status").Revisits; len(j.seen()) != 5 || revisits != 5 {
		t.Errorf("before anything is due, %d pages wait and the site has got %v", revisits, j.seen())
	}

	j.configure(seed + `recrawl = {enabled = true, min_interval = "1ms"}`)
	j.do("run", "--once")
	j.expectLatest("/ 304 2 unchanged same", "/dated 304 2 unchanged same", "/edited 200 2 changed edited",
		"/gone 404 2 gone", "/new 200 1 new same", "/plain 200 2 unchanged same")
	warc := j.output("*.warc.gz")
	mentions(t, warc, "server-not-modified", "identical-payload-digest")
	if n, all := strings.Count(warc, "WARC-Type: revisit"), outcomes(t, "-c", j.file, "--all"); n != 3 || len(all) != 11 {
		t.Errorf("%d visits have %d revisit records", len(all), n)
	}

	// Without --once it stays up, and comes back by itself.
	j.configure(seed + `recrawl = {enabled = true, min_interval = "50ms", max_interval = "50ms"}`)
	child, _ := j.start()
	until(t, "more visits", func() bool { return strings.Contains(j.output("*.jsonl"), `"visit":5`) })
	j.stop(child)
}

func TestRetryStoppedAndRunning(t *testing.T) {
	var mended atomic.Int32
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		if mended.Load() < map[string]int32{"/a": 1, "/b": 2}[r.URL.Path] {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	j.configure("crawl.seeds = ['SITE/', 'SITE/a', 'SITE/b']")
	j.do("run")
	mended.Add(1)
	troupe(t, exitUsage, "retry", "--node", "nobody", "-c", j.file)
	mentions(t, j.do("retry"), "Queued 2 URLs", "next run")
	child, _ := j.start("--daemon")
	until(t, "the second tries", func() bool { return answer[status.Status](j, "status").Done == 3 })
	mended.Add(1)
	troupe(t, exitUsage, "retry", "--node", "nobody", "-c", j.file)
	mentions(t, j.do("retry"), "Queued 1 URL")
	until(t, "the third try", func() bool { return answer[status.Status](j, "status").Outcomes.Success == 3 })
	j.stop(child)
	j.expectLatest("/ 200 1", "/a 200 1", "/b 200 1")
	if got, want := slices.Sorted(slices.Values(j.seen())), []string{"/", "/a", "/a", "/b", "/b", "/b"}; !slices.Equal(got, want) {
		t.Errorf("the site got %v, want %v", got, want)
	}
}

func TestWhyKnowsTheFlagsOfAStoppedCrawl(t *testing.T) {
	j := newJob(t, func(http.ResponseWriter, *http.Request) {})
	run := []string{"run", "--dir", j.dir, "--delay", "0s", "--admin", ""}
	troupe(t, exitOK, append(run, j.url, "--exclude", "drafts")...)
	troupe(t, exitUsage, append(run, j.url+"/another-crawl")...)
	why, _ := troupe(t, exitOK, "why", "--dir", j.dir, j.url+"/drafts")
	mentions(t, why, `"drafts" in crawl.exclude`)
}
