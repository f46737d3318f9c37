//go:build browser

package browser

import (
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-crawler/troupe/internal/rendering"
	"github.com/troupe-crawler/troupe/internal/settings"
	"github.com/troupe-crawler/troupe/internal/wire"
)

const origin = "https://site.test"

// web stands in for the crawl. It answers a page's subrequests from memory.
type web struct {
	*testing.T
	browser *Browser

	mu     sync.Mutex
	routes map[string]*wire.SubrequestAnswer // by URL, or by path on origin; any other is refused
	turn   time.Duration                     // that each request waits
	asked  []*wire.Subrequest
}

func startWeb(t *testing.T, change func(*settings.Config)) *web {
	t.Helper()
	cfg := settings.Default()
	cfg.Render.Browser, cfg.Render.Tabs = *program, 2
	if change != nil {
		change(&cfg)
	}
	if _, err := rendering.FindBrowser(cfg.Render.Browser); err != nil {
		t.Fatal(err) // the build tag asks for these tests
	}
	b, err := New(cfg, t.TempDir()+"/profile", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return &web{T: t, browser: b, routes: map[string]*wire.SubrequestAnswer{}}
}

// serve adds a route. Its headers are names and values in turn.
func (w *web) serve(url, body string, headers ...string) *wire.SubrequestAnswer {
	answer := &wire.SubrequestAnswer{Response: &wire.Response{Status: http.StatusOK, Body: []byte(body)}}
	for pair := range slices.Chunk(headers, 2) {
		answer.Response.Headers = append(answer.Response.Headers, newHeader(pair[0], pair[1]))
	}
	w.routes[url] = answer
	return answer
}

func (w *web) request(ctx context.Context, request *wire.Subrequest) (*wire.SubrequestAnswer, error) {
	w.mu.Lock()
	w.asked = append(w.asked, request)
	answer := w.routes[strings.TrimPrefix(request.Url, origin)]
	w.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(w.turn):
	}
	if answer == nil {
		return &wire.SubrequestAnswer{Fate: wire.SubrequestAnswer_REFUSED, Reason: "no such route"}, nil
	}
	return answer, nil
}

// takeAsked returns the requests since the last call, sorted, each as "METHOD path body".
func (w *web) takeAsked() (lines []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.asked {
		lines = append(lines, strings.TrimSpace(r.Method+" "+strings.TrimPrefix(r.Url, origin)+" "+string(r.Body)))
	}
	w.asked = nil
	slices.Sort(lines)
	return lines
}

func (w *web) expectAsked(want ...string) {
	w.Helper()
	if got := w.takeAsked(); !slices.Equal(got, want) {
		w.Errorf("the page asked for %q, want %q", got, want)
	}
}

// scripted is a page with enough text not to count as empty.
func scripted(body, script string) Page {
	return Page{URL: origin + "/", HTML: []byte("<!DOCTYPE html><title>Served</title><p>" + strings.Repeat("text ", 50) + "</p>" + body + "<script>" + script + "</script>")}
}

func (w *web) render(page Page) Result {
	w.Helper()
	result, err := w.browser.Render(w.Context(), page, w.request)
	if err != nil {
		w.Fatalf("%s: %v", page.HTML, err)
	}
	return result
}

func (w *web) expectTitle(page Page, want string) Result {
	w.Helper()
	result := w.render(page)
	if got := regexp.MustCompile(`<title>(.*?)</title>`).FindSubmatch(result.DOM); got == nil || string(got[1]) != want {
		w.Errorf("the title is %q, want %q; subrequests: %v", got, want, result.Subrequests)
	}
	return result
}

func fates(result Result) map[Fate]int {
	counts := map[Fate]int{}
	for _, s := range result.Subrequests {
		counts[s.Fate]++
	}
	return counts
}
