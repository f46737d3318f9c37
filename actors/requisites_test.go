package actors

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
)

func TestCrawlFetchesOptionalRequisites(t *testing.T) {
	t.Parallel()
	files := map[string][2]string{
		"/news/": {"text/html", `<meta property="og:image" content="/og.png"><meta property="og:image" content="/both.png"><img src="/both.png">
			<link rel=manifest href=/app.json><link rel=alternate type="application/rss+xml" href=/feed>
			<script type=importmap>{"imports": {"lit": "/lit.js", "kit/": "/kit/"}}</script>
			<script type=module>import "kit/a.js"; import "react"</script>
			<img data-src=/lazy.png><img src=/moved.png><iframe src=/embeds/1></iframe>
			<iframe srcdoc="<a href=unwanted>x</a><img src=&quot;in.png&quot;><iframe srcdoc='<img src=/deep.png><base href=/x/><img src=no.png>'></iframe>"></iframe>`},
		"/app.json": {"application/json", `{"icons": [{"src": "icon.png"}]}`},
		"/feed":     {"application/rss+xml", `<rss><channel><item><link>/news/entry</link></item></channel></rss>`},
		"/kit/a.js": {"text/javascript", `export * from "./b.js"`},
		"/embeds/1": {"text/html", `<img src=/chart.png><a href=/news/unwanted>x</a><iframe src=2></iframe>`},
		"/embeds/2": {"text/html", `<iframe src=3></iframe>`},
		"/embeds/3": {"text/html", `<iframe src=4></iframe>`},
	}
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		file, known := files[r.URL.Path]
		switch {
		case r.URL.Path == "/favicon.ico" || r.URL.Path == "/robots.txt":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/moved.png":
			http.Redirect(w, r, "/guarded.png", http.StatusFound)
		case r.URL.Path == "/guarded.png" && r.Referer() != "http://"+r.Host+"/news/":
			w.WriteHeader(http.StatusForbidden)
		case known:
			w.Header().Set("Content-Type", file[0])
			fmt.Fprint(w, file[1])
		default:
			w.Header().Set("Content-Type", "image/png")
		}
		return true
	})
	l := newLab(t, site.url+"/news/")
	l.cfg.Crawl.Requisites = true
	status := l.crawl()
	got := map[string]string{}
	for url, o := range l.outcomes() {
		got[strings.TrimPrefix(url, site.url)] = o.Requisite
		if o.Status >= 400 || o.Error != "" {
			t.Errorf("%+v", o)
		}
	}
	if strings.Contains(string(l.output(".warc.gz")), "/favicon.ico") {
		t.Error("the absent favicon has a WARC record")
	}
	want := map[string]string{
		"/news/": "", "/both.png": "", "/app.json": "", "/moved.png": "", "/guarded.png": "", "/chart.png": "",
		"/og.png": "og_image", "/feed": "feed", "/icon.png": "manifest_icon", "/lazy.png": "lazy_image",
		"/news/in.png": "srcdoc", "/deep.png": "srcdoc",
		"/lit.js": "import", "/kit/a.js": "import", "/kit/b.js": "import", "/embeds/1": "frame", "/embeds/2": "frame", "/embeds/3": "frame",
	}
	if !maps.Equal(got, want) || site.requests("/favicon.ico") != 1 || status.Queued != 0 || status.Done != int64(len(want)) {
		t.Errorf("got %v\nwant %v\n%d guesses, %d queued, %d done", got, want, site.requests("/favicon.ico"), status.Queued, status.Done)
	}
}

func TestFoldersOfAnImportMapReachExternalModules(t *testing.T) {
	t.Parallel()
	modules := map[string]string{
		"/js/main.js":       `import "kit/a.js"; import "kit/patched.js"; import "./moved.js"; import "other/x.js"`,
		"/js/early.js":      `import "kit/c.js"`,
		"/js/target.js":     `import "kit/d.js"`,
		"/static/kit/a.js":  `export * from "kit/deep/b.js"`,
		"/static/deep/b.js": "", "/static/kit/c.js": "", "/static/kit/d.js": "", "/static/patch.js": "",
	}
	site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch text, known := modules[r.URL.Path]; {
		case r.URL.Path == "/app/":
			fmt.Fprint(w, `<html><base href=/static/><script type=importmap>
				{"imports": {"kit/": "./kit/", "kit/deep/": "./deep/", "kit/patched.js": "./patch.js", "./": "/wrong/"}}</script>
				<link rel=modulepreload href=/js/early.js><script type=module src=/js/main.js></script>`)
		case r.URL.Path == "/js/moved.js":
			http.Redirect(w, r, "target.js", http.StatusFound)
		case known:
			w.Header().Set("Content-Type", "text/javascript")
			fmt.Fprint(w, text)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
		return true
	})
	l := newLab(t, site.url+"/app/")
	l.cfg.Crawl.Requisites, l.cfg.Crawl.MaxPages = true, 2
	l.crawl() // stops with modules in the queue, so their folders must come back from the store
	l.cfg.Crawl.MaxPages = 0
	l.crawl()
	outcomes := l.outcomes()
	for path := range modules {
		if o := outcomes[site.url+path]; o.Status != http.StatusOK {
			t.Errorf("%s: %+v", path, o)
		}
	}
	if main := outcomes[site.url+"/js/main.js"]; len(outcomes) != len(modules)+2 || main.Requisite != "" {
		t.Errorf("want the modules, the page and the redirect, and main.js not optional: %+v", outcomes)
	}
}

func TestGuessedFaviconHasALineOnlyIfItExistsOrIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		why, secondPage string
		icon            http.HandlerFunc
		lines, status   int
	}{
		{"it exists", "", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "image/x-icon") }, 4, 200},
		{"it leads to the home page", "", http.RedirectHandler("/", http.StatusFound).ServeHTTP, 3, 0},
		{"a later page names it", "<link rel=icon href=/favicon.ico>", http.NotFound, 4, 404},
	} {
		site := serveLab(t, func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/favicon.ico" {
				c.icon(w, r)
			} else {
				fmt.Fprint(w, map[string]string{"/": "<a href=/a>a</a>", "/a": "<a href=/b>b</a>", "/b": c.secondPage}[r.URL.Path])
			}
			return true
		})
		l := newLab(t, site.url+"/")
		l.cfg.Crawl.Requisites = true
		status, outcomes := l.crawl(), l.outcomes()
		if len(outcomes) != c.lines || outcomes[site.url+"/favicon.ico"].Status != c.status || status.Queued != 0 {
			t.Errorf("%s: %d are queued, and the outcomes are %+v", c.why, status.Queued, outcomes)
		}
	}
}
