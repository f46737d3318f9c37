package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

func TestPagingEndsAndGoesOnInTheNextRun(t *testing.T) {
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		at, _ := strconv.Atoi(r.URL.Query().Get("at"))
		rows, next := fmt.Sprintf(`[{"id": "%s%d"}]`, r.URL.Path, at), `null`
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/cycle", "/task":
			next = strconv.Itoa((at + 1) % 3)
		case "/endless":
			next = strconv.Itoa(at + 1)
			if at == 2 {
				rows = `[]`
			}
		case "/header": // as PHP serves it
			w.Header().Set("Content-Type", "text/html")
			w.Header().Add("Link", `</a,b>; rel="last"; title="x, <y>; rel=next"`)
			w.Header().Add("Link", fmt.Sprintf(`</z>; rel=prev, <?at=%d>; REL="next nofollow"`, min(at+1, 2)))
		case "/expires":
			next = "1"
			if at == 1 {
				w.Header().Set("Content-Type", "text/html")
				fmt.Fprint(w, "<h1>Log in</h1>")
				return
			}
		}
		if r.URL.Path != "/task" || r.Header.Get("X-Key") == "k" {
			fmt.Fprintf(w, `{"items": %s, "next": %s}`, rows, next)
		}
	})
	j.configure(`crawl = {seeds = ["SITE/cycle?at=0", "SITE/endless", "SITE/header", "SITE/expires"], max_depth = 0, sitemaps = false}
limits.query_variants = 1
task = [{url = "SITE/task?at=0", method = "POST", body = "q", headers = {X-Key = "k"}}]
[[extract.table]]
name = "things"
rows = {json = "$.items[*]"}
next = {json = "$.next", param = "at"}
columns = [{name = "id", json = "$.id"}, {name = "typo", json = "$.di"}]
[[extract.table]]
name = "unused"
match = "/nowhere"
columns = [{name = "h", css = "h1"}]
`)
	j.do("run", "--max-pages", "6")
	mentions(t, j.do("run"), "things: 12 rows", `column "typo" never matched, in 12 rows`, "1 answer without JSON, such as "+j.url+"/expires?at=1", `table "unused" has no rows`)
	want := "/cycle?at=0 /cycle?at=1 /cycle?at=2 /endless /endless?at=1 /endless?at=2 /expires /expires?at=1 /header /header?at=1 /header?at=2 /task?at=0q /task?at=1q /task?at=2q"
	if got := strings.Join(slices.Sorted(slices.Values(j.requests)), " "); got != want {
		t.Errorf("got the requests %s", got)
	}
	stored, again := j.do("export", "--table", "things"), j.do("export", "--table", "things", "--extract")
	stored, warning, _ := strings.Cut(stored, "warning: ")
	mentions(t, warning, "rows may be missing, because 1 URL failed")
	if strings.Count(stored, "\n") != 12 || !strings.HasPrefix(again, stored) {
		t.Errorf("the export has\n%s\nand from the WARC files\n%s", stored, again)
	}
	mentions(t, again, `column "typo" never matched`)
	_, log := troupe(t, exitUsage, "export", "--table", "thing", "-c", j.file)
	mentions(t, log, "use --table things or unused")
}

func TestPagingThatEndsTooSoonIsReported(t *testing.T) {
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.RequestURI() {
		case "/limited?at=1":
			fmt.Fprint(w, `{"error": "slow down"}`)
		case "/gap?at=1":
			fmt.Fprint(w, `{"data": {"items": []}, "next": 2}`)
		case "/whole?at=1":
			fmt.Fprint(w, `{"data": {"items": []}}`)
		default: // /deaf ignores the parameter
			fmt.Fprint(w, `{"data": {"items": [{"id": 1}]}, "next": 1}`)
		}
	})
	j.configure(`crawl = {seeds = ["SITE/limited", "SITE/whole", "SITE/deaf", "SITE/gap"], sitemaps = false}
[[extract.table]]
name = "things"
rows = {json = "$.data.items[*]"}
next = {json = "$.next", param = "at"}
columns = [{name = "id", json = "$.id"}]
`)
	mentions(t, j.do("run"), "1 answer without the list of rows", "slow down", j.url+"/deaf?at=1 gave back its own cursor",
		`1 answer without rows, although next had a value, such as "2" at `+j.url+"/gap?at=1")
}

// The second page of each list is refused, is a challenge, redirects to one, or has a path that the table's match lacks.
func TestPagingThatBreaksOffIsReportedAndRetried(t *testing.T) {
	var mended atomic.Bool
	j := newJob(t, func(w http.ResponseWriter, r *http.Request) {
		path, at := r.URL.Path, r.URL.Query().Get("at")
		switch breaks := at == "2" && !mended.Load(); {
		case breaks && path == "/refused":
			w.WriteHeader(http.StatusForbidden)
		case breaks && path == "/moved":
			http.Redirect(w, r, "/challenged?at=2&from=moved", http.StatusFound)
		case breaks && path == "/challenged":
			fmt.Fprint(w, "<h1>One moment</h1>")
		case at == "3":
			w.WriteHeader(http.StatusNoContent)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Link", fmt.Sprintf(`<%s?at=%s>; rel=next`, strings.Replace(path, "/named", "/77", 1), map[string]string{"": "2", "2": "3"}[at]))
			fmt.Fprint(w, `[{"id": 1}]`)
		}
	})
	const file = `crawl = {seeds = ["SITE/refused", "SITE/challenged", "SITE/moved", "SITE/named"], sitemaps = false}
extract.table = [{name = "things", match = '%s', rows = {json = "$[*]"}, columns = [{name = "id", json = "$.id"}]}]`
	j.configure(fmt.Sprintf(file, `\d/[a-z]`))
	mentions(t, j.do("run"), "things: 4 rows", "paging broke off at 4 next pages", "troupe retry", "no table reads this next page")

	mended.Store(true)
	j.configure(fmt.Sprintf(file, ""))
	j.do("retry")
	if summary := j.do("run"); !strings.Contains(summary, "things: 8 rows") || strings.Contains(summary, "broke off") {
		t.Errorf("after the retry, the summary is:\n%s", summary)
	}
}

func TestAnEditedTableDoesNotSilentlyGiveTheOldRows(t *testing.T) {
	j := newJob(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>old</h1><h2>new</h2>") })
	const file = "crawl.seeds = ['SITE/']\nextract.table = [{name = 't', columns = [{name = 'c', css = '%s'}]}]"
	j.configure(fmt.Sprintf(file, "h1"))
	j.do("run")
	if log := j.do("export", "--table", "t"); strings.Contains(log, "--extract") {
		t.Errorf("before the edit, the export says:\n%s", log)
	}
	j.configure(fmt.Sprintf(file, "h2"))
	mentions(t, j.do("export", "--table", "t"), `"old"`, "add --extract")
	mentions(t, j.do("run"), "keep their old rows")
}
