package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

type auditReport struct {
	Site       string
	Unfinished *int
	Mended     []struct{ Finding, URL string }
	Findings   []struct {
		Finding, URL string
		Pages        []struct {
			URL, Text, File string
			Line            int
		}
	}
}

func reportOf(t *testing.T, code int, args ...string) (r auditReport) {
	t.Helper()
	out, _ := troupe(t, code, append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatalf("%v in\n%s", err, out)
	}
	return r
}

// expect compares the findings, each as its kind, its URL and its places in files. It cuts prefix off the URLs.
func (r auditReport) expect(t *testing.T, prefix string, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		line := f.Finding + " " + strings.TrimPrefix(f.URL, prefix)
		for _, page := range f.Pages {
			if page.File != "" {
				line += strings.TrimRight(fmt.Sprintf(" %s:%d %s", page.File, page.Line, page.Text), " ")
			}
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func saveTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		save(t, name, text)
	}
}

// servePages answers each path with HTML, or else with 404. A page that is a number is that status.
func servePages(t *testing.T, pages map[string]string) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		page, status := pages[r.URL.Path], http.StatusOK
		if _, err := fmt.Sscan(page, &status); err != nil && page == "" {
			status = http.StatusNotFound
		}
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(page))
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestAuditOfAFolder(t *testing.T) {
	outside, requests := servePages(t, map[string]string{"/private": "403"})
	saveTree(t, map[string]string{
		"secret.html": `<a href="never-read">`,
		"site/index.html": `<title>Home</title><link rel=alternate hreflang=de href=de/><link rel=stylesheet href=a.css>
			<a href="guide">Guide</a> <a href="https://example.org/docs/a%20b">A</a> <a href="leaves.html">Out</a>
			<a
			 href="guide#gone"><b>Up</b>grade</a> <a href="guide/index.html#café">ok</a> <a href="100%.html">ok</a>
			<a href="htp://typo"><img alt="Typo" src="` + outside + `/gone.png"></a> <a href="` + outside + `/private">P</a>`,
		"site/guide/index.html": `<title>Guide</title><h2 id="café"></h2><a href="../gone">Gone</a>`,
		"site/a b.html":         `<title>A</title>`,
		"site/100%.html":        `<title>A</title><link rel=canonical href="a b">`,
		"site/alone.html":       `<title>Alone</title><a href="alone">Only itself</a>`,
		"site/a.css":            "p { color: red }\np { background: url(gone.gif) }",
	})
	if err := os.Symlink("../secret.html", "site/leaves.html"); err != nil {
		t.Skip(err)
	}
	const base = "https://example.org/docs/"
	own := []string{
		"broken de/ site/index.html:1 rel=alternate", "broken gone site/guide/index.html:1 Gone", "broken gone.gif site/a.css:2",
		"missing_fragment guide#gone site/index.html:4 Upgrade", "invalid_link htp://typo site/index.html:5 Typo",
		"mixed_content " + outside + "/gone.png site/index.html:5 Typo", "redirect guide site/index.html:2 Guide site/index.html:4 Upgrade",
		"orphan alone.html site/alone.html:1", "not_checked leaves.html site/index.html:2 Out",
	}
	reportOf(t, exitFaults, "audit", "site", "--base", base, "--offline", "--out", "-").expect(t, base, own...)
	if n := requests.Load(); n > 0 {
		t.Errorf("--offline made %d requests", n)
	}

	// The default base has no live site, so this audit stays on loopback.
	save(t, "site/index.html", `<title>Home</title><a href="`+outside+`/private">P</a><img src="`+outside+`/gone.png"><a href="/gone">G</a>`)
	got := reportOf(t, exitFaults, "audit", "site", "--allow-private", "--delay", "0s", "--exclude", `guide|a%20b|100|alone|leaves`)
	got.expect(t, outside, "broken /gone.png site/index.html:1", "broken http://localhost/gone site/index.html:1 G", "not_checked /private site/index.html:1 P")
}

func TestAuditFailsWhenItCouldNotLook(t *testing.T) {
	saveTree(t, map[string]string{"empty/a.txt": ""})
	forbidden, _ := servePages(t, map[string]string{"/robots.txt": "User-agent: *\nDisallow: /", "/": `<a href=/gone></a><a href=/b></a>`})
	locked, _ := servePages(t, map[string]string{"/": "401"})
	for _, c := range []struct {
		code       int
		args, says string
	}{
		{exitFailed, "audit --dir kept " + forbidden, "--ignore-robots"},
		{exitFailed, "report kept", "--ignore-robots"},
		{exitFailed, "audit --delay 0s --ignore-robots --max-pages 2 --dir kept " + forbidden, "raise --max-pages"},
		{exitFailed, "audit --delay 0s " + locked, "--user"},
		{exitFailed, "audit --delay 0s --header Authorization:wrong " + locked, "refused the credentials"},
		{exitFailed, "audit --max-duration 50ms " + locked, "raise --max-duration"},
		{exitFailed, "audit empty", "no HTML file"},
		{exitUsage, "audit public/", "no folder"},
		{exitUsage, "audit empty --fail-on borken", "missing_fragment"},
		{exitUsage, "audit empty --accept 40x", "404,410"},
		{exitUsage, "audit empty --baseline empty/a.txt", "no report in JSON"},
	} {
		_, log := troupe(t, c.code, strings.Fields(c.args)...)
		mentions(t, log, c.says)
	}
	out, _ := troupe(t, exitOK, "report", "kept", "--accept", "404")
	mentions(t, out, "still queued")
}

func TestAuditFollowsNofollowAndKeepsToTheSiteOffline(t *testing.T) {
	t.Chdir(t.TempDir())
	outside, requests := servePages(t, nil)
	site, _ := servePages(t, map[string]string{
		"/robots.txt": "Sitemap: " + outside + "/map.xml",
		"/":           `<title>A</title><meta name=robots content=nofollow><link rel=canonical href=/home><img src=` + outside + `/a.png><a href=/gone></a>`,
	})
	got := reportOf(t, exitFaults, "audit", site, "--delay", "0s", "--offline")
	got.expect(t, site, "broken /gone", "broken /home")
	if got.Site != site+"/" || got.Unfinished == nil || *got.Unfinished != 0 || requests.Load() > 0 {
		t.Errorf("got %+v, and %d requests to the other site", got, requests.Load())
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("the audit left %v", left)
	}
}

func TestReportKeepsItsExitCodesBesideCanonicalLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	site, _ := servePages(t, map[string]string{
		"/": `<link rel=canonical href=/home><link rel=alternate hreflang=de href=/de>`, "/de": `<a href=/gone></a>`,
	})
	run := []string{"run", site, "--check-links", "--delay", "0s", "--set", `admin.listen=""`}
	troupe(t, exitOK, run...)
	troupe(t, exitOK, "report")
	troupe(t, exitOK, append(run, site+"/home")...)
	troupe(t, exitFaults, "report") // a seed is a fault, whatever links to it
}

func TestAuditOfRefreshesAndOfAForgottenBase(t *testing.T) {
	forward := func(to string) string {
		return `<title>Moved</title><meta http-equiv=refresh content="0; url=` + to + `">`
	}
	saveTree(t, map[string]string{
		"site/index.html": `<title>Home</title><link rel=canonical href=https://example.org/docs/><a href=/guide/>Guide</a><a href=https://example.com/>Out</a>`,
		"site/a.html":     forward("c"),
		"site/b.html":     forward("c.html"),
		"site/c.html":     forward("b"),
		"site/old.html":   forward("./"),
	})
	const base = "https://example.org/docs/"
	reportOf(t, exitFaults, "audit", "site", "--base", base, "--offline").expect(t, base,
		"redirect_loop b.html site/b.html:1 site/c.html:1", "not_checked https://example.org/guide/ site/index.html:1 Guide")
	out, _ := troupe(t, exitFaults, "audit", "site", "--offline")
	mentions(t, out, "names "+base, "--base")
}
