package actors

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/troupe-crawler/troupe/internal/model"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/persistence"
)

// byName gives a site a second host name, and so a politeness of its own.
func byName(site *labSite) string { return strings.Replace(site.url, "127.0.0.1", "localhost", 1) }

func TestCrawlResumesAndRefusesASecondNode(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	site := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/3" {
			if _, err := New(l.cfg, Options{}); !errors.Is(err, persistence.ErrLocked) {
				t.Errorf("a second node got %v", err)
			}
		}
		return false
	})
	l.cfg.Crawl.Seeds = []string{site.url + "/"}
	for _, limit := range []int{7, 7, labPages, labPages + 1} {
		l.cfg.Crawl.MaxPages = int64(limit)
		l.crawl()
		if want := min(limit, labPages); len(l.outcomes()) != want || site.requests("") != want+1 {
			t.Fatalf("max_pages = %d gave %d outcomes by %d requests", limit, len(l.outcomes()), site.requests(""))
		}
	}
	l.expectTree(site, 0)
}

func TestCrawlWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	var served, room atomic.Int32
	room.Store(10)
	site := serveLab(t, func(http.ResponseWriter, *http.Request) bool {
		if served.Add(1) > room.Load() {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	l := newLab(t, site.url+"/")
	for range 2 {
		if err := l.run(t.Context()); !errors.Is(err, ErrWaiting) || len(l.outcomes()) != 9 {
			t.Fatalf("got %v, with %d outcomes", err, len(l.outcomes()))
		}
	}
	room.Store(1000)
	l.crawl()
	l.expectTree(site, 0)
}

func TestCrawlOfASlowHostHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	done := make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	quick := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/29" {
			finish()
		}
		return false
	})
	slow := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-done:
		case <-r.Context().Done():
			t.Error("the quick host waited for the slow one")
		}
		return false
	})
	l := newLab(t, byName(slow)+"/", quick.url+"/")
	l.cfg.Workers.Count, l.cfg.Workers.Slots = 1, 2
	l.crawl()
	l.expectTree(quick, labPages)
}

func TestCrawlKeepsCredentialsAndCookiesAcrossARestart(t *testing.T) {
	t.Parallel()
	const password, given, session = "pass-7d1", "given-4e2", "session-9f3"
	other := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization")+r.Header.Get("Cookie") != "" {
			t.Errorf("another host was sent %v", r.Header)
		}
		return false
	})
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		_, got, _ := r.BasicAuth()
		switch cookies := r.Header.Get("Cookie"); {
		case got != password || !strings.Contains(cookies, given):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/":
			http.SetCookie(w, &http.Cookie{Name: "session", Value: session})
			fmt.Fprintf(w, `<a href="%s/29">away</a>`, byName(other))
		case r.URL.Path != "/robots.txt" && !strings.Contains(cookies, session):
			w.WriteHeader(http.StatusForbidden)
		}
		return false
	})
	l, files := newLab(t, site.url+"/", byName(other)+"/29"), t.TempDir()
	l.cfg.Fetch.CookiesFile = filepath.Join(files, "cookies.txt")
	l.must(os.WriteFile(l.cfg.Fetch.CookiesFile, []byte("127.0.0.1\tFALSE\t/\tFALSE\t0\tgiven\t"+given+"\r\n"), 0o600))
	l.must(os.WriteFile(filepath.Join(files, "password"), []byte(password+"\n"), 0o600))
	l.cfg.Hosts = []settings.Host{{Match: "127.0.0.1", Username: "user", Password: settings.Secret("file:" + filepath.Join(files, "password"))}}
	for _, l.cfg.Crawl.MaxPages = range []int64{5, 0} {
		l.crawl()
	}
	l.expectTree(site, 1)
	written := append(append(l.output(".jsonl"), l.output(".warc.gz")...), l.log.Bytes()...)
	for _, secret := range []string{password, "Basic ", given} {
		if bytes.Contains(written, []byte(secret)) {
			t.Errorf("%q is in the output or the log", secret)
		}
	}
}

func TestCrawlFindsPagesBySitemapAndRequisite(t *testing.T) {
	t.Parallel()
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		body, odd := map[string]string{
			"/robots.txt": "Sitemap: http://" + r.Host + "/index.xml",
			"/index.xml":  `<sitemapindex><sitemap><loc>http://` + r.Host + `/map.xml</loc></sitemap></sitemapindex>`,
			"/map.xml":    `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>http://` + r.Host + `/3</loc></url></urlset>`,
			"/":           `<img src="/2"><a href="/1">x</a><a href="/2">x</a><a href="/map.xml">x</a>`,
		}[r.URL.Path]
		if strings.HasSuffix(r.URL.Path, ".xml") {
			w.Header().Set("Content-Type", "application/xml")
		}
		fmt.Fprint(w, body)
		return odd
	})
	l := newLab(t, site.url+"/")
	l.cfg.Crawl.Requisites = true
	l.crawl()
	l.expectTree(site, 2)
}

func TestCrawlReportsEachLimitAndGoesOn(t *testing.T) {
	t.Parallel()
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		link := func(href string) { fmt.Fprintf(w, `<a href="%s">x</a>`, href) }
		switch trap, _, _ := strings.Cut(r.URL.Path[1:], "/"); trap {
		case "29":
			for _, href := range strings.Fields("big download head hop/0 nest/ many shop ids?1 deep/0 " + strings.Repeat("x", 200)) {
				link(href)
			}
		case "download":
			w.Header().Set("Content-Type", "application/zip")
			fmt.Fprint(w, strings.Repeat("x", 1500))
		case "big":
			fmt.Fprint(w, strings.Repeat("x", 1500))
		case "head":
			w.Header().Set("X-Padding", strings.Repeat("x", 1500))
		case "hop":
			http.Redirect(w, r, r.URL.Path+"0", http.StatusFound)
		case "nest":
			link("again/")
		case "many":
			for i := range 30 {
				link(fmt.Sprintf("//outside.invalid/%d", i))
			}
		case "shop":
			link("?" + r.URL.RawQuery + "&red")
			link("?" + r.URL.RawQuery + "&big")
		case "ids":
			link("?" + r.URL.RawQuery + "0")
			link("?" + r.URL.RawQuery + "1")
		case "deep":
			link(r.URL.Path + "0")
		default:
			return false
		}
		return true
	})
	l := newLab(t, site.url+"/")
	limits := &l.cfg.Limits
	limits.PageSize, limits.DownloadSize, limits.HeadSize, limits.URLLength, limits.LinksPerPage = 1200, 1200, 1200, 150, 15
	limits.Redirects, limits.QueryVariants, limits.FilterVariants, l.cfg.Crawl.MaxDepth = 3, 20, 5, 12
	skipped, outcomes := l.crawl().Skipped, l.outcomes()
	for path, key := range map[string]string{"/big": "page_size", "/download": "download_size", "/head": "head_size", "/hop/0000": "redirects"} {
		if o := outcomes[site.url+path]; o.ErrorKind != model.ErrLimit || !strings.Contains(o.Error, "limits."+key) {
			t.Errorf("%s: got %+v", path, o)
		}
	}
	if !outcomes[site.url+"/many"].Truncated || skipped.URLLength != 1 || skipped.SegmentRepeats != 1 || skipped.Depth != 1 || skipped.QueryVariants == 0 {
		t.Errorf("skipped %+v; /many has %+v", skipped, outcomes[site.url+"/many"])
	}
	const single, hops, nested, shop, ids, deep = 4, 4, 6, 1 + 2 + 5, 20, 9
	l.expectTree(site, single+hops+nested+shop+ids+deep)
}

func TestARefusedRunDoesNotSayThatItStarted(t *testing.T) {
	t.Parallel()
	site := serveLab(t, nil)
	l := newLab(t, site.url+"/29")
	l.cfg.Admin.Listen = "127.0.0.1:0"
	l.crawl()
	l.cfg.Crawl.Seeds = []string{site.url + "/28"}
	if err := l.run(t.Context()); !errors.Is(err, ErrOtherCrawl) || strings.Count(l.log.String(), "msg=started") != 1 {
		t.Errorf("the second run gave %v, and the two logged:\n%s", err, &l.log)
	}
}

func TestALostAnswerIsNotCalledUnreached(t *testing.T) {
	t.Parallel()
	site := serveLab(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	l := newLab(t)
	l.cfg.Tasks = []Task{{Method: http.MethodPost, URL: site.url + "/order"}}
	for range 2 {
		err := l.run(t.Context())
		if !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "reached") || site.requests("/order") != 1 {
			t.Fatalf("got %v, after %d requests", err, site.requests("/order"))
		}
	}
}
