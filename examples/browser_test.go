//go:build browser

package examples

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const appScript = `
const route = location.hash.slice(2) || "home";
fetch("/api/" + route).then(answer => answer.text()).then(text => {
	document.title = route;
	app.innerHTML = '<h1 id=top><a href="#/' + route + '?id=top">Top</a></h1><p>' + text +
		' See the <a href="#/guide?id=top">guide</a>, the <a href="/news">news</a> and a <a href="/lost">lost page</a>.</p>';
});`

// serveApp serves an app with routes, whose guide says which edition it is.
func serveApp(t *testing.T, edition *atomic.Int32) string {
	mux := http.NewServeMux()
	for pattern, body := range map[string]string{
		"/{$}":    `<!DOCTYPE html><main id=app></main><script src=/analytics/a.js></script><script src=/app.js></script>`,
		"/app.js": appScript, "/api/home": "Welcome, señor.",
		"/news": `<!DOCTYPE html><main id=list><p>` + strings.Repeat("Old news. ", 30) + `</p></main>
			<button class=more onclick="list.innerHTML += '<p>' + 'Older news. '.repeat(30); this.remove()">More</button>`,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("/api/guide", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "This is edition %d.", edition.Load()) })
	mux.HandleFunc("/analytics/", func(http.ResponseWriter, *http.Request) { t.Error("a blocked script was fetched") })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestBrowserApp(t *testing.T) {
	var edition atomic.Int32
	url, f := serveApp(t, &edition), newFolder(t)
	f.copy("app.toml", "https://example.org", url)
	expectIn(t, f.run("try", "-c", "app.toml", "--set", "politeness.delay=0s", url+"/#/guide"),
		"This is edition 0.", "fetched  GET "+url+"/api/guide", "skipped  GET "+url+"/analytics/a.js")

	f.run("run", "-c", "app.toml")
	f.run("export", "-c", "app.toml", "--format", "markdown", "--local-links", "--out", "pages")
	for name, want := range map[string]string{"index.md": "# Top\n\nWelcome, señor. See the [guide](guide.md#top)", "guide.md": "edition 0", "news.md": "Older news."} {
		paths, _ := filepath.Glob(filepath.Join(f.dir, "pages", "*", name))
		if len(paths) != 1 {
			t.Fatalf("%s was not exported", name)
		}
		text, _ := os.ReadFile(paths[0])
		expectIn(t, string(text), want)
	}

	edition.Store(1)
	f.run("run", "-c", "app.toml", "--revisit")
	lines := f.run("export", "-c", "app.toml")
	expectIn(t, lines, "edition 1", "señor")
	if changed := strings.Count(lines, `"change":"changed"`); changed != 1 {
		t.Errorf("%d pages have changed, want only the guide:\n%s", changed, lines)
	}

	t.Setenv("PATH", "") // from here on there is no browser
	if again := f.run("export", "-c", "app.toml", "--extract"); again != lines {
		t.Errorf("the stored DOMs give\n%s\nand the crawl gave\n%s", again, lines)
	}
	report := exec.Command(f.program, "report", "-c", "app.toml")
	report.Dir, report.Env = f.dir, append(os.Environ(), asTroupe+"=1")
	faults, _ := report.Output() // its exit code says that it lists a fault
	expectIn(t, string(faults), url+"/lost", url+"/#/guide")
	lineFiles, _ := filepath.Glob(filepath.Join(f.dir, "crawl-app/output/*.jsonl"))
	for _, path := range lineFiles {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	expectIn(t, f.run("export", "-c", "app.toml", "--extract"), `"url":"`+url+`/#/guide"`, "edition 1", "señor")
}
