package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/status"
)

func TestRevisitSaysWhatChangedAndResumesAfterAKill(t *testing.T) {
	var later, hangs atomic.Bool
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		page := "<title>same</title>"
		switch path := r.URL.Path; {
		case path == "/":
			w.Header().Set("ETag", `"1"`)
			page += "<a href=edited>.</a><a href=gone>.</a><a href=last>.</a>"
		case path == "/edited" && later.Load():
			page = "<title>edited</title><a href=new>.</a>"
		case path == "/gone" && later.Load():
			http.NotFound(w, r)
			return
		case path == "/last" && hangs.Load():
			<-r.Context().Done()
		}
		http.ServeContent(w, r, "page.html", time.Time{}, strings.NewReader(page))
	})
	j.configure("crawl.seeds = ['SITE/']")
	if log := j.do("run"); strings.Contains(log, "Nothing to do") {
		t.Errorf("the first run says:\n%s", log)
	}
	mentions(t, j.do("run"), fmt.Sprint("Nothing to do: this crawl was made on ", time.Now().Year()/100), "--revisit", "--fresh")

	later.Store(true)
	hangs.Store(true)
	child, _ := j.start("--revisit", "--daemon")
	until(t, "the commit of all visits before the one that hangs", func() bool {
		return strings.Contains(j.output("*.jsonl"), `"gone"`) && answer[status.Status](j, "status").InFlight == 1
	})
	j.do("pause") // which is committed after those visits
	j.do("resume")
	_, _ = child.Process.Kill(), child.Wait()
	hangs.Store(false)
	mentions(t, j.do("run", "--continue"), "5 URLs in 9 visits", "1 new, 1 changed, 2 unchanged, 1 gone")
	j.expectLatest("/ 304 2 unchanged same", "/edited 200 2 changed edited", "/gone 404 2 gone", "/last 200 2 unchanged same", "/new 200 1 new same")

	mentions(t, j.do("run", "--continue", "--daemon=false"), "Nothing to do")
	log := j.do("run", "--revisit")
	if mentions(t, log, "5 URLs in 14 visits", "0 new, 0 changed, 4 unchanged, 1 gone"); strings.Contains(log, "1 more") {
		t.Errorf("one URL that failed twice counts as two:\n%s", log)
	}
}

func TestRevisitAloneKeepsTheLastRunsFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "<title>same</title><a href=/trap>.</a>")
	}))
	defer site.Close()
	quick := []string{"run", "--delay", "0s", "--admin", ""}
	troupe(t, exitOK, append(quick, site.URL, "--header", "X-Token: secret", "--exclude", "trap")...)
	_, log := troupe(t, exitOK, append(quick, "--revisit")...)
	mentions(t, log, "1 URL in 2 visits", "0 new, 0 changed, 1 unchanged")
	_, log = troupe(t, exitOK, append(quick, "--revisit", site.URL)...) // a whole command stands for itself
	mentions(t, log, "status 401")
}
