package clustertest

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

const appPages = 4 // on each host

// serveApp makes every host but the first an app. Its pages are empty until a script from the first
// host, the CDN, has asked the CDN for the page's title, and has posted to the page's own host.
func (s *site) serveApp(host int, w http.ResponseWriter, r *http.Request) []byte {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	switch path := r.URL.Path; {
	case path == "/app.js":
		w.Header().Set("Content-Type", "text/javascript")
		return fmt.Appendf(nil, `(async () => {
			const title = await (await fetch("%s/title/" + location.host + location.pathname)).text();
			const next = await (await fetch("/next" + location.pathname, {method: "POST", body: "x"})).text();
			document.title = title;
			document.body.innerHTML = "<a href=" + next + ">on</a>";
		})()`, s.origins[0])
	case strings.HasPrefix(path, "/title/"):
		return []byte(strings.TrimPrefix(path, "/title/"))
	case strings.HasPrefix(path, "/next/"):
		return fmt.Appendf(nil, "/%d", (path[len(path)-1]-'0'+1)%appPages)
	}
	return fmt.Appendf(nil, `<title>Host %d</title><body><script src="%s/app.js"></script>`, host, s.origins[0])
}

func TestThreeRenderingNodesShareACDNPolitely(t *testing.T) {
	browser, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		t.Skip("it needs chromium-headless-shell")
	}
	l := newLab(t, 3).withLongPermit()
	apps := l.site.seeds()[1:5]
	l.site.app = true
	l.keys["crawl.seeds"], l.keys["fetch.allow_private"] = apps, true
	l.keys["render.mode"], l.keys["render.browser"], l.keys["render.tabs"] = "always", browser, 1
	// One runner has no browser, and a worker-only node has one.
	l.nodes[2].keys["render.browser"] = "no/such/browser"
	l.newWorker()
	start(l.nodes...)
	awaitExit(l.nodes...)

	lines := l.output()
	for _, seed := range apps {
		for n := range appPages {
			url := fmt.Sprint(strings.TrimSuffix(seed, "0"), n)
			if got := lines[url]; len(got) != 1 || !got[0].Rendered || "http://"+got[0].Title != url || got[0].SubrequestProblem != "" {
				t.Errorf("%s has the lines %+v", url, got)
			}
		}
	}
	if len(lines) != len(apps)*appPages {
		t.Errorf("%d URLs have a line, and only the pages should", len(lines))
	}
	// Each browser asks for the script once for each site that it renders, and a single one could not ask more often.
	if asked := l.site.count(l.site.origins[0] + "/app.js"); asked <= len(apps) {
		t.Errorf("the script was asked for %d times, as if one node had rendered all", asked)
	}
	l.site.wasAskedPolitely(t)
}
