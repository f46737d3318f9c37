package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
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

func TestAuditFailsIfItOnlyMetALogin(t *testing.T) {
	t.Chdir(t.TempDir())
	provider, _ := servePages(t, map[string]string{"/signin/identifier": `<title>Sign in</title><input type=email>`})
	redirects := map[string]string{"/wp/": "/wp/wp-login.php?redirect_to=x", "/team/": provider + "/signin/identifier", "/shop/": "/shop/en/", "/docs/": "/docs/auth/"}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch to := redirects[r.URL.Path]; {
		case to != "":
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/docs/auth/":
			fmt.Fprint(w, `<title>How to log in</title>`)
		default:
			fmt.Fprint(w, `<title>Form</title><input type=password><a href="?lost">Lost it?</a>`)
		}
	}))
	defer site.Close()
	audit := []string{"audit", "--delay", "0s", "--allow-private"}
	for _, start := range []string{"/wp/", "/team/"} {
		_, log := troupe(t, exitFailed, append(audit, site.URL+start)...)
		mentions(t, log, "no page was read", "redirects to a login form", "--cookies")
	}
	out, _ := troupe(t, exitOK, append(audit, site.URL+"/shop/")...) // its form may be that of a public page's header
	mentions(t, out, "redirects to a login form", "--cookies")
	troupe(t, exitOK, append(audit, site.URL+"/docs/")...)
}

func TestAuditSaysThatItsScopeLeftOutPagesOfTheSite(t *testing.T) {
	t.Chdir(t.TempDir())
	site, _ := servePages(t, map[string]string{
		"/docs/intro": `<title>Intro</title><a href=/docs/setup></a>`,
		"/docs/setup": `<title>Setup</title><a href=/docs/intro></a>`,
	})
	audit := []string{"audit", site + "/docs/intro", "--delay", "0s"}
	out, _ := troupe(t, exitOK, audit...)
	mentions(t, out, site+"/docs/setup", "links were not checked", "--scope host")
	out, _ = troupe(t, exitOK, append(audit, "--offline")...)
	mentions(t, out, site+"/docs/setup", "not requested", "--scope host")
	if out, _ = troupe(t, exitOK, append(audit, "--offline", "--scope", "host")...); strings.Contains(out, "scope") {
		t.Errorf("an audit of the whole host says:\n%s", out)
	}
}
