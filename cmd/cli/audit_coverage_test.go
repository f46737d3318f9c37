package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAuditSendsItsPasswordToTheSiteAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TROUPE_PASSWORD", "secret")
	outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("another site got the password with %s", r.URL)
		}
	}))
	defer outside.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, password, _ := r.BasicAuth(); {
		case name != "ann" || password != "secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/":
			fmt.Fprintf(w, `<title>Home</title><a href=%s></a><a href=/gone></a>`, outside.URL)
		default:
			http.NotFound(w, r)
		}
	}))
	defer site.Close()
	reportOf(t, exitFaults, "audit", site.URL, "--user", "ann", "--ignore-robots", "--delay", "0s").expect(t, site.URL, "broken /gone")
}

func TestAuditSaysWhichPagesItDidNotReadWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	const challenge = `<title>Wait</title><script id="anubis_challenge">{}</script>`
	site, _ := servePages(t, map[string]string{
		"/":        `<title>Home</title><a href=/article></a><a href=/guarded></a><a href=/unseen></a>`,
		"/article": challenge + `<a href=/>Home</a>`,
		"/guarded": challenge,
	})
	got := reportOf(t, exitOK, "audit", site, "--delay", "0s", "--set", "limits.links_per_page=2")
	got.expect(t, site, "not_checked /guarded", "incomplete /")
	_, log := troupe(t, exitFailed, "audit", site+"/guarded", "--delay", "0s")
	mentions(t, log, "no page was read", "bot challenge", "--header")
}

func TestAuditReadsLinkHeaders(t *testing.T) {
	t.Chdir(t.TempDir())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Link", `</>; rel="canonical", </de>; hreflang=de; rel=alternate, </api>; rel=alternate`)
		fmt.Fprint(w, `<title>Home</title><a href="/?print"></a>`)
	}))
	defer site.Close()
	reportOf(t, exitFaults, "audit", site.URL, "--delay", "0s").expect(t, site.URL, "broken /de")
}

func TestReportCountsTheQueueOfARunningCrawl(t *testing.T) {
	j := newJob(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<title>Home</title><a href=/a></a><a href=/b></a>`)
	})
	j.configure(`crawl.seeds = ["SITE"]` + "\n" + `host = [{match = "*", delay = "1h", ignore_robots = true}]`)
	child, _ := j.start()
	until(t, "the first page in the output", func() bool { return j.output("*.jsonl*") != "" })
	until(t, "a report with both links queued", func() bool {
		got := reportOf(t, exitOK, "report", "-c", j.file)
		return got.Unfinished != nil && *got.Unfinished == 2
	})
	j.stop(child)
}

func TestAuditSaysThatItMetALoginForm(t *testing.T) {
	t.Chdir(t.TempDir())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/login", http.StatusFound)
			return
		}
		fmt.Fprint(w, `<title>Log in</title><input type=password>`)
	}))
	defer site.Close()
	out, _ := troupe(t, exitOK, "audit", site.URL, "--delay", "0s")
	mentions(t, out, "redirects to a login form", "--cookies")
}
