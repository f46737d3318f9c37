//go:build archive

package examples

import (
	"context"
	"flag"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/troupe-crawler/troupe/internal/admin/admintest"
)

var everyNth = flag.Int("every", 20, "open every Nth page of the manual's mirror in the browser")

// mirrorTab is a tab in which a request that fails, or that leaves the disk, fails the test.
type mirrorTab struct {
	admintest.Tab
	t   *testing.T
	ctx context.Context
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// openMirror opens the start page of the mirror in dir.
func openMirror(t *testing.T, dir string) mirrorTab {
	b, ctx := admintest.NewTab(t, 10*time.Minute)
	b.Do(chromedp.Navigate("about:blank"))
	requested := map[network.RequestID]string{}
	err := chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			requested[event.RequestID] = event.Request.URL
			if strings.HasPrefix(event.Request.URL, "http") {
				t.Errorf("%s asked for %s", event.DocumentURL, event.Request.URL)
			}
		case *network.EventLoadingFailed:
			// Leaving a page cancels its requests. The script of the manual's search page asks for
			// its glossary by XMLHttpRequest, which a browser refuses for every file on disk, also in the
			// manual's own folder. Only changing the page's script could avoid that, so the export warns of it.
			isGlossary := event.Type == network.ResourceTypeXHR && strings.HasSuffix(requested[event.RequestID], "/_static/glossary.json")
			if !event.Canceled && !isGlossary {
				t.Errorf("%s: %s", requested[event.RequestID], event.ErrorText)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Do(chromedp.Navigate(fileURL(filepath.Join(dir, "index.html"))))
	return mirrorTab{b, t, ctx}
}

// click follows a link with the mouse, and waits for the next page.
func (m mirrorTab) click(selector string) {
	m.t.Helper()
	always := func(page.EventLoadEventFired) bool { return true }
	if _, err := chromedp.Run(m.ctx, chromedp.WaitEvent(page.LoadEventFired, always, chromedp.Click(chromedp.CSS(selector)))); err != nil {
		m.t.Fatalf("clicking %s: %v", selector, err)
	}
}

func TestArchiveInAMirrorOfPythonsManual(t *testing.T) {
	const manual = "/usr/share/doc/python3.11/html"
	if _, err := os.Stat(manual); err != nil {
		t.Skip("Debian's python3.11-doc is not installed")
	}
	site, f := httptest.NewServer(http.FileServer(http.Dir(manual))), newFolder(t)
	defer site.Close()
	f.run("run", site.URL+"/", "--requisites", "--set", "politeness.latency_factor=0")
	site.Close()
	f.run("verify")
	f.run("export", "--format", "mirror", "--out", "copy")

	dir := filepath.Join(f.dir, "copy")
	pages := pagesWithWorkingLinks(t, dir)
	if len(pages) < 500 {
		t.Fatalf("the mirror has %d pages", len(pages))
	}
	m := openMirror(t, dir)
	m.click("li a")
	m.click(`a.biglink[href^="library/"]`)
	m.click(`.body a[href="functions.html"]`)
	m.Shows("h1", "Built-in Functions")
	m.Until(`getComputedStyle($(".sphinxsidebar")).position === "sticky" && typeof jQuery === "function"`)
	for i := 0; i < len(pages); i += *everyNth {
		m.Do(chromedp.Navigate(fileURL(pages[i])))
		m.Until(`[...document.images].every(image => image.naturalWidth > 0)`)
	}
}

// pagesWithWorkingLinks lists a mirror's pages, and fails the test for each relative link that leads to no file.
func pagesWithWorkingLinks(t *testing.T, dir string) (pages []string) {
	relative := regexp.MustCompile(`<\w[^<>]* (?:href|src)="([^":#]+)["#]`)
	exists := map[string]bool{}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".html" {
			return err
		}
		pages = append(pages, path)
		text, err := os.ReadFile(path)
		for _, match := range relative.FindAllSubmatch(text, -1) {
			name, _ := url.PathUnescape(string(match[1]))
			if target := filepath.Join(filepath.Dir(path), name); !exists[target] {
				exists[target] = true
				if info, err := os.Stat(target); err != nil || info.IsDir() {
					t.Errorf("%s links to %s, which is no file", path, name)
				}
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}
