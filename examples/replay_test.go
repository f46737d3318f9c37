//go:build archive

package examples

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/internal/admin/admintest"
)

var replayWebPage = flag.String("replaywebpage", "", "the folder with ui.js and sw.js of ReplayWeb.page")

// picture returns a PNG that is known by its width.
func picture(width int) string {
	img := image.NewGray(image.Rect(0, 0, width, 100))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	var file bytes.Buffer
	_ = png.Encode(&file, img) // into memory
	return file.String()
}

// museum has a page of each kind that replay has got wrong. Its news differ in each edition.
func museum(edition *atomic.Int32) http.Handler {
	const menu = `<!DOCTYPE html><link rel=stylesheet href=/look.css><nav><a id=home href=/>Home</a> <a id=news href=/news>News</a>
		<a id=old href=/old>Old</a> <a id=cached href=/cached>Cached</a> <a id=app href=/app>App</a> <a id=framed href=/framed>Framed</a></nav>`
	mux := http.NewServeMux()
	serve := func(pattern, contentType string, body func() string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body())
		})
	}
	fixed := func(body string) func() string { return func() string { return body } }
	serve("/{$}", "text/html", fixed(menu+`<title>Museum</title><h1>Welcome</h1><img src=/owl.png><img src=/same-owl.png>`))
	serve("/news", "text/html", func() string { return fmt.Sprintf(`%s<h1>Edition %d</h1><img src=/poster.png>`, menu, edition.Load()) })
	serve("/poster.png", "image/png", func() string { return picture(int(edition.Load()) * 10) })
	serve("/owl.png", "image/png", fixed(picture(77)))
	serve("/same-owl.png", "image/png", fixed(picture(77)))
	serve("/look.css", "text/css", fixed(`h1 { color: rgb(1, 2, 3) }`))
	serve("/rooms/", "text/html", fixed(menu+`<h1>Rooms</h1>`))
	mux.Handle("/old", http.RedirectHandler("/rooms/", http.StatusMovedPermanently))
	serve("/app", "text/html", fixed(menu+`<main id=root></main><script src=/app.js></script>`))
	serve("/app.js", "text/javascript", fixed(`Promise.all([fetch("/api"), fetch("/api", {method: "POST", body: new URLSearchParams({q: "tea"})})]
		.map(async answer => (await answer).text())).then(words => root.innerHTML = "<h1>" + words.join(" and ") + "</h1><img src=/drawn.png>")`))
	serve("GET /api", "text/plain", fixed("Got"))
	serve("POST /api", "text/plain", fixed("posted"))
	serve("/drawn.png", "image/png", fixed(picture(33)))
	mux.HandleFunc("/cached", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, menu+`<h1>Café</h1>`)
		_ = zipped.Close()
	})
	mux.HandleFunc("/framed", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, menu)
		if edition.Load() == 1 {
			w.(http.Flusher).Flush() // which sends it in chunks
		}
		_, _ = io.WriteString(w, `<h1>Framed</h1>`)
	})
	return mux
}

// serveReplay serves ReplayWeb.page and a WACZ file. Its front page replays the url and ts of its query.
func serveReplay(t *testing.T, wacz string) string {
	mux := http.NewServeMux()
	for pattern, path := range map[string]string{
		"/ui.js": filepath.Join(*replayWebPage, "ui.js"), "/replay/sw.js": filepath.Join(*replayWebPage, "sw.js"), "/site.wacz": wacz,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, path) })
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><style>html, body { height: 100%% }</style><script src=/ui.js></script>
			<script>
			// replayed returns the document of the archived page, which lies within frames and shadow roots.
			function replayed(root = document) {
				for (const element of root.querySelectorAll("*")) {
					const inner = element.shadowRoot ?? element.contentDocument;
					const found = inner && (element.contentWindow?.location.href.includes("mp_/") ? inner : replayed(inner));
					if (found) return found;
				}
			}
			</script>
			<replay-web-page source=/site.wacz embed=replayonly url=%q ts=%q></replay-web-page>`, r.FormValue("url"), r.FormValue("ts"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// openReplay loads a page of serveReplay, and waits until ReplayWeb.page has made the frame for the archived page.
// ReplayWeb.page stays blank if its service worker is slow to take over, since it reloads itself only three times, 100 ms apart.
// A user then loads the page again, and so does this.
func openReplay(t *testing.T, b admintest.Tab, address string) {
	for range 4 {
		b.Do(chromedp.Navigate(address))
		// The navigation may be reported as done at the load of a frame, before the new document has run its script.
		if b.BecomesTrue(fmt.Sprintf(`location.href === %q && window.replayed?.()`, address)) {
			return
		}
	}
	t.Fatal("ReplayWeb.page shows no archived page at", address)
}

// shows waits until a document has the heading, the style sheet, nothing else than those and the menu, and images of these widths.
func shows(b admintest.Tab, document, heading, widths string) {
	b.Until(fmt.Sprintf(`((d, h = d?.querySelector("h1")) => h?.textContent === %q && d.defaultView.getComputedStyle(h).color === "rgb(1, 2, 3)" &&
		d.body.innerText.replace(/\s+/g, " ").trim() === "Home News Old Cached App Framed " + h.textContent &&
		[...d.images].map(image => image.naturalWidth).join() === %q)(%s)`, heading, widths, document))
}

func TestArchiveInABrowser(t *testing.T) {
	if *replayWebPage == "" {
		t.Skip("give -replaywebpage, as `make test-archive` does")
	}
	var edition atomic.Int32
	site, f := httptest.NewServer(museum(&edition)), newFolder(t)
	defer site.Close()
	f.copy("archive.toml", "https://example.org", site.URL, "[output]", "[output]\ndeduplicate = true")
	edition.Store(1)
	f.run("run", "-c", "archive.toml", "--render")
	edition.Store(2)
	f.run("run", "-c", "archive.toml", "--render", "--revisit")
	site.Close() // nothing can come from the live site now
	f.run("verify", "-c", "archive.toml")
	f.run("export", "-c", "archive.toml", "--out", "site.wacz")
	f.run("export", "-c", "archive.toml", "--format", "mirror", "--out", "copy")
	records := f.read("crawl-archive/output/*.warc.gz")
	for _, want := range []string{"HTTP/1.1 304", "WARC-Refers-To-Filename", "urn:dom:" + site.URL + "/app", "X-Crawler-"} {
		if !strings.Contains(records, want) {
			t.Fatalf("no record has %q, so that case would not be tried", want)
		}
	}
	pages := [][3]string{
		{"news", "Edition 2", "20"}, {"old", "Rooms", ""}, {"cached", "Café", ""}, {"framed", "Framed", ""},
		{"app", "Got and posted", "33"}, {"home", "Welcome", "77,77"},
	}

	t.Run("WACZ", func(t *testing.T) {
		b, ctx := admintest.NewTab(t, 5*time.Minute)
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(chromedp.Run(ctx, chromedp.Evaluate[string](`(d => d ? [d.URL, d.body?.innerText, ...[...d.images].map(i => i.naturalWidth)].join() : "no frame")(replayed())`)))
			}
		})
		replay := serveReplay(t, filepath.Join(f.dir, "site.wacz")) + "/?url="
		openReplay(t, b, replay+url.QueryEscape(site.URL+"/"))
		shows(b, "replayed()", "Welcome", "77,77")
		for _, page := range pages {
			b.Until(fmt.Sprintf(`replayed().getElementById(%q).click() ?? true`, page[0]))
			shows(b, "replayed()", page[1], page[2])
		}
		for _, o := range f.export("-c", "archive.toml", "--all") {
			if o.URL == site.URL+"/news" {
				stamp := strings.Replace(o.FetchedAt.Format("20060102150405.000"), ".", "", 1)
				openReplay(t, b, replay+url.QueryEscape(o.URL)+"&ts="+stamp)
				shows(b, "replayed()", "Edition 1", "10")
				return
			}
		}
		t.Error("the news have no visit")
	})

	t.Run("mirror", func(t *testing.T) {
		m := openMirror(t, filepath.Join(f.dir, "copy"))
		m.click("li a")
		for _, page := range pages {
			m.click("#" + page[0])
			shows(m.Tab, "document", page[1], page[2])
			m.Until(`!$("script")`)
		}
	})
}
