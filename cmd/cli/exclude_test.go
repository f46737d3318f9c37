package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestExcludeChangesAStoppedCrawlAndLasts(t *testing.T) {
	t.Chdir(t.TempDir())
	var days atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/d/cal" {
			days.Add(1)
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, `<a href="/d/cal?1">1</a> <a href="/d/cal?2">2</a> <a href="/d/about">us</a> <a href="/api/v1/x">API</a>`)
	}))
	defer site.Close()
	run := func(flags ...string) string {
		_, said := troupe(t, 0, append([]string{"run", site.URL + "/d/", "--delay", "0s", "--admin", ""}, flags...)...)
		return said
	}
	say := func(args ...string) string {
		printed, _ := troupe(t, 0, args...)
		return printed
	}
	run("--max-pages", "1")
	_, refusal := troupe(t, 2, "exclude", "*.pdf")
	mentions(t, refusal, "regular expression")
	mentions(t, say("exclude", `cal\?`), "matched 2 queued URLs")
	mentions(t, say("why", site.URL+"/d/cal?1"), "`troupe exclude`", "taken out of the queue", site.URL+"/d/\n")
	mentions(t, run(), "2 URLs taken out of the queue by a later rule", "1 link to "+site.URL+"/api/\n")
	if listed := say("exclude"); strings.TrimSpace(listed) != `cal\?` || days.Load() != 0 {
		t.Fatalf("the patterns are %q, and %d excluded pages were requested", listed, days.Load())
	}
	mentions(t, say("exclude", "--undo", `cal\?`), "queued 2 URLs")
	run()
	if days.Load() != 2 {
		t.Errorf("%d of 2 pages came back", days.Load())
	}
}
