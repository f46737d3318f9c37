//go:build browser

package clustertest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// app makes the second host of a site an app, and the first its CDN. A page is empty until a script
// from the CDN has asked the CDN for the page's title, and has posted to the app for its links.
type app struct {
	site *site
	// scripts counts the requests for the script. Each node keeps it, so that is how many nodes have rendered.
	scripts atomic.Int64
	last    atomic.Int64 // the highest page that has been linked to
}

func (a *app) serve(w http.ResponseWriter, r *http.Request) []byte {
	const leastPages = 6
	cdn := a.site.origins[0]
	w.Header().Set("Access-Control-Allow-Origin", "*")
	switch path := r.URL.Path; {
	case path == "/app.js":
		a.scripts.Add(1)
		w.Header().Set("Content-Type", "text/javascript")
		return fmt.Appendf(nil, `(async () => {
			const title = await (await fetch("%s/title" + location.pathname)).text();
			document.body.innerHTML = await (await fetch("/links", {method: "POST", body: "x"})).text();
			document.title = title;
		})()`, cdn)
	case strings.HasPrefix(path, "/title/"):
		return []byte(strings.TrimPrefix(path, "/title/"))
	case path != "/links":
		return fmt.Appendf(nil, `<body><script src="%s/app.js"></script>`, cdn)
	}
	links := []byte("<p>Links</p>")
	for range 3 {
		if a.scripts.Load() < 3 || a.last.Load() < leastPages {
			links = fmt.Appendf(links, `<a href="/%d">on</a>`, a.last.Add(1))
		}
	}
	return links
}

// Two runners and a worker-only node render. The third runner has no browser.
func TestBrowsersOfThreeNodesShareACDNPolitely(t *testing.T) {
	l := newLab(t, 3).withLongPermit()
	a := &app{site: l.site}
	l.site.rewrite = a.serve
	l.keys["crawl.seeds"], l.keys["fetch.allow_private"] = l.site.seeds()[1:2], true
	l.keys["render.mode"], l.keys["render.tabs"] = "always", 1
	l.nodes[2].keys["render.browser"] = "no/such/browser"
	l.newWorker()
	start(l.nodes...)
	for nodes := range int64(3) {
		l.until(fmt.Sprint(nodes+1, " nodes render"), func() bool { return a.scripts.Load() > nodes })
	}
	awaitExit(l.nodes...)

	lines := l.output()
	for n := range int(a.last.Load()) + 1 {
		got := lines[fmt.Sprint(l.site.origins[1], "/", n)]
		if len(got) != 1 || !got[0].Rendered || got[0].Title != strconv.Itoa(n) || got[0].SubrequestProblem != "" {
			t.Errorf("page %d has the lines %+v", n, got)
		}
	}
	if len(lines) != int(a.last.Load())+1 || a.scripts.Load() != 3 {
		t.Errorf("%d URLs have a line, and the script was asked for %d times", len(lines), a.scripts.Load())
	}
	l.site.wasAskedPolitely(t)
}
